"""Reading and writing variables: at unknown indices, and inside `joint` groups."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from terpy.circuit.lowering.branching import Branching
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.distributions import Cell, Distribution, Outcome
from terpy.language import typed as t
from terpy.language.diagnostics import Span
from terpy.language.types import Value, flatten, nest, shape

MUTABLE = ("var", "output", "input")


@dataclass(eq=False)
class Group:
    """Variables with one distribution, whose outcomes number the tuples of their cells' values."""

    tuples: list[tuple[Outcome, ...]] = field(default_factory=lambda: [()])
    numbers: dict[tuple[Outcome, ...], int] = field(default_factory=lambda: {(): 0})

    def number(self, values: tuple[Outcome, ...]) -> int:
        if values not in self.numbers:
            self.numbers[values] = len(self.tuples)
            self.tuples.append(values)
        return self.numbers[values]


@dataclass(frozen=True)
class Membership:
    group: Group
    positions: range
    lengths: tuple[int, ...]


class Variables(Branching):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self.memberships: dict[Any, Membership] = {}
        """For each variable in a group, and each group inside another, where its cells are."""

    def read(self, key: t.Symbol | Group) -> Value:
        member = self.memberships.get(key)
        if member is None:
            return self.narrowed(self.state.values[key])
        whole, tuples = self.read(member.group), member.group.tuples
        cells = [
            self.algebra.image(whole, lambda number: tuples[number][position])  # noqa: B023
            for position in member.positions
        ]
        return nest(cells, member.lengths)

    def write(self, key: t.Symbol | Group, value: Value) -> None:
        member = self.memberships.get(key)
        if member is None:
            self.state.values[key] = value
            return
        whole = self.read(member.group)
        for position, cell in zip(member.positions, flatten(value), strict=True):
            whole = self._placed(member.group, whole, position, cell)
        self.write(member.group, whole)

    def _placed(self, group: Group, whole: Cell, position: int, cell: Cell) -> Cell:
        def place(number: int, value: Outcome) -> int:
            values = group.tuples[number]
            return group.number((*values[:position], value, *values[position + 1 :]))

        return self.algebra.combine((group, position), place, whole, self.narrowed(cell))

    def outermost(self, key: t.Symbol | Group) -> t.Symbol | Group:
        member = self.memberships.get(key)
        return key if member is None else self.outermost(member.group)

    @contextmanager
    def jointly(self, symbols: Sequence[t.Symbol]) -> Iterator[None]:
        group, width, members = Group(), 0, {}
        whole: Cell = 0
        for key in dict.fromkeys(map(self.outermost, symbols)):
            cells = flatten(self.read(key))
            lengths = shape(key.type) if isinstance(key, t.Symbol) else ()
            members[key] = Membership(group, range(width, width + len(cells)), lengths)
            for cell in cells:
                whole, width = self._placed(group, whole, width, cell), width + 1
        earlier_returns = len(self.state.returns)
        self.state.values[group] = whole
        self.memberships |= members
        yield
        here = self.state
        for self.state in (*(left for _, left in here.returns[earlier_returns:]), here):
            # A variable that cannot change keeps the distribution that the rest of the run knows.
            changing = [k for k in members if not isinstance(k, t.Symbol) or k.role in MUTABLE]
            self.state.values |= {key: self.read(key) for key in changing}
            del self.state.values[group]
        for key in members:
            del self.memberships[key]

    def position(self, index: Cell, length: int, span: Span) -> Cell:
        """An index, with the nearest end standing in where it is out of range."""
        if not isinstance(index, Distribution) and 0 <= index < length:
            return index
        self.note_fault(span, index, lambda value: 0 <= value < length)
        return self.algebra.image(index, lambda value: max(0, min(value, length - 1)))

    def pick(self, array: Value, path: Sequence[Cell]) -> Value:
        if not path:
            return self.narrowed(array)
        if not isinstance(path[0], Distribution):
            return self.pick(array[path[0]], path[1:])
        items = {position: self.pick(array[position], path[1:]) for position in path[0].outcomes}
        return self.narrowed(self._selected(path[0], items))

    def _selected(self, selector: Distribution, items: dict[Outcome, Value]) -> Value:
        if isinstance(next(iter(items.values())), tuple):
            columns = zip(*items.values(), strict=True)
            return tuple(
                self._selected(selector, dict(zip(items, c, strict=True))) for c in columns
            )
        if not any(isinstance(item, Distribution) for item in items.values()):
            return self.algebra.image(selector, items.__getitem__)
        masses = self.algebra.masses(selector)
        return self.algebra.mix((masses[key], self.narrowed(item)) for key, item in items.items())

    def placed(self, array: Value, path: Sequence[Cell], value: Value) -> Value:
        """A copy of `array` with `value` at `path`."""
        if not path:
            return value
        items, index = list(array), path[0]
        if not isinstance(index, Distribution):
            items[index] = self.placed(items[index], path[1:], value)
            return tuple(items)
        masses = self.algebra.masses(index)
        others = self.builder.complements(list(masses.values()))
        for (position, hit), miss in zip(masses.items(), others, strict=True):
            new = self.placed(items[position], path[1:], value)
            items[position] = self._either(hit, new, miss, items[position])
        return tuple(items)

    def _either(self, hit: Node, new: Value, miss: Node, old: Value) -> Value:
        if new is old:
            return old
        if isinstance(new, tuple):
            return tuple(self._either(hit, n, miss, o) for n, o in zip(new, old, strict=True))
        return self.algebra.mix(((hit, self.narrowed(new)), (miss, self.narrowed(old))))
