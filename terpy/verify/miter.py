"""A miter: the spec's circuit feeding a candidate's, to find a draw on which the two differ."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from terpy.circuit import bits
from terpy.circuit.clauses import clauses_of
from terpy.circuit.composing import composed
from terpy.circuit.copying import simplified
from terpy.circuit.ir import ONE, ZERO, Circuit, Nodes, as_nodes
from terpy.circuit.layout import Layout, Leaves
from terpy.circuit.lowering import lower_as
from terpy.circuit.pruning import pruned
from terpy.circuit.tape import Tape
from terpy.circuit.vectors import BIT_LANES
from terpy.language.choices import with_values
from terpy.language.diagnostics import LimitError
from terpy.runtime import costs
from terpy.spec.packed_draws import PackedDrawer
from terpy.verify.known import KnownExamples, block_work
from terpy.verify.solver import Solver


class Tried(NamedTuple):
    accepted: int
    refuting: NDArray[np.intp]
    """The draws that the candidate gets wrong, or on which the spec faults."""


class Miter:
    """Its leaves are the spec's random draws.

    Its roots are "rejected", and then rows of three. Another draw is refuting if, in some row,
    the first holds and neither of the others does. For one value of an output, those are "the
    program gives it", "the spec does" and "the spec leaves it unobserved".
    """

    def __init__(self, known: KnownExamples, drawer: PackedDrawer, values: ArrayLike) -> None:
        self.drawer, self.interrupt = drawer, known.interrupt
        (circuit, layout, choices), spec = _specialised(known, values), drawer.nodes
        feeds = layout.join_leaves(Leaves(choices, spec.inputs, spec.inputs[:0]))
        both = composed(circuit, drawer.circuit, feeds)
        program = layout.split_roots(both.roots[len(drawer.circuit.roots) :])
        rows = [
            *(_rows(spec.faults, ZERO, ZERO), _rows(ONE, program.faultless, ZERO)),
            _rows(program.outputs, spec.outputs, layout.outputs.for_each_row(spec.unobserved)),
        ]
        self.interrupt()
        whole = simplified(pruned(both, np.append(spec.rejected, np.concatenate(rows))), True)
        self.interrupt()
        self.circuit = pruned(whole, np.append(whole.roots[0], _possible(whole.roots[1:])))
        self.tape = Tape.of(self.circuit)

    def work(self, draws: int) -> float:
        """The estimated seconds to try so many draws."""
        return draws * (
            block_work(self.circuit) / BIT_LANES + costs.DRAWN_CELL * self.drawer.leaves.cells
        )

    def run(self, draws: Nodes) -> Tried:
        """Try `[draws, digits]`."""
        self.interrupt()
        roots = self.tape(self.drawer.leaves.pack(draws))
        accepted, (holds, first, second) = ~roots[0], (roots[1 + at :: 3] for at in range(3))
        refuted = accepted & np.bitwise_or.reduce(holds & ~first & ~second)
        accepted, refuted = bits.as_flags(np.stack([accepted, refuted]), len(draws))
        return Tried(int(np.count_nonzero(accepted)), np.flatnonzero(refuted))

    def solver(self, seed: int) -> Solver:
        """Satisfiable just if some draw refutes the candidate."""
        return _refuter(self.drawer, self.circuit, seed, self.interrupt)


def _specialised(known: KnownExamples, values: ArrayLike) -> tuple[Circuit, Layout, Nodes]:
    """A candidate's circuit, its layout, and the constants for its choices' leaves.

    Arithmetic is lowered again with the unknowns fixed. Its multipliers then come out as the
    spec's do, whichever way round the operands were chosen, and merge with them.
    """
    space = known.space
    if space.representation.binary:
        with suppress(LimitError):
            program = with_values(space.program, space.candidate(values))
            lowered = lower_as(space.representation, program, known.interrupt)
            return simplified(lowered.circuit, boolean=True), lowered.layout, as_nodes([])
    choices = np.where(space.layout.choices.encode_one(values), ONE, ZERO)
    return known.circuit, space.layout, as_nodes(choices)


def observation_solver(drawer: PackedDrawer) -> Solver:
    """Satisfiable just if some accepted draw observes an output."""
    spec = drawer.nodes
    roots = np.append(spec.rejected, _rows(ONE, spec.unobserved, ZERO))
    return _refuter(drawer, pruned(drawer.circuit, roots), 0, drawer.interrupt)


def _refuter(
    drawer: PackedDrawer, circuit: Circuit, seed: int, interrupt: Callable[[], None]
) -> Solver:
    solver = Solver(drawer.leaves, seed, interrupt)
    roots = solver.define(circuit)
    holds, first, second = roots[1:].reshape(-1, 3).T
    rows = solver.encoder.fresh(len(holds))
    solver.add(clauses_of(-rows, side) for side in (holds, -first, -second))
    # With no rows at all, the second clause is the first one's opposite.
    solver.add([[[-int(roots[0])], [int(roots[0]), *rows.tolist()]]])
    return solver


def _rows(*columns: ArrayLike) -> Nodes:
    return as_nodes(np.stack(np.broadcast_arrays(*columns), -1).ravel())


def _possible(rows: Nodes) -> Nodes:
    """Without those that can never refute, as where hash-consing has merged the two sides."""
    holds, first, second = rows.reshape(-1, 3).T
    settled = (holds == ZERO) | (holds == first) | (first == ONE) | (second == ONE)
    return as_nodes(rows.reshape(-1, 3)[~settled].ravel())
