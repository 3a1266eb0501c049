"""Checking calls of the built-in functions."""

from functools import partial, reduce

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker import sequences
from terpy.language.checker.annotations import annotation, is_type, value_annotation
from terpy.language.checker.arithmetic import apply
from terpy.language.checker.arrays import array_of
from terpy.language.checker.context import Context
from terpy.language.checker.names import ZIPPING
from terpy.language.diagnostics import Span, mistake
from terpy.language.operators import FUNCTIONS, POSITIONS, interval
from terpy.language.python_forms import TO_INTEGER
from terpy.language.types import (
    BOOL,
    MOST_LISTED,
    REAL,
    Enum,
    Int,
    Real,
    axes,
    cell_count,
    cell_type,
    is_fixed,
)

MOST_ARGUMENTS = {"range": 3, **dict.fromkeys(("min", "max", *POSITIONS), 1000)}
NOT_CONVERSIONS = {
    "int": f"a bool is a number already, and {TO_INTEGER}",
    "real": "an int becomes a real wherever one is needed",
    "tensor": "an input, a pool or a network gives a tensor",
}


def builtin(context: Context, node: s.Call) -> t.Expression:
    name, span = node.name.text, node.span
    if name in NOT_CONVERSIONS:
        hint = f"choose(T) is an unknown value of it; {NOT_CONVERSIONS[name]}"
        raise mistake(span, "this is a type, not a value", hint)
    if name in ZIPPING:
        hint = f"write [... for a, b in {name}(...)]"
        raise mistake(span, f"only a 'for' can go over '{name}'", hint)
    node, reverse = expect.keyword(node, "reverse") if name == "sorted" else (node, None)
    expect.arguments(node, 1, MOST_ARGUMENTS.get(name))
    if name == "random":
        context.only_in("spec", span, "'random'")
        return t.Random(span, value_annotation(context, node.arguments[0], "a random value"))
    if name == "len" and is_type(context, node.arguments[0]):
        kind = annotation(context, node.arguments[0])
        if isinstance(kind, Enum):
            return expect.number(span, kind.size)
    if name == "reversed":
        return sequences.reversal(span, sequences.iterable(context, node.arguments[0]))

    first, *others = arguments = [context.expression(argument) for argument in node.arguments]
    expect.sound(*arguments)
    match name:
        case "range":
            return sequences.range_of(span, arguments)
        case _ if name == "abs" or name in FUNCTIONS:
            return apply(context, span, name, first)
        case "index":
            return _member_index(span, first)
        case "len":
            return sequences.length(span, first)
        case "sorted":
            return sequences.sorting(span, first, context.optional(reverse))
    array = array_of(span, arguments) if others else first
    return (_arg_extreme if name in POSITIONS else _reduction)(span, name, array)


def _member_index(span: Span, member: t.Expression) -> t.Expression:
    if not isinstance(member.type, Enum):
        message = f"expected a member of an enum, found {expect.describe(member.type)}"
        raise mistake(member.span, message)
    if isinstance(member, t.Constant):
        return expect.number(span, member.literal)
    return t.Apply(span, Int(0, member.type.size), "same", (member,))


def _arg_extreme(span: Span, name: str, array: t.Expression) -> t.Expression:
    return t.Reduce(span, Int(0, max(1, expect.numbers(array).length)), name, array)


def _reduction(span: Span, name: str, array: t.Expression) -> t.Expression:
    whole = expect.array(array)
    cell = t.Constant(array.span, cell_type(whole), 0)
    kind = expect.numeric(expect.condition(cell) if name in ("any", "all") else cell)
    if isinstance(kind, Real):
        return t.Reduce(span, REAL, name, array)
    if name == "sum":
        count = cell_count(whole)
        ends = [end * times for end in (kind.low, kind.high - 1) for times in (count, 0)]
        ends = ends[::2] if all(map(is_fixed, axes(whole))) else ends
        kind = Int(min(ends), max(ends) + 1)
    elif isinstance(array, t.ArrayOf) and isinstance(whole.item, Int) and kind.size > MOST_LISTED:
        # So `min(n, 32)` bounds a shift.
        kind = reduce(partial(interval, name), map(expect.integer, array.items))
    return t.Reduce(span, BOOL if name in ("any", "all") else kind, name, array)
