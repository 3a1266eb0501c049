"""Calls. A function is inlined where that may fold something; otherwise it stays a function.

One that stays is lambda-lifted: the outer variables that it reads become more parameters, and it
returns those that it assigns. It has a copy for each set of constant arguments.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from terpy.language import typed as t
from terpy.language.export import arrays, terms, variables
from terpy.language.export import residual as r
from terpy.language.export.context import Context, EarlyReturnError, Returned, State, fault
from terpy.language.export.residual import Term, Variable
from terpy.language.types import BROKEN, Array, Enum


def call(context: Context, node: t.Call) -> Term | None:
    function = node.function
    given = dict(zip(function.parameters, map(context.expression, node.arguments), strict=True))
    if _is_worth_inlining(context, function, list(given.values())):
        with suppress(EarlyReturnError):
            inlined = context.attempt(context.copy(), lambda: _inlined(context, function, given))
            return context.adopt(inlined)
    return _called(context, function, given)


def return_statement(context: Context, node: t.Return) -> None:
    value = context.expression(node.value) if node.value else None
    if not context.leave:
        raise Returned(value)
    context.leave(value)


def _is_worth_inlining(context: Context, function: t.Function, given: Sequence[Term]) -> bool:
    return not context.plan.verbatim and (
        context.plan.calls[function] == 1
        or function.returns is None
        or any(not argument.variables for argument in given)
        or any(isinstance(used, t.Symbol) and used.role == "param" for used in function.uses)
    )


def _inlined(context: Context, function: t.Function, given: dict[t.Symbol, Term]) -> Term | None:
    leave, context.leave, value = context.leave, None, None
    try:
        with context.scope(given):
            for symbol, argument in given.items():
                variables.declare(context, symbol, argument)
            context.statement(function.body)
    except Returned as returned:
        value = returned.value
    finally:
        context.leave = leave
    return _result(context, function, value)


def _result(context: Context, function: t.Function, value: Term | None) -> Term | None:
    if function.returns is not None and value is None:
        raise context.stop(fault(f"'{function.name}' ended without returning a value"))
    return value


def _called(context: Context, function: t.Function, given: dict[t.Symbol, Term]) -> Term | None:
    outer = {symbol: value for symbol, value in context.values.items() if symbol in function.uses}
    assigned = {write.symbol for write in context.risks.assignments(function.body)}
    written = [symbol for symbol in outer if symbol in assigned]
    known, passed = {}, {}
    for symbol, value in (given | outer).items():
        fixed = value.form in ("constant", "real", "table") and symbol not in written
        if fixed and (symbol.role == "param" or not context.plan.verbatim):
            known[symbol] = value
        elif value.is_mutable and symbol not in written:
            passed[symbol] = arrays.fresh(value)
        else:
            passed[symbol] = arrays.converted(value, symbol.type)

    key = function, *known.items(), *((symbol, value.partial) for symbol, value in passed.items())
    if key not in context.functions:
        context.functions[key] = _lifted(context, function, known, passed, written)
    lifted, arguments = context.functions[key], tuple(passed.values())
    if function.returns is None:
        _perform(context, Term("perform", BROKEN, arguments, lifted), written)
        return None
    if not isinstance(function.returns, Array):
        arguments = tuple(map(arrays.borrowed, arguments))
    result = terms.call(lifted, function.returns, *arguments)
    if not lifted.may_fault:
        return result
    return context.assign(Variable("result", temporary=True), result)


def _perform(context: Context, procedure: Term, written: Sequence[t.Symbol]) -> None:
    before = [context.values[symbol] for symbol in written]
    targets = [
        value.value if value.is_mutable else Variable(symbol.name)
        for symbol, value in zip(written, before, strict=True)
    ]
    context.emit(r.Assign((procedure,), tuple(targets), effect=True))
    for symbol, target, value in zip(written, targets, before, strict=True):
        _receive(context, symbol, terms.read(target, symbol.type, value.partial))


def _receive(context: Context, symbol: t.Symbol, value: Term) -> None:
    is_split = context.plan.is_split(symbol)
    context.values[symbol] = variables.split(context, value, symbol.name) if is_split else value


def _lifted(
    context: Context,
    function: t.Function,
    known: dict[t.Symbol, Term],
    passed: dict[t.Symbol, Term],
    written: Sequence[t.Symbol],
) -> r.Function:
    parameters = {s: Variable(s.name, mutable=value.is_mutable) for s, value in passed.items()}

    def leave(value: Term | None) -> None:
        value = _result(inner, function, value)
        if value and function.returns:
            raise inner.stop(r.Return((arrays.converted(value, function.returns),)))
        raise inner.stop(r.Return(tuple(inner.values[symbol] for symbol in written)))

    def body() -> None:
        for symbol, variable in parameters.items():
            _receive(inner, symbol, terms.read(variable, symbol.type, passed[symbol].partial))
        inner.statement(function.body)
        leave(None)

    inner = replace(context, leave=leave)
    code = inner.attempt(State(dict(known)), body).code
    members = [
        value.type.members[value.value].lower()
        for symbol, value in known.items()
        if isinstance(value.type, Enum) and symbol in function.parameters
    ]
    return r.Function("_".join([function.name, *members]), tuple(parameters.values()), code)
