"""Expressions over a grammar's unknowns: how many slots are in use, and whether that is allowed.

`grammars.Decoding` works the same out directly, and the tests hold the two together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations, product

from terpy.language import typed as t
from terpy.language.checker.context import Context
from terpy.language.checker.expectations import constant_of, number
from terpy.language.checker.operations import equality
from terpy.language.checker.slots import defer, read_unknown
from terpy.language.diagnostics import Span
from terpy.language.productions import Grammar, Pointer, Position, Production, Slot, positions
from terpy.language.types import BOOL, Array, Int, Type, cell_type, has_list, is_real, shape


class Membership:
    """Builds one expression, whose parts are each worked out once."""

    def __init__(self, context: Context, grammar: Grammar, span: Span) -> None:
        self.context, self.grammar, self.span = context, grammar, span
        self.declarations: list[t.Declare] = []
        self.derived: dict[tuple[Slot | Pointer, str], t.Expression] = {}

    def size(self) -> t.Expression:
        """Its type is the same at every capacity, so that what checks at one checks at all."""
        count, most = self._count(), self.grammar.largest_size
        if len(self.grammar.slots) > most:
            both = self._array(count.type, [count, number(self.span, most)])
            count = t.Reduce(self.span, count.type, "min", both)
        return self._whole(replace(count, type=Int(0, most + 1)))

    def is_allowed(self) -> t.Expression | None:
        """A test that the slots hold an expression of the grammar; None if they always do."""
        grammar, tests = self.grammar, []
        if grammar.has_rules:
            tests.append(self._derives(grammar.start.name, grammar.root))
        if len(grammar.slots) > grammar.levels:
            tests.append(self._test("<=", self._count(), number(self.span, grammar.levels)))
        if grammar.is_sized:
            pairs = (
                pair for pair in combinations(grammar.slots, 2) if pair[0].type == pair[1].type
            )
            tests.append(self._test("not", self._any(self._repeats(*pair) for pair in pairs)))
        return self._whole(self._all(tests)) if tests else None

    def _derives(self, name: str, source: Slot | Pointer) -> t.Expression:
        """Whether this nonterminal derives the expression there."""
        if (source, name) not in self.derived:
            if isinstance(source, Pointer):
                items = [self._truth(name in term.heads(())) for term in source.terms]
                items += [self._derives(name, slot) for slot in source.slots]
            else:
                items = [self._any(self._ways(name, source, p)) for p in source.productions]
            self.derived[source, name] = defer(self.declarations, self._pick(source, items))
        return self.derived[source, name]

    def _ways(self, name: str, slot: Slot, production: Production) -> Iterator[t.Expression]:
        pointers = [slot.operands[position] for position in positions(production.operands)]
        for rule in production.rules:
            if name in rule.heads:
                yield self._all(map(self._derives, rule.mentions, pointers))

    @cached_property
    def _in_use(self) -> dict[Slot, t.Expression]:
        in_use, users = dict[Slot, t.Expression](), [(self.grammar.root, self._truth(True))]
        for slot in reversed(self.grammar.slots):
            ways = [
                self._all([is_read, self._points_to(pointer, pointer.position(slot))])
                for pointer, is_read in users
                if slot in pointer.slots
            ]
            in_use[slot] = defer(self.declarations, self._any(ways))
            for position, pointer in slot.operands.items():
                is_read = self._all([in_use[slot], self._reads(slot, "operands", position)])
                users.append((pointer, defer(self.declarations, is_read)))
        return in_use

    def _points_to(self, pointer: Pointer, at: int) -> t.Expression:
        return self._test("==", read_unknown(self.context, pointer.choice), number(self.span, at))

    def _reads(self, slot: Slot, part: str, position: Position) -> t.Expression:
        reading = (position in positions(getattr(p, part)) for p in slot.productions)
        return self._pick(slot, map(self._truth, reading))

    def _count(self) -> t.Expression:
        flags = self._array(BOOL, self._in_use.values())
        return t.Reduce(self.span, Int(0, len(self.grammar.slots) + 1), "sum", flags)

    def _repeats(self, first: Slot, second: Slot) -> t.Expression:
        """Whether both are in use and hold the same. Earlier slots are taken to differ."""
        tests = [
            self._in_use[first],
            self._in_use[second],
            self._equal(first.choice, second.choice),
        ]
        for position, pointer in first.operands.items():
            same = self._same_target(pointer, second.operands[position])
            tests.append(self._implies(self._reads(first, "operands", position), same))
        for position, name in first.constants.items():
            other = second.constants[position]
            same = self._truth(False) if is_real(position[0]) else self._equal(name, other)
            tests.append(self._implies(self._reads(first, "constants", position), same))
        return self._all(tests)

    def _same_target(self, first: Pointer, second: Pointer) -> t.Expression:
        """Constants of one value are the same, written or chosen, if one can serve for both."""
        chosen = [bool(term.constants) for term in first.terms] + [False] * len(first.slots)
        is_plain = self._pick(first, (self._truth(not flag) for flag in chosen))
        ways = [self._all([is_plain, self._equal(first.choice, second.choice)])]
        for (at, one), (other_at, other) in product(*map(self._constants, (first, second))):
            if not first.terms[at].nests_with(second.terms[other_at]):
                continue
            if isinstance(one, t.Constant) and isinstance(other, t.Constant):
                if at == other_at or one.literal != other.literal:
                    continue
                is_same = self._truth(True)
            elif shape(one.type) == shape(other.type) or has_list(first.terms[at].type):
                is_same = equality(self.span, "==", one, other)
            else:
                continue
            both = self._points_to(first, at), self._points_to(second, other_at)
            ways.append(self._all([*both, is_same]))
        return self._any(ways)

    def _constants(self, pointer: Pointer) -> Iterator[tuple[int, t.Expression]]:
        for at, term in enumerate(pointer.terms):
            for position in positions(() if term.chooses_a_real else term.constants):
                yield at, read_unknown(self.context, pointer.constants[position])
            if term.literal is not None:
                kind = term.type if isinstance(term.literal, tuple) else cell_type(term.type)
                yield at, constant_of(self.span, term.literal, kind)

    def _whole(self, result: t.Expression) -> t.Expression:
        return t.Lazy(self.span, result.type, tuple(self.declarations), result)

    def _pick(self, source: Slot | Pointer, items: Iterable[t.Expression]) -> t.Expression:
        choice = read_unknown(self.context, source.choice)
        return t.Index(self.span, BOOL, self._array(BOOL, items), (choice,))

    def _array(self, kind: Type, items: Iterable[t.Expression]) -> t.Expression:
        items = tuple(items)
        return t.ArrayOf(self.span, Array(kind, len(items)), items)

    def _truth(self, value: bool) -> t.Expression:
        return t.Constant(self.span, BOOL, int(value))

    def _test(self, operator: str, *operands: t.Expression) -> t.Expression:
        return t.Apply(self.span, BOOL, operator, operands)

    def _equal(self, *names: str) -> t.Expression:
        return self._test("==", *(read_unknown(self.context, name) for name in names))

    def _implies(self, condition: t.Expression, then: t.Expression) -> t.Expression:
        return self._test("<=", condition, then)

    def _all(self, tests: Iterable[t.Expression]) -> t.Expression:
        return t.Reduce(self.span, BOOL, "all", self._array(BOOL, tests))

    def _any(self, tests: Iterable[t.Expression]) -> t.Expression:
        return t.Reduce(self.span, BOOL, "any", self._array(BOOL, tests))
