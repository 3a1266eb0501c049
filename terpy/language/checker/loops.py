"""Checking `for`, `while` and comprehensions."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.annotations import size
from terpy.language.checker.branches import condition, is_always
from terpy.language.checker.context import Context
from terpy.language.checker.conversions import unified
from terpy.language.checker.declarations import named
from terpy.language.checker.holding import held, once
from terpy.language.checker.names import declare, new_symbol
from terpy.language.checker.sequences import flattening
from terpy.language.checker.unpacking import Values, leaves, mapped, matched
from terpy.language.checker.zipping import items_of, rounds_of, source_of
from terpy.language.types import BROKEN, Array, List, is_fixed

PEELING_BUDGET = 5_000
"""Peeling triples the work at each level of loops, so it stops after so many expressions."""


def for_loop(context: Context, node: s.For) -> list[t.Statement]:
    source, certain, before = source_of(context, node.over), context.certain, list[t.Statement]()
    if isinstance(source, tuple):
        source = mapped(source, partial(held, before))
    over, check = rounds_of(source), partial(context.inner_block, node.body, node.span)
    _peel(context, node.target, source, check)
    context.certain = certain
    with context.inside(), _unless_entered(context, over):
        symbol, names = _variable(context, node.target, source, over)
        lets = [let for name, value in names for let in named(context, name.span, name, value)]
        body = t.Block(node.span, (*lets, *check().statements))
    return [*before, t.For(node.span, symbol, over, body)]


def while_loop(context: Context, node: s.While) -> t.While:
    test, body = condition(context, node.condition), context.branch_block(node.body, node.span)
    if is_always(test, 1) and not any(s.returns_in(node.body)):
        context.evident_fault(node.condition.span, "this loop never ends")
    return t.While(node.span, test, size(context, node.limit, "a loop's limit", 0), body)


def comprehension(context: Context, node: s.Comprehension) -> t.Expression:
    source = source_of(context, node.clauses[0].over)
    if not isinstance(source, tuple):
        return _comprehension(context, node, source)

    def on_held(*parts: t.Expression) -> t.Expression:
        mentions = dict(zip(leaves(source), parts, strict=True))
        return _comprehension(context, node, mapped(source, mentions.__getitem__))

    return once(leaves(source), on_held)


def _comprehension(context: Context, node: s.Comprehension, source: Values) -> t.Expression:
    """A comprehension for the first `for`. The rows that later ones give are put end to end."""
    (clause, inner), over = (node.clauses[0], node.clauses[1:]), rounds_of(source)

    def check() -> tuple[t.Expression | None, t.Expression]:
        test = condition(context, clause.condition) if clause.condition else None
        with context.branch() if test else nullcontext():
            return test, context.expression(replace(node, clauses=inner) if inner else node.item)

    _peel(context, clause.target, source, check)
    with context.inside(), _unless_entered(context, over):
        symbol, names = _variable(context, clause.target, source, over)
        for name, value in names:
            declare(context, name, value)
        test, item = check()
    whole, (each, (item,)) = expect.array(over), unified([item])
    kind = List(each, whole.length) if test else replace(whole, item=each, text=False)
    rows = t.Comprehension(node.span, expect.array_type(node.span, kind), symbol, over, item, test)
    return flattening(rows) if inner else rows


def _variable(
    context: Context, target: s.Expression, source: Values, over: t.Expression
) -> tuple[t.Symbol, list[tuple[s.Name, t.Expression]]]:
    """The loop's variable; and, unless that is the target, the value of each name there."""
    kind, role = over.type.item if isinstance(over.type, Array) else BROKEN, expect.role_of(over)
    if isinstance(target, s.Name) and source is over:
        return new_symbol(context, target, kind, role), []
    symbol = t.Symbol("row" if source is over else "position", kind, role, target.span)
    items = items_of(context, source, t.Read(target.span, kind, symbol))
    pairs = matched(context, target, items)
    return symbol, [(name, value) for name, value in pairs if isinstance(name, s.Name)]


def _unless_entered(context: Context, over: t.Expression) -> AbstractContextManager[None]:
    """A loop that may have no rounds is a branch."""
    entered = isinstance(over.type, Array) and over.type.length and is_fixed(over.type)
    return nullcontext() if entered else context.branch()


def _peel(context: Context, name: s.Expression, over: Values, check: Callable[[], object]) -> None:
    """Check a loop's first and last rounds alone, where an off-by-one fault is evident."""
    if not isinstance(name, s.Name) or isinstance(over, tuple):
        return
    if not context.certain or context.allow_faults or over.uses or not isinstance(over.type, Array):
        return
    if max(context.expressions_checked, over.steps) > PEELING_BUDGET:
        return
    values = expect.constant(over, "this").literal
    for value in values[:1] + values[1:][-1:]:
        with context.inside():
            declare(context, name, expect.constant_of(name.span, value, over.type.item))
            check()
