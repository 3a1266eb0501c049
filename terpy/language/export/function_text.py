"""A residual function as lines of Python: tidied, named and printed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from terpy.language.export import residual as r
from terpy.language.export import terms
from terpy.language.export.global_text import Globals
from terpy.language.export.helpers import NOT_FINITE
from terpy.language.export.idioms import paired, staged, swapped, unfolded, without_last_copies
from terpy.language.export.inlining import inlined
from terpy.language.export.layout import INDENT, Group, Text, bracketed, called, lines
from terpy.language.export.liveness import without_dead_code
from terpy.language.export.residual import UNUSED, Term, Variable
from terpy.language.export.term_text import TermPrinter, loop_variables
from terpy.language.types import BROKEN

AUGMENTED = ("+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>")


def function_lines(
    module: Globals, function: r.Function, exact: Sequence[str] = ()
) -> tuple[list[str], list[str]]:
    """The names of the parameters, and the lines of the body. `exact` names stay as they are."""
    body, clashes = without_dead_code(function)
    # An `if` or a loop that becomes one assignment in one pass can be inlined in the next.
    before = math.inf
    while (count := len(list(r.walk(body)))) < before:
        before, body = count, without_dead_code(replace(function, body=inlined(body)))[0]
    for tidy in (unfolded, staged, swapped, paired, without_last_copies):
        body, clashes = without_dead_code(replace(function, body=tidy(body)))
    names = module.names.of_locals([*function.parameters, *_bound(body)], clashes, exact)
    printer = StatementPrinter(module, names)
    ends_bare = isinstance(body[-1], r.Return) and not body[-1].terms
    text = printer.body(body[:-1] if ends_bare else body)
    return [names[parameter] for parameter in function.parameters], text or [f"{INDENT}pass"]


def _bound(body: list[r.Statement]) -> Iterator[Variable]:
    for statement in r.walk(body):
        yield from statement.targets
        for term in statement.terms:
            for part in term.walk():
                yield from loop_variables(part) if part.form == "comprehension" else ()


def _may_raise(statement: r.Statement) -> bool:
    roots = (term for inner in r.walk([statement]) for term in inner.terms)
    return any(part.may_raise for root in roots for part in root.walk())


@dataclass
class StatementPrinter(TermPrinter):
    def body(self, block: list[r.Statement]) -> list[str]:
        """From the first statement that may raise one of Python's errors, inside a `try`."""
        start = next((at for at, each in enumerate(block) if _may_raise(each)), None)
        if start is None:
            return self.block(block, INDENT)
        return [
            *self.block(block[:start], INDENT),
            f"{INDENT}try:",
            *self.block(block[start:], INDENT * 2),
            f"{INDENT}except (ArithmeticError, ValueError):",
            f'{INDENT * 2}raise Fault("{NOT_FINITE}") from None',
        ]

    def block(self, block: list[r.Statement], margin: str) -> list[str]:
        return [line for each in self.printed(block) for line in self.statement(each, margin)]

    def printed(self, block: list[r.Statement]) -> list[r.Statement]:
        return [statement for statement in block if not self.is_idle(statement)]

    def is_idle(self, statement: r.Statement) -> bool:
        """Whether all that it does is to copy variables to others with the same names."""
        match statement:
            case r.Assign(terms=(Term(form="variable", value=source),), targets=(target,)):
                return self.names[source] == self.names[target]
            case r.If(blocks=blocks) if not statement.may_fault:
                return all(self.is_idle(inner) for block in blocks for inner in block)
        return False

    def statement(self, statement: r.Statement, margin: str) -> list[str]:
        match statement:
            case r.If():
                return self.branch(statement, margin)
            case r.Loop():
                return self.loop(statement, margin)
        return lines(self.simple(statement), margin)

    def simple(self, statement: r.Statement) -> Text:
        match statement:
            case r.Assign(terms=(value,)):
                return self.assignment([self.names[each] for each in statement.targets], value)
            case r.Swap(terms=cells):
                return (
                    self.text(Term("pair", BROKEN, cells)),
                    " = ",
                    self.text(Term("pair", BROKEN, cells[::-1])),
                )
            case r.Store(terms=(value,), targets=(array,)):
                return called(f"{self.names[array]}.append", self.text(value))
            case r.Store(terms=(value, *path), targets=(array,)):
                cell = tuple(bracketed(self.text(position), "[", "]") for position in path)
                return self.names[array], *cell, " = ", self.text(value)
            case r.Raise(terms=(reason,)):
                return "raise ", called("Fault", self.text(reason))
            case r.Return(terms=(value,)):
                return "return ", self.text(value)
            case r.Return(terms=values) if values:
                return "return ", Group("", tuple(map(self.text, values)), "")
        return "return" if isinstance(statement, r.Return) else "break"

    def assignment(self, targets: list[str], value: Term) -> Text:
        if all(target == self.names[UNUSED] for target in targets):
            return self.text(value)
        if value.form in AUGMENTED and [self.text(value.parts[0])] == targets:
            right = self.side(value, 1) if value.parts[1].is_constant else self.text(value.parts[1])
            return f"{targets[0]} {value.form}= ", right
        left = Group("", tuple(targets), "") if len(targets) > 1 else targets[0]
        return left, " = ", self.text(value)

    def branch(self, statement: r.Statement, margin: str, word: str = "if ") -> list[str]:
        (test,), (yes, no) = statement.terms, map(self.printed, statement.blocks)
        if not (yes or no):
            # Only the test is left, and it stays because it may fault.
            if word == "if ":
                return lines(self.text(test), margin)
            return [f"{margin}else:", *lines(self.text(test), margin + INDENT)]
        if not yes:
            test, yes, no = terms.negation(test), no, []
        written = [*lines((word, self.text(test), ":"), margin), *self.block(yes, margin + INDENT)]
        if len(no) == 1 and isinstance(no[0], r.If):
            return written + self.branch(no[0], margin, "elif ")
        return [*written, f"{margin}else:", *self.block(no, margin + INDENT)] if no else written

    def loop(self, statement: r.Loop, margin: str) -> list[str]:
        header: Text = "while True:"
        (body,) = statement.blocks
        if statement.terms:
            header = self.for_clause(statement.targets, statement.terms[0]), ":"
        elif isinstance(body[0], r.If) and isinstance(next(iter(body[0].blocks[0]), None), r.Break):
            header, body = ("while ", self.text(terms.negation(body[0].terms[0])), ":"), body[1:]
        inside = self.block(body, margin + INDENT) or [f"{margin}{INDENT}pass"]
        return [*lines(header, margin), *inside]
