"""The circuit: lowering a program to it, transforming it and evaluating it."""
