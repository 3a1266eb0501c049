"""Making nodes, with constant folding and hash-consing, up to a limit on the terms."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from terpy.circuit.composing import renamed_terms
from terpy.circuit.ir import FIRST_LEAF, ONE, RECIPROCAL, ZERO, Circuit, Nodes, as_nodes
from terpy.circuit.lowering.interruption import STRIDE, Interrupt
from terpy.circuit.pruning import pruned
from terpy.circuit.renumbering import renumbered
from terpy.language.diagnostics import LimitError, Span, too_large

Node = int
Item = TypeVar("Item")

WORTH_FORECASTING = 500_000
"""Terms that a loop must make before its total is forecast. So many take a second at most."""
MOST_DEGREE = 64
"""Past this, bits and branches' weights are normalised: their error goes into all that they mix."""


@dataclass(frozen=True, eq=False)
class Template:
    """A circuit to be appended many times, with other nodes in place of its leaves."""

    circuit: Circuit
    degree: int
    """The highest of any node's."""
    root_degrees: list[int]


class Builder:
    """Nodes are numbered as they are made, and `finish` moves the leaves to the front."""

    def __init__(self, most_terms: int, span: Span, interrupt: Interrupt) -> None:
        self.most_terms = most_terms
        self.span = span
        """The place in the source that is being lowered."""
        self.interrupt = interrupt
        self.shared: dict[tuple[Node, ...], Node] = {}
        """The hash-consing table: each inner node by its operands."""
        self._operands = array("i")
        self._counts = array("i", [0] * FIRST_LEAF)
        """How many terms each node has."""
        self._degrees = [0] * FIRST_LEAF
        """Each node's degree as a polynomial: how many times over it carries a leaf's error."""
        self._opposites = array("i")
        """The rows of `Circuit.opposites`, end to end."""
        self._leaves = 0
        self._promised = self._charged = 0
        self._next_check = 0
        # The nodes that one place in the source makes in a row are recorded as one run.
        self._places: dict[Span, int] = {}
        self._run_span: Span | None = None
        self._run_places, self._run_starts = array("i"), array("i")

    def leaves(self, count: int) -> range:
        first = len(self._degrees)
        self._leaves += count
        self._check()
        self._counts += array("i", [0]) * count
        self._degrees += [1] * count
        return range(first, first + count)

    def sum_of_products(self, pairs: Iterable[tuple[Node, Node]], opposite: Node = ZERO) -> Node:
        """`opposite` is the other rail, if this is the second of a bit."""
        operands: list[Node] = []
        degrees, degree = self._degrees, 0
        for a, b in pairs:
            if a and b:
                operands += (a, b) if a > b else (b, a)
                if degrees[a] + degrees[b] > degree:
                    degree = degrees[a] + degrees[b]
        if not operands:
            return ZERO
        if len(operands) == 2 and operands[1] == ONE:
            return operands[0]
        return self._node(operands, degree, opposite)

    def product(self, a: Node, b: Node) -> Node:
        if a < b:
            a, b = b, a
        if b < FIRST_LEAF:
            return a if b == ONE else ZERO
        return self._node([a, b], self._degrees[a] + self._degrees[b])

    def sum(self, nodes: Sequence[Node]) -> Node:
        if len(nodes) == 1:
            return nodes[0]
        return self.sum_of_products([(node, ONE) for node in nodes])

    def function(self, mark: int, node: Node) -> Node:
        """One of the functions of a real in `ir`."""
        return self._node([node, mark], 0)

    def normalised(self, masses: Sequence[Node]) -> list[Node]:
        """The masses over their total. That also cancels the rounding error that they share."""
        if len(masses) == 1:
            return [ONE]
        inverse = self._node([self.sum(masses), RECIPROCAL], 0)
        shares = [self.product(mass, inverse) for mass in masses]
        for share in shares:
            self._degrees[share] = min(1, self._degrees[share])
        return shares

    def stabilised(self, masses: list[Node], most: int = MOST_DEGREE) -> list[Node]:
        """Masses that should sum to 1, normalised if rounding may have moved their total far."""
        return self.normalised(masses) if self.degree(masses) > most else masses

    def degree(self, nodes: Iterable[Node]) -> int:
        return max(map(self._degrees.__getitem__, nodes), default=0)

    def template(self, roots: list[Node]) -> Template:
        degrees = [self._degrees[root] for root in roots]
        return Template(pruned(self.finish(roots)), max(self._degrees), degrees)

    def instantiate(self, template: Template, inputs: list[Node]) -> list[Node]:
        """Append a template, with no folding or hash-consing, and give its roots."""
        circuit, first = template.circuit, len(self._degrees)
        self.expect(circuit.terms)
        inner = np.arange(first, first + circuit.nodes - circuit.first_inner)
        names = as_nodes(np.append([ZERO, ONE, *inputs], inner))
        self._operands.frombytes(np.column_stack(renamed_terms(circuit, names)).tobytes())
        self._counts.frombytes(np.diff(circuit.starts).tobytes())
        self._opposites.frombytes(names[circuit.opposites].tobytes())
        self._degrees += [0] * len(inner)
        roots: list[Node] = names[circuit.roots].tolist()
        scale = self.degree(inputs)
        for root, degree in zip(roots, template.root_degrees, strict=True):
            if root >= first:
                self._degrees[root] = degree * scale
        self._start_run(first)
        self._check()
        return roots

    def complements(self, masses: Sequence[Node]) -> list[Node]:
        """For each mass, the sum of the others; in linear time, from prefix and suffix sums."""
        if len(masses) <= 4:
            return [self.sum([*masses[:i], *masses[i + 1 :]]) for i in range(len(masses))]
        before, after = [ZERO], [ZERO]
        for first, last in zip(masses[:-1], masses[:0:-1], strict=True):
            before.append(self.sum((before[-1], first)))
            after.append(self.sum((after[-1], last)))
        return [self.sum(pair) for pair in zip(before, reversed(after), strict=True)]

    @property
    def terms(self) -> int:
        """Those that are made, or those that are promised if they are more."""
        return max(self.made, self._promised)

    @property
    def made(self) -> int:
        return self._charged + (len(self._operands) >> 1)

    @property
    def nodes(self) -> int:
        return len(self._degrees)

    def charge(self, terms: int) -> None:
        """Count terms that were not made, but that took as much work to avoid as to make."""
        self._charged += terms
        self._check()

    def promise(self, terms: int) -> None:
        """Count terms that may be made later. Keeping track of them takes memory too."""
        self._promised += terms
        if self._promised > self.most_terms:
            raise self._too_large()

    def expect(self, more_terms: int) -> None:
        """Refuse now what would be refused after the work of making it."""
        if self.terms + more_terms > self.most_terms:
            raise self._too_large()

    def rounds(self, items: Sequence[Item]) -> Iterator[Item]:
        """Go through a loop, and refuse it early if it is on course to pass the limit."""
        first = before = self.terms
        earlier = 0
        for done, item in enumerate(items, 1):
            self.interrupt()
            yield item
            now = self.terms
            made = now - before
            if now - first > WORTH_FORECASTING:
                # One costly round may be a fluke, unless it alone is a tenth of the limit.
                each = made if 10 * made > self.most_terms else min(earlier, made)
                self.expect(each * (len(items) - done))
            earlier, before = made, now

    def finish(self, *roots: list[Node], last_leaves: Sequence[Node] = ()) -> Circuit:
        """The circuit, dead nodes and all, with these lists of roots end to end.

        The leaves are in the order in which they were made, but for `last_leaves`.
        """
        all_roots = as_nodes(np.concatenate(list(map(as_nodes, roots))))
        self.interrupt()
        counts = as_nodes(self._counts)[FIRST_LEAF:]
        starts = np.zeros(len(counts) + 1, np.int32)
        np.cumsum(counts, out=starts[1:])
        left, right = map(as_nodes, as_nodes(self._operands).reshape(-1, 2).T)
        # Until they are moved, the leaves stand among the inner nodes, as sums with no terms.
        unsorted = Circuit(
            0, starts, left, right, all_roots, as_nodes(self._opposites).reshape(-1, 2)
        )
        inner, leaves = (FIRST_LEAF + np.flatnonzero(kind) for kind in (counts > 0, counts == 0))
        if last_leaves:
            leaves = np.append(np.setdiff1d(leaves, last_leaves, assume_unique=True), last_leaves)
        self.interrupt()
        return renumbered(unsorted, inner, leaves)

    def places(self) -> tuple[tuple[Span, ...], Nodes]:
        """The places in the source, and the position among them of each inner node's."""
        inner = len(self._degrees) - FIRST_LEAF - self._leaves
        lengths = np.diff(as_nodes(self._run_starts), append=inner)
        return tuple(self._places), as_nodes(self._run_places).repeat(lengths)

    def _node(self, operands: list[Node], degree: int, opposite: Node = ZERO) -> Node:
        new = len(self._degrees)
        # Two rails may be opposite only inside a branch, so the second is shared with nothing else.
        node = self.shared.setdefault((*operands, opposite) if opposite else tuple(operands), new)
        if node != new:
            return node
        if opposite:
            self._opposites.fromlist([new, opposite])
        self._operands.fromlist(operands)
        self._counts.append(len(operands) >> 1)
        self._degrees.append(degree)
        if self.span is not self._run_span:
            self._start_run(new)
        if len(self._operands) > self._next_check:
            self._check()
        return new

    def _start_run(self, first: Node) -> None:
        self._run_span = self.span
        self._run_places.append(self._places.setdefault(self.span, len(self._places)))
        self._run_starts.append(first - FIRST_LEAF - self._leaves)

    def _check(self) -> None:
        room = self.most_terms - self._leaves - self.made
        if room < 0:
            raise self._too_large()
        self._next_check = len(self._operands) + 2 * min(room, STRIDE)
        self.interrupt()

    def _too_large(self) -> LimitError:
        hint = (
            "use narrower types or fewer rounds; 'terpy explain' on a smaller size shows the cost"
        )
        return too_large(self.span, f"the circuit needs more than {self.most_terms:,} terms", hint)
