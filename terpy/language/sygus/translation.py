"""A SyGuS file to a task's syntax tree, whose spans are places in that file."""

from terpy.language import syntax as s
from terpy.language.diagnostics import Source
from terpy.language.sygus.commands import run
from terpy.language.sygus.constraints import goal
from terpy.language.sygus.context import Context, Function
from terpy.language.sygus.expressions import read
from terpy.language.sygus.liveness import needed
from terpy.language.sygus.response import Responder
from terpy.language.sygus.sorts import BOOL


def translate(text: str, name: str) -> tuple[s.Block, Responder]:
    commands = read(Source(name, text))
    run(context := Context(suffixed=False), commands)
    if len({sort for _, sorts in context.operators for sort in sorts} - {BOOL}) > 1:
        # Only the whole file shows whether an operator's name needs its width.
        run(context := Context(suffixed=True), commands)

    made = goal(context, commands[-1].span)
    definitions = needed(context.definitions, made.body)
    inputs = needed(made.variables, [*definitions, *made.body])
    rest = (*inputs, *made.ports, *definitions, *made.body)
    meanings = (*context.operators.values(), *context.scope.values())
    functions = {each.name: each for each in meanings if isinstance(each, Function)}
    responder = Responder(context.targets, functions)
    return (*needed([*context.aliases.values()], rest), *rest), responder
