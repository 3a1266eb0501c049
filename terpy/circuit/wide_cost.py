"""A `minimize` with too many values to have a root for each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.composing import extended
from terpy.circuit.ir import ONE, ZERO, Circuit, Nodes, as_nodes
from terpy.language.types import Discrete, bit_count


@dataclass(frozen=True)
class WideCost:
    """Its roots are "it does not fault", and then both rails of each bit of its position."""

    kind: Discrete

    @property
    def rows(self) -> int:
        return 1 + 2 * bit_count(self.kind)

    def value(self, flags: NDArray[Any]) -> int | None:
        """From the roots' truth values; None if it faults."""
        ones = np.flatnonzero(flags[2::2]).tolist()
        return self.kind.low + sum(1 << bit for bit in ones) if flags[0] else None

    def below(self, circuit: Circuit, roots: Nodes, bound: int) -> tuple[Circuit, Nodes]:
        """With more nodes, and some that all hold just if the cost is less than the bound.

        There is one for each 0 bit of `bound - 1`, as a position. It says that the cost's bit is 0
        too, or that the cost has a 0 for one of the higher 1 bits.
        """
        most, rails = bound - 1 - self.kind.low, roots[1:].reshape(-1, 2).tolist()
        terms, wanted, lower, level = list[tuple[int, int]](), list[int](), ZERO, ONE

        def node(first: tuple[int, int], second: tuple[int, int]) -> int:
            terms.extend([first, second])
            return circuit.nodes + len(terms) // 2 - 1

        for bit, (zero, one) in reversed(list(enumerate(rails))):
            fine = node((lower, ONE), (level, zero))
            if most >> bit & 1:
                lower, level = fine, node((level, one), (ZERO, ZERO))
            else:
                wanted.append(fine)
        left, right = as_nodes(terms).T
        longer, _ = extended(circuit, left, right, np.full(len(terms) // 2, 2))
        return longer, as_nodes(wanted if most >= 0 else [ZERO])
