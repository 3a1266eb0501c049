"""Checking the unknowns in place: `choose` and `dnf`."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from terpy.formulas import CODES, code_prior
from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.annotations import is_type, size, value_annotation
from terpy.language.checker.context import Context, broken
from terpy.language.checker.holding import once
from terpy.language.checker.names import read_symbol
from terpy.language.checker.operations import select
from terpy.language.checker.parts import new_unknown
from terpy.language.diagnostics import Span, mistake
from terpy.language.types import (
    BOOL,
    BROKEN,
    Array,
    Int,
    Type,
    cell_count,
    cell_paths,
    cell_type,
    has_list,
    outline,
)


def name_sites(block: s.Block) -> dict[int, str]:
    """`choose_1`, `choose_2`, `dnf_1` and so on, in source order, unlike any name in the task."""
    nodes = list(s.walk(block))
    taken = {node.text.removesuffix("_used") for node in nodes if isinstance(node, s.Name)}
    counts, names = Counter[str](), {}
    for node in nodes:
        if isinstance(node, s.Call) and (form := node.name.text) in ("choose", "dnf"):
            counts[form] += 1
            while f"{form}_{counts[form]}" in taken:
                counts[form] += 1
            names[id(node)] = f"{form}_{counts[form]}"
    return names


def choose(context: Context, node: s.Call) -> t.Expression:
    context.only_in("program", node.span, "'choose'")
    expect.arguments(node, 1, limits.VALUES)
    if len(node.arguments) == 1 and is_type(context, node.arguments[0]):
        kind = value_annotation(context, node.arguments[0], "an unknown")
        return _unknown(context, node, kind)
    with context.branch():
        alternatives = [context.expression(argument) for argument in node.arguments]
    selector = _unknown(context, node, Int(0, len(alternatives)), selects=True)
    if isinstance(selector, t.Read):
        unknown = context.task.unknowns[selector.symbol.name]
        outlines = unknown.outlines | {tuple(outline(each.type) for each in alternatives)}
        context.task.unknowns[selector.symbol.name] = replace(unknown, outlines=outlines)
    return select(node.span, selector, alternatives)


def dnf(context: Context, node: s.Call) -> t.Expression:
    context.only_in("program", node.span, "'dnf'")
    counts = [*node.arguments[1:], *(k.value for k in node.keywords if k.name.text == "rules")]
    if not node.arguments or len(counts) != 1 or len(node.arguments + node.keywords) != 2:
        raise mistake(node.span, "'dnf' takes bits and a count", "write dnf(bits, rules=8)")
    bits = context.expression(node.arguments[0])
    rules = size(context, counts[0], "the count of rules")
    kind = expect.array(bits)
    cell = cell_type(kind)
    holds_bits = isinstance(cell, Int) and cell.within(0, 2)
    if not holds_bits or kind.ragged or has_list(kind) or not kind.length:
        raise mistake(bits.span, f"'dnf' reads an array of bool, not {kind}")

    width = cell_count(kind)
    table = expect.array_type(node.span, Array(Array(Int(0, len(CODES)), width), rules))
    prior = code_prior(width)
    literals = _unknown(context, node, table, prior=prior, bit_paths=tuple(cell_paths(kind)))
    used = _unknown(context, node, Array(BOOL, rules), "_used", switches=True)
    expect.sound(literals)
    return once([bits], partial(_formula, node.span, literals, used))


def _unknown(
    context: Context, site: s.Call, kind: Type, suffix: str = "", **details: Any
) -> t.Expression:
    """Read the one unknown of this place in the source, which the first visit declares."""
    if kind == BROKEN or context.frame.mode == "uncalled":
        return broken(site.span)
    if id(site) not in context.sites:
        # A production is a copy, whose own unknowns are replaced already.
        raise mistake(site.span, "a type cannot depend on an unknown", "use a constant")
    name, unknowns = context.sites[id(site)] + suffix, context.task.unknowns
    if name not in unknowns:
        new_unknown(context, t.Symbol(name, kind, "param", site.span), site=site, **details)
    symbol = unknowns[name].symbol
    if symbol.type != kind:
        message = f"this one unknown is used as both {symbol.type} and {kind}"
        raise mistake(site.span, message, "every call and every round shares it")
    return read_symbol(context, symbol, site.span)


def _formula(
    span: Span, literals: t.Expression, used: t.Expression, bits: t.Expression
) -> t.Expression:
    """`any([all([used[r], admits(literals[r, 0], bits[0]), ...]) for r in range(rules)])`."""
    number = partial(expect.number, span)
    count = expect.array(used).length
    counter = t.Symbol("rule", Int(0, count), "counter", span)
    rule = t.Read(span, counter.type, counter)
    tests: list[t.Expression] = []
    for position, path in enumerate(cell_paths(bits.type)):
        literal = t.Index(span, Int(0, len(CODES)), literals, (rule, number(position)))
        bit = t.Index(span, BOOL, bits, tuple(map(number, path)))
        tests.append(t.Apply(span, BOOL, "admits", (literal, bit)))
    holds = _all(span, t.Index(span, BOOL, used, (rule,)), _balanced_all(span, tests))
    every_rule = t.Range(span, Array(counter.type, count), (number(0), number(count)), 1)
    holding = t.Comprehension(span, Array(BOOL, count), counter, every_rule, holds)
    return t.Reduce(span, BOOL, "any", holding)


def _balanced_all(span: Span, tests: list[t.Expression]) -> t.Expression:
    """As a tree, so that examples which agree on a run of bits share its part of the circuit."""
    if len(tests) == 1:
        return tests[0]
    half = len(tests) // 2
    return _all(span, _balanced_all(span, tests[:half]), _balanced_all(span, tests[half:]))


def _all(span: Span, *tests: t.Expression) -> t.Expression:
    return t.Reduce(span, BOOL, "all", t.ArrayOf(span, Array(BOOL, len(tests)), tests))
