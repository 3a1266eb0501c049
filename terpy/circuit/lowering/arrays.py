"""Arrays, which are nested tuples of cells, and lists: reading and writing at uncertain indices."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from terpy.circuit.lowering.context import Context
from terpy.circuit.lowering.encoding import KNOWN, NATURAL, NONZERO, Cell, Within
from terpy.circuit.lowering.interruption import interruptible
from terpy.circuit.lowering.merging import either, selected
from terpy.circuit.lowering.padded import Padded, items_of
from terpy.language import typed as t
from terpy.language.types import Array, Discrete, List, Real, Type, Value, axes, has_list


def stand_in(kind: Type) -> Value:
    """The value that a run goes on with, after a fault left it without one."""
    if isinstance(kind, Array):
        return () if isinstance(kind, List) else (stand_in(kind.item),) * kind.length
    if isinstance(kind, Real):
        return 0.0
    return kind.low if isinstance(kind, Discrete) else 0


def map_cells(context: Context, value: Value, function: Callable[[Cell], Cell]) -> Value:
    """`function` of each cell of a value whose lengths are all known."""
    if not isinstance(value, tuple):
        return function(value)
    items = interruptible(value, context.interrupt)
    if value and isinstance(value[0], tuple):
        return tuple([map_cells(context, item, function) for item in items])
    return tuple(map(function, items))


def path_of(
    context: Context,
    array: Value,
    kind: Type,
    indices: Sequence[t.Expression],
    is_safe: bool = False,
) -> list[Cell]:
    """The value of each index. One that is out of range faults, and the nearest end stands in."""
    path: list[Cell] = []
    for node, axis in zip(indices, axes(kind), strict=False):
        if path:
            array = item_of(context, array, path[-1] if has_list(kind) else 0, axis)
        path.append(position_in(context, array, node, is_safe))
    return path


def position_in(context: Context, array: Value, node: t.Expression, is_safe: bool) -> Cell:
    encoding, index, most = context.encoding, context.lower(node), len(items_of(array))
    if isinstance(array, Padded) and not is_safe:
        # An unassigned list has no items.
        length = encoding.fit(context.narrowed(array.length), 0, most + 1)
        context.check(node.span, index, NATURAL)
        context.check(node.span, context.narrowed(encoding.apply("<", (index, length))), NONZERO)
        is_safe = True
    if (isinstance(index, int) and 0 <= index < most) or encoding.always(index, Within(0, most)):
        return index
    if not is_safe:
        context.check(node.span, index, Within(0, most))
    return encoding.fit(index, 0, most)


def item_of(context: Context, array: Value, index: Cell, kind: Type) -> Value:
    """`array[index]`, which is of this type."""
    return picked(context, items_of(array), [index]) if items_of(array) else stand_in(kind)


def picked(context: Context, array: Value, path: Sequence[Cell]) -> Value:
    """`array[path]`."""
    if not path:
        return context.narrowed(array)
    index, rest = path[0], path[1:]
    if isinstance(index, KNOWN):
        return picked(context, array[index], rest)
    context.interrupt()
    items = {at: picked(context, array[at], rest) for at in context.encoding.values(index)}
    return context.narrowed(selected(context, index, items))


def placed(context: Context, array: Value, path: Sequence[Cell], value: Value) -> Value:
    """A copy of `array` with `value` at `path`."""
    if not path:
        return value
    items, index, rest = list(items_of(array)), path[0], path[1:]
    hits = context.encoding.chances(index)
    misses = context.builder.complements(list(hits.values()))
    for (at, hit), miss in zip(hits.items(), misses, strict=True):
        context.interrupt()
        # The index may be in range only for a longer row.
        if 0 <= at < len(items):
            new = placed(context, items[at], rest, value)
            items[at] = either(context, (hit, miss), new, items[at])
    if isinstance(array, Padded):
        return replace(array, items=tuple(items))
    return None if array is None else tuple(items)
