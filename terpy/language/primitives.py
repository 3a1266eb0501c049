"""The reference interpreter's operators, reductions, conversions and formats.

Each takes the closures that evaluate its operands, and gives its own.
"""

from collections.abc import Callable
from functools import partial, reduce

from terpy.language import typed as t
from terpy.language.diagnostics import Span
from terpy.language.operators import (
    FAULTS,
    OPERATORS,
    POSITIONS,
    REDUCTIONS,
    UNDEFINED,
    NotFiniteError,
    real_result,
)
from terpy.language.runs import (
    Evaluate,
    Fault,
    Variables,
)
from terpy.language.types import (
    Array,
    Int,
    List,
    Real,
    Type,
    Value,
    discrete_cell,
    filled,
    flatten,
    is_fixed,
    needs_conversion,
    to_text,
)


def applied(node: t.Apply, left: Evaluate, right: Evaluate | None = None) -> Evaluate:
    is_on_reals = isinstance(node.type, Real)
    function = _on_reals(node.operator, node.span) if is_on_reals else OPERATORS[node.operator]
    if right is None:
        return lambda now: function(left(now))
    if is_on_reals or node.operator not in FAULTS:
        return lambda now: function(left(now), right(now))

    def guarded(now: Variables) -> Value:
        first, second = left(now), right(now)
        try:
            return function(first, second)
        except UNDEFINED:
            raise Fault(node.span, FAULTS[node.operator]) from None

    return guarded


def reduced(node: t.Reduce, array: Evaluate) -> Evaluate:
    if node.function == "len":
        return lambda now: len(array(now))
    if node.function in POSITIONS:
        return partial(_position, node, array)
    operator, empty = REDUCTIONS[node.function]
    is_on_reals = isinstance(node.type, Real)
    function = _on_reals(operator, node.span) if is_on_reals else OPERATORS[operator]

    def folded(now: Variables) -> Value:
        if cells := flatten(array(now)):
            return reduce(function, cells)
        if empty is None:
            raise _empty(node)
        return float(empty) if is_on_reals else empty

    return folded


def fitted(node: t.Fit, value: Evaluate) -> Evaluate:
    fill = node.fill
    if node.converts:
        given, convert = value, _conversion(node, node.value.type, node.type)
        value = lambda now: convert(given(now))  # noqa: E731
    if not node.checked:
        return (lambda now: filled(value(now), fill)) if fill else value
    kind = discrete_cell(node.type)
    low, high, many = kind.low, kind.high, isinstance(node.value.type, Array)

    def checked(now: Variables) -> Value:
        stored = value(now)
        for cell in flatten(stored) if many else (stored,):
            if not low <= cell < high:
                raise Fault(node.span, f"{node.target} is {kind}, and cannot hold {int(cell)}")
        return filled(stored, fill) if fill else stored

    return checked


def formatted(value: Evaluate, kind: Type, style: str) -> Callable[[Variables], str]:
    if isinstance(kind, Real):
        return lambda now: format(value(now), style)
    if isinstance(kind, Int) and (not kind.boolean or is_for_numbers(style)):
        return lambda now: format(int(value(now)), style)
    return lambda now: format(to_text(value(now), kind), style)


def is_for_numbers(style: str) -> bool:
    """Whether a format does more than align."""
    return bool(style.strip("<>^0123456789"))


def _on_reals(operator: str, span: Span) -> Callable[..., float]:
    def guarded(*operands: float) -> float:
        try:
            return real_result(operator, *operands)
        except NotFiniteError as error:
            raise Fault(span, str(error)) from None

    return guarded


def _conversion(node: t.Fit, given: Type, wanted: Type) -> Callable[[Value], Value]:
    """Makes reals of integers, and checks lengths."""
    if not isinstance(given, Array) or not isinstance(wanted, Array):
        return float
    least, has_inner = wanted.length * is_fixed(wanted), needs_conversion(given.item, wanted.item)
    item = _conversion(node, given.item, wanted.item)

    def convert(items: Value) -> Value:
        if not least <= len(items) <= wanted.length:
            reason = f"{node.target} is {node.type}, and cannot hold a length of {len(items)}"
            raise Fault(node.span, reason)
        return tuple(map(item, items)) if has_inner else items

    return convert


def _position(node: t.Reduce, array: Evaluate, now: Variables) -> Value:
    if items := array(now):
        return items.index(POSITIONS[node.function](items))
    raise _empty(node)


def _empty(node: t.Reduce) -> Fault:
    noun = "list" if isinstance(node.array.type, List) else "array"
    return Fault(node.span, f"{node.function} of an empty {noun}")
