"""Checking calls. A function is checked again for each way that it is called."""

from collections.abc import Iterator, Sequence

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.builtins import check_arity
from terpy.language.checker.context import BUILTINS, AlreadyReportedError, Definition, Frame
from terpy.language.checker.unknowns import Unknowns
from terpy.language.diagnostics import Span, mistake
from terpy.language.types import BROKEN, Int, Type


class Calls(Unknowns):
    def block(self, statements: Sequence[s.Statement], span: Span) -> t.Block:
        raise NotImplementedError

    def call(self, node: s.Call) -> t.Expression:
        name, span = node.name.text, node.span
        if name in BUILTINS and name not in self.scope:
            return {"choose": self.choose, "dnf": self.dnf}.get(name, self.builtin)(node)
        meaning = self.lookup(node.name)
        if isinstance(meaning, Definition):
            call = self.call_function(node, meaning)
            if call.function.returns is None:
                raise mistake(span, f"'{name}' returns nothing", "call it on a line of its own")
            return call
        if meaning == BROKEN:
            raise AlreadyReportedError
        if not isinstance(meaning, t.Net | t.Pool):
            raise mistake(node.name.span, f"'{name}' is not a function", "arrays take [ ]")
        check_arity(node, 1)
        argument = self.expression(node.arguments[0])
        if isinstance(meaning, t.Pool):
            self.only_in("spec", span, "drawing from a pool")
            label = self.fit(argument, meaning.label, f"the label of '{name}'")
            return t.Draw(span, meaning.gives, meaning, label)
        self.only_in("program", span, "calling a network")
        tensor = self.fit(argument, meaning.given, f"the input of '{name}'")
        return t.Perceive(span, meaning.gives, meaning, tensor)

    def call_function(self, node: s.Call, definition: Definition) -> t.Call:
        check_arity(node, len(definition.node.parameters))
        if definition.active:
            message = f"'{node.name.text}' calls itself"
            raise mistake(node.span, message, "there is no recursion; use a loop")
        arguments = [self.expression(argument) for argument in node.arguments]
        key = (self.frame.mode, self.certain, *map(_signature, arguments))
        if key not in definition.copies:
            frame = Frame(self.frame.mode, definition.node)
            definition.copies[key] = self.copy_function(definition, frame, arguments), frame
        function, frame = definition.copies[key]
        for symbol in frame.outer_writes:
            self.note_write(symbol, node.span)
        passed = tuple(argument for argument in arguments if not isinstance(argument, t.Constant))
        return t.Call(node.span, function.returns or Int(0, 1), function, passed)

    def copy_function(
        self, definition: Definition, frame: Frame, arguments: Sequence[t.Expression]
    ) -> t.Function:
        node, certain, parameters = definition.node, self.certain, []
        definition.active = True
        with self.inside(frame, definition.scope):
            for name, argument in zip(node.parameters, arguments, strict=True):
                if isinstance(argument, t.Constant):
                    self.declare(name, argument)
                else:
                    role: t.Role = "counter" if expect.is_unrolled(argument) else "let"
                    parameters.append(self.new_symbol(name, argument.type, role))
            with self.inside():
                body = self.block(node.body, node.span)
        definition.active, self.certain = False, certain

        returns: Type | None = None
        if any(leave.value for leave in returns_in(node.body)):
            returns = BROKEN
            with self.recovering():
                returns = self.common_type(frame.returned) if frame.returned else BROKEN
            for symbol, span in frame.outer_writes.items():
                message = f"'{node.name.text}' returns a value, so it cannot assign '{symbol.name}'"
                self.report(mistake(span, message, "assign what it returns where it is called"))
        return t.Function(node.name.span, node.name.text, tuple(parameters), body, returns)

    def note_write(self, symbol: t.Symbol, span: Span) -> None:
        self.assigned.add(symbol)
        if self.owners[symbol] is not self.frame:
            self.frame.outer_writes.setdefault(symbol, span)


def _signature(argument: t.Expression) -> object:
    if isinstance(argument, t.Constant):
        return argument.type, (argument.literal,)
    return argument.type, expect.is_unrolled(argument)


def returns_in(block: Sequence[s.Node]) -> Iterator[s.Return]:
    """The `return` statements that leave the function around this block."""
    for node in block:
        if isinstance(node, s.Return):
            yield node
        elif not isinstance(node, s.Def):
            for part in vars(node).values():
                if isinstance(part, tuple):
                    yield from returns_in([item for item in part if isinstance(item, s.Node)])
