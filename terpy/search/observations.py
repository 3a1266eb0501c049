"""Which of the known examples a search fits, and how many low bits of their wide outputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.space import ALL_BITS, Space
from terpy.search.problem import Problem
from terpy.verify.verifier import Check, Verifier

FIRST_EXAMPLES = 8
FIRST_TERMS = (15_000, 500_000)
"""The first examples are more, or fewer, if that keeps the circuit between these sizes."""
FIRST_BITS = 140
"""With a grammar, the first examples show so many bits. A dozen productions can memorise fewer."""
GROWTH = 12
"""Each refutation adds one example, and one more for every so many that there are."""
UNDERDETERMINED = 8
"""With under one in so many of the examples that it takes to pin down a candidate, a fit only
memorises them, and a refutation adds all the rest. Nearer than that, chosen ones cost less."""
MOST_TERMS = 2**23
"""Examples that are added all at once stop at this size before sharing, to bound the memory."""

LOW_BITS = 7
"""Of a wide output, at first. Fewer are too often fitted by chance, and more make a step dear."""
SAVING = 2.0
"""The other bits are left out only if that makes the circuit so many times smaller."""
DEEPENING = 1.5
"""When a fit fails within twice the bits that it saw, every example shows so many times more."""
MOST_COMPARED = 512
"""Of the examples that refute a candidate, in looking for those that tell the most."""
TELLING = 0.75
"""Those have at least this share of the most wrong bits. One wrong bit is soon patched over."""


class Observations:
    """`earlier` are those of a search of the same task at another capacity, to go on from."""

    def __init__(self, verifier: Verifier, earlier: "Observations | None" = None) -> None:
        self.known, self.rng = verifier.known, verifier.rng
        self.rows: list[int]
        self.depths: list[int]
        """For each of `rows`, how many low bits it shows. A row may come again, with more."""
        self.depth: int
        """The least of those."""
        if earlier:
            self.rows, self.depths, self.depth = earlier.rows, earlier.depths, earlier.depth
        else:
            self.depth, count = _first_depth_and_count(self.known.space)
            self.rows = self.rng.permutation(len(self.known.examples))[:count].tolist()
            self.depths = [self.depth] * len(self.rows)

    def put_to(self, problem: Problem) -> Problem:
        examples = self.known.examples[self.rows]
        return replace(problem, examples=examples, depths=np.array(self.depths))

    def add(self, refuted: Sequence[Check]) -> None:
        """Add examples against candidates that fit those so far; or many, if a fit says little."""
        depth, enough = self._add_refuting(refuted), _examples_to_pin_down(self.known.space)
        if UNDERDETERMINED * len(self.rows) < enough:
            others = np.setdiff1d(np.arange(len(self.known.examples)), self.rows)
            self._extend(self.rng.permutation(others)[: enough - len(self.rows)].tolist(), depth)

    def add_against(self, near_misses: Sequence[Check]) -> bool:
        """Add further examples that refute these, while the circuit is small. Were there any?"""
        further = [replace(c, wrong=c.wrong[~np.isin(c.wrong, self.rows)]) for c in near_misses]
        further = [check for check in further if len(check.wrong)]
        if not further or len(self.rows) * self.known.space.size >= FIRST_TERMS[1]:
            return False
        self._add_refuting(further)
        return True

    def _add_refuting(self, refuted: Sequence[Check]) -> int:
        """Add the examples that refute the most candidates, with as few of their bits as do.

        That number of bits is returned.
        """
        refuting, depth = self._telling(refuted)
        if self.depth < depth <= 2 * self.depth:
            self.depth = depth = max(depth, int(DEEPENING * self.depth))
            self.depths = [max(depth, seen) for seen in self.depths]
        votes = np.bincount(refuting, minlength=len(self.known.examples))
        votes[[row for row, seen in zip(self.rows, self.depths, strict=True) if seen >= depth]] = 0
        ranked = np.argsort(-(votes + self.rng.random(len(votes))))
        more = [row for row in ranked[: 1 + len(self.rows) // GROWTH].tolist() if votes[row]]
        self._extend(more, depth)
        return depth

    def _extend(self, rows: list[int], depth: int) -> None:
        self.rows, self.depths = self.rows + rows, self.depths + [depth] * len(rows)

    def _telling(self, refuted: Sequence[Check]) -> tuple[NDArray[np.intp], int]:
        """Rows that refute these candidates, and the fewest low bits in which any does."""
        if not self.known.space.layout.outputs.any_bits:
            return np.concatenate([check.wrong for check in refuted]), ALL_BITS
        pairs = [(check.values, check.wrong[:MOST_COMPARED]) for check in refuted]
        rows = np.concatenate([rows for _, rows in pairs])
        wrong = np.hstack([self.known.wrong_bits(*pair) for pair in pairs])
        depth = max(self.depth, int(wrong[wrong > 0].min()))
        counts = ((wrong > 0) & (wrong <= depth)).sum(0)
        return rows[counts >= TELLING * counts.max()], depth


def _first_depth_and_count(space: Space) -> tuple[int, int]:
    depth, size, outputs = ALL_BITS, space.size, space.layout.outputs
    low = space.low_bits(LOW_BITS).terms
    # With no grammar, it pays only if high bits cost more each, as those of a product do.
    share = 1 if space.program.grammars else LOW_BITS / (1 + outputs.significance.max(initial=0))
    if SAVING * low < min(1, share) * space.circuit.terms:
        depth, size = LOW_BITS, low
    least, most = (terms // (size + 1) + 1 for terms in FIRST_TERMS)
    if space.program.grammars:
        shown = np.log2(outputs.sizes[outputs.significance < depth]).sum()
        least, most = int(FIRST_BITS / max(1, shown)), max(most, FIRST_EXAMPLES)
    return depth, min(max(FIRST_EXAMPLES, least), most)


def _examples_to_pin_down(space: Space) -> int:
    """So many that their outputs hold as many bits as a candidate (Occam's bound)."""
    choices, outputs = (
        np.log2(cells.sizes).sum() for cells in (space.layout.choices, space.layout.outputs)
    )
    return min(int(choices / max(1, outputs)), MOST_TERMS // (space.size + 1))
