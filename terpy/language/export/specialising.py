"""Partial evaluation: a program and the values of its params to the residual function `run`."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.diagnostics import NOWHERE
from terpy.language.export import arrays, rules, terms, trees, variables
from terpy.language.export import residual as r
from terpy.language.export.context import Context, State
from terpy.language.export.naming import is_parameter_name
from terpy.language.export.plan import MOST_CELLS, Plan, Restart, TooMuchWorkError
from terpy.language.export.residual import Term, Variable
from terpy.language.types import (
    BROKEN,
    Array,
    Enum,
    Int,
    List,
    Type,
    Value,
    axes,
    cell_count,
    cell_type,
    has_list,
)


class Constants:
    """Gives each constant array one table, with the name that the task has for it.

    `learned` has every unknown's value by name, and so also those that `choose(T)` was filled with.
    """

    def __init__(self, program: t.Program, learned: Mapping[str, Value]) -> None:
        names = s.names_in(program.syntax)
        self.names = {name.span: name.text for name in names if name.span != NOWHERE}
        self.learned = set(learned.values())
        self.terms: dict[tuple[int, Type], Term] = {}

    def __call__(self, node: t.Constant) -> Term:
        if not isinstance(node.type, Array):
            return terms.constant(node.literal, node.type)
        key = id(node.literal), node.type
        if key not in self.terms:
            name, learned = self.names.get(node.span), node.literal in self.learned
            if name or learned or cell_count(node.type) > MOST_CELLS:
                self.terms[key] = arrays.table(name or "table", node.literal, node.type, learned)
            else:
                self.terms[key] = arrays.literal(node.literal, node.type)
        return self.terms[key]


def specialise(program: t.Program, learned: Mapping[str, Value], verbatim: bool) -> r.Function:
    plan = Plan(program.body, verbatim)
    run = _with_plan(program, learned, plan)
    if plan.largest_lookup and not verbatim:
        with suppress(TooMuchWorkError):
            return _with_plan(program, learned, Plan(program.body, False, plan.largest_lookup))
    return run


def _with_plan(program: t.Program, learned: Mapping[str, Value], plan: Plan) -> r.Function:
    constants = Constants(program, learned)
    symbols = (unknown.symbol for unknown in program.unknowns + program.real_unknowns)
    params = {p: arrays.table(p.name, learned[p.name], p.type, learned=True) for p in symbols}
    given = tuple(Variable(port.name) for port in program.inputs)
    by_keyword = all(is_parameter_name(port.name) for port in program.inputs)
    parameters = given if by_keyword else (Variable("inputs"),)
    while True:
        context = Context(plan, State(dict(params)), constants, rules.expression, rules.statement)
        if not by_keyword:
            names = [terms.text(port.name) for port in program.inputs]
            values = terms.call("_named", BROKEN, terms.read(parameters[0], BROKEN), *names)
            context.emit(r.Assign((values,), given, effect=True))
        with suppress(Restart):
            state = context.attempt(context.state, partial(_run, context, program, given))
            return r.Function("run", parameters, state.code)


def _run(context: Context, program: t.Program, given: tuple[Variable, ...]) -> None:
    for port, raw in zip(program.inputs, given, strict=True):
        valid = Variable(port.name)
        context.emit(r.Assign((_validated(port, terms.read(raw, BROKEN)),), (valid,), effect=True))
        context.values[port] = terms.read(valid, port.type)
        if context.plan.most_splits and not has_list(port.type):
            context.features.add(valid)
    trees.grow(context, partial(_rest_of_run, context, program))


def _rest_of_run(context: Context, program: t.Program) -> None:
    for port in program.outputs:
        variables.declare_output(context, port)
    context.statement(program.body)
    outputs = tuple(_for_users(variables.read(context, port)) for port in program.outputs)
    names = tuple(port.name for port in program.outputs)
    context.emit(r.Return((Term("dict", BROKEN, outputs, names),)))


def _validated(port: t.Symbol, raw: Term) -> Term:
    match cell_type(port.type):
        case Enum() as kind:
            helper, details = "_member", [_members(kind)]
        case Int(boolean=True):
            helper, details = "_boolean", []
        case Int(low, high):
            helper, details = "_integer", [terms.number(low), terms.number(high)]
        case _:
            helper, details = "_real", []
    if lengths := tuple(map(_lengths, axes(port.type))):
        details = [Term("list", BROKEN, lengths), Term("helper", BROKEN, value=helper), *details]
        helper = "_array"
    return terms.call(helper, port.type, terms.text(port.name), raw, *details)


def _lengths(axis: Array) -> Term:
    if isinstance(axis, List):
        return terms.call("range", BROKEN, terms.number(axis.length + 1))
    return terms.number(axis.length)


def _for_users(output: Term) -> Term:
    """With enum members by name, and in lists of its own."""
    if isinstance(kind := cell_type(output.type), Enum):

        def name(cell: Term) -> Term:
            if cell.is_constant:
                return terms.text(kind.members[cell.value])
            return Term("index", BROKEN, (_members(kind), cell))

        return arrays.map_cells(output, name)
    return arrays.fresh(output)


def _members(kind: Enum) -> Term:
    return Term("members", BROKEN, value=kind)
