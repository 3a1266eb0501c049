"""Lowering `if`, `match` and loops."""

from terpy.circuit.ir import ONE, ZERO
from terpy.circuit.lowering.branching import cases, join, split
from terpy.circuit.lowering.context import Context, Path, Rule, State
from terpy.circuit.lowering.iteration import mapped
from terpy.language import typed as t
from terpy.language.types import BOOL, Value


def _sides(context: Context, test: t.Expression) -> dict[int, Path]:
    """The paths on which a condition is 0 and 1. A side that cannot happen is left out.

    `and`, `or` and `not` are followed as branches, so the true side of `x > 0 and y > 0` knows
    both facts.
    """
    if isinstance(test, t.Apply) and test.operator == "not":
        return {1 - truth: path for truth, path in _sides(context, test.operands[0]).items()}
    if not isinstance(test, t.Select) or test.selector.type != BOOL:
        return {truth: (mass, state) for truth, mass, state in cases(context, context.lower(test))}
    builder, outer, found = context.builder, context.state, dict[int, list[Path]]()
    for chosen, (weight, entered) in _sides(context, test.selector).items():
        context.state = entered
        for truth, (share, state) in _sides(context, test.alternatives[chosen]).items():
            found.setdefault(truth, []).append((builder.product(weight, share), state))
    sides = {}
    for truth, paths in found.items():
        context.state, weights = outer.fork(), [weight for weight, _ in paths]
        shares = builder.normalised(weights)
        join(context, [(share, state) for share, (_, state) in zip(shares, paths, strict=True)])
        sides[truth] = (builder.sum(weights) if len(found) > 1 else ONE), context.state
    context.state = outer
    return sides


def _if(context: Context, node: t.If) -> None:
    outer, paths, reached = context.state, [], ONE
    product = context.builder.product
    context.state = outer.fork()
    for test, body in node.arms:
        context.interrupt()
        sides = _sides(context, test)
        if 1 in sides:
            weight, context.state = sides[1]
            context.lower(body)
            paths.append((product(reached, weight), context.state))
        if 0 not in sides:
            break
        weight, context.state = sides[0]
        reached = product(reached, weight)
    else:
        context.lower(node.otherwise)
        paths.append((reached, context.state))
    context.state = outer
    join(context, paths)


def _match(context: Context, node: t.Match) -> None:
    subject = context.lower(node.subject)
    case = context.encoding.lookup(subject, node.positions, len(node.bodies) - 1)
    split(context, case, lambda position: context.lower(node.bodies[position]))


def _for(context: Context, node: t.For) -> None:
    def run_body(item: Value) -> None:
        context.state.values[node.symbol] = item
        context.lower(node.body)

    mapped(context, context.lower(node.over), run_body)
    context.state.values.pop(node.symbol, None)


def _while(context: Context, node: t.While) -> None:
    """Each round runs given that the loop is still going, and the exits are mixed at the end."""
    outer, exits, going = context.state, list[Path](), ONE
    product = context.builder.product
    context.state = outer.fork()
    for rounds_left in context.builder.rounds(range(node.limit, -1, -1)):
        sides = _sides(context, node.condition)
        if 0 in sides:
            weight, state = sides[0]
            exits.append((product(going, weight), state))
        if 1 not in sides:
            break
        weight, context.state = sides[1]
        going = product(going, weight)
        if rounds_left == 0:
            context.fail(node.span)
            exits.append((going, context.state))
            break
        context.lower(node.body)
        if context.state.returns:
            exits.append((going, State({}, alive=ZERO, returns=context.state.returns)))
            going, context.state = product(going, context.state.alive), context.state.fork()
            if going == ZERO:
                break
    context.state = outer
    join(context, exits)


RULES: dict[type[t.Node], Rule] = {t.If: _if, t.Match: _match, t.For: _for, t.While: _while}
