"""Search by a SAT solver: the only method that can prove that no program exists."""

import math

import numpy as np

from terpy.search.lanes import random_candidates
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Searcher, Setup
from terpy.verify.solver import Solver, encoding_work


class Sat(Searcher):
    holds_gil = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.guess = random_candidates(setup.space.cells, 1, self.rng)[0]
        """What to report until there is a model. It is no hint, since a hint binds for good."""
        self._start()

    def _start(self) -> None:
        seed = int(self.rng.integers(2**30))
        self.solver = Solver(self.setup.space.layout.choices, seed, self.setup.interrupt)
        self.examples, self.bound, self.depths = 0, math.inf, list[int]()
        """What the solver has been given."""

    def adopt(self, candidate: np.ndarray) -> None:
        self.guess = candidate
        self.solver.prefer(candidate)

    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        spent = self._catch_up(problem)
        satisfiable, conflicts, work = self.solver.solve(work, most_steps)
        if satisfiable:
            self.guess = self.solver.positions()
        misses = int(problem.misses(self.guess[None])[0])
        return Finding(
            "sat", self.guess[None], misses, conflicts, spent + work, satisfiable is False
        )

    def _catch_up(self, problem: Problem) -> float:
        """Add the clauses of the examples and the bound that are new; give the work of that."""
        bound = math.inf if problem.cost_below is None else problem.cost_below
        depths = [] if problem.depths is None else problem.depths.tolist()
        if bound > self.bound or depths[: self.examples] != self.depths:
            # A clause cannot be taken back.
            self._start()
        if (self.examples, self.bound) == (len(problem.examples), bound):
            return 0
        # A new bound alone still needs one example to carry it.
        circuit = problem.only(slice(min(self.examples, len(problem.examples) - 1), None)).boolean
        self.solver.require(self.solver.define(circuit))
        self.examples, self.bound, self.depths = len(problem.examples), bound, depths
        return encoding_work(circuit)
