"""Scoring candidates: each is specialised, has its constants moved and polished, and is run."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import Bits, random_state
from terpy.circuit.ir import ZERO, Floats, Nodes, as_nodes
from terpy.circuit.kernels import real_kernel
from terpy.circuit.tape import run
from terpy.runtime import costs
from terpy.search.fitting.blocks import Blocks
from terpy.search.fitting.boundaries import Sweep, move_boundary, new_sweep
from terpy.search.fitting.evaluation import loss_of, set_reals
from terpy.search.fitting.least_squares import Effort, Equations, new_equations, polish
from terpy.search.fitting.loss_circuit import CHEAPNESS, FAULTLESS, Graph, LossCircuit
from terpy.search.fitting.specialising import (
    COMPARISONS,
    REALS,
    ROWS,
    WORK,
    Specialised,
    new_specialised,
    specialise,
)
from terpy.search.fitting.staleness import FILTER_WORDS, stale_margin
from terpy.search.lanes import lay_out

STAY, IF_STALE, MOVE = range(3)
"""What to do with a boundary before scoring."""
UNINTERRUPTED = 0.05 / costs.FITTED_CODE
NO_POLISH = Effort(0, 0, 0.0)
QUICK = Effort(24, 2, 0.02)
THOROUGH = Effort(400, 40, 1e-12, is_wary=True)


class Trials(NamedTuple):
    """For each lane."""

    sources: Nodes
    """`[lanes, real unknowns]`: where each is among the lane's `reals`."""
    reals: Floats
    """They are changed in place."""
    boundaries: Nodes
    margins: Bits
    """For `stale_margin`, which changes them."""
    bounds: Floats
    """A loss above this is of no interest, and may be given as infinite."""


class Scores(NamedTuple):
    squares: Floats
    misses: Floats
    constants: Nodes
    """How many real unknowns are in use."""
    cheapness: Nodes

    @property
    def losses(self) -> Floats:
        return self.squares + self.misses


class LaneScorer:
    """Scores a candidate in each lane. It holds buffers, so each thread needs its own."""

    def __init__(
        self,
        circuit: LossCircuit,
        rng: np.random.Generator,
        interrupt: Callable[[], None] = lambda: None,
    ) -> None:
        self.circuit, self.state, self.interrupt = circuit, random_state(rng), interrupt
        self.bits = circuit.gates.workspace(np.uint64)
        """The caller sets the choices' leaves here."""
        self.small, self.equations = new_specialised(circuit.graph), new_equations(circuit.graph)
        self.sweep, self.work = new_sweep(), 0.0

    def __call__(
        self, trials: Trials, blocks: Blocks, effort: Effort, errors: Floats | None = None
    ) -> Scores:
        """`errors` gets the last lane's loss on each example, `[blocks, lanes]`."""
        graph, lanes = self.circuit.graph, len(trials.reals)
        run(self.circuit.gates.code, self.bits)
        scores = Scores(*np.empty((2, lanes)), *np.empty((2, lanes), np.int32))
        errors = blocks.hits[:0] if errors is None else errors
        buffers = self.small, self.equations, self.sweep, self.state
        done = 0
        while done < lanes:
            self.interrupt()
            done = _score_lanes(
                graph, self.bits, trials, done, blocks, effort, *buffers, scores, errors
            )
            self.work += costs.FITTED_CODE * int(self.small.counts[WORK])
        self.work += costs.NUMPY_CALLS + costs.BIT_TERM * len(self.circuit.gates.code) / 2
        self.work += costs.SPECIALISED_NODE * lanes * len(graph.gates)
        return scores

    def alone(
        self,
        values: Nodes,
        reals: Floats,
        blocks: Blocks,
        effort: Effort = NO_POLISH,
        errors: Floats | None = None,
    ) -> Scores:
        """One candidate, by its cells' values and its real unknowns, which it may polish."""
        lay_out(self.bits, self.circuit.space.layout.choices.offsets, as_nodes(values[None]))
        sources = np.arange(len(reals), dtype=np.int32)[None]
        still, margins = np.full(1, STAY, np.int32), np.zeros((1, FILTER_WORDS), np.uint64)
        trials = Trials(sources, reals[None], still, margins, np.full(1, math.inf))
        return self(trials, blocks, effort, errors)


@real_kernel
def _score_lanes(
    graph: Graph,
    bits: Bits,
    trials: Trials,
    first: int,
    blocks: Blocks,
    effort: Effort,
    small: Specialised,
    equations: Equations,
    sweep: Sweep,
    state: Bits,
    scores: Scores,
    errors: NDArray[np.float64],
) -> int:
    """From this lane on, for a while. Gives the first that is still to do."""
    small.counts[WORK] = 0
    for lane in range(first, len(trials.bounds)):
        if small.counts[WORK] > UNINTERRUPTED:
            return lane
        reals, bound, squares, misses = trials.reals[lane], trials.bounds[lane], 0.0, math.inf
        specialise(graph, bits, lane, trials.sources[lane], small)
        small.counts[WORK] += 16 * small.counts[ROWS]
        if small.roots[FAULTLESS] != ZERO:
            stale, wanted = (
                stale_margin(small, trials.margins[lane], state),
                trials.boundaries[lane],
            )
            if (wanted == MOVE and small.counts[COMPARISONS]) or (wanted == IF_STALE and stale):
                move_boundary(graph, small, blocks, reals, stale, sweep, state)
            if effort.steps:
                squares = polish(graph, small, blocks, equations, reals, bound, effort, state)
        if squares <= bound:
            set_reals(small, reals)
            squares, misses = loss_of(graph, small, blocks, bound, errors)
        scores.squares[lane], scores.misses[lane] = squares, misses
        scores.constants[lane] = small.counts[REALS]
        scores.cheapness[lane] = small.rows[small.roots[CHEAPNESS], 0] if misses < math.inf else 0
    return len(trials.bounds)
