"""A grammar's learned expression as a `def` that does exactly what its slots do."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from terpy.language import syntax as s
from terpy.language.casts import Casts, as_real, has_same_form
from terpy.language.grammars import Decoding, Derivation
from terpy.language.productions import Nonterminal, operand_name
from terpy.language.risks import may_misfit
from terpy.language.types import BROKEN, Int, Real, Type, cell_type, has_list

MOST_INLINED = 60
"""Nodes of syntax. A larger part gets a name, which bounds both nesting and repetition."""


class Written(NamedTuple):
    syntax: s.Expression
    type: Type
    may_fault: bool


class Definition:
    """Writes one grammar's `def`. `fresh` gives an unused name from a stem."""

    def __init__(self, decoding: Decoding, fresh: Callable[[str], s.Name]) -> None:
        self.decoding, self.grammar, self.fresh = decoding, decoding.grammar, fresh
        self.casts = Casts(fresh)
        self.body: list[s.Statement] = []

    def statements(self) -> s.Block:
        """The functions that check a type, if it needs any, and then its own."""
        node = self.grammar.syntax
        names = tuple(map(self._parameter, node.parameters))
        result = self._stored(self._write(self.decoding.derivation), self.grammar.result)
        own = s.Def(node.name, names, (*self.body, s.Return(result.syntax)))
        refusal = () if self.decoding.is_allowed else (s.Require(s.Truth(False)),)
        return (*self.casts.functions.values(), s.rewrite(own, with_one_sign), *refusal)

    def _parameter(self, given: s.Parameter) -> s.Name:
        """Its name, with a check of its type if some call needs one."""
        if given.name.text not in self.grammar.checked_parameters:
            return given.name
        name = self.fresh("unused") if given.name == s.BLANK else given.name
        store = Nonterminal(name.text, BROKEN, given.type)
        self.body.append(s.Let(name, self.casts.stored(name, store)))
        return name

    def _write(self, whole: Derivation) -> Written:
        parts, written = whole.parts(), dict[Derivation, Written]()
        mentions = Counter(operand for part in parts for operand in part.operands)
        always = {whole}
        for part in reversed(parts):
            if part in always:
                always.update(_always_evaluated(part))
        for part in parts:
            text = self._apply(part, [written[operand] for operand in part.operands])
            is_large = part is not whole and len(list(s.walk(text.syntax))) > MOST_INLINED
            is_shared = mentions[part] > 1 and not part.production.is_term
            if (is_large or is_shared) and (part in always or not text.may_fault):
                name = self.fresh(part.production.stores[-1].name)
                self.body.append(s.Let(name, text.syntax))
                text = Written(name, text.type, False)
            elif is_large:
                name = self.fresh(part.production.stores[-1].name)
                self.body.append(s.Def(name, (), (s.Return(text.syntax),)))
                text = text._replace(syntax=s.Call(name, ()))
            written[part] = text
        return written[whole]

    def _apply(self, part: Derivation, operands: list[Written]) -> Written:
        kinds = [operand.type for operand in operands]
        kind, may_fault = self.grammar.analyse(part.production, kinds, part.constants)
        syntax = part.applied([operand.syntax for operand in operands])
        text = Written(syntax, kind, may_fault or any(operand.may_fault for operand in operands))
        if part.production.is_term and any(map(has_list, part.production.constants)):
            # A list's cells, written out, are only an array.
            text = text._replace(syntax=self.casts.stored(syntax, part.production.stores[0]))
        for store in part.production.stores:
            text = self._stored(text, store)
        return text

    def _stored(self, text: Written, store: Nonterminal) -> Written:
        given, wanted = cell_type(text.type), cell_type(store.type)
        fits = not may_misfit(text.type, store.type)
        if isinstance(given, Int) and isinstance(wanted, Int):
            fits &= given.within(wanted.low, wanted.high)
        if fits and has_same_form(text.type, store.type):
            return text
        if isinstance(store.type, Real):
            return Written(as_real(text.syntax), store.type, text.may_fault)
        cast = self.casts.stored(text.syntax, store)
        return Written(cast, store.type, text.may_fault or not fits)


def with_one_sign(node: s.Node) -> s.Expression | None:
    """Rewrites `a + -0.5 * b` as `a - 0.5 * b`, which gives exactly the same float."""
    match node:
        case s.Binary(left, "+" | "-" as sign, right) if size := _without_minus(right):
            return s.Binary(left, "-" if sign == "+" else "+", size)
    return None


def _without_minus(node: s.Expression) -> s.Expression | None:
    match node:
        case s.Unary("-", s.Float() as size):
            return size
        case s.Binary(left, "*" | "/") if factor := _without_minus(left):
            return replace(node, left=factor)
    return None


def _always_evaluated(part: Derivation) -> Iterator[Derivation]:
    """The operands that the production evaluates, unless it faults first."""
    names = set(_strict_names(part.production.syntax))
    return (operand for at, operand in enumerate(part.operands) if operand_name(at) in names)


def _strict_names(node: object) -> Iterator[s.Name]:
    match node:
        case s.Name():
            yield node
        case s.Conditional(condition=first) | s.Binary(first, "and" | "or"):
            yield from _strict_names(first)
        case s.Comprehension(over=first):
            yield from _strict_names(first)
        case s.Comparison(operands, (*_, "in" | "not in")) if len(operands) == 2:
            # An empty array never asks for what is looked for.
            yield from _strict_names(operands[1])
        case s.Comparison(operands):
            yield from _strict_names(operands[:2])
        case s.Node():
            yield from _strict_names(tuple(vars(node).values()))
        case tuple():
            for item in node:
                yield from _strict_names(item)
