"""`if`, `match` and conditional expressions. A test that is a constant leaves only its arm."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from terpy.language import typed as t
from terpy.language.export import arrays, terms
from terpy.language.export import residual as r
from terpy.language.export.context import Context, State
from terpy.language.export.residual import Term, Variable
from terpy.language.export.variables import cell_stem
from terpy.language.types import BOOL, BROKEN, Int, discrete_cell

Arm = Callable[[], Term | None]


def select(context: Context, node: t.Select) -> Term:
    def arm(position: int) -> Term:
        return arrays.converted(context.expression(node.alternatives[position]), node.type)

    result = _fork(context, context.expression(node.selector), partial(arm, 1), partial(arm, 0))
    assert result
    return result


def if_statement(context: Context, node: t.If) -> None:
    _chain(context, ((context.expression(test), body) for test, body in node.arms), node.otherwise)


def match_statement(context: Context, node: t.Match) -> None:
    whole = node.subject.array if isinstance(node.subject, t.Index) else None
    name = whole.symbol.name if isinstance(whole, t.Read) else None
    subject = context.keep(context.expression(node.subject), name)
    kind = discrete_cell(subject.type)
    if subject.is_constant:
        context.statement(node.bodies[node.positions.get(subject.value, -1)])
        return
    possible = (kind.listed if isinstance(kind, Int) else None) or range(kind.low, kind.high)
    cases: dict[t.Block, list[Term]] = {}
    for value, position in node.positions.items():
        if value in possible:
            cases.setdefault(node.bodies[position], []).append(terms.constant(value, kind))
    count = len(possible) if isinstance(possible, frozenset) else kind.size
    otherwise = list(cases)[-1] if sum(map(len, cases.values())) == count else node.bodies[-1]
    arms = ((_is_among(subject, cases[body]), body) for body in cases if body is not otherwise)
    _chain(context, arms, otherwise)


def _is_among(subject: Term, values: list[Term]) -> Term:
    if len(values) == 1:
        return terms.apply("==", subject, values[0])
    return Term("in", BOOL, (subject, Term("tuple", BROKEN, tuple(values))))


def _chain(context: Context, arms: Iterator[tuple[Term, t.Block]], otherwise: t.Block) -> None:
    """Each test is specialised only when it is asked for, after those before it have failed."""
    for test, body in arms:
        if context.decided(test) != terms.truth(False):
            rest = partial(_chain, context, arms, otherwise)
            _fork(context, test, partial(context.statement, body), rest)
            return
    context.statement(otherwise)


def _fork(context: Context, test: Term, yes: Arm, no: Arm) -> Term | None:
    test = context.decided(test)
    if test.is_constant:
        return yes() if test.value else no()

    def given(fact: Term, arm: Arm) -> Term | None:
        context.assume(fact)
        return arm()

    opposite = terms.negation(test)
    first = context.branch(partial(given, test, yes))
    if first.stopped:
        context.emit(r.If((test,), blocks=(first.code, [])))
        return given(opposite, no)
    second = context.branch(partial(given, opposite, no))
    if second.stopped:
        context.emit(r.If((opposite,), blocks=(second.code, [])))
        return context.adopt(first)

    result = None
    if first.result and second.result:
        if not (first.code or second.code):
            return terms.select(test, first.result, second.result)
        result = _phi((first, second), first.result, second.result, Variable("value", True))
    for symbol in context.values:
        ends = first.values[symbol], second.values[symbol]
        context.values[symbol] = _merged((first, second), *ends, symbol.name)
    context.emit(r.If((test,), blocks=(first.code, second.code)))
    return result


def _merged(arms: tuple[State, State], one: Term, other: Term, name: str) -> Term:
    """What a variable holds after a branch, given what it holds at the end of each arm."""
    if one is other:
        return one
    if one.form == other.form == "list":
        pairs = enumerate(zip(one.parts, other.parts, strict=True))
        items = [_merged(arms, *pair, cell_stem(name, at)) for at, pair in pairs]
        return arrays.array_of(items, arrays.array_type(one).item)
    if one == other:
        return replace(one, type=terms.joined(one.type, other.type), partial=_either(one, other))
    return _phi(arms, one, other, Variable(name))


def _phi(arms: tuple[State, State], one: Term, other: Term, variable: Variable) -> Term:
    for arm, value in zip(arms, (one, other), strict=True):
        arm.code.append(r.Assign((value,), (variable,)))
    return terms.read(variable, terms.joined(one.type, other.type), _either(one, other))


def _either(one: Term, other: Term) -> bool:
    return one.partial or other.partial
