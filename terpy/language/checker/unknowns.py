"""Checking the unknowns in place: `choose` and `dnf`."""

from functools import partial
from typing import Any

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.builtins import Builtins, check_arity
from terpy.language.diagnostics import Span, mistake, too_large
from terpy.language.types import (
    BOOL,
    BROKEN,
    Array,
    Discrete,
    Int,
    Type,
    cell_count,
    cell_paths,
    cell_type,
)

FIRST_LITERALS = 1.5
"""How many literals a rule has, on average, at the start of a search."""


def check_size(span: Span, kind: Type) -> None:
    cell = cell_type(kind)
    if isinstance(cell, Discrete) and cell.size > limits.VALUES:
        raise too_large(span, f"an unknown may have at most {limits.VALUES:,} values")


class Unknowns(Builtins):
    def __init__(self, allow_faults: bool, sites: dict[int, str]) -> None:
        super().__init__(allow_faults)
        self.sites = sites
        """The name of each unknown in place, by the identity of its node."""
        self.unknowns: dict[str, t.Unknown] = {}

    def unknown(self, site: s.Call, kind: Type, suffix: str = "", **details: Any) -> t.Expression:
        if kind == BROKEN or self.frame.mode == "uncalled":
            return t.Constant(site.span, BROKEN, 0)
        check_size(site.span, kind)
        name = self.sites[id(site)] + suffix
        if name not in self.unknowns:
            symbol = t.Symbol(name, kind, "param", site.span)
            self.unknowns[name] = t.Unknown(symbol, (None,) * cell_count(kind), site, **details)
        symbol = self.unknowns[name].symbol
        if symbol.type != kind:
            message = f"this one unknown is used as both {symbol.type} and {kind}"
            raise mistake(site.span, message, "every call and every round shares it")
        return t.Read(site.span, kind, symbol)

    def choose(self, node: s.Call) -> t.Expression:
        self.only_in("program", node.span, "'choose'")
        check_arity(node, 1, limits.VALUES)
        if len(node.arguments) == 1 and self.is_type(node.arguments[0]):
            return self.unknown(node, self.discrete_annotation(node.arguments[0], "an unknown"))
        with self.branch():
            alternatives = [self.expression(argument) for argument in node.arguments]
        selector = self.unknown(node, Int(0, len(alternatives)), selects=True)
        return self.select(node.span, selector, alternatives)

    def dnf(self, node: s.Call) -> t.Expression:
        self.only_in("program", node.span, "'dnf'")
        counts = [*node.arguments[1:], *(k.value for k in node.keywords if k.name.text == "rules")]
        if not node.arguments or len(counts) != 1 or len(node.arguments + node.keywords) != 2:
            raise mistake(node.span, "'dnf' takes bits and a count", "write dnf(bits, rules=8)")
        bits, rules = self.expression(node.arguments[0]), self.size(counts[0], "the count of rules")
        kind = expect.array(bits)
        cell = cell_type(kind)
        if not isinstance(cell, Int) or not cell.within(0, 2) or kind.ragged or not kind.length:
            raise mistake(bits.span, f"'dnf' reads an array of bool, not {kind}")

        width = cell_count(kind)
        present = min(0.5, FIRST_LITERALS / width)
        table = expect.array_type(node.span, Array(Array(Int(0, 3), width), rules))
        prior = 1 - present, present / 2, present / 2
        literals = self.unknown(node, table, prior=prior, bit_paths=tuple(cell_paths(kind)))
        used = self.unknown(node, Array(BOOL, rules), "_used", switches=True)
        expect.sound(literals)
        return self.once([bits], partial(_formula, node.span, literals, used))


def _formula(
    span: Span, literals: t.Expression, used: t.Expression, bits: t.Expression
) -> t.Expression:
    """`any([all([used[r], admits(literals[r, 0], bits[0]), ...]) for r in range(rules)])`."""

    def number(value: int) -> t.Expression:
        return expect.constant_of(span, value, Int(0, 1))

    count = expect.array(used).length
    counter = t.Symbol("rule", Int(0, count), "counter", span)
    rule = t.Read(span, counter.type, counter)
    tests: list[t.Expression] = [t.Index(span, BOOL, used, (rule,))]
    for position, path in enumerate(cell_paths(bits.type)):
        literal = t.Index(span, Int(0, 3), literals, (rule, number(position)))
        bit = t.Index(span, BOOL, bits, tuple(map(number, path)))
        tests.append(t.Apply(span, BOOL, "admits", (literal, bit)))
    holds = t.Reduce(span, BOOL, "all", t.ArrayOf(span, Array(BOOL, len(tests)), tuple(tests)))
    every_rule = t.Range(span, Array(counter.type, count), (number(0), number(count)), 1)
    holding = t.Comprehension(span, Array(BOOL, count), counter, every_rule, holds)
    return t.Reduce(span, BOOL, "any", holding)
