"""Search by gradient: many noisy restarts, which have their own settings and copy better ones."""

from dataclasses import replace

import numpy as np
import torch

from terpy.circuit.cards import runs_triton
from terpy.estimators import as_estimator
from terpy.runtime.overhead import uncharged
from terpy.search.descent import Descent
from terpy.search.islands import Islands
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Searcher
from terpy.search.settings import tuning_for
from terpy.search.step_sizes import StepCost, default_restarts

CHECK_EVERY = 5
"""Steps between looks at the discrete programs. Each look, with its copying, costs half a step."""
LONG_STEP = 0.03
"""Seconds of work. Past it, `CHECK_EVERY` steps would be too long for one slice."""


class Gradient(Searcher):
    descent: Descent | None = None

    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        descent, done, best, stalled = self.descent or self._start(problem), 0, None, False
        if descent.problem is not problem:
            descent.set_problem(problem)
        tuning = descent.tuning
        cost = StepCost.of(problem, tuning.estimator, descent.device).seconds(tuning.restarts)
        least = CHECK_EVERY if cost < LONG_STEP else 1
        steps = min(most_steps, least * max(1, round(work / cost / least)))
        while best is None or (done < steps and best.misses):
            between = min(CHECK_EVERY, steps - done)
            for _ in range(between):
                self.setup.interrupt()
                descent.step()
            done += between
            candidates = descent.choices.candidates()
            misses = problem.misses(candidates)
            if best is None or misses.min() < best.misses:
                best = Finding.best_of(self.setup.method, candidates, misses, 0, 0)
            descent.copy(*self.islands.tournament(misses, between))
            if len(stuck := self.islands.stuck(problem, misses, between)):
                descent.restart(stuck)
                stalled = True
        return replace(best, steps=done, work=done * cost, stalled=stalled)

    def _start(self, problem: Problem) -> Descent:
        device = torch.device(self.setup.device)
        generator = torch.Generator(device).manual_seed(int(self.rng.integers(2**63)))
        with uncharged():  # This compiles its kernel.
            runs_triton(device)
        estimator = as_estimator(self.setup.method)
        restarts = self.setup.restarts or default_restarts(problem, estimator, device)
        tuning = tuning_for(self.setup.method, restarts, generator)
        self.islands = Islands(restarts, self.rng)
        self.descent = Descent(problem, tuning, self.setup.interrupt)
        return self.descent

    def adopt(self, candidate: np.ndarray) -> None:
        if self.descent:
            self.descent.place(int(self.rng.integers(self.descent.tuning.restarts)), candidate)
