"""Simulated annealing: many chains, each changing one choice at a time."""

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import Bits, random_state
from terpy.circuit.ir import Nodes
from terpy.circuit.kernels import kernel
from terpy.circuit.vectors import BIT_LANES, WORDS
from terpy.runtime import costs
from terpy.search.lanes import (
    COUNTER_BITS,
    RESOLUTION,
    affordable,
    count_misses,
    lay_out,
    leaf_priors,
    other_value,
    random_below,
    random_candidates,
    step_work,
    swap,
)
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Searcher, Setup
from terpy.search.stalls import StallTracker

TEMPERATURES = (0.6, 0.15)
"""The hottest chain leaves a plateau quickly, and the coldest keeps what it has found."""
CHALLENGES = 0.004
"""The chance, at each step, that a chain is replaced by a random other one if that is better."""
FEW_EXAMPLES = 50
"""With n times as many, misses vary √n times as much by chance, so chains run that much hotter.
Misses are also a surer guide then, so challenges come n times as often."""
MOST_CHALLENGES = 0.15
"""Keeps the chains from all being copies of one."""
PATIENCE = 2000
"""The steps without progress after which all chains start again. Each new start waits longer."""
MORE_PATIENCE = 1.3


class Anneal(Searcher):
    """Each chain keeps its own temperature, and is scored by its count of wrong observations."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        cells = setup.space.cells
        self.candidates = random_candidates(
            cells, setup.restarts or affordable(BIT_LANES, cells), self.rng
        )
        self.odds = np.exp(-1 / np.geomspace(*TEMPERATURES, len(self.candidates)))
        self.priors = leaf_priors(cells)
        self.state = random_state(self.rng)
        self.stalls = StallTracker(1, PATIENCE)

    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        tape, blocks = problem.tape, range(0, len(self.candidates), BIT_LANES)
        scale = max(1.0, len(problem.examples) / FEW_EXAMPLES)
        challenges, odds = min(MOST_CHALLENGES, CHALLENGES * scale), self.odds ** (scale**-0.5)
        copying = 2 * challenges * costs.COPIED_CELL * self.candidates.size
        cost = step_work(problem) * len(blocks) + copying
        steps = max(1, min(most_steps, int(work / cost)))
        rows, misses = tape.workspace(np.uint64), np.zeros(len(blocks) * BIT_LANES, np.int32)
        done = max(
            _anneal(
                tape.code,
                tape.roots,
                rows,
                problem.space.layout.choices.offsets,
                problem.movable,
                self.priors,
                self.candidates[start : start + BIT_LANES],
                odds[start : start + BIT_LANES],
                misses[start : start + BIT_LANES],
                challenges,
                self.state,
                steps,
            )
            for start in blocks
        )
        misses = misses[: len(self.candidates)]
        finding = Finding.best_of("anneal", self.candidates, misses, done, done * cost)
        if len(self.stalls.stuck(problem, misses.min(keepdims=True), done)):
            self.candidates = random_candidates(problem.space.cells, len(misses), self.rng)
            self.stalls.patience = self.stalls.patience * MORE_PATIENCE
        return finding

    def adopt(self, candidate: NDArray[np.integer]) -> None:
        self.candidates[-1] = candidate


@kernel
def _anneal(
    code: Nodes,
    roots: Nodes,
    rows: Bits,
    offsets: NDArray[np.int64],
    movable: Nodes,
    priors: NDArray[np.float64],
    candidates: Nodes,
    odds: NDArray[np.float64],
    misses: Nodes,
    challenges: float,
    state: Bits,
    steps: int,
) -> int:
    """`odds` is each chain's chance of accepting one more miss. Gives the steps taken."""
    lanes, counters = len(candidates), np.zeros((COUNTER_BITS + 1, WORDS), np.uint64)
    proposed = np.zeros(BIT_LANES, np.int32)
    cells, values = np.zeros(BIT_LANES, np.int32), np.zeros(BIT_LANES, np.int32)
    lay_out(rows, offsets, candidates)
    count_misses(code, roots, rows, counters, misses)
    for step in range(steps):
        for lane in range(lanes):
            if misses[lane] == 0:
                return step + 1
        for _ in range(int(challenges * lanes + random_below(state, RESOLUTION) / RESOLUTION)):
            lane, rival = random_below(state, lanes), random_below(state, lanes)
            if misses[rival] < misses[lane]:
                misses[lane] = misses[rival]
                for cell in range(candidates.shape[1]):
                    swap(rows, offsets, lane, cell, candidates[lane, cell], candidates[rival, cell])
                    candidates[lane, cell] = candidates[rival, cell]
        for lane in range(lanes):
            # Moves are thinned by the prior. Otherwise a chain would drift to uniform values
            # wherever no example objects, and a DNF's spare rules would grow too long to hold.
            while True:
                cell = movable[random_below(state, len(movable))]
                value = other_value(state, offsets, cell, candidates[lane, cell])
                if not len(priors):
                    break
                old, new = (
                    priors[offsets[cell] + candidates[lane, cell]],
                    priors[offsets[cell] + value],
                )
                if new >= old or random_below(state, RESOLUTION) * old < RESOLUTION * new:
                    break
            cells[lane], values[lane] = cell, value
            swap(rows, offsets, lane, cell, candidates[lane, cell], values[lane])
        count_misses(code, roots, rows, counters, proposed)
        for lane in range(lanes):
            cell, worse = cells[lane], proposed[lane] - misses[lane]
            if worse <= 0 or random_below(state, RESOLUTION) < RESOLUTION * odds[lane] ** worse:
                misses[lane], candidates[lane, cell] = proposed[lane], values[lane]
            else:
                swap(rows, offsets, lane, cell, values[lane], candidates[lane, cell])
    return steps
