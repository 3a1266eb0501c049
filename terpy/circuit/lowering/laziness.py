"""Lowering values that are worked out only if needed.

A circuit works each out anyway, and keeps its faults aside until a run mentions it.
"""

from terpy.circuit.lowering.context import Context, Rule
from terpy.circuit.lowering.encoding import NONZERO, Cell, Condition
from terpy.language import typed as t
from terpy.language.diagnostics import Span
from terpy.language.types import Value

FAULTLESS = "faultless"
"""The key, among a state's values, of whether the deferred value has got this far."""


def _lazy(context: Context, node: t.Lazy) -> Value:
    outer, rules, check_rule = context.state, context.rules, context.check_rule
    context.rules, context.check_rule = {**rules, t.Require: _require}, _note
    for declaration in context.builder.rounds(node.declarations):
        context.state = outer.fork()
        context.state.values[FAULTLESS] = 1
        value = context.lower(declaration.value)
        context.deferred[declaration.symbol] = value, context.state.values[FAULTLESS]
    context.state, context.rules, context.check_rule = outer, rules, check_rule
    return context.lower(node.result)


def _force(context: Context, node: t.Force) -> Value:
    value, faultless = context.deferred[node.symbol]
    context.check(node.symbol.span, context.narrowed(faultless), NONZERO)
    return context.narrowed(value)


def _note(context: Context, _: Span, cell: Cell, condition: Condition) -> None:
    encoding, values = context.encoding, context.state.values
    if not encoding.always(cell, condition):
        so_far = context.narrowed(values[FAULTLESS])
        values[FAULTLESS] = encoding.apply("&", (so_far, encoding.test(cell, condition)))


def _require(context: Context, node: t.Require) -> None:
    context.check(node.span, context.lower(node.condition), NONZERO)


RULES: dict[type[t.Node], Rule] = {t.Lazy: _lazy, t.Force: _force}
