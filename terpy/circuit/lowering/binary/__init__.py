"""Holding wide integers in binary, where a node for each value would be too many.

From the bottom up: `gates` act on bits, `arithmetic` on rows of them, and `operators` on `words`,
which know their ranges. `templates` builds each piece of arithmetic once, and `conversion` goes to
and from distributions. `encoding` decides which values are words.
"""

from terpy.circuit.lowering.binary.encoding import BinaryEncoding

__all__ = ["BinaryEncoding"]
