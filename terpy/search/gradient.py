"""Search by gradient: many noisy restarts, each with its own hyper-parameters."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from terpy.circuit.autograd import Differentiable
from terpy.circuit.vectors import FLOAT_LANES
from terpy.model.choices import Choices, reach_of
from terpy.model.devices import find_device
from terpy.model.tuning import SEARCHING, draw_tuning
from terpy.nn.training import optimizer
from terpy.search.problem import Problem
from terpy.search.record import Record
from terpy.search.searcher import Finding, Searcher, Setup

import os
P = lambda k, d: float(os.environ.get(k, d))
CHECK_EVERY = 10
REWEIGHTING = 0.05
PATIENCE = (100, 1000)
SECONDS_PER_TERM = 2e-10
SECONDS_PER_LEAF = 1.5e-8
SECONDS_PER_STEP = 4e-4


def default_restarts(problem: Problem, device: torch.device) -> int:
    """Enough that torch's cost for each step is small, and few enough that steps are frequent."""
    if device.type == "cuda":
        from terpy.circuit.gpu import lanes_for

        return lanes_for(problem.circuit, device)
    lanes = 10 * SECONDS_PER_STEP / _lane_work(problem)
    return FLOAT_LANES * int(np.clip(lanes // FLOAT_LANES, 1, 32))


def _lane_work(problem: Problem) -> float:
    return SECONDS_PER_TERM * problem.circuit.terms + SECONDS_PER_LEAF * problem.circuit.leaves


class Descent:
    """The restarts' parameters and optimiser, and the step that moves them."""

    def __init__(self, setup: Setup, problem: Problem) -> None:
        self.device = find_device(setup.device)
        self.generator = torch.Generator(self.device).manual_seed(int(setup.rng.integers(2**63)))
        self.restarts = setup.restarts or default_restarts(problem, self.device)
        tuning = draw_tuning(setup.method, self.restarts, SEARCHING, self.generator)
        self.estimator, self.epsilon = tuning.estimator, tuning.epsilon
        self.choices = Choices(setup.lowered, tuning, by_name=False).to(self.device)
        self.optimizer = optimizer(self.choices)
        self.weights = self.epsilon.new_ones(0, self.restarts)
        self.face(problem)

    def face(self, problem: Problem) -> None:
        self.problem, self.circuit = problem, Differentiable(problem.circuit)
        unbiased = self.estimator.unbiased
        self.reach = reach_of(problem.lowered, problem.circuit).to(self.device) if unbiased else None
        self.weights = self.epsilon.new_ones(len(problem.circuit.roots), self.restarts)

    def step(self) -> None:
        for parameter in self.choices.parameters():
            parameter.grad = None
        self.estimator.loss(self._costs).backward()
        self.optimizer.step()
        # An observation that stays wrong comes to weigh more, which moves a restart off a plateau.
        self.weights.add_(1 - self.chances, alpha=P("RW", REWEIGHTING))
        if P("DECAY", 0): self.weights.lerp_(torch.ones(()), P("DECAY", 0))
        self.weights.div_(self.weights.mean(0))

    def _costs(self) -> Tensor:
        leaves = self.choices(self.reach)
        if self.estimator.unbiased:
            # At a sample, the log loss is a multiple of this one, whose slope is tamer.
            chances = self.circuit(leaves)
            costs = ((1 - chances) * self.weights).T
        else:
            costs, chances = self.circuit.log_loss(leaves, self.weights, self.epsilon)
        self.chances = chances.detach()
        return costs

    def restart(self, runs: np.ndarray) -> None:
        positions = torch.as_tensor(runs, device=self.device)
        self.choices.restart(positions, self.generator)
        self.optimizer.forget(positions)
        self.weights[:, positions] = 1


class Gradient(Searcher):
    descent: Descent | None = None

    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        if self.descent is None:
            self.descent = Descent(self.setup, problem)
            patience = np.geomspace(P("PLO", PATIENCE[0]), P("PHI", PATIENCE[1]), self.descent.restarts)
            self.record = Record(self.descent.restarts, self.rng.permutation(patience))
        descent, done, best = self.descent, 0, None
        if descent.problem is not problem:
            descent.face(problem)
        cost = SECONDS_PER_STEP + descent.restarts * _lane_work(problem)
        steps = min(most_steps, CHECK_EVERY * max(1, round(work / cost / CHECK_EVERY)))
        while done < steps and (best is None or best.misses):
            between = min(CHECK_EVERY, steps - done)
            with torch.enable_grad():
                for _ in range(between):
                    descent.step()
            done += between
            candidates = descent.choices.candidates()
            misses = problem.misses(candidates)
            if best is None or misses.min() < best.misses:
                best = Finding.best_of(self.setup.method, candidates, misses, 0, 0)
            if len(stuck := self.record.stuck(problem, misses, between)):
                descent.restart(stuck)
        assert best
        return replace(best, steps=done, work=done * cost)

    def adopt(self, candidate: np.ndarray) -> None:
        if self.descent:
            run = int(self.rng.integers(self.descent.restarts))
            self.descent.restart(np.array([run]))
            self.descent.choices.place(run, candidate)
