"""Checking `if`, `match` and `require`."""

from itertools import islice

from terpy.errors import did_you_mean
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.context import Context
from terpy.language.checker.operations import compare
from terpy.language.diagnostics import TaskError, mistake
from terpy.language.types import Discrete, Enum, Int, to_text

MOST_NAMED = 5
"""How many of the values that a `match` lacks are named: enough to show a pattern on one line."""
SEVERAL_VALUES = "write 'case A, B:' for several values; '|' is the bitwise or"


def condition(context: Context, node: s.Expression) -> t.Expression:
    """A mistake in a condition does not stop the checking of its block."""
    test = context.expression(node)
    with context.recovering():
        expect.condition(test)
    return test


def is_always(test: t.Expression, value: int) -> bool:
    return isinstance(test.type, Int) and test.type.within(value, value + 1)


def require(context: Context, node: s.Require) -> t.Require:
    test = condition(context, node.condition)
    if is_always(test, 0):
        context.evident_fault(node.condition.span, "this is never true")
    return t.Require(node.span, test)


def if_statement(context: Context, node: s.If) -> t.If:
    tests = [condition(context, node.arms[0].condition)]
    with context.branch():
        tests += [condition(context, arm.condition) for arm in node.arms[1:]]
    bodies = [context.branch_block(arm.body, node.span) for arm in node.arms]
    arms = tuple(zip(tests, bodies, strict=True))
    return t.If(node.span, arms, context.branch_block(node.otherwise, node.span))


def match_statement(context: Context, node: s.Match) -> t.Match:
    subject = context.expression(node.subject)
    bodies = [context.branch_block(case.body, case.span) for case in node.cases]
    expect.sound(subject)
    kind = subject.type
    if not isinstance(kind, Discrete):
        message = f"cannot match on {expect.describe(kind)}"
        raise mistake(subject.span, message, "use 'if' with '=='")

    positions: dict[int, int] = {}
    errors = len(context.diagnostics)
    for position, case in enumerate(node.cases):
        if s.BLANK in case.patterns:
            if position + 1 < len(node.cases):
                raise mistake(case.span, "'case _' must come last", "it takes every value")
            return t.Match(node.span, subject, positions, tuple(bodies))
        for pattern in case.patterns:
            with context.recovering():
                positions.setdefault(_case_value(context, subject, pattern), position)

    missing = list(islice((v for v in kind.possible() if v not in positions), MOST_NAMED + 1))
    if missing and errors == len(context.diagnostics):
        if not context.allow_faults:
            raise _no_case(node, subject, missing)
        context.partial_matches.add(node.span)
        failure = t.Fail(subject.span, "this 'match' has no case for its value")
        bodies.append(t.Block(subject.span, (failure,)))
    return t.Match(node.span, subject, positions, tuple(bodies))


def _case_value(context: Context, subject: t.Expression, pattern: s.Expression) -> int:
    if isinstance(subject.type, Enum) and _is_bitwise_or(pattern):
        raise mistake(pattern.span, "'|' does not join cases", SEVERAL_VALUES)
    if isinstance(pattern, s.Name) and pattern.text not in context.scope:
        hint = did_you_mean(pattern.text, [*context.scope, "true", "false"])
        hint = hint or "a case captures nothing: it lists constants, and 'case _:' takes the rest"
        raise mistake(pattern.span, f"'{pattern.text}' is not declared", hint)
    label = expect.constant(context.expression(pattern), "a case")
    compare(context, pattern.span, "==", subject, label)
    value: int = label.literal
    return value


def _no_case(node: s.Match, subject: t.Expression, missing: list[int]) -> TaskError:
    listed = ", ".join(to_text(value, subject.type) for value in missing[:MOST_NAMED])
    listed += ", ..." if len(missing) > MOST_NAMED else ""
    with_bar = any(_is_bitwise_or(pattern) for case in node.cases for pattern in case.patterns)
    hint = SEVERAL_VALUES if with_bar else "add one, or 'case _:'"
    return mistake(subject.span, f"no case for {listed}", hint)


def _is_bitwise_or(pattern: s.Expression) -> bool:
    return isinstance(pattern, s.Binary) and pattern.operator == "|"
