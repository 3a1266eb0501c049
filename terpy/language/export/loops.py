"""`for`, `while` and comprehensions: unrolled if the plan says so, and otherwise kept."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TypeVar

from terpy.language import typed as t
from terpy.language.export import arrays, terms, variables, zipping
from terpy.language.export import residual as r
from terpy.language.export.context import Context, fault
from terpy.language.export.plan import MOST_ROUNDS, loops_of
from terpy.language.export.residual import Term, Variable
from terpy.language.types import Array, Int, Type

Result = TypeVar("Result")


def for_loop(context: Context, node: t.For) -> None:
    over = context.expression(node.over)
    if (items := _unrolled(context, node, over)) is not None:
        for item in items:
            _round(context, node.symbol, item, lambda: context.statement(node.body))
        return
    counter = _counter(context, node, over)
    source, names = zipping.header(context, node, over, counter)

    def body() -> None:
        _assume_inside(context, counter, over)
        _round(context, node.symbol, counter, lambda: context.statement(node.body))

    context.emit(r.Loop((source,), names, (_repeated(context, node, body),)))


def comprehension(context: Context, node: t.Comprehension) -> Term:
    assert isinstance(node.type, Array)
    over, kind = context.expression(node.over), node.type.item

    def item() -> Term:
        return arrays.converted(context.expression(node.item), kind)

    if not node.condition and (values := _unrolled(context, node, over)) is not None:
        return arrays.array_of([_round(context, node.symbol, each, item) for each in values], kind)
    counter = _counter(context, node, over)
    source, names = zipping.header(context, node, over, counter)
    before, tests = list[r.Statement](), list[Term]()

    def kept_item() -> Term:
        _assume_inside(context, counter, over)
        if node.condition:
            tests.append(context.decided(context.expression(node.condition)))
            context.assume(tests[0])
            before[:], context.state.code = context.state.code, []
        return item()

    body = context.branch(lambda: _round(context, node.symbol, counter, kept_item))
    if body.result and not (before or body.code):
        return arrays.comprehension(names, source, body.result, *tests)
    whole = arrays.comprehension(names, source, body.result or Term("list", kind), *tests).type
    result = context.assign(Variable("items", temporary=True), Term("list", whole))
    code = [*body.code, r.Store((body.result,), (result.value,))] if body.result else body.code
    code = [*before, r.If((tests[0],), blocks=(code, []))] if tests else code
    context.emit(r.Loop((source,), names, (code,)))
    return result


def _assume_inside(context: Context, counter: Term, over: Term) -> None:
    """So `xs[i]` needs no check in a loop over `range(len(xs))`."""
    if over.form == "range" and over.value > 0 and over.parts[1].variables:
        context.assume(terms.apply("<", counter, over.parts[1]))


def _unrolled(context: Context, node: t.For | t.Comprehension, over: Term) -> list[Term] | None:
    """The value for each round, if the loop is to be unrolled."""
    kind, plan = arrays.array_type(over), context.plan
    if plan.may_unroll(kind) and over.form == "table" and over.value.learned:
        plan.note_choice(frozenset([node]))
    if kind.length and not (plan.may_unroll(kind) and (node in plan.unrolled or kind.length == 1)):
        return None
    # The items are taken before the body can change them.
    return [
        item if item.form == "list" and not item.variables else context.keep(item)
        for item in variables.spread(context, over)
    ]


def _counter(context: Context, node: t.For | t.Comprehension, over: Term) -> Term:
    kind, outer = arrays.array_type(over), loops_of([over])
    fits = context.plan.may_unroll(replace(kind, ragged=kind.ragged and not outer))
    fits &= not (isinstance(node, t.Comprehension) and node.condition)
    loops = outer | {node} if fits and outer is not None else None
    return terms.read(Variable(node.symbol.name, loops=loops), kind.item)


def _round(context: Context, symbol: t.Symbol, value: Term, body: Callable[[], Result]) -> Result:
    with context.scope([symbol]):
        variables.declare(context, symbol, value)
        return body()


def while_loop(context: Context, node: t.While) -> None:
    too_long = fault(f"still looping after {node.limit} rounds")
    if node in context.plan.unrolled:
        _unroll_while(context, node, too_long)
        return
    rounds = terms.read(Variable("rounds"), Int(0, node.limit + 1))
    context.assign(rounds.value, terms.number(0))

    def body() -> None:
        context.leave_if(terms.negation(context.expression(node.condition)), r.Break())
        context.leave_if(terms.apply("==", rounds, terms.number(node.limit)), too_long)
        context.assign(rounds.value, Term("+", rounds.type, (rounds, terms.number(1))))
        context.statement(node.body)

    context.emit(r.Loop(blocks=(_repeated(context, node, body),)))


def _unroll_while(context: Context, node: t.While, too_long: r.Raise) -> None:
    for done in count():
        test = context.expression(node.condition)
        if not test.is_constant or done > MOST_ROUNDS:
            raise context.plan.roll(node)
        if not test.value:
            return
        if done == node.limit:
            raise context.stop(too_long)
        context.statement(node.body)


def _repeated(context: Context, node: t.Statement, body: Callable[[], None]) -> list[r.Statement]:
    """The code of a loop's body. What the body assigns gets variables that go round the loop."""
    written = dict.fromkeys(write.symbol for write in context.risks.assignments(node))
    # A `while` that starts from constants, as with a program counter, may run without data.
    may_unroll = isinstance(node, t.While) and not (
        context.plan.verbatim or node in context.plan.rolled
    )
    loops = frozenset[t.Node]([node]) if may_unroll else None
    carried = {
        symbol: _carried(context, context.values[symbol], symbol.type, symbol.name, loops)
        for symbol in written
        if not context.values[symbol].is_mutable
    }
    context.values.update(carried)

    def whole_round() -> None:
        body()
        moves = [
            (start.value, end)
            for symbol, value in carried.items()
            for start, end in zip(*map(arrays.leaves, (value, context.values[symbol])), strict=True)
            if start != end
        ]
        # All the values are read before any is assigned, as a swap needs.
        held = [(target, context.assign(Variable(target.stem), end)) for target, end in moves]
        for target, end in held:
            context.assign(target, end)

    return context.branch(whole_round).code


def _carried(
    context: Context, value: Term, kind: Type, name: str, loops: frozenset[t.Node] | None
) -> Term:
    if value.form == "list" and isinstance(kind, Array):
        items = [
            _carried(context, item, kind.item, variables.cell_stem(name, at), loops)
            for at, item in enumerate(value.parts)
        ]
        return arrays.array_of(items, kind.item)
    variable = Variable(name, loops=loops if value.is_constant else None)
    return replace(context.assign(variable, value), type=kind)
