"""A task with its unknowns filled in: the source of a learned program."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from itertools import chain, count

from terpy.formulas import decode, simplify
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.casts import chosen_alternative, typed_literal
from terpy.language.checker import check
from terpy.language.choices import by_name
from terpy.language.definitions import Definition
from terpy.language.diagnostics import TaskError
from terpy.language.grammars import Decoding
from terpy.language.printer import print_block
from terpy.language.types import Array, Value, cell_count, to_python
from terpy.language.values import literal, literal_text

LONGEST_CHAIN = 20
"""A longer chain of `and` or `or` is written with `all` or `any`, to keep the nesting shallow."""
MOST_CHECKED_CELLS = 10_000
"""Past so many cells, `allow faults` is added unchecked: checking costs far more than printing."""


def filled_source(program: t.Program, values: Mapping[t.Symbol, Value]) -> str:
    block = Filling(program, values, for_printing=True).block()
    return print_block((*_permission(program, values), *block))


def filled_syntax(program: t.Program, values: Mapping[t.Symbol, Value]) -> s.Block:
    """The tree that `filled_source` is the text of."""
    return (*_permission(program, values), *Filling(program, values).block())


def _permission(program: t.Program, values: Mapping[t.Symbol, Value]) -> s.Block:
    """`allow faults`, if the filled program may need it.

    With its unknowns fixed, a program that always faults shows it at compile time.
    """
    if s.AllowFaults() in program.syntax:
        return ()
    cells = sum(cell_count(unknown.symbol.type) for unknown in program.declared_unknowns)
    if cells <= MOST_CHECKED_CELLS:
        with suppress(TaskError):
            check(Filling(program, values).block())
            return ()
    return (s.AllowFaults(),)


class Filling:
    """With `for_printing`, an array is one node that holds its text, and not a node a cell."""

    def __init__(
        self, program: t.Program, values: Mapping[t.Symbol, Value], for_printing: bool = False
    ) -> None:
        self.program = program
        self.for_printing = for_printing
        self.values = by_name(values)
        self.named = {unknown.symbol.name: unknown for unknown in program.declared_unknowns}
        self.sites = {id(u.site): u for u in reversed(program.declared_unknowns) if u.site}
        self.decodings = {g.syntax: Decoding(g, self.values) for g in program.grammars}
        self.functions: list[s.Statement] = []
        """Helper functions to put before the statement that is being filled."""

    @cached_property
    def taken(self) -> set[str]:
        """The task's own names. One that is only ever called is a built-in."""
        nodes = list(s.walk(self.program.syntax))
        called = {id(node.name) for node in nodes if isinstance(node, s.Call)}
        return {n.text for n in nodes if isinstance(n, s.Name) and id(n) not in called}

    def fresh(self, stem: str, others: Collection[str] = (), separator: str = "_") -> s.Name:
        names = chain(
            [stem], (f"{stem}{separator}{number}" for number in count(2 if separator else 1))
        )
        return s.Name(next(n for n in names if n not in self.taken and n not in others))

    @property
    def bits(self) -> s.Name:
        """What to call an array that a `dnf` reads, if it has no name."""
        return self.fresh("bits")

    def block(self) -> s.Block:
        statements: list[s.Statement] = []
        for statement in self.program.syntax:
            if isinstance(statement, s.Variables) and statement.keyword == "param":
                statements += self.constants(statement)
            elif isinstance(statement, s.Grammar):
                statements += self.definition(statement)
            elif not isinstance(statement, s.Examples):
                filled = s.rewrite(statement, self.fill_in_type)
                statements += [*self.functions, filled]
                self.functions.clear()
        return tuple(statements)

    def definition(self, grammar: s.Grammar) -> s.Block:
        own = {line.name.text for line in grammar.nonterminals}
        made: set[str] = set()

        def fresh(stem: str) -> s.Name:
            # A nonterminal's name is gone from the source, but `e1` reads better beside `e2`.
            name = self.fresh(stem, made | own, "" if stem in own else "_")
            made.add(name.text)
            return name

        block = Definition(self.decodings[grammar], fresh).statements()
        self.taken.update(node.name.text for node in block if isinstance(node, s.Def))
        return s.rewrite(block, self.size)

    def size(self, node: s.Node) -> s.Expression | None:
        for decoding in self.decodings.values():
            if isinstance(node, s.Call) and decoding.grammar.is_size(node):
                return s.Number(decoding.size)
        return None

    def constants(self, params: s.Variables) -> Iterator[s.Statement]:
        kind, names = params.type, [name for name in params.names if name != s.BLANK]
        if any(node in names[:-1] for node in s.walk(kind)):
            # In `param bool, b: bool`, the first constant would hide the type of the second.
            kind = self.fresh(f"{names[0].text}_type")
            yield s.Alias(kind, params.type)
        yield from (s.Const(name, kind, self.written(self.named[name.text])) for name in names)

    def written(self, unknown: t.Unknown) -> s.Expression:
        value, kind = self.values[unknown.symbol.name], unknown.symbol.type
        if self.for_printing and isinstance(kind, Array):
            return s.Name(literal_text(value, kind))
        return literal(to_python(value, kind))

    def fill(self, node: s.Node) -> s.Expression | None:
        unknown = self.sites.get(id(node))
        if unknown is None or not isinstance(node, s.Call):
            return self.size(node)
        if node.name.text == "dnf":
            return self.formula(unknown, node.arguments[0])
        if unknown.selects:
            chosen: s.Expression = node.arguments[self.values[unknown.symbol.name]]
            return chosen
        return self.written(unknown)

    def fill_in_type(self, node: s.Node) -> s.Expression | None:
        """As `fill`, but what replaces a `choose` keeps the type that the `choose` had."""
        unknown = self.sites.get(id(node))
        if unknown is None or not isinstance(node, s.Call) or node.name.text != "choose":
            return self.fill(node)
        value = self.values[unknown.symbol.name]
        if unknown.selects:
            return chosen_alternative(unknown, node.arguments, value)
        return typed_literal(self.written(unknown), value, unknown.symbol.type)

    def rules(self, unknown: t.Unknown, bits: s.Name) -> list[s.Expression]:
        """The rules of a `dnf`, simplified, over an array called `bits`."""

        def test(bit: int, wanted: bool) -> s.Expression:
            cell = s.Index(bits, tuple(map(s.Number, unknown.bit_paths[bit])))
            return cell if wanted else s.Unary("not", cell)

        name = unknown.symbol.name
        rules = simplify(decode(self.values[name], self.values[name + "_used"]))
        return [self.joined("and", [test(*item) for item in sorted(rule)]) for rule in rules]

    def formula(self, unknown: t.Unknown, bits: s.Expression) -> s.Expression:
        outputs = [s.Name(output.name) for output in self.program.outputs]
        if isinstance(bits, s.Name) and bits not in outputs:
            return self.joined("or", self.rules(unknown, bits))
        # A function evaluates the bits once, and keeps any fault in those that no rule reads.
        body = (s.Return(self.joined("or", self.rules(unknown, self.bits))),)
        self.functions.append(s.Def(s.Name(unknown.symbol.name), (self.bits,), body))
        return s.Call(s.Name(unknown.symbol.name), (bits,))

    def joined(self, word: str, parts: Sequence[s.Expression]) -> s.Expression:
        if not parts:
            return s.Truth(word == "and")
        if len(parts) <= LONGEST_CHAIN:
            return reduce(lambda left, right: s.Binary(left, word, right), parts)
        builtin = "any" if word == "or" else "all"
        if builtin not in self.taken:
            return s.Call(s.Name(builtin), (s.Array(tuple(parts)),))
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        return self.joined(word, [self.joined(word, half) for half in halves])
