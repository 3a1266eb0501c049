"""A grammar's learned expression as a `def` that does exactly what its slots do."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from terpy.language import syntax as s
from terpy.language.grammars import Decoding, Derivation
from terpy.language.productions import Nonterminal, operand_name
from terpy.language.types import BROKEN, Int, Type, cell_type, shape

MOST_INLINED = 60
"""Nodes of syntax. A larger part gets a name, which bounds both nesting and repetition."""


class Written(NamedTuple):
    syntax: s.Expression
    type: Type
    may_fault: bool


class Definition:
    """`fresh` gives a new name, as near to a stem as it can."""

    def __init__(self, decoding: Decoding, fresh: Callable[[str], s.Name]) -> None:
        self.decoding, self.grammar, self.fresh = decoding, decoding.grammar, fresh
        self.checks: dict[Nonterminal, s.Def] = {}
        self.body: list[s.Statement] = []

    def statements(self) -> s.Block:
        """The functions that check a type, if it needs any, and then its own."""
        node = self.grammar.syntax
        names = tuple(map(self._parameter, node.parameters))
        result = self._stored(self._write(self.decoding.derivation), self.grammar.result)
        own = s.Def(node.name, names, (*self.body, s.Return(result.syntax)))
        refusal = () if self.decoding.is_allowed else (s.Require(s.Truth(False)),)
        return (*self.checks.values(), own, *refusal)

    def _parameter(self, given: s.Parameter) -> s.Name:
        """Its name, with a check of its type if some call needs one."""
        if given.name.text not in self.grammar.checked_parameters:
            return given.name
        name = self.fresh("unused") if given.name == s.BLANK else given.name
        check = self._check(Nonterminal(name.text, BROKEN, given.type))
        self.body.append(s.Let(name, s.Call(check, (name,))))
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
        for store in part.production.stores:
            text = self._stored(text, store)
        return text

    def _stored(self, text: Written, store: Nonterminal) -> Written:
        given, wanted = cell_type(text.type), cell_type(store.type)
        fits = given == wanted or (
            isinstance(given, Int)
            and isinstance(wanted, Int)
            and given.within(wanted.low, wanted.high)
        )
        if fits and shape(text.type) == shape(store.type):
            return text
        call = s.Call(self._check(store), (text.syntax,))
        return Written(call, store.type, text.may_fault or not fits)

    def _check(self, store: Nonterminal) -> s.Name:
        """A function that gives its argument back, and faults if that does not fit the type."""
        if store not in self.checks:
            name, value = self.fresh(f"as_{store.name}"), self.fresh("value")
            checked = s.Variables("var", (value,), store.annotation, value)
            self.checks[store] = s.Def(name, (value,), (checked, s.Return(value)))
        return self.checks[store].name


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
