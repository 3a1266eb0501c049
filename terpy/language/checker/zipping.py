"""`zip` and `enumerate`, as a loop over positions.

What a `for` goes over is an array or a tuple of such things. In a tuple, an integer stands for
counting up from it, so `enumerate(a, 1)` is `(1, a)`.
"""

from functools import partial, reduce

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.arithmetic import apply
from terpy.language.checker.arrays import array_of
from terpy.language.checker.context import Context, broken
from terpy.language.checker.names import is_builtin_call
from terpy.language.checker.sequences import iterable, length, range_of
from terpy.language.checker.unpacking import Values, leaves, mapped
from terpy.language.operators import interval
from terpy.language.types import Array


def source_of(context: Context, node: s.Expression) -> Values:
    """What a `for` goes over; or, after reporting a mistake in it, a broken expression."""
    with context.recovering():
        source = _source(context, node)
        expect.sound(*leaves(source))
        return source
    return broken(node.span)


def _source(context: Context, node: s.Expression) -> Values:
    if isinstance(node, s.Call) and is_builtin_call(context, node, "zip"):
        expect.arguments(node, 1, limits.NESTING)
        return tuple(source_of(context, argument) for argument in node.arguments)
    if isinstance(node, s.Call) and is_builtin_call(context, node, "enumerate"):
        node, named = expect.keyword(node, "start")
        expect.arguments(node, 1, 1 if named else 2)
        source, written = source_of(context, node.arguments[0]), [*node.arguments[1:], named][0]
        start = context.expression(written) if written else expect.number(node.span, 0)
        expect.integer(start)
        return start, source
    return iterable(context, node)


def rounds_of(source: Values) -> t.Expression:
    """What the loop's variable goes over: the array itself, or the positions in the shortest."""
    if not isinstance(source, tuple):
        return source
    arrays = [leaf for leaf in leaves(source) if isinstance(leaf.type, Array)]
    span, lengths = arrays[0].span, [length(array.span, array) for array in arrays]
    kind = reduce(partial(interval, "min"), map(expect.integer, lengths))
    if kind.size == 1:
        return range_of(span, [expect.number(span, kind.low)])
    least = t.Reduce(span, kind, "min", array_of(span, lengths)) if arrays[1:] else lengths[0]
    return range_of(span, [least])


def items_of(context: Context, source: Values, variable: t.Expression) -> Values:
    """What a round gets. Each part of a tuple must be held already."""

    def item(part: t.Expression) -> t.Expression:
        if isinstance(part.type, Array):
            return t.Index(part.span, part.type.item, part, (variable,), is_safe=True)
        is_zero = expect.integer(part).within(0, 1)
        return variable if is_zero else apply(context, part.span, "+", part, variable)

    return mapped(source, item) if isinstance(source, tuple) else variable
