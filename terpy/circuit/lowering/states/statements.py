"""Taking the states through blocks, branches, loops and calls. The interpreter does the rest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller

from terpy.circuit.lowering.states.frontiers import (
    Frame,
    Frontier,
    Run,
    after_action,
    empty,
    fault,
    merged,
    step,
)
from terpy.circuit.lowering.states.liveness import Live
from terpy.language import typed as t
from terpy.language.runs import Evaluate, Variables
from terpy.language.types import Array

VISIT_STEPS = 100
"""What a statement costs however few states reach it."""


def through(run: Run, node: t.Statement, frontier: Frontier, after: Live) -> Frontier:
    """The states after a statement. `after` is what may be read from there on."""
    run.interpreter.spend(VISIT_STEPS + len(after))
    if not frontier.states:
        return empty(run, after)
    run.context.builder.span = node.span
    match node:
        case t.Block():
            lives = run.liveness.after_each(node, after)
            for statement, live in zip(node.statements, lives, strict=True):
                frontier = through(run, statement, frontier, live)
            return merged(run, [frontier], after)
        case t.Hint():
            return through(run, node.body, frontier, after)
        case t.If():
            tests = [run.interpreter.prepared(test) for test, _ in node.arms]
            bodies = [*(body for _, body in node.arms), node.otherwise]
            return _branch(run, partial(_first_true, tests), bodies, frontier, after)
        case t.Match(positions=positions):
            subject = run.interpreter.prepared(node.subject)
            return _branch(
                run, lambda now: positions.get(subject(now), -1), node.bodies, frontier, after
            )
        case t.For():
            return _for(run, node, frontier, after)
        case t.While():
            return _while(run, node, frontier, after)
        case t.Return():
            _return(run, node, frontier)
            return empty(run, after)
        case t.Perform() if _is_worth_entering(node.call.function):
            return _call(run, node.call, None, frontier, after)
        case t.Declare(value=value) | t.Assign(value=value):
            call = value.value if isinstance(value, t.Fit) else value
            if isinstance(call, t.Call) and _is_worth_entering(call.function):
                return _store_result(run, node, call, frontier, after)
    return after_action(run, frontier, run.interpreter.prepared(node), after)


def _first_true(tests: Sequence[Evaluate], now: Variables) -> int:
    for position, test in enumerate(tests):
        if test(now):
            return position
    return -1


def _branch(
    run: Run, pick: Evaluate, bodies: Sequence[t.Block], frontier: Frontier, after: Live
) -> Frontier:
    groups = step(run, frontier, pick, lambda at: run.liveness.before(bodies[at], after))
    ends = [through(run, bodies[at], group, after) for at, group in groups.items()]
    return merged(run, ends, after)


def _for(run: Run, node: t.For, frontier: Frontier, after: Live) -> Frontier:
    """States that go over the same items go together."""
    symbol, ends = node.symbol, []
    if symbol.role == "counter":
        run.shared.add(symbol)
    at_start = after | run.liveness.before(node.body, after)
    live = at_start - {symbol}
    groups = step(run, frontier, run.interpreter.prepared(node.over), lambda _: live)
    for items, group in groups.items():
        going = group
        for item in run.context.builder.rounds(items):
            if symbol in run.shared:
                run.now[symbol] = item
            else:
                going = after_action(run, going, methodcaller("update", {symbol: item}), at_start)
            going = through(run, node.body, going, live)
        ends.append(going)
    return merged(run, ends, after)


def _while(run: Run, node: t.While, frontier: Frontier, after: Live) -> Frontier:
    live, left = run.liveness.before(node, after), empty(run, after)
    test = run.interpreter.prepared(node.condition)
    sides = after, run.liveness.before(node.body, live)
    for rounds_left in run.context.builder.rounds(range(node.limit, -1, -1)):
        groups = step(run, frontier, test, sides.__getitem__)
        if 0 in groups:
            left = merged(run, [left, groups[0]], after)
        if 1 not in groups:
            break
        if rounds_left:
            frontier = through(run, node.body, groups[1], live)
        else:
            fault(run, groups[1])
    return left


def _is_worth_entering(function: t.Function) -> bool:
    """States merge between the statements of a call that is entered; but the interpreter is faster
    on a whole call, and one that is given only scalars has nothing to split on."""
    return bool(function.uses) or any(isinstance(p.type, Array) for p in function.parameters)


def _store_result(
    run: Run, node: t.Declare | t.Assign, call: t.Call, frontier: Frontier, after: Live
) -> Frontier:
    """`x = f(a)`, as the call and then `x = result`."""
    name = call.function.name
    result = run.results.setdefault(call.function, t.Symbol(name, call.type, "var", call.span))
    value: t.Expression = t.Read(call.span, call.type, result)
    if isinstance(node.value, t.Fit):
        value = replace(node.value, value=value)
    store = run.stores.setdefault(node, replace(node, value=value))
    returned = _call(run, call, result, frontier, run.liveness.before(store, after))
    return through(run, store, returned, after)


def _call(
    run: Run, node: t.Call, result: t.Symbol | None, frontier: Frontier, after: Live
) -> Frontier:
    function, caller = node.function, run.frame
    arguments = [run.interpreter.prepared(argument) for argument in node.arguments]

    def enter(now: Variables) -> None:
        now.update(zip(function.parameters, [given(now) for given in arguments], strict=True))

    frame = run.frame = Frame(result, (caller.kept | after) - {result})
    entered = after_action(run, frontier, enter, run.liveness.before(function.body, frame.kept))
    _return(run, t.Return(function.span, None), through(run, function.body, entered, frame.kept))
    run.frame = caller
    return merged(run, frame.returned, after)


def _return(run: Run, node: t.Return, frontier: Frontier) -> None:
    frame = run.frame
    if frame.result is None:
        frame.returned.append(frontier)
    elif node.value is None:
        fault(run, frontier)
    else:
        store = run.stores.setdefault(node, t.Declare(node.span, frame.result, node.value))
        frame.returned.append(through(run, store, frontier, Live([frame.result])))
