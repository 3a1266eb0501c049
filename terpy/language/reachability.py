"""The unknowns that a learned program can still read, once its choices rule out some branches."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from terpy.language import typed as t
from terpy.language.interpreter import Interpreter
from terpy.language.runs import Fault
from terpy.language.types import Value


def reachable_unknowns(program: t.Program, values: Mapping[t.Symbol, Value]) -> set[t.Symbol]:
    """Whatever the inputs are, neither a run nor the cost reads any other."""
    pending: list[t.Node] = [root for root in (program.body, program.cost) if root]
    seen, deferred = set(pending), dict[t.Symbol, t.Node]()
    while pending:
        match node := pending.pop():
            case t.Lazy(declarations=declarations, result=result):
                deferred |= {declaration.symbol: declaration for declaration in declarations}
                parts: Iterable[t.Node] = [result]
            case t.Force(symbol=symbol):
                parts = [deferred[symbol]]
            case _:
                parts = _parts_that_may_run(node, values)
        fresh = set(parts) - seen
        seen |= fresh
        pending += fresh
    read = {node.symbol for node in seen if isinstance(node, t.Read)}
    return {
        unknown.symbol
        for unknown in program.declared_unknowns
        if any(part.symbol in read for part in (unknown, *unknown.parts))
    }


def _parts_that_may_run(node: t.Node, values: Mapping[t.Symbol, Value]) -> Iterable[t.Node]:
    match node:
        case t.Select(selector=test) if (known := _settled(test, values)) is not None:
            return test, node.alternatives[known]
        case t.Match(subject=test) if (known := _settled(test, values)) is not None:
            return test, node.bodies[node.positions.get(known, -1)]
        case t.If(arms=arms):
            parts: list[t.Node] = []
            for test, body in arms:
                known = _settled(test, values)
                parts += [test] if known == 0 else [test, body]
                if known:
                    return parts
            return [*parts, node.otherwise]
    return node.children()


def _settled(test: t.Expression, values: Mapping[t.Symbol, Value]) -> int | None:
    """Its value, if the unknowns alone give it one."""
    if all(used in values for used in test.uses):
        with suppress(Fault):
            now = {used: values[used] for used in test.uses if isinstance(used, t.Symbol)}
            return int(Interpreter().expression(test)(now))
    return None
