"""Demands on what is already typed: an integer, a condition, an array or a constant."""

from contextlib import suppress
from dataclasses import replace
from math import prod

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker.context import AlreadyReportedError
from terpy.language.diagnostics import Span, TaskError, mistake, too_large
from terpy.language.interpreter import Interpreter
from terpy.language.python_forms import PYTHON_ARGUMENTS, SECOND_ARGUMENTS, TO_INTEGER
from terpy.language.runs import Fault
from terpy.language.types import (
    BROKEN,
    Array,
    Discrete,
    Enum,
    Int,
    List,
    Real,
    Tensor,
    Type,
    Value,
    cell_type,
    flatten,
    has_list,
    int_of,
    shape,
    with_cell,
)


def describe(kind: Type) -> str:
    if isinstance(kind, Array) and kind.text:
        return f"a string of length {kind.length}"
    return f"a member of {kind}" if isinstance(kind, Enum) else str(kind)


def sound(*expressions: t.Expression) -> None:
    """Give up, with no new error, if one of these has a mistake."""
    if any(cell_type(expression.type) == BROKEN for expression in expressions):
        raise AlreadyReportedError


def sound_type(kind: Type) -> Type:
    if kind == BROKEN:
        raise AlreadyReportedError
    return kind


def integer(expression: t.Expression) -> Int:
    kind = numeric(expression)
    if isinstance(kind, Real):
        raise mistake(expression.span, "expected an integer, found a real", TO_INTEGER)
    return kind


def numeric(expression: t.Expression) -> Int | Real:
    sound(expression)
    kind = expression.type
    if isinstance(kind, Int | Real):
        return kind
    message = f"expected a number, found {describe(kind)}"
    raise mistake(expression.span, message, how_to_get_a_number(kind))


def how_to_get_a_number(kind: Type) -> str:
    if isinstance(cell_type(kind), Tensor):
        return "only networks read a tensor; use what one gives"
    if isinstance(kind, Array):
        return "pick one cell with [...], or build an array with [... for i in range(N)]"
    return "index(...) gives its position"


def condition(expression: t.Expression) -> t.Expression:
    sound(expression)
    kind = expression.type
    if isinstance(kind, Int) and kind.within(0, 2):
        return expression
    hint = "compare it with something, as in x != 0"
    if isinstance(kind, Array):
        hint = "any(...) and all(...) test its cells, and len(...) > 0 that it has some"
    message = f"a condition must be 0 or 1, but this is {describe(kind)}"
    raise mistake(expression.span, message, hint)


def array(expression: t.Expression) -> Array:
    sound(expression)
    kind = expression.type
    if isinstance(kind, Array):
        return kind
    hint = "write an array as [a, b] or range(N)"
    hint = how_to_get_a_number(kind) if isinstance(kind, Tensor) else hint
    raise mistake(expression.span, f"expected an array, found {describe(kind)}", hint)


def numbers(expression: t.Expression) -> Array:
    """The type of an array of numbers that has one dimension."""
    kind = array(expression)
    if not isinstance(kind.item, Int | Real):
        message = f"expected an array of numbers, found {describe(kind)}"
        raise mistake(expression.span, message, "make one with [... for item in items]")
    return kind


def array_type(span: Span, kind: Array) -> Array:
    if prod(max(1, length) for length in shape(kind)) > limits.CELLS:
        if has_list(kind):
            hint = "only types bound its length, not an 'if'; use min(...) or a slice"
            raise too_large(span, f"this list can have more than {limits.CELLS:,} cells", hint)
        raise too_large(span, f"this array has more than {limits.CELLS:,} cells")
    return kind


def few_values(span: Span, kind: Type, what: str) -> None:
    cell = cell_type(kind)
    if isinstance(cell, Discrete) and cell.size > limits.VALUES:
        raise too_large(span, f"{what} may have at most {limits.VALUES:,} values")


def arguments(node: s.Call, least: int, most: int | None = None) -> None:
    name, most, given = node.name.text, most or least, len(node.arguments)
    if node.keywords:
        word, span = node.keywords[0].name.text, node.keywords[0].span
        hint = PYTHON_ARGUMENTS.get(word, "give its arguments in order, without names")
        raise mistake(span, f"'{name}' takes no '{word}='", hint)
    if not least <= given <= most:
        bound = min(max(given, least), most)
        side = "" if least == most else "at least " if given < least else "at most "
        noun = "argument" if bound == 1 else "arguments"
        hint = SECOND_ARGUMENTS.get(name, "") if (most, given) == (1, 2) else ""
        raise mistake(node.span, f"'{name}' takes {side}{bound} {noun}, not {given}", hint)


def keyword(node: s.Call, word: str) -> tuple[s.Call, s.Expression | None]:
    """The call without the first argument of this name, and that argument."""
    found = next((each for each in node.keywords if each.name.text == word), None)
    others = tuple(each for each in node.keywords if each is not found)
    return replace(node, keywords=others), found.value if found else None


def is_unrolled(expression: t.Expression) -> bool:
    """Whether this is a constant once the loops around it are unrolled."""
    roles = (used.role if isinstance(used, t.Symbol) else "" for used in expression.uses)
    return all(role == "counter" for role in roles) and not expression.has_real_or_list


def role_of(expression: t.Expression) -> t.Role:
    """The role of an immutable name for this value, or for its items."""
    return "counter" if is_unrolled(expression) else "let"


def constant(expression: t.Expression, what: str) -> t.Constant:
    sound(expression)
    if isinstance(expression, t.Constant):
        return expression
    if expression.uses:
        first = min(used if isinstance(used, str) else used.name for used in expression.uses)
        # The unknowns of a grammar `f` are named `f:...`.
        hint = f"it depends on '{first.partition(':')[0]}'"
        raise mistake(expression.span, f"{what} must be a constant", hint)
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


def folded_integer(expression: t.Expression) -> t.Expression:
    """A constant, if it is one. One that faults does so in a run, as before it was filled in."""
    integer(expression)
    with suppress(TaskError):
        return expression if expression.uses else constant(expression, "this")
    return expression


def number(span: Span, value: int) -> t.Constant:
    return t.Constant(span, Int(value, value + 1), value)


def constant_of(span: Span, value: Value, kind: Type) -> t.Constant:
    """A constant, with its type narrowed to the values in it."""
    cell = cell_type(kind)
    if isinstance(cell, Int):
        kind = with_cell(kind, int_of(map(int, flatten(value) or [0]), cell.boolean))
    if isinstance(kind, Array) and not isinstance(kind, List):
        kind = replace(kind, length=len(value), ragged=False)
    return t.Constant(span, kind, value)
