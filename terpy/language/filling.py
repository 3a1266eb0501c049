"""A task with its unknowns filled in: the source of a learned program."""

from collections.abc import Mapping, Sequence
from functools import reduce

from terpy.formulas import simplify
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import check
from terpy.language.diagnostics import TaskError
from terpy.language.printer import print_block
from terpy.language.types import Value, to_python
from terpy.language.values import literal

BITS = s.Name("bits")
LONGEST_CHAIN = 20
"""A longer chain of `and` or `or` is written with `all` or `any`, to keep the nesting shallow."""


def filled_source(program: t.Program, values: Mapping[t.Symbol, Value]) -> str:
    block = Filling(program, values).block()
    try:
        check(block)
    except TaskError:
        # With its unknowns fixed, a program that always faults shows it at compile time.
        block = (s.AllowFaults(), *block)
    return print_block(block)


class Filling:
    def __init__(self, program: t.Program, values: Mapping[t.Symbol, Value]) -> None:
        self.program = program
        self.values = {symbol.name: value for symbol, value in values.items()}
        self.named = {unknown.symbol.name: unknown for unknown in program.unknowns}
        self.sites = {id(u.site): u for u in reversed(program.unknowns) if u.site}
        self.formulas: list[s.Statement] = []

    def block(self) -> s.Block:
        statements: list[s.Statement] = []
        for statement in self.program.syntax:
            if isinstance(statement, s.Variables) and statement.keyword == "param":
                statements += [
                    s.Const(name, statement.type, self.written(self.named[name.text]))
                    for name in statement.names
                ]
            elif not isinstance(statement, s.Examples):
                filled = s.rewrite(statement, self.fill)
                statements += [*self.formulas, filled]
                self.formulas.clear()
        return tuple(statements)

    def written(self, unknown: t.Unknown) -> s.Expression:
        return literal(to_python(self.values[unknown.symbol.name], unknown.symbol.type))

    def fill(self, node: s.Node) -> s.Expression | None:
        unknown = self.sites.get(id(node))
        if unknown is None or not isinstance(node, s.Call):
            return None
        if node.name.text == "dnf":
            return self.formula(unknown, node.arguments[0])
        if unknown.selects:
            chosen: s.Expression = node.arguments[self.values[unknown.symbol.name]]
            return chosen
        return self.written(unknown)

    def rules(self, unknown: t.Unknown, bits: s.Name) -> list[s.Expression]:
        """The rules of a `dnf`, simplified, over an array called `bits`."""

        def test(bit: int, wanted: bool) -> s.Expression:
            cell = s.Index(bits, tuple(map(s.Number, unknown.bit_paths[bit])))
            return cell if wanted else s.Unary("not", cell)

        name = unknown.symbol.name
        rules = simplify(
            frozenset((bit, wanted == 2) for bit, wanted in enumerate(literals) if wanted)
            for literals, used in zip(self.values[name], self.values[name + "_used"], strict=True)
            if used
        )
        return [_joined("and", [test(*item) for item in sorted(rule)]) for rule in rules]

    def formula(self, unknown: t.Unknown, bits: s.Expression) -> s.Expression:
        outputs = [s.Name(output.name) for output in self.program.outputs]
        if isinstance(bits, s.Name) and bits not in outputs:
            return _joined("or", self.rules(unknown, bits))
        # A function evaluates the bits once, and keeps any fault in those that no rule reads.
        body = (s.Return(_joined("or", self.rules(unknown, BITS))),)
        self.formulas.append(s.Def(s.Name(unknown.symbol.name), (BITS,), body))
        return s.Call(s.Name(unknown.symbol.name), (bits,))


def _joined(word: str, parts: Sequence[s.Expression]) -> s.Expression:
    if len(parts) > LONGEST_CHAIN:
        return s.Call(s.Name("any" if word == "or" else "all"), (s.Array(tuple(parts)),))
    if not parts:
        return s.Truth(word == "and")
    return reduce(lambda left, right: s.Binary(left, word, right), parts)
