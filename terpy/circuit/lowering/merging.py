"""Mixing whole values, cell by cell. Lists need not have the same length."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, repeat
from operator import is_

from terpy.circuit.ir import ONE, ZERO
from terpy.circuit.lowering.builder import Node
from terpy.circuit.lowering.context import Context
from terpy.circuit.lowering.encoding import Cell, Outcome
from terpy.circuit.lowering.interruption import interruptible
from terpy.circuit.lowering.padded import SEQUENCES, items_of, length_of, sized
from terpy.language.types import Value

Merge = Callable[[Sequence[Cell]], Cell]


def merged(context: Context, values: Sequence[Value], merge: Merge, skips: bool = True) -> Value:
    """`merge` of the values' cells at each place, and of their lengths.

    With `skips`, whatever all of them share is left as it is.
    """
    if skips and all(map(is_, values, repeat(values[0]))):
        return values[0]
    if not any(map(isinstance, values, repeat(SEQUENCES))):
        return merge(values)
    # Any item will do where a list has none. Another list's costs least, and adds no new value.
    rows = list(map(items_of, values))
    longest = max(rows, key=len)
    columns = zip(*(row + longest[len(row) :] for row in rows), strict=True)
    interrupted = zip(interruptible(longest, context.interrupt, len(rows)), columns, strict=True)
    items = tuple([merged(context, column, merge, skips) for _, column in interrupted])
    return sized(context.encoding, merged(context, list(map(length_of, values)), merge), items)


def selected(context: Context, selector: Cell, items: Mapping[Outcome, Value]) -> Value:
    """`items[selector]`."""

    def select(cells: Sequence[Cell]) -> Cell:
        options = dict(zip(items, cells, strict=True))
        return context.encoding.select(selector, options, context.state.facts)

    return merged(context, list(items.values()), select, skips=False)


def either(context: Context, chances: tuple[Node, Node], first: Value, second: Value) -> Value:
    """One or the other, with these chances."""
    if ZERO in chances:
        return first if chances[0] else second

    def mix(cells: Sequence[Cell]) -> Cell:
        return context.encoding.mix(zip(chances, map(context.narrowed, cells), strict=True))

    return merged(context, (first, second), mix)


def presence(context: Context, array: Value) -> list[tuple[Node, Node]]:
    """For each item of a list, the chances that it is there and that it is not."""
    if isinstance(array, tuple):
        return [(ONE, ZERO)] * len(array)

    def add(*both: Node) -> Node:
        return context.builder.sum(both)

    chances = context.encoding.chances(length_of(array))
    masses = [chances.get(length, ZERO) for length in range(len(items_of(array)) + 1)]
    longer = reversed(list(accumulate(masses[:0:-1], add)))
    shorter = list(accumulate(masses[:-1], add, initial=chances.get(None, ZERO)))[1:]
    return [(yes if no else ONE, no) for yes, no in zip(longer, shorter, strict=True)]


def masked(context: Context, array: Value, filler: Value) -> list[Value]:
    """The items of a list, with `filler` wherever one is not there."""
    pairs = zip(presence(context, array), items_of(array), strict=True)
    return [either(context, chances, item, filler) for chances, item in pairs]
