"""A problem's constraints as a task's program, and its examples or its spec.

An equation between a term with a `synth-fun` and one without becomes an output, since the search
then gets credit for each bit. Any other constraint becomes a `require`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language.diagnostics import Span, too_large
from terpy.language.sygus.context import Context, Function, Term, constant
from terpy.language.sygus.liveness import needed
from terpy.language.sygus.operators import combined
from terpy.language.sygus.sorts import BOOL, Sort
from terpy.language.sygus.terms import named

Equation = tuple[Term, Term]
"""The side with a `synth-fun`, and the side without."""


@dataclass
class Goal:
    variables: Sequence[s.Statement] = ()
    """Inputs, if anything mentions them."""
    ports: list[s.Statement] = field(default_factory=list)
    body: list[s.Statement] = field(default_factory=list)


def goal(context: Context, span: Span) -> Goal:
    formulas = [part for formula in context.constraints for part in _conjuncts(formula)]
    equations = [found for formula in formulas if (found := _equation(context, formula))]
    are_examples = equations and all(_is_example(context, *each) for each in equations)
    if are_examples and len(equations) == len(formulas) and not context.assumptions:
        return _examples(context, equations)
    return _specified(context, formulas, span)


def _conjuncts(formula: Term) -> Iterator[Term]:
    if formula.operator == "and":
        for operand in formula.operands:
            yield from _conjuncts(operand)
    else:
        yield formula


def _equation(context: Context, formula: Term) -> Equation | None:
    span = formula.expression.span
    match formula.operator, formula.operands:
        case "=", (left, right) if left.unknown != right.unknown:
            return (left, right) if left.unknown else (right, left)
        case "not", (operand,) if _is_learned_call(context, operand):
            return operand, Term(constant(0, BOOL, span), BOOL)
        case _ if _is_learned_call(context, formula):
            return formula, Term(constant(1, BOOL, span), BOOL)
    return None


def _is_learned_call(context: Context, term: Term) -> bool:
    return isinstance(term.expression, s.Call) and term.expression.name.text in context.targets


def _is_example(context: Context, learned: Term, known: Term) -> bool:
    values = (term.expression for term in (*learned.operands, known))
    are_constants = all(isinstance(value, s.Number | s.Truth) for value in values)
    return are_constants and _is_learned_call(context, learned)


def _examples(context: Context, equations: Sequence[Equation]) -> Goal:
    """Each function is called once, on inputs of its own, and each example observes one of them."""
    made, calls = Goal(), [learned.expression for learned, _ in equations]
    inputs: dict[str, dict[s.Name, Sort]] = {}
    outputs: dict[str, s.Name] = {}
    taken = {each.name for each in context.scope.values() if isinstance(each, Function)}
    for call in calls:
        assert isinstance(call, s.Call)
        if (key := call.name.text) not in outputs:
            target, span = context.targets[key], call.span
            names = [context.names.fresh(x) if x in taken else x for x in target.parameters]
            taken.update(names)
            ports = (s.Name(name, span=span) for name in names)
            inputs[key] = dict(zip(ports, target.function.operands, strict=True))
            made.ports += (_port(context, "input", *each) for each in inputs[key].items())
            value = Term(target.function.call(inputs[key], span), target.function.result)
            outputs[key] = _output(context, made, value)

    sorts = {name: sort for own in inputs.values() for name, sort in own.items()}
    if len(sorts) * len(calls) > limits.CHECKED_EXPRESSIONS:
        message = f"the examples need more than {limits.CHECKED_EXPRESSIONS:,} values"
        raise too_large(calls[-1].span, message)
    for call, (_, known) in zip(calls, equations, strict=True):
        assert isinstance(call, s.Call)
        key, span = call.name.text, call.span
        values = {name: constant(0, sort, span) for name, sort in sorts.items()}
        values |= zip(inputs[key], call.arguments, strict=True)
        given = tuple(s.Binding(name, value, span=span) for name, value in values.items())
        wanted = s.Binding(outputs[key], known.expression, span=span)
        made.body.append(s.Example(given, (wanted,), span=span))
    return made


def _specified(context: Context, formulas: Sequence[Term], span: Span) -> Goal:
    """Where an assumption fails, nothing is asked. Rejecting such draws could leave too few."""
    made, spec = Goal(context.inputs), list[s.Statement]()
    assumed = _assumed(context, span)
    can_observe = not any(assumption.unknown for assumption in context.assumptions)

    def guarded(value: Term, otherwise: int) -> Term:
        if assumed is None:
            return value
        place = value.expression.span
        parts = value.expression, assumed, constant(otherwise, value.sort, place)
        return replace(value, expression=s.Conditional(*parts, span=place))

    for formula in formulas:
        place = formula.expression.span
        if can_observe and (equation := _equation(context, formula)):
            learned, known = (guarded(side, 0) for side in equation)
            output = _output(context, made, learned)
            spec.append(s.Assign(output, "=", known.expression, span=place))
        else:
            made.body.append(s.Require(guarded(formula, 1).expression, span=place))
    if any(isinstance(statement, s.Require) for statement in made.body):
        # A constraint that is plainly false makes a problem with no solution, and not a mistake.
        made.ports.append(s.AllowFaults(span=span))
    block = (*needed(context.lets, spec), *spec) or (s.Pass(span=span),)
    made.body = [*needed(context.lets, made.body), *made.body, s.Section("spec", block, span=span)]
    return made


def _assumed(context: Context, span: Span) -> s.Expression | None:
    if not context.assumptions:
        return None
    parts = [replace(assumption, sort=BOOL) for assumption in context.assumptions]
    return named(context, "assumed", combined(context, "and", parts, span)).expression


def _output(context: Context, made: Goal, value: Term) -> s.Name:
    span = value.expression.span
    name = s.Name(context.names.fresh("result"), span=span)
    made.ports.append(_port(context, "output", name, value.sort))
    made.body.append(s.Assign(name, "=", value.expression, span=span))
    return name


def _port(context: Context, keyword: str, name: s.Name, sort: Sort) -> s.Variables:
    return s.Variables(keyword, (name,), context.type_of(sort, name.span), span=name.span)
