"""Explanations of tasks and of answers, plots, and the notebook magic."""
