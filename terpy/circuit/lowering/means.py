"""Reals in the circuit. An uncertain one is one node, which holds its mean and is always finite.

A node that depends on chances alone is always a chance. So even the real 1.0 is a leaf of its own.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from terpy.circuit import ir
from terpy.circuit.ir import ONE, ZERO
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.deferred import Distribution
from terpy.circuit.lowering.encoding import Cell
from terpy.circuit.real_layout import RealLayout
from terpy.circuit.representation import LeafRole

LARGEST = sys.float_info.max


@dataclass(frozen=True, slots=True)
class Mean:
    node: Node
    bound: float = LARGEST
    """Of its magnitude. Arithmetic that the bounds keep from overflowing needs no check."""
    assigned: Cell = 1
    """A Boolean cell. Where it is 0, this stands for None."""


REAL_CELLS = (float, Mean)
"""For `isinstance`."""


def bound_of(cell: Cell) -> float:
    return cell.bound if isinstance(cell, Mean) else abs(cell)


class Means:
    """Makes the nodes of reals, and keeps the leaves and the roots that `RealLayout` lists."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._given: dict[LeafRole, list[Node]] = {"free": [], "input": [], "listed": []}
        self._constants: dict[float, Node] = {}
        self._hardness: Sequence[Node] = ()
        self._sharpness: list[Node] = []
        self.margins: list[Node] = []
        self.shared: dict[object, Cell] = {}
        """The hash-consing table: each Boolean cell by what it tests."""

    def leaves(self, count: int, role: LeafRole) -> list[Cell]:
        """Of unknowns, inputs or networks' results, by the role that discrete ones would have."""
        self._builder.expect(count)
        self._given[role] += (leaves := self._builder.leaves(count))
        return list(map(Mean, leaves))

    def all_leaves(self) -> list[Node]:
        """In the order of the layout."""
        given = chain.from_iterable(self._given.values())
        return [*given, *self._constants.values(), *self._hardness, *self._sharpness]

    def layout(self, outputs: int) -> RealLayout:
        params, inputs, readings = map(len, self._given.values())
        return RealLayout(params, inputs, readings, (*self._constants,), len(self.margins), outputs)

    def node(self, cell: Cell) -> Node:
        if isinstance(cell, Mean):
            return cell.node
        if cell and cell not in self._constants:
            self._constants[cell] = self._builder.leaves(1)[0]
        return self._constants.get(cell, ZERO)

    def mean(self, parts: Iterable[tuple[Node, Cell]], bound: float) -> Cell:
        """The sum of these reals, each times a chance."""
        node = self._builder.sum_of_products((chance, self.node(cell)) for chance, cell in parts)
        return Mean(node, bound) if node else 0.0

    def sum_of_products(self, pairs: Iterable[tuple[Cell, Cell]]) -> Node:
        """The result may not be finite."""
        terms = (
            (self.node(b), ONE) if a == 1 else (self.node(a), ONE if b == 1 else self.node(b))
            for a, b in pairs
        )
        return self._builder.sum_of_products(terms)

    def finite(self, node: Node) -> tuple[Mean, Cell]:
        """The node where it is finite and otherwise 0, and which of those it is."""
        value = Mean(self._builder.function(ir.FINITE, node))
        return value, self._test(ir.NOT_FINITE, ir.IS_FINITE, node)

    def exceeds(self, a: Cell, b: Cell) -> Cell:
        """`a > b`, as a step with no slope."""
        return self._test(ir.NOT_POSITIVE, ir.POSITIVE, self._margin(a, b))

    def compared(self, a: Cell, b: Cell) -> Cell:
        """`a > b`, as a step that the leaves make hard or soft."""
        if (a, b) not in self.shared:
            builder, margin = self._builder, self._margin(a, b)
            soft, hard = self._hardness = self._hardness or builder.leaves(2)
            self._sharpness += builder.leaves(1)
            self.margins.append(builder.function(ir.FINITE, margin))
            scaled = builder.product(self._sharpness[-1], self.margins[-1])
            sides = (
                (builder.product(scaled, self.node(-1.0)), ir.NOT_POSITIVE),
                (scaled, ir.POSITIVE),
            )
            steps = [
                (builder.function(ir.SIGMOID, x), builder.function(f, margin)) for x, f in sides
            ]
            rails = [builder.sum_of_products(zip((soft, hard), two, strict=True)) for two in steps]
            self.shared[a, b] = _boolean(rails)
        return self.shared[a, b]

    def _margin(self, a: Cell, b: Cell) -> Node:
        return self.sum_of_products([(a, 1.0), (b, -1.0) if isinstance(b, Mean) else (-b, 1.0)])

    def _test(self, fails: int, holds: int, node: Node) -> Cell:
        if (key := (fails, holds, node)) not in self.shared:
            self.shared[key] = _boolean([self._builder.function(f, node) for f in (fails, holds)])
        return self.shared[key]


def _boolean(rails: Sequence[Node]) -> Distribution:
    masses = dict(enumerate(rails))
    return Distribution(masses, masses)
