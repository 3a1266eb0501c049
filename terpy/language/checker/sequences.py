"""Checking what makes an array or a list of others: ranges, slices, `+`, `*` and sorting."""

from collections.abc import Sequence
from dataclasses import replace

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.arrays import index
from terpy.language.checker.context import Context
from terpy.language.checker.conversions import converted, with_lists
from terpy.language.checker.expectations import describe
from terpy.language.checker.holding import once
from terpy.language.checker.lengths import range_lengths, slice_lengths
from terpy.language.diagnostics import Span, mistake
from terpy.language.types import (
    MOST_LISTED,
    Array,
    Enum,
    Int,
    List,
    Type,
    axes,
    int_of,
    is_empty,
    is_fixed,
    join_items,
)


def iterable(context: Context, node: s.Expression) -> t.Expression:
    """An array or a list; or the members of an enum."""
    if isinstance(node, s.Name) and isinstance(enum := context.scope.get(node.text), Enum):
        return t.Constant(node.span, Array(enum, enum.size, enum), tuple(enum.possible()))
    expect.array(array := context.expression(node))
    return array


def range_of(span: Span, arguments: Sequence[t.Expression]) -> t.Expression:
    step = _step(arguments[2] if len(arguments) == 3 else None)
    first, stop = map(expect.folded_integer, [expect.number(span, 0), *arguments[:2]][-2:])
    starts, stops = expect.integer(first), expect.integer(stop)
    low, high = (starts.low, stops.high - 1) if step > 0 else (stops.low + 1, starts.high)
    longest = max(0, -((low - high) // abs(step)))
    item, is_list = Int(low, max(high, low + 1)), not all(map(expect.is_unrolled, (first, stop)))
    _sequence(span, item, {longest}, is_list)
    if starts.size == stops.size == 1 and 0 < longest <= MOST_LISTED:
        item = int_of(range(starts.low, stops.low, step))
    kind = _sequence(span, item, range_lengths((first, stop), step, longest), is_list)
    return t.Range(span, kind, (first, stop), step)


def subscript(context: Context, node: s.Index) -> t.Expression:
    """`array[indices]`, of which the last may be a slice."""
    *earlier, last = node.indices
    array, check = context.expression(node.array), context.expression
    if not isinstance(last, s.Slice):
        return index(context, node.span, array, [*map(check, node.indices)])
    row = index(context, node.span, array, [*map(check, earlier)])
    first, stop, step = map(context.optional, (last.start, last.stop, last.step))
    first, stop = (bound and expect.folded_integer(bound) for bound in (first, stop))
    return _slice(node.span, row, first, stop, _step(step))


def reversal(span: Span, array: t.Expression) -> t.Expression:
    return _slice(span, array, None, None, -1)


def _slice(
    span: Span,
    array: t.Expression,
    first: t.Expression | None,
    stop: t.Expression | None,
    step: int,
) -> t.Expression:
    whole, bounds = expect.array(array), (first, stop)
    is_list = isinstance(whole, List) or not all(expect.is_unrolled(end) for end in bounds if end)
    kind = _sequence(span, whole.item, slice_lengths(whole, bounds, step), is_list)
    return t.Slice(span, replace(kind, text=whole.text), array, bounds, step)


def _step(given: t.Expression | None) -> int:
    if given is None:
        return 1
    if (step := expect.constant_integer(given, "a step")) == 0:
        raise mistake(given.span, "a step cannot be 0")
    return step


def _sequence(span: Span, item: Type, lengths: set[int], is_list: bool) -> Array:
    if is_list:
        return expect.array_type(span, List(item, max(lengths)))
    return expect.array_type(span, Array(item, max(lengths), ragged=len(lengths) > 1))


def _made_of(span: Span, item: Type, longest: int, parts: Sequence[Array]) -> Array:
    """The type of these parts end to end: a list if any is one, or else ragged if any is."""
    lengths = {longest} if all(map(is_fixed, parts)) else {0, longest}
    return _sequence(span, item, lengths, any(isinstance(part, List) for part in parts))


def concatenation(span: Span, left: t.Expression, right: t.Expression) -> t.Expression:
    first, second = expect.array(left), expect.array(right)
    for one, other in ((left, right), (right, left)):
        if isinstance(one, t.Constant) and is_empty(one.type):
            return other
    if (item := join_items(first, second)) is None:
        message = f"cannot join {describe(first)} and {describe(second)}"
        raise mistake(span, message, "their items must have one type")
    kind = _made_of(span, with_lists(item), first.length + second.length, (first, second))
    head = converted(left, replace(first, item=kind.item))
    tail = converted(right, replace(second, item=kind.item))
    return t.Concatenate(span, replace(kind, text=first.text and second.text), (head, tail))


def flattening(rows: t.Expression) -> t.Expression:
    outer = expect.array(rows)
    inner = outer.item
    assert isinstance(inner, Array)
    kind = _made_of(rows.span, inner.item, outer.length * inner.length, (outer, inner))
    return t.Flatten(rows.span, replace(kind, text=inner.text), rows)


def repetition(
    context: Context, span: Span, array: t.Expression, count: t.Expression
) -> t.Expression:
    """`array * count` is `[item for _ in range(count) for item in array]`."""
    rounds, whole = range_of(span, [count]), expect.array(array)
    each = t.Symbol("copy", expect.array(rounds).item, expect.role_of(rounds), span)

    def copies(item: t.Expression) -> t.Expression:
        kind = replace(expect.array(rounds), item=with_lists(item.type))
        item = converted(item, kind.item)
        return t.Comprehension(span, expect.array_type(span, kind), each, rounds, item)

    if is_fixed(whole) and whole.length == 1 and not whole.text:
        return once([index(context, span, array, [expect.number(span, 0)])], copies)
    return once([array], lambda held: flattening(copies(held)))


def sorting(span: Span, array: t.Expression, reverse: t.Expression | None) -> t.Expression:
    kind = replace(expect.numbers(array), key=None, text=False)
    rising = t.Sorted(span, kind, array)
    if reverse is None:
        return rising
    if isinstance(flag := expect.condition(reverse), t.Constant):
        return reversal(span, rising) if flag.literal else rising
    return once([rising], lambda held: t.Select(span, kind, flag, (held, reversal(span, held))))


def length(span: Span, array: t.Expression) -> t.Expression:
    kind = expect.array(array)
    if isinstance(array, t.Constant):
        return expect.number(span, len(array.literal))
    if not is_fixed(kind):
        return t.Reduce(span, Int(0, kind.length + 1), "len", array)
    if _cannot_fault(array):
        return expect.number(span, kind.length)
    return t.Reduce(span, int_of([kind.length]), "len", array)


def _cannot_fault(array: t.Expression) -> bool:
    if isinstance(array, t.Index) and _cannot_fault(array.array):
        return all(
            _cannot_fault(at)
            and isinstance(at.type, Int)
            and at.type.within(0, axis.length)
            and is_fixed(axis)
            for at, axis in zip(array.indices, axes(array.array.type), strict=False)
        )
    return isinstance(array, t.Constant | t.Read)
