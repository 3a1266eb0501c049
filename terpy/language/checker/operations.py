"""Checking operators: arithmetic, logic, comparisons and `a if c else b`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.context import Context
from terpy.language.checker.expectations import describe
from terpy.language.diagnostics import Span, mistake, too_large
from terpy.language.operators import FAULTS, OPERATORS, always_faults, result_type
from terpy.language.types import BOOL, BROKEN, Array, Discrete, Enum, Int, cell_type, join

UNARY = {"-": "negative", "+": "same", "~": "invert", "not": "not"}


def unary(context: Context, node: s.Unary) -> t.Expression:
    operand = context.expression(node.operand)
    if node.operator == "not":
        expect.condition(operand)
    return apply(context, node.span, UNARY[node.operator], operand)


def apply(context: Context, span: Span, operator: str, *operands: t.Expression) -> t.Expression:
    """An operator on integers, folded if they are constants."""
    kinds = [expect.integer(operand) for operand in operands]
    try:
        kind = result_type(operator, *kinds)
    except OverflowError:
        message = f"this can have more than {limits.INTEGER_BITS:,} bits"
        hint = ""
        if operator in ("<<", "**") and kinds[-1].size > 1:
            hint = f"only its types bound it, not an 'if'; write it as in 'a {operator} min(b, 32)'"
        raise too_large(span, message, hint) from None
    values = [operand.literal for operand in operands if isinstance(operand, t.Constant)]
    if always_faults(operator, kinds[-1]):
        context.evident_fault(span, FAULTS[operator])
    elif len(values) == len(operands):
        return t.Constant(span, kind, int(OPERATORS[operator](*values)))
    return t.Apply(span, kind, operator, operands)


def logic(
    context: Context,
    span: Span,
    word: str,
    left: t.Expression,
    check_right: Callable[[], t.Expression],
) -> t.Expression:
    """`and` or `or`, whose right side is a branch."""
    with context.branch():
        right = check_right()
    with context.recovering():
        expect.condition(right)
    short = t.Constant(span, BOOL, int(word == "or"))
    alternatives = (short, right) if word == "and" else (right, short)
    return t.Select(span, BOOL, expect.condition(left), alternatives)


def conditional(context: Context, node: s.Conditional) -> t.Expression:
    test = context.expression(node.condition)
    with context.branch():
        alternatives = [context.expression(node.otherwise), context.expression(node.then)]
    return select(context, node.span, expect.condition(test), alternatives)


def select(
    context: Context, span: Span, selector: t.Expression, alternatives: Sequence[t.Expression]
) -> t.Expression:
    kind = expect.common_type(alternatives, context.frame.mode)
    return t.Select(span, kind, selector, tuple(alternatives))


def chain(
    context: Context,
    span: Span,
    left: t.Expression,
    operators: Sequence[str],
    others: Sequence[s.Expression],
) -> t.Expression:
    """`a < b < c` is `a < b and b < c`, with `b` evaluated once."""
    right = context.expression(others[0])
    if len(operators) == 1:
        return compare(context, span, operators[0], left, right)

    def both(first: t.Expression, middle: t.Expression) -> t.Expression:
        holds = compare(context, span, operators[0], first, middle)
        rest = partial(chain, context, span, middle, operators[1:], others[1:])
        return logic(context, span, "and", holds, rest)

    return once([left, right], both)


def compare(
    context: Context, span: Span, operator: str, left: t.Expression, right: t.Expression
) -> t.Expression:
    expect.sound(left, right)
    if operator == "not in":
        return apply(context, span, "not", _member(context, span, left, right))
    if operator == "in":
        return _member(context, span, left, right)
    if operator not in ("==", "!=") or (isinstance(left.type, Int) and isinstance(right.type, Int)):
        return apply(context, span, operator, left, right)
    if not isinstance(cell_type(join(left.type, right.type) or BROKEN), Discrete):
        message = f"cannot compare {describe(left.type)} with {describe(right.type)}"
        raise mistake(span, message, _how_to_compare(left, right))
    return t.Apply(span, BOOL, operator, (left, right))


def _how_to_compare(*sides: t.Expression) -> str:
    kinds = [side.type for side in sides]
    if any(isinstance(kind, Array) and kind.text for kind in kinds):
        return 'a string is an array of code points: "a"[0] is one, and a member takes no quotes'
    if any(isinstance(kind, Enum) for kind in kinds):
        return "index(...) gives a member's position"
    return expect.how_to_get_a_number(next(kind for kind in kinds if not isinstance(kind, Int)))


def _member(
    context: Context, span: Span, wanted: t.Expression, array: t.Expression
) -> t.Expression:
    """`any([wanted == item for item in array])`."""
    kind = expect.array(array)
    item = t.Symbol("item", kind.item, "let", span)

    def search(held: t.Expression) -> t.Expression:
        same = compare(context, span, "==", held, t.Read(span, item.type, item))
        matches = t.Comprehension(span, replace(kind, item=BOOL), item, array, same)
        return t.Reduce(span, BOOL, "any", matches)

    return once([wanted], search)


def once(values: Sequence[t.Expression], use: Callable[..., t.Expression]) -> t.Expression:
    """`use(*values)`, which may mention each value many times, with each evaluated once."""
    if all(map(_is_at_hand, values)):
        return use(*values)
    symbols = [t.Symbol("value", value.type, "let", value.span) for value in values]
    result = use(*(t.Read(symbol.span, symbol.type, symbol) for symbol in symbols))
    body = t.Block(result.span, (t.Return(result.span, result),))
    function = t.Function(result.span, "value", tuple(symbols), body, result.type)
    return t.Call(result.span, result.type, function, tuple(values))


def _is_at_hand(value: t.Expression) -> bool:
    """Whether evaluating this costs nothing and cannot fault, as reading an output can."""
    if isinstance(value, t.Read):
        return value.symbol.role != "output"
    return isinstance(value, t.Constant)
