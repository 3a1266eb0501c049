"""Checking statements."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.calls import Calls, returns_in
from terpy.language.checker.context import AlreadyReportedError, Definition, describe
from terpy.language.diagnostics import Span, mistake, too_large
from terpy.language.types import (
    BROKEN,
    Discrete,
    Int,
    Tensor,
    cell_type,
    to_text,
)

WHY_IMMUTABLE = {
    "input": "only a spec assigns inputs; copy it into a var",
    "param": "terpy finds its value; copy it into a var",
}


class Statements(Calls):
    def declaration(self, node: s.Statement) -> list[t.Statement]:
        raise NotImplementedError

    def block(self, statements: Sequence[s.Statement], span: Span) -> t.Block:
        """Check statements in the current scope."""
        checked: list[t.Statement] = []
        for position, node in enumerate(statements):
            with self.recovering():
                if isinstance(node, s.Joint):
                    symbols = self.hinted(node.names, joint=True)
                    rest = self.block(statements[position + 1 :], node.span)
                    checked.append(t.Hint(node.span, True, symbols, rest))
                    break
                checked += self.statement(node)
                if checked and checked[-1].steps > limits.RUN_STEPS:
                    message = f"this may take more than {limits.RUN_STEPS:,} steps to run"
                    raise too_large(checked.pop().span, message, "lower a loop's bound")
            if self.frame.function and any(returns_in([node])):
                self.certain = False
        return t.Block(span, tuple(checked))

    def inner_block(self, statements: Sequence[s.Statement], span: Span) -> t.Block:
        with self.inside():
            return self.block(statements, span)

    def branch_block(self, statements: Sequence[s.Statement], span: Span) -> t.Block:
        with self.branch():
            return self.inner_block(statements, span)

    def test(self, node: s.Expression) -> t.Expression:
        """A condition. A mistake in it does not stop the checking of its block."""
        test = self.expression(node)
        with self.recovering():
            expect.condition(test)
        return test

    def statement(self, node: s.Statement) -> list[t.Statement]:
        span = node.span
        match node:
            case s.Assign():
                return self.assign(node)
            case s.CallStatement(call):
                return [self.perform(call)]
            case s.If(arms, otherwise):
                tests = [self.test(arms[0].condition)]
                with self.branch():
                    tests += [self.test(arm.condition) for arm in arms[1:]]
                bodies = [self.branch_block(arm.body, span) for arm in arms]
                pairs = tuple(zip(tests, bodies, strict=True))
                return [t.If(span, pairs, self.branch_block(otherwise, span))]
            case s.Match():
                return [self.match(node)]
            case s.For(name, over, body):
                items = self.iterable(over)
                certain = self.certain
                self.rehearse(name, items, partial(self.inner_block, body, span))
                self.certain = certain
                with self.inside(), self.unless_entered(items):
                    symbol = self.loop_symbol(name, items)
                    return [t.For(span, symbol, items, self.inner_block(body, span))]
            case s.While(condition, limit, body):
                test, rounds = self.test(condition), self.branch_block(body, span)
                if _is_always(test, 1) and not any(returns_in(body)):
                    self.evident_fault(condition.span, "this loop never ends")
                return [t.While(span, test, self.size(limit, "a loop's limit", 0), rounds)]
            case s.Require(condition):
                test = self.test(condition)
                if _is_always(test, 0):
                    self.evident_fault(condition.span, "this is never true")
                return [t.Require(span, test)]
            case s.Return(value):
                if self.frame.function is None:
                    raise mistake(span, "'return' is outside any function", "assign the outputs")
                returned = None if value is None else self.expression(value)
                self.frame.returned += [returned] if returned else []
                return [t.Return(span, returned)]
            case s.With(names, body):
                symbols = self.hinted(names, joint=False)
                return [t.Hint(span, False, symbols, self.inner_block(body, span))]
            case s.Print(parts):
                self.only_in("show", span, "'print'")
                printed = (part if isinstance(part, str) else self.field(part) for part in parts)
                return [t.Print(span, tuple(printed))]
            case s.Pass():
                return []
        return self.declaration(node)

    def assign(self, node: s.Assign) -> list[t.Statement]:
        target, written = node.target, list[s.Expression]()
        while isinstance(target, s.Index):
            written, target = [*target.indices, *written], target.array
        value, indices = self.expression(node.value), [*map(self.expression, written)]
        if not isinstance(target, s.Name):
            raise mistake(target.span, "only a variable, an output or a cell can be assigned")
        symbol, steps = self.assignable(target), list[t.Statement]()
        if node.operator != "=":
            # The indices are evaluated once, though they are used to read and to write.
            for position, index in enumerate(indices):
                if "random" in index.uses:
                    held = t.Symbol("index", index.type, "let", index.span)
                    steps.append(t.Declare(index.span, held, index))
                    indices[position] = t.Read(index.span, index.type, held)
            old = self.name(target)
        self.note_write(symbol, target.span)
        expect.sound(t.Read(target.span, symbol.type, symbol), *indices)
        kind = self.indexed_type(symbol.type, indices)
        if node.operator != "=":
            old = self.index(node.target.span, old, indices)
            value = self.apply(node.span, node.operator[:-1], old, value)
        name = f"a cell of '{symbol.name}'" if indices else f"'{symbol.name}'"
        return [*steps, t.Assign(node.span, symbol, tuple(indices), self.fit(value, kind, name))]

    def assignable(self, name: s.Name) -> t.Symbol:
        meaning = self.lookup(name)
        role = meaning.role if isinstance(meaning, t.Symbol) else ""
        roles = ("var", "output", *(["input"] if self.frame.mode in ("spec", "uncalled") else []))
        if isinstance(meaning, t.Symbol) and role in roles:
            return meaning
        hint = WHY_IMMUTABLE.get(role, f"to change a value, declare it with 'var {name.text}: T'")
        raise mistake(name.span, f"'{name.text}' cannot be assigned", hint)

    def perform(self, node: s.Call) -> t.Statement:
        definition = self.scope.get(node.name.text)
        if isinstance(definition, Definition):
            call = self.call_function(node, definition)
            if call.function.returns is None:
                return t.Perform(node.span, call)
        elif node.name.text == "print":
            raise mistake(node.span, "'print' takes no brackets", 'write print f"..."')
        else:
            expect.sound(self.expression(node))
        raise mistake(node.span, "the value of this call is not used", "assign it to something")

    def match(self, node: s.Match) -> t.Statement:
        subject = self.expression(node.subject)
        bodies = [self.branch_block(case.body, case.span) for case in node.cases]
        expect.sound(subject)
        kind = subject.type
        if not isinstance(kind, Discrete):
            raise mistake(subject.span, f"cannot match on {describe(kind)}", "use 'if' with '=='")

        positions: dict[int, int] = {}
        errors = len(self.diagnostics)
        for position, case in enumerate(node.cases):
            if s.BLANK in case.patterns:
                if position + 1 < len(node.cases):
                    raise mistake(case.span, "'case _' must come last", "it takes every value")
                return t.Match(node.span, subject, positions, tuple(bodies))
            for pattern in case.patterns:
                with self.recovering():
                    label = expect.constant(self.expression(pattern), "a case")
                    self.compare(pattern.span, "==", subject, label)
                    positions.setdefault(label.literal, position)
        missing = list(islice((value for value in kind.possible() if value not in positions), 6))
        if missing and errors == len(self.diagnostics) and not self.allow_faults:
            listed = ", ".join(to_text(value, kind) for value in missing[:5])
            listed += ", ..." if len(missing) > 5 else ""
            raise mistake(subject.span, f"no case for {listed}", "add one, or 'case _:'")
        return t.Match(node.span, subject, positions, tuple(bodies))

    def hinted(self, names: Sequence[s.Name], joint: bool) -> tuple[t.Symbol, ...]:
        symbols = []
        for name in names:
            with self.recovering():
                meaning = self.lookup(name)
                if isinstance(meaning, t.Symbol) and not isinstance(
                    cell_type(meaning.type), Tensor
                ):
                    symbols.append(meaning)
                elif meaning == BROKEN:
                    raise AlreadyReportedError
                elif not isinstance(meaning, t.Constant):
                    hint = f"'{'joint' if joint else 'with'}' takes names of discrete variables"
                    raise mistake(name.span, f"'{name.text}' has no values to split on", hint)
        return tuple(dict.fromkeys(symbols))

    def field(self, node: s.Field) -> tuple[t.Expression, str]:
        value = self.expression(node.value)
        expect.sound(value)
        if not isinstance(value.type, Int) and node.format[-1:].isalpha():
            raise mistake(node.span, f"the format '{node.format}' is for numbers")
        return value, node.format


def _is_always(test: t.Expression, value: int) -> bool:
    return isinstance(test.type, Int) and test.type.within(value, value + 1)
