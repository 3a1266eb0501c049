"""Regularised evolution (Real et al. 2019): mutate the winners of tournaments; the oldest die."""

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import Bits, random_state
from terpy.circuit.ir import Nodes
from terpy.circuit.kernels import kernel
from terpy.circuit.vectors import BIT_LANES, WORDS
from terpy.runtime import costs
from terpy.search.lanes import (
    COUNTER_BITS,
    affordable,
    count_misses,
    lay_out,
    other_value,
    random_below,
    random_candidates,
    step_work,
)
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Searcher, Setup
from terpy.search.stalls import StallTracker

POPULATION = 4 * BIT_LANES
ISLAND = 128
"""Tournaments stay within islands of this size, so that one family cannot take over."""
TOURNAMENT = 3
PATIENCE = 3000
"""An island that has not improved for this many steps starts again."""


class Evolve(Searcher):
    """One step replaces the oldest quarter of each island."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        cells = setup.space.cells
        size = max(4, min(setup.restarts or affordable(POPULATION, cells), POPULATION))
        self.islands = -(-size // ISLAND)
        self.size = size // self.islands
        self.population = random_candidates(cells, self.islands * self.size, self.rng)
        self.state = random_state(self.rng)
        self.stalls = StallTracker(self.islands, PATIENCE)
        self.steps = 0

    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        tape, cells = problem.tape, problem.space.cells
        cost = step_work(problem) + costs.COPIED_CELL * self.population.size / 4
        misses = problem.misses(self.population).astype(np.int32)
        steps = _evolve(
            tape.code,
            tape.roots,
            tape.workspace(np.uint64),
            cells.one_hot.offsets,
            problem.movable,
            self.population,
            misses,
            self.size,
            self.state,
            self.steps,
            max(1, min(most_steps, int(work / cost))),
        )
        self.steps += steps
        finding = Finding.best_of("evolve", self.population, misses, steps, steps * cost)
        for island in self.stalls.stuck(problem, misses.reshape(self.islands, -1).min(1), steps):
            members = slice(island * self.size, (island + 1) * self.size)
            self.population[members] = random_candidates(cells, self.size, self.rng)
        return finding


@kernel
def _evolve(
    code: Nodes,
    roots: Nodes,
    rows: Bits,
    offsets: NDArray[np.int64],
    movable: Nodes,
    population: Nodes,
    misses: Nodes,
    size: int,
    state: Bits,
    first_step: int,
    steps: int,
) -> int:
    brood = size // 4
    children = np.zeros((len(population) // size * brood, population.shape[1]), np.int32)
    counters = np.zeros((COUNTER_BITS + 1, WORDS), np.uint64)
    counted = np.zeros(BIT_LANES, np.int32)
    for step in range(steps):
        if misses.min() == 0:
            return step + 1
        for child in range(len(children)):
            island = child // brood * size
            parent = island + random_below(state, size)
            for _ in range(TOURNAMENT - 1):
                rival = island + random_below(state, size)
                parent = rival if misses[rival] < misses[parent] else parent
            for cell in range(population.shape[1]):
                children[child, cell] = population[parent, cell]
            cell = movable[random_below(state, len(movable))]
            # Selection alone cannot keep a good candidate if every child differs from it.
            if random_below(state, 4):
                children[child, cell] = other_value(state, offsets, cell, children[child, cell])
        lay_out(rows, offsets, children)
        count_misses(code, roots, rows, counters, counted)
        for child in range(len(children)):
            oldest = child // brood * size + ((first_step + step) * brood + child % brood) % size
            misses[oldest] = counted[child]
            for cell in range(population.shape[1]):
                population[oldest, cell] = children[child, cell]
    return steps
