"""From the state in which a program starts to the ways in which it can end."""

from functools import partial
from itertools import islice

from terpy.circuit.ir import ONE
from terpy.circuit.lowering.arrays import stand_in
from terpy.circuit.lowering.builder import Node
from terpy.circuit.lowering.context import Context
from terpy.circuit.lowering.interruption import interruptible
from terpy.circuit.lowering.networks import NetCalls
from terpy.circuit.lowering.states.frontiers import Frontier, Run, after_action
from terpy.circuit.lowering.states.liveness import Live, Liveness
from terpy.circuit.lowering.states.splitting import SplittingInterpreter, is_remembered
from terpy.circuit.lowering.states.statements import through
from terpy.language import typed as t
from terpy.language.runs import Variables, World, settled
from terpy.language.types import cell_count, flatten, has_list, nest, shape

Ending = tuple[Node, list[int]]
"""The chance of ending with no fault and these values in the outputs' cells."""


def can_list_states(program: t.Program) -> bool:
    """The interpreter holds a list in a variable, but not the padded one of a port, nor a mean."""
    ports = program.inputs + program.outputs
    return not (program.has_reals or any(has_list(port.type) for port in ports))


def lower_by_states(context: Context, program: t.Program, nets: NetCalls) -> list[Ending]:
    """Run the body, and leave its outputs and its one chance of no fault in the context."""
    builder, values, outputs = context.builder, context.state.values, program.outputs
    now = {**values, World: World(perceive=partial(nets.result, context))}
    held = (*outputs, *filter(is_remembered, program.inputs))
    interpreter = SplittingInterpreter(context)
    run = Run(context, interpreter, Liveness(context.interrupt), now, set(values) - set(held))

    def finish(now: Variables) -> None:
        for output in outputs:
            now[output] = interpreter.decided(settled(now, output, (), output.span))

    first, live = Frontier(held, {tuple(map(now.get, held)): [(ONE, ONE)]}), Live(outputs)
    last = after_action(run, through(run, program.body, first, live), finish, live)
    order = [*map(last.symbols.index, outputs)]
    endings = [
        (builder.sum_of_products(terms), [cell for at in order for cell in flatten(state[at])])
        for state, terms in interruptible(last.states.items(), context.interrupt, last.steps)
    ]
    faulted = []
    if run.faulted:
        context.state.faultless = {(builder.span, 0): builder.sum([mass for mass, _ in endings])}
        stand_ins = [cell for output in outputs for cell in flatten(stand_in(output.type))]
        faulted.append((builder.sum_of_products(run.faulted), stand_ins))
    _write_outputs(context, outputs, endings + faulted)
    return endings


def _write_outputs(context: Context, outputs: tuple[t.Symbol, ...], endings: list[Ending]) -> None:
    masses, rows = zip(*endings, strict=True)
    columns = zip(*rows, strict=True)
    for output in outputs:
        context.builder.span = output.span
        cells = [
            context.encoding.mix(zip(interruptible(masses, context.interrupt), each, strict=True))
            for each in islice(columns, cell_count(output.type))
        ]
        context.state.values[output] = nest(cells, shape(output.type))
