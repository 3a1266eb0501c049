"""Simulated annealing whose moves edit the expressions of grammars."""

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import random_state
from terpy.circuit.ir import FIRST_LEAF, Nodes, as_nodes
from terpy.circuit.vectors import BIT_LANES, WORDS
from terpy.runtime import costs
from terpy.search.expressions import moves
from terpy.search.expressions.annealing import Heat, Room, anneal
from terpy.search.expressions.chains import Chains, chain_of
from terpy.search.expressions.tables import Numbering, tables_of
from terpy.search.lanes import COUNTER_BITS, affordable, random_candidates, step_work
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Searcher, Setup
from terpy.search.stalls import StallTracker
from terpy.search.tidy import compacted

TEMPERATURES = (1.5, 0.3)
PENALTY = 0.1
OBSERVATIONS = 100
POWER = 0.5
CHALLENGES = 0.004
PATIENCE = 2000
MORE_PATIENCE = 1.3
MOVE_SHARES = [3, 1, 4, 2, 3, 2, 1]
SHRINKING = Heat(np.full(BIT_LANES, 1e-3), 0.01, 0.1)
"""So cold that no miss is ever let in, and a longer expression hardly ever."""


class Rewrite(Searcher):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.numbering = Numbering(setup.space)
        self.tables = tables_of(self.numbering)
        self.lanes = setup.restarts or affordable(BIT_LANES, setup.space.cells)
        self.chains = self._fresh()
        self.state = random_state(self.rng)
        self.stalls = StallTracker(1, PATIENCE)
        self.moves = as_nodes(np.repeat(np.arange(len(MOVE_SHARES)), MOVE_SHARES))

    def _copies(self, candidate: NDArray[np.integer], count: int) -> Chains:
        chain = chain_of(
            self.numbering, self.tables, compacted(self.setup.space, as_nodes(candidate))
        )
        return chain.picked(np.zeros(count, np.intp))

    def _fresh(self) -> Chains:
        """Each expression begins as the plainest."""
        cells, others = self.setup.space.cells, self.tables.others
        chains = self._copies(np.zeros(len(cells), np.int32), self.lanes)
        chains.plain[:, : len(others)] = random_candidates(cells[others], self.lanes, self.rng)
        return chains

    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        cost = _step_work(problem) * -(-self.lanes // BIT_LANES)
        scale = (len(problem.boolean.roots) / OBSERVATIONS) ** POWER
        heat = Heat(
            scale * np.geomspace(*TEMPERATURES, self.lanes),
            PENALTY * scale,
            CHALLENGES,
        )
        steps = max(1, min(most_steps, int(work / cost)))
        candidates, misses, done = self._run(problem, self.chains, heat, steps, True)
        finding = Finding.best_of("anneal", candidates[:1], misses[:1], done, done * cost)
        if len(self.stalls.stuck(problem, misses[:1], done)):
            self.chains = self._fresh()
            self.stalls.patience = self.stalls.patience * MORE_PATIENCE
        return finding

    def shrunk(self, problem: Problem, candidate: Nodes, work: float) -> Nodes:
        """The shortest that is found, in about so much work, that fits as this candidate does."""
        steps = 1 + int(work / _step_work(problem))
        return as_nodes(
            self._run(problem, self._copies(candidate, BIT_LANES), SHRINKING, steps, False)[0][0]
        )

    def _run(
        self, problem: Problem, chains: Chains, heat: Heat, steps: int, stops: bool
    ) -> tuple[Nodes, Nodes, int]:
        """The chains' candidates and their misses, best first; and the steps taken."""
        tape, cells, tables = problem.tape, problem.space.layout.choices, self.tables
        candidates, misses, done = [], np.zeros(len(chains.lines), np.int32), 0
        for start in range(0, len(misses), BIT_LANES):
            block = slice(start, start + BIT_LANES)
            own, rows = chains.picked(block), tape.workspace(np.uint64)
            count, leaves = len(own.lines), rows[FIRST_LEAF : FIRST_LEAF + cells.rows]
            values = np.zeros((BIT_LANES, cells.cells), np.int32)
            values[:count, tables.others] = own.plain[:, : len(tables.others)]
            leaves[:] = cells.pack(values)
            counters = np.zeros((COUNTER_BITS + 1, WORDS), np.uint64)
            proposed, changed, before = np.zeros((3, BIT_LANES), np.int32)
            room = Room(rows, counters, proposed, np.zeros(count, np.bool_), changed, before)
            taken = anneal(
                tape.code,
                tape.roots,
                cells.offsets,
                tables,
                own,
                own._replace(lines=own.lines.copy(), lengths=own.lengths.copy()),
                misses[block],
                heat._replace(temperatures=heat.temperatures[block]),
                room,
                moves.new_scratch(tables, own),
                self.moves,
                self.state,
                steps,
                stops,
            )
            candidates.append(cells.unpack(leaves, count))
            done = max(done, taken)
        order = np.lexsort((chains.lengths, misses))
        return np.concatenate(candidates)[order], misses[order], done

    def adopt(self, candidate: NDArray[np.integer]) -> None:
        for part, new in zip(self.chains, self._copies(candidate, 1), strict=True):
            part[-1] = new[0]


def _step_work(problem: Problem) -> float:
    return step_work(problem) + costs.EDIT * BIT_LANES
