"""Lowering: running a program symbolically, to get its circuit.

Each file adds one concern to the class before it: branching, variables, expressions, statements.
`program` and `spec` then lower one kind of block each.
"""

from terpy.circuit.lowering.program import Lowered, NetCall, lower

__all__ = ["Lowered", "NetCall", "lower"]
