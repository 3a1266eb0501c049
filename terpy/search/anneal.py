"""Simulated annealing: many chains, each changing one choice at a time."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from terpy.circuit.bits import Bits
from terpy.circuit.ir import Nodes
from terpy.circuit.vectors import BIT_LANES, WORDS
from terpy.search.lanes import (
    COUNTER_BITS,
    count_misses,
    lay_out,
    other_value,
    random_below,
    random_candidates,
    step_work,
    toggle,
)
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Searcher, Setup

import os
P = lambda k, d: float(os.environ.get(k, d))
RESOLUTION = 2**30


class Anneal(Searcher):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        lanes = setup.restarts or BIT_LANES
        self.candidates = random_candidates(setup.lowered, lanes, self.rng)
        self.temperatures = np.geomspace(P("TLO", 0.2), P("THI", 0.8), lanes)
        self.state = self.rng.integers(2**63, size=1, dtype=np.uint64)
        self.movable = np.flatnonzero(setup.lowered.sizes > 1).astype(np.int32)

    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        tape, cost = problem.tape, step_work(problem)
        steps = max(1, min(most_steps, int(work / cost)))
        rows, misses = tape.workspace(np.uint64), np.zeros(BIT_LANES, np.int32)
        done = 0
        while done < steps:
            done += _anneal(
                tape.code, tape.roots, rows, problem.lowered.offsets, self.movable, self.candidates,
                np.exp(-1 / self.temperatures), self.state, misses, min(int(P("EVERY", 50)), steps - done), int(P("PAIR", 0) * 100),
            )
            if misses.min() == 0:
                break
            if P("PT", 0):
                gap = int(P("PT", 0))
                n = len(misses)
                a = np.arange(n - gap); a = a[(a // gap) % 2 == self.rng.integers(2)]; b = a + gap
                ok = np.log(self.rng.random(len(a))) < (misses[a] - misses[b]) * (1 / self.temperatures[a] - 1 / self.temperatures[b])
                a, b = a[ok], b[ok]
                self.candidates[np.r_[a, b]] = self.candidates[np.r_[b, a]]
                misses[np.r_[a, b]] = misses[np.r_[b, a]]
            if P("COPY", 0):
                k = self.rng.binomial(len(misses), P("COPY", 0))
                a, b = self.rng.integers(len(misses), size=(2, k))
                ok = misses[b] < misses[a]
                self.candidates[a[ok]] = self.candidates[b[ok]]; misses[a[ok]] = misses[b[ok]]
            if P("MIX", 0) and self.rng.random() < P("MIX", 0):
                self.rng.shuffle(self.temperatures)
        return Finding.best_of("anneal", self.candidates, misses, done, done * cost)


@njit(cache=True, nogil=True)
def _anneal(code, roots, rows, offsets, movable, candidates, odds, state, misses, steps, pair):
    lanes = len(candidates)
    counters = np.zeros((COUNTER_BITS + 1, WORDS), np.uint64)
    proposed = np.zeros(BIT_LANES, np.int32)
    cells, olds = np.zeros((lanes, 2), np.int32), np.zeros((lanes, 2), np.int32)
    n = np.zeros(lanes, np.int32)
    lay_out(rows, offsets, candidates)
    count_misses(code, roots, rows, counters, misses)
    for step in range(steps):
        if misses.min() == 0:
            return step + 1
        for lane in range(lanes):
            n[lane] = 1 + (pair > 0 and random_below(state, 100) < pair)
            for k in range(n[lane]):
                cell = movable[random_below(state, len(movable))]
                old = candidates[lane, cell]
                new = other_value(state, offsets, cell, old)
                toggle(rows, offsets, lane, cell, old)
                toggle(rows, offsets, lane, cell, new)
                cells[lane, k], olds[lane, k], candidates[lane, cell] = cell, old, new
        count_misses(code, roots, rows, counters, proposed)
        for lane in range(lanes):
            worse = proposed[lane] - misses[lane]
            if worse <= 0 or random_below(state, RESOLUTION) < RESOLUTION * odds[lane] ** worse:
                misses[lane] = proposed[lane]
            else:
                for k in range(n[lane] - 1, -1, -1):
                    cell = cells[lane, k]
                    toggle(rows, offsets, lane, cell, candidates[lane, cell])
                    toggle(rows, offsets, lane, cell, olds[lane, k])
                    candidates[lane, cell] = olds[lane, k]
    return steps
