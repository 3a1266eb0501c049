"""The one-hot encoding: an uncertain cell is a distribution, with a node for each of its values."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from typing import Any

from terpy.circuit.ir import ONE, ZERO
from terpy.circuit.lowering.builder import Node
from terpy.circuit.lowering.deferred import (
    Distribution,
    Image,
    Leaves,
    Mixture,
    base_of,
    outcomes_of,
    table_of,
)
from terpy.circuit.lowering.distributions import Distributions, check_size
from terpy.circuit.lowering.encoding import KNOWN, Cell, Condition, Facts, Outcome, Tuples, Within
from terpy.circuit.lowering.interruption import interruptible
from terpy.circuit.representation import LeafRole
from terpy.language.operators import FAULTS, OPERATORS, UNDEFINED
from terpy.language.types import Discrete

WIDE_TUPLE = 32
"""Copying a tuple this long for each of 65,536 values takes too long to go uninterrupted."""


class OneHotEncoding:
    """Implements `Encoding`. Its facts map a distribution to the restriction that replaces it.

    A fact may instead be a function that gives the restriction, which is then made only if needed.
    """

    splits_repeats = True

    def __init__(self, distributions: Distributions) -> None:
        self._distributions = distributions
        self._builder = distributions.builder
        self._interrupt = distributions.interrupt
        self._image = distributions.image
        self._combine = distributions.combine

    def tables(self) -> list[dict[Any, Any]]:
        return self._distributions.tables()

    def leaves(self, kind: Discrete, count: int, role: LeafRole) -> list[Cell]:
        self._make_room(kind, count)
        firsts = self._builder.leaves(kind.size * count)[:: kind.size]
        if kind.size == 1:
            return [kind.low] * count
        outcomes = repeat(range(kind.low, kind.high))
        return list(map(Leaves, outcomes, interruptible(firsts, self._interrupt)))

    def roots(self, kind: Discrete, cells: Sequence[Cell]) -> list[Node]:
        self._make_room(kind, len(cells))
        values, roots = range(kind.low, kind.high), list[Node]()
        for cell in interruptible(cells, self._interrupt, len(values)):
            if isinstance(cell, Leaves) and cell.outcomes == values:
                roots += range(cell.first, cell.first + len(values))
            else:
                roots += map(self.chances(cell).get, values, repeat(ZERO))
        return roots

    def digits(self, kind: Discrete, cell: Cell) -> list[Mapping[Outcome, Node]]:
        check_size(kind.size, self._builder.span)
        chances = self.chances(cell).items()
        return [{None if value is None else value - kind.low: node for value, node in chances}]

    def _make_room(self, kind: Discrete, count: int) -> None:
        if count:
            check_size(kind.size, self._builder.span)
            self._builder.expect(kind.size * count)

    def count(self, cell: Cell) -> int:
        return len(outcomes_of(cell))

    def values(self, cell: Cell) -> Collection[Outcome]:
        return outcomes_of(cell)

    def chances(self, cell: Cell) -> Mapping[Outcome, Node]:
        return self._distributions.masses(cell)

    def summands(self, cell: Cell) -> Iterable[tuple[Node, int]]:
        return [(mass, value) for value, mass in self.chances(cell).items()]

    def always(self, cell: Cell, condition: Condition) -> bool:
        if not isinstance(cell, Distribution):
            return condition.holds(cell)
        self._interrupt()
        if isinstance(condition, Within):
            return condition.holds(min(cell.outcomes)) and condition.holds(max(cell.outcomes))
        return condition.other not in cell.outcomes

    def implies(self, facts: Facts, cell: Cell, condition: Condition) -> bool:
        return False

    def chance(self, cell: Cell, condition: Condition) -> Node:
        if self.always(cell, condition):
            return ONE
        masses = self.chances(cell)
        return self._builder.sum([masses[value] for value in filter(condition.holds, masses)])

    def apply(self, operator: str, operands: Sequence[Cell], kind: Discrete | None = None) -> Cell:
        function = OPERATORS[operator]
        if len(operands) == 1:
            return self._image(operands[0], function)
        if operator in FAULTS:
            function = partial(_or_else, operator, kind.low if kind else 0)
        left, right = operands
        if isinstance(left, Distribution) or isinstance(right, Distribution):
            return self._combine(operator, function, left, right)
        return function(left, right)

    def listed(self, cell: Cell) -> Cell:
        return cell

    def test(self, cell: Cell, condition: Condition) -> Cell:
        return self._image(cell, condition.holds)

    def fit(self, cell: Cell, low: int, high: int) -> Cell:
        return self._image(cell, lambda v: low if v is None or v < low else min(v, high - 1))

    def lookup(self, cell: Cell, table: Mapping[int, int], default: int) -> Cell:
        return self._image(cell, lambda value: table.get(value, default))

    def select(self, selector: Cell, items: Mapping[Outcome, Cell], facts: Facts) -> Cell:
        if all(map(isinstance, items.values(), repeat(KNOWN))):
            return self._image(selector, items.__getitem__)
        masses = self.chances(selector)
        parts = [(masses[key], self.given(item, facts)) for key, item in items.items()]
        for _, item in parts:
            # An array outlives a read of it, so what was written there will have another user.
            if isinstance(item, Mixture) and not item.is_read:
                item.users += 1
        if isinstance(read := self.mix(parts), Mixture):
            read.is_read = True
        return read

    def mix(self, parts: Iterable[tuple[Node, Cell]]) -> Cell:
        return self._distributions.mix(parts)

    def latch(self, status: Cell, passes: Cell, code: int) -> Cell:
        return self._combine(
            ("latch", code), lambda before, fine: before or (0 if fine else code), status, passes
        )

    def field(self, tuples: Tuples, whole: Cell, position: int) -> Cell:
        by_number = tuples.by_number
        return self._image(whole, lambda number: by_number[number][position])

    def with_field(self, tuples: Tuples, whole: Cell, position: int, item: Cell) -> Cell:
        def replaced(number: int, value: Outcome) -> int:
            if len(tuples.by_number[number]) > WIDE_TUPLE:
                self._interrupt()
            return tuples.replaced(number, position, value)

        return self._combine((tuples, position), replaced, whole, item)

    def cases(self, cell: Cell, facts: Facts) -> Iterator[tuple[Outcome, Node, Facts]]:
        if not isinstance(cell, Distribution):
            yield cell, ONE, facts
            return
        # A fact about the base also narrows every other image of it.
        base, preimages = base_of(cell), dict[Outcome, list[Outcome]]()
        for source, outcome in table_of(cell).items():
            preimages.setdefault(outcome, []).append(source)
        for outcome, mass in self.chances(cell).items():
            self._interrupt()
            narrower = self._distributions.restrict(base, preimages[outcome])
            yield outcome, mass, {**facts, base: narrower}

    def assuming(self, cell: Cell, condition: Condition, facts: Facts) -> Facts:
        # Listing the lengths that are left, in each round of a loop, would take quadratic time.
        def restricted() -> Cell:
            sources = [source for source, value in table_of(cell).items() if condition.holds(value)]
            return self._distributions.restrict(base_of(cell), sources)

        return {**facts, base_of(cell): cache(restricted)}

    def given(self, cell: Cell, facts: Facts) -> Cell:
        while isinstance(cell, Distribution):
            if cell in facts:
                cell = _made(facts[cell])
            elif isinstance(cell, Image) and cell.base in facts:
                cell = self._image(_made(facts[cell.base]), cell.table.__getitem__)
            else:
                break
        return cell


def _made(fact: Any) -> Cell:
    return fact() if callable(fact) else fact


def _or_else(operator: str, stand_in: int, left: int, right: int) -> int:
    try:
        return OPERATORS[operator](left, right)
    except UNDEFINED:
        return stand_in
