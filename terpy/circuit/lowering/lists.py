"""Lowering the expressions that make arrays and lists."""

from terpy.circuit.lowering.branching import split
from terpy.circuit.lowering.context import Context, Rule
from terpy.circuit.lowering.encoding import NATURAL, Cell, Encoding
from terpy.circuit.lowering.interruption import interruptible
from terpy.circuit.lowering.iteration import mapped
from terpy.circuit.lowering.padded import items_of, length_of, sized
from terpy.circuit.lowering.shifting import backwards, concatenated, flattened, shifted
from terpy.language import typed as t
from terpy.language.types import Value, discrete_cell, shape


def _array(context: Context, node: t.ArrayOf) -> Value:
    return tuple([context.lower(item) for item in interruptible(node.items, context.interrupt)])


def _range(context: Context, node: t.Range) -> Value:
    first, stop = map(context.lower, node.bounds)
    if isinstance(first, int) and isinstance(stop, int):
        return tuple(interruptible(range(first, stop, node.step), context.interrupt))
    encoding, kind = context.encoding, discrete_cell(node.type)
    items = tuple(
        encoding.fit(encoding.apply("+", (first, at * node.step)), kind.low, kind.high)
        for at in context.builder.rounds(range(shape(node.type)[0]))
    )
    return sized(encoding, _count(encoding, first, stop, node.step, len(items)), items)


def _count(encoding: Encoding, first: Cell, stop: Cell, step: int, most: int) -> Cell:
    """`len(range(first, stop, step))`, which is at most `most`."""
    distance = encoding.apply("-", (stop, first) if step > 0 else (first, stop))
    if abs(step) > 1:
        distance = encoding.apply("//", (encoding.apply("+", (distance, abs(step) - 1)), abs(step)))
    return _clamped(encoding, distance, 0, most)


def _clamped(encoding: Encoding, cell: Cell, least: int, most: int) -> Cell:
    return encoding.listed(encoding.apply("min", (encoding.apply("max", (cell, least)), most)))


def _comprehension(context: Context, node: t.Comprehension) -> Value:
    """A filter makes a list of one item or none from each, and puts those end to end."""

    def result(item: Value) -> Value:
        context.state.values[node.symbol] = item
        if node.condition is None:
            return context.lower(node.item)
        kept = context.lower(node.condition)
        return split(context, kept, lambda holds: (context.lower(node.item),) if holds else ())

    results = mapped(context, context.lower(node.over), result)
    context.state.values.pop(node.symbol, None)
    return flattened(context, results) if node.condition else results


def _slice(context: Context, node: t.Slice) -> Value:
    encoding, array = context.encoding, context.lower(node.array)
    bounds = [None if bound is None else context.lower(bound) for bound in node.bounds]
    if node.step < 0:
        # `~i` is the same place as `i`, counted from the other end.
        array = backwards(context, array)
        bounds = [None if cell is None else encoding.apply("invert", [cell]) for cell in bounds]
    length, stride = length_of(array), abs(node.step)
    start = 0 if bounds[0] is None else _position(context, bounds[0], array)
    stop = length if bounds[1] is None else _position(context, bounds[1], array, is_stop=True)
    items = shifted(context, items_of(array), start)[::stride]
    return sized(encoding, _count(encoding, start, stop, stride, len(items)), items)


def _position(context: Context, bound: Cell, array: Value, is_stop: bool = False) -> Cell:
    """A slice's bound, counted from 0. A start may pass the list's end, so that it stays known."""
    encoding, most = context.encoding, len(items_of(array))
    bound = _clamped(encoding, bound, -most, most)

    def position(is_natural: int) -> Cell:
        pair = context.narrowed(bound), context.narrowed(length_of(array))
        if is_natural:
            return encoding.apply("min", pair) if is_stop else pair[0]
        return _clamped(encoding, encoding.apply("+", pair), 0, most)

    return split(context, encoding.test(bound, NATURAL), position)


RULES: dict[type[t.Node], Rule] = {
    t.ArrayOf: _array,
    t.Range: _range,
    t.Comprehension: _comprehension,
    t.Slice: _slice,
    t.Concatenate: lambda context, node: concatenated(context, *map(context.lower, node.parts)),
    t.Flatten: lambda context, node: flattened(context, context.lower(node.rows)),
}
