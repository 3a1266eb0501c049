"""Lowering a spec, so that its draws can be made in bulk, a bit for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

from terpy.circuit.ir import Circuit
from terpy.circuit.lowering.distributions import Cell, Outcome
from terpy.circuit.lowering.program import BlockLowering
from terpy.circuit.pruning import pruned
from terpy.language import limits
from terpy.language import typed as t
from terpy.language.diagnostics import Span
from terpy.language.types import (
    Type,
    Value,
    cell_count,
    discrete_cell,
    filled,
    flatten,
    is_discrete,
    shape,
)

MOST_TERMS = 1_000_000
"""Past this, lowering a spec costs more than interpreting it."""

ACCEPTED, REJECTED, FAULTED = range(3)
VERDICT = "verdict"


def drawn_tensor(program: t.Program, pool: t.Pool, serial: int, label: int) -> int:
    """The handle of a tensor: which draw made it, from which pool, and its label's position."""
    source = serial * len(program.pools) + program.pools.index(pool)
    return source * limits.VALUES + label - pool.label.low


@dataclass(frozen=True, eq=False)
class LoweredSpec:
    """The leaves are the values of each random cell. The roots are the values of each result.

    The results are the verdict, and then the cells of the inputs and the outputs.
    """

    circuit: Circuit
    draws: list[int]
    """How many values each random cell has."""
    outcomes: list[list[Outcome]]
    faults: list[Span]
    """The place of each verdict from FAULTED on."""


class SpecLowering(BlockLowering):
    def __init__(self, program: t.Program, interrupt: Callable[[], None]) -> None:
        super().__init__(program.body.span, interrupt, MOST_TERMS)
        self.program = program
        self.lowerers[t.Random] = lambda node: self.uncertain(node.type, node.span)
        self.lowerers[t.Draw] = self.draw
        self.draws: list[int] = []
        self.serials = count()
        self.verdicts: dict[Span, int] = {}
        self.state.values[VERDICT] = ACCEPTED

    def uncertain(self, kind: Type, span: Span) -> Value:
        value = super().uncertain(kind, span)
        self.draws += [discrete_cell(kind).size] * cell_count(kind)
        return value

    def draw(self, node: t.Draw) -> Cell:
        handle = partial(drawn_tensor, self.program, node.pool, next(self.serials))
        return self.algebra.image(self.value(node.label), handle)

    def note_fault(
        self, span: Span, cell: Cell, fine: Callable[[Outcome], object], visit: int = 0
    ) -> None:
        passes = self.algebra.image(cell, lambda outcome: bool(fine(outcome)))
        if passes is not True:
            self._judge(passes, self.verdicts.setdefault(span, FAULTED + len(self.verdicts)))

    def require(self, node: t.Require) -> None:
        self._judge(self.value(node.condition), REJECTED)

    def _judge(self, passes: Cell, verdict: int) -> None:
        """The first thing to go wrong decides, since the interpreter stops there."""
        self.state.values[VERDICT] = self.algebra.combine(
            (VERDICT, verdict),
            lambda before, fine: before or (ACCEPTED if fine else verdict),
            self.narrowed(self.state.values[VERDICT]),
            passes,
        )


def lower_spec(program: t.Program, interrupt: Callable[[], None]) -> LoweredSpec:
    assert program.spec
    lowering = SpecLowering(program, interrupt)
    for symbol in program.inputs:
        drawn = is_discrete(symbol.type)
        first = lowering.uncertain(symbol.type, symbol.span) if drawn else None
        lowering.write(symbol, first if drawn else filled(None, shape(symbol.type)))
    lowering.run(program.spec, program.outputs)
    for symbol in program.inputs:
        for cell in flatten(lowering.read(symbol)):
            lowering.note_fault(symbol.span, cell, lambda outcome: outcome is not None)

    for symbol in program.outputs:
        lowering.algebra.check_size(discrete_cell(symbol.type).size)
    results = [lowering.state.values[VERDICT]]
    results += [
        c for symbol in program.inputs + program.outputs for c in flatten(lowering.read(symbol))
    ]
    masses = [lowering.algebra.masses(cell) for cell in results]
    whole, _ = lowering.builder.finish([node for mass in masses for node in mass.values()])
    outcomes = [list(mass) for mass in masses]
    return LoweredSpec(pruned(whole), lowering.draws, outcomes, [*lowering.verdicts])
