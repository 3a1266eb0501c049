"""Annealing for grammars: a move edits an expression, and so changes several cells at once."""
