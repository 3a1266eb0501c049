"""Differentiable program induction."""
