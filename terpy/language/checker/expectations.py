"""Demands on an expression that is already typed: an integer, a condition, a constant, a fit."""

from dataclasses import replace

from terpy.language import limits
from terpy.language import typed as t
from terpy.language.checker.context import AlreadyReportedError, describe
from terpy.language.diagnostics import Span, mistake, too_large
from terpy.language.interpreter import Fault, Interpreter
from terpy.language.types import (
    BROKEN,
    Array,
    Enum,
    Int,
    Type,
    Value,
    cell_count,
    cell_type,
    flatten,
    int_of,
)


def sound(*expressions: t.Expression) -> None:
    if any(cell_type(expression.type) == BROKEN for expression in expressions):
        raise AlreadyReportedError


def integer(expression: t.Expression) -> Int:
    sound(expression)
    kind = expression.type
    if isinstance(kind, Int):
        return kind
    hint = "index(...) gives its position" if isinstance(kind, Enum) else ""
    hint = "pick one cell with [...]" if isinstance(kind, Array) else hint
    raise mistake(expression.span, f"expected a number, found {describe(kind)}", hint)


def condition(expression: t.Expression) -> t.Expression:
    sound(expression)
    if not isinstance(expression.type, Int) or not expression.type.within(0, 2):
        message = f"a condition must be 0 or 1, but this is {describe(expression.type)}"
        raise mistake(expression.span, message, "compare it with something, as in x != 0")
    return expression


def array(expression: t.Expression) -> Array:
    sound(expression)
    if not isinstance(expression.type, Array):
        raise mistake(expression.span, f"expected an array, found {describe(expression.type)}")
    return expression.type


def array_type(span: Span, kind: Array) -> Array:
    if cell_count(kind) > limits.CELLS:
        raise too_large(span, f"this array has more than {limits.CELLS:,} cells")
    return kind


def is_unrolled(expression: t.Expression) -> bool:
    """Whether this is a constant once the loops around it are unrolled."""
    return all(isinstance(used, t.Symbol) and used.role == "counter" for used in expression.uses)


def constant(expression: t.Expression, what: str) -> t.Constant:
    sound(expression)
    if isinstance(expression, t.Constant):
        return expression
    if expression.uses:
        first = min(used if isinstance(used, str) else used.name for used in expression.uses)
        raise mistake(expression.span, f"{what} must be a constant", f"it depends on '{first}'")
    if expression.steps > limits.CONSTANT_STEPS:
        message = f"a constant may take at most {limits.CONSTANT_STEPS:,} steps to work out"
        raise too_large(expression.span, message)
    try:
        value = Interpreter().expression(expression)({})
    except Fault as fault:
        raise mistake(fault.span, fault.reason) from None
    return constant_of(expression.span, value, expression.type)


def constant_integer(expression: t.Expression, what: str) -> int:
    return integer(constant(expression, what)).low


def constant_of(span: Span, value: Value, kind: Type) -> t.Constant:
    """A constant, with its type narrowed to the values in it."""
    cell = cell_type(kind)
    if isinstance(cell, Int):
        kind = _with_cell(kind, int_of(map(int, flatten(value) or [0]), cell.boolean))
    if isinstance(kind, Array):
        kind = replace(kind, length=len(value), ragged=False)
    return t.Constant(span, kind, value)


def _with_cell(kind: Type, cell: Type) -> Type:
    return replace(kind, item=_with_cell(kind.item, cell)) if isinstance(kind, Array) else cell
