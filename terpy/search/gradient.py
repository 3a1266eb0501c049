"""Search by gradient: many noisy restarts, each with its own hyper-parameters."""

from dataclasses import replace

import numpy as np
import torch

from terpy.circuit.cards import runs_triton
from terpy.estimators import as_estimator
from terpy.relaxed.restarts import ranked
from terpy.relaxed.tuning import SEARCHING, draw_tuning
from terpy.runtime.overhead import uncharged
from terpy.search.descent import Descent
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Searcher
from terpy.search.stalls import StallTracker
from terpy.search.step_sizes import StepCost, default_restarts

CHECK_EVERY = 10
"""Steps between looks at the discrete programs, each of which costs about a step."""
FROM_ELITE = 0.5
"""The share of stuck restarts that begin again from one of the best. The others explore."""
ELITE_ONE_IN = 16
"""So few of the restarts count as the best: more than one, so that they do not all converge."""
LONG_STEP = 0.03
"""Seconds of work. Past it, `CHECK_EVERY` steps would be too long for one slice."""


class Gradient(Searcher):
    descent: Descent | None = None

    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        descent, done, best = self.descent or self._start(problem), 0, None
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
            if len(stuck := self.stalls.stuck(problem, misses, between)):
                count = self.rng.binomial(len(stuck), FROM_ELITE)
                places = self.rng.integers(1 + len(misses) // ELITE_ONE_IN, size=count)
                descent.restart(self.rng.permutation(stuck), candidates[ranked(misses)[places]])
        return replace(best, steps=done, work=done * cost)

    def _start(self, problem: Problem) -> Descent:
        device = torch.device(self.setup.device)
        generator = torch.Generator(device).manual_seed(int(self.rng.integers(2**63)))
        with uncharged():  # This compiles its kernel.
            runs_triton(device)
        estimator = as_estimator(self.setup.method)
        restarts = self.setup.restarts or default_restarts(problem, estimator, device)
        tuning = draw_tuning(self.setup.method, restarts, SEARCHING, generator)
        self.stalls = StallTracker(restarts, tuning.patience.cpu().numpy())
        self.descent = Descent(problem, tuning, self.setup.interrupt)
        return self.descent

    def adopt(self, candidate: np.ndarray) -> None:
        if self.descent:
            run = int(self.rng.integers(self.descent.tuning.restarts))
            self.descent.restart(np.array([run]), candidate[None])
