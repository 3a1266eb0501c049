"""Making nodes, with constants folded and equal nodes shared."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from terpy.circuit.ir import FIRST_LEAF, ONE, RECIPROCAL, ZERO, Circuit, as_nodes
from terpy.language.diagnostics import LimitError, Span, too_large

Node = int
Item = TypeVar("Item")

WORTH_FORECASTING = 500_000


class Builder:
    """Leaves may be made at any time; `finish` moves them to the front."""

    def __init__(self, most_terms: int, span: Span) -> None:
        self.most_terms = most_terms
        self.span = span
        """The place in the source that is being lowered."""
        self.operands = array("i")
        self.ends = array("i", [0, 0])
        self.degrees = [0, 0]
        """How many times over each node can carry the rounding error in a leaf."""
        self.leaves: list[Node] = []
        self.shared: dict[tuple[Node, ...], Node] = {}
        self.spans: list[Span] = [span, span]
        self.promised = 0

    @property
    def terms(self) -> int:
        """Those that are made, or those that are promised if they are more."""
        return max(len(self.operands) // 2, self.promised)

    def promise(self, terms: int) -> None:
        """Count terms that may be made later. Keeping track of them takes memory too."""
        self.promised += terms
        self.expect(0)

    def leaf(self) -> Node:
        self.leaves.append(self._append((), 1))
        return self.leaves[-1]

    def sum_of_products(self, pairs: Iterable[tuple[Node, Node]]) -> Node:
        flat: list[Node] = []
        degrees, degree = self.degrees, 0
        for a, b in pairs:
            if a and b:
                flat += (a, b) if a > b else (b, a)
                if degrees[a] + degrees[b] > degree:
                    degree = degrees[a] + degrees[b]
        if not flat:
            return ZERO
        if len(flat) == 2 and flat[1] == ONE:
            return flat[0]
        return self._shared(tuple(flat), degree)

    def product(self, a: Node, b: Node) -> Node:
        return b if a == ONE else a if b == ONE else self.sum_of_products(((a, b),))

    def sum(self, nodes: Sequence[Node]) -> Node:
        return (
            nodes[0] if len(nodes) == 1 else self.sum_of_products([(node, ONE) for node in nodes])
        )

    def normalised(self, masses: Sequence[Node]) -> list[Node]:
        """The masses over their total. That also cancels the rounding error that they share."""
        if len(masses) == 1:
            return [ONE]
        inverse = self._shared((self.sum(masses), RECIPROCAL), 0)
        shares = [self.product(mass, inverse) for mass in masses]
        for share in shares:
            self.degrees[share] = min(1, self.degrees[share])
        return shares

    def complements(self, masses: Sequence[Node]) -> list[Node]:
        """For each mass, the sum of the others; in linear time, from running sums."""
        if len(masses) <= 4:
            return [self.sum([*masses[:i], *masses[i + 1 :]]) for i in range(len(masses))]
        before, after = [ZERO], [ZERO]
        for first, last in zip(masses[:-1], masses[:0:-1], strict=True):
            before.append(self.sum((before[-1], first)))
            after.append(self.sum((after[-1], last)))
        return [self.sum(pair) for pair in zip(before, reversed(after), strict=True)]

    def expect(self, more_terms: int) -> None:
        """Refuse now what would be refused after the work of making it."""
        if self.terms + more_terms > self.most_terms:
            raise self._too_large()

    def forecasting(self, items: Sequence[Item]) -> Iterator[Item]:
        """Go through a loop, and refuse it early if it is on course to pass the limit."""
        first = before = self.terms
        earlier = 0
        for done, item in enumerate(items, 1):
            yield item
            made = self.terms - before
            if self.terms - first > WORTH_FORECASTING:
                # One costly round may be a fluke, unless it alone is a tenth of the limit.
                each = made if 10 * made > self.most_terms else min(earlier, made)
                self.expect(each * (len(items) - done))
            earlier, before = made, self.terms

    def _too_large(self) -> LimitError:
        hint = (
            "use narrower types or fewer rounds; 'terpy explain' on a smaller size shows the cost"
        )
        return too_large(self.span, f"the circuit needs more than {self.most_terms:,} terms", hint)

    def _shared(self, flat: tuple[Node, ...], degree: int) -> Node:
        node = self.shared.get(flat)
        if node is None:
            node = self.shared[flat] = self._append(flat, degree)
        return node

    def _append(self, flat: tuple[Node, ...], degree: int) -> Node:
        self.operands.extend(flat)
        self.ends.append(len(self.operands) >> 1)
        self.degrees.append(degree)
        self.spans.append(self.span)
        if self.ends[-1] + len(self.leaves) > self.most_terms:
            raise self._too_large()
        return len(self.degrees) - 1

    def finish(self, roots: Sequence[Node]) -> tuple[Circuit, list[Span]]:
        """The circuit, dead nodes and all, and the place in the source of each inner node."""
        self.shared.clear()
        counts = np.diff(self.ends, prepend=0)
        inner = np.flatnonzero(counts)
        renumbered = np.arange(len(counts), dtype=np.int32)
        renumbered[[*self.leaves, *inner]] = FIRST_LEAF + np.arange(len(counts) - FIRST_LEAF)
        left, right = as_nodes(self.operands).reshape(-1, 2).T
        circuit = Circuit(
            len(self.leaves),
            as_nodes(np.append(0, np.cumsum(counts[inner]))),
            renumbered[left],
            np.where(right < 0, right, renumbered[right]),
            renumbered[as_nodes(roots)],
        )
        return circuit, [self.spans[node] for node in inner.tolist()]
