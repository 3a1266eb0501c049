"""Checking calls. A function is checked again for each way that it is called."""

from collections.abc import Sequence

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker import grammars
from terpy.language.checker.builtins import builtin
from terpy.language.checker.context import (
    AlreadyReportedError,
    Context,
    Definition,
    Expansion,
    Frame,
    Meaning,
    broken,
)
from terpy.language.checker.conversions import common_type, converted
from terpy.language.checker.names import BUILTINS, declare, lookup, new_symbol, note_write
from terpy.language.checker.storing import fit
from terpy.language.checker.unknowns import choose, dnf
from terpy.language.diagnostics import TaskError, mistake
from terpy.language.types import BOOL, BROKEN, Enum, Int, Type, is_real, needs_conversion


def define(context: Context, node: s.Def) -> None:
    """A function's body waits for its calls, which give the types of its arguments."""
    definition = Definition(node, dict(context.scope))
    definition.scope[node.name.text] = definition
    context.definitions.append(definition)
    declare(context, node.name, definition)


def call(context: Context, node: s.Call) -> t.Expression:
    """A call that is used as a value."""
    name, span = node.name.text, node.span
    if name in BUILTINS and name not in context.scope:
        check = {"choose": choose, "dnf": dnf, "size": grammars.size_of}.get(name, builtin)
        return check(context, node)
    meaning = lookup(context, node.name)
    if isinstance(meaning, Definition):
        called = _call_function(context, node, meaning)
        if called.function.returns is None:
            raise mistake(span, f"'{name}' returns nothing", "call it on a line of its own")
        return called
    if isinstance(meaning, Expansion):
        return grammars.call(context, node, meaning)
    if not isinstance(meaning, t.Net | t.Pool):
        raise _not_a_function(node.name, meaning)
    expect.arguments(node, len(meaning.given) if isinstance(meaning, t.Net) else 1)
    arguments = [context.expression(argument) for argument in node.arguments]
    if isinstance(meaning, t.Pool):
        context.only_in("spec", span, "drawing from a pool")
        label = fit(context, arguments[0], meaning.label, f"the label of '{name}'")
        return t.Draw(span, meaning.gives, meaning, label)
    context.only_in("program", span, "calling a network")
    tensors = []
    for number, (argument, kind) in enumerate(zip(arguments, meaning.given, strict=True), 1):
        which = f"input {number}" if len(arguments) > 1 else "the input"
        tensors.append(fit(context, argument, kind, f"{which} of '{name}'"))
    return t.Perceive(span, meaning.gives, meaning, tuple(tensors))


def perform(context: Context, node: s.Call) -> t.Perform:
    """A call on a line of its own."""
    definition = context.scope.get(node.name.text)
    if isinstance(definition, Definition):
        called = _call_function(context, node, definition)
        if called.function.returns is None:
            return t.Perform(node.span, called)
    else:
        expect.sound(context.expression(node))
    raise mistake(node.span, "the value of this call is not used", "assign it to something")


def return_statement(context: Context, node: s.Return) -> t.Return:
    if context.frame.function is None:
        raise mistake(node.span, "'return' is outside any function", "assign the outputs")
    if node.value is None:
        return t.Return(node.span, None)
    value = context.expression(node.value)
    context.frame.returned.append(value)
    kind = context.frame.returns
    return t.Return(node.span, value if kind is None else converted(value, kind))


def check_uncalled(context: Context) -> None:
    """A function that nothing calls has no argument types, but its names can still be wrong."""
    assigned = set(context.assigned)
    for definition in context.definitions:
        if not definition.copies:
            node = definition.node
            arguments = [broken(name.span) for name in node.parameters]
            with context.branch():
                _copy_function(context, definition, Frame("uncalled", node), arguments)
    context.assigned = assigned


def _not_a_function(name: s.Name, meaning: Meaning) -> TaskError:
    if meaning == BROKEN:
        return AlreadyReportedError()
    if not isinstance(meaning, Type):
        return mistake(name.span, f"'{name.text}' is not a function", "arrays take [ ]")
    hint = "write x != 0" if meaning == BOOL else "storing a value in a var checks its range"
    if isinstance(meaning, Enum):
        hint = f"[m for m in {name.text}][i] is the member at position i"
    return mistake(name.span, f"'{name.text}' is a type, and converts nothing", hint)


def _call_function(context: Context, node: s.Call, definition: Definition) -> t.Call:
    expect.arguments(node, len(definition.node.parameters))
    if definition.active:
        message = f"'{node.name.text}' calls itself"
        raise mistake(node.span, message, "there is no recursion; use a loop")
    arguments = [context.expression(argument) for argument in node.arguments]
    key = (context.frame.mode, context.certain, *map(_signature, arguments))
    if key not in definition.copies:
        frame = Frame(context.frame.mode, definition.node)
        definition.copies[key] = _copy_function(context, definition, frame, arguments), frame
    function, frame = definition.copies[key]
    for symbol in frame.outer_writes:
        note_write(context, symbol, node.span)
    passed = tuple(argument for argument in arguments if not isinstance(argument, t.Constant))
    return t.Call(node.span, function.returns or Int(0, 1), function, passed)


def _signature(argument: t.Expression) -> object:
    if isinstance(argument, t.Constant):
        # As text, 0.0 and -0.0 differ.
        value = repr(argument.literal) if is_real(argument.type) else argument.literal
        return argument.type, (value,)
    return argument.type, expect.is_unrolled(argument)


def _copy_function(
    context: Context, definition: Definition, frame: Frame, arguments: Sequence[t.Expression]
) -> t.Function:
    """The function for these arguments. Constant ones are folded in, and need no parameter."""
    node, certain, parameters = definition.node, context.certain, []
    definition.active = True
    with context.inside(frame, definition.scope):
        for name, given in zip(node.parameters, arguments, strict=True):
            if isinstance(given, t.Constant):
                declare(context, name, given)
            else:
                parameters.append(new_symbol(context, name, given.type, expect.role_of(given)))
        body = context.inner_block(node.body, node.span)
    definition.active, context.certain = False, certain
    returns = _return_type(context, node, frame)
    if frame.returns is None and returns is not None and _must_convert(frame.returned, returns):
        frame.returns = returns
        return _copy_function(context, definition, frame, arguments)
    return t.Function(node.name.span, node.name.text, tuple(parameters), body, returns)


def _must_convert(returned: Sequence[t.Expression], kind: Type) -> bool:
    """Whether some `return` needs converting to the result's type, and so a second check."""
    return kind != BROKEN and any(needs_conversion(value.type, kind) for value in returned)


def _return_type(context: Context, node: s.Def, frame: Frame) -> Type | None:
    if not any(leave.value for leave in s.returns_in(node.body)):
        return None
    returns: Type = BROKEN
    if frame.returned:
        with context.recovering():
            returns = common_type(frame.returned)
    for symbol, span in frame.outer_writes.items():
        message = f"'{node.name.text}' returns a value, so it cannot assign '{symbol.name}'"
        context.report(mistake(span, message, "assign what it returns where it is called"))
    return returns
