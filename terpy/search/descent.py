"""Many restarts of gradient descent on a problem, and the step that moves them all."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from terpy.nn.training import optimizer
from terpy.relaxed.choices import Choices
from terpy.relaxed.objective import Objective
from terpy.relaxed.restarts import replace_restarts
from terpy.relaxed.tuning import Tuning
from terpy.search.cuda_graph import captured
from terpy.search.problem import Problem

REWEIGHTING = 0.05
"""An observation that stays wrong doubles its weight in 20 steps, and so ends a plateau."""
MOST_SPREAD = 3.0
"""Each restart weights the examples in its own way, log-normally with up to this spread.

A loop is often found on one long example, where all the examples together reward a short cut.
"""


class Descent:
    """`interrupt` may raise to give up a step."""

    def __init__(self, problem: Problem, tuning: Tuning, interrupt: Callable[[], None]) -> None:
        self.tuning, self.interrupt = tuning, interrupt
        self.device = tuning.epsilon.device
        self.choices = Choices(problem.space.cells, tuning, by_name=False).to(self.device)
        self.parameters = list(self.choices.parameters())
        self.optimizer = optimizer(self.choices)
        self.set_problem(problem)

    def set_problem(self, problem: Problem) -> None:
        self.interrupt()
        self.problem, tuning = problem, self.tuning
        self.objective = Objective(problem.circuit, self.choices).to(self.device)
        self.objective.require_memory(tuning.restarts, self.device)
        self.weights = tuning.epsilon.new_ones(len(problem.sources), tuning.restarts)
        """`[observations, restarts]`, as are `example_weights`, which stay as they are drawn."""
        self.example_weights = self._draw_example_weights(tuning.restarts)
        self.has_gradient_circuit = False
        self.replay: Callable[[], None] | None = None
        # The unbiased methods keep Python state between runs of the circuit, which a graph cannot.
        if self.device.type == "cuda" and not tuning.estimator.unbiased:
            self.replay = captured(self._step, self.optimizer, tuning.generator)

    def _draw_example_weights(self, count: int) -> Tensor:
        generator, like = self.tuning.generator, self.weights
        spread = like.new_empty(count).uniform_(0, MOST_SPREAD, generator=generator)
        noise = like.new_empty(len(self.problem.examples), count).normal_(generator=generator)
        return len(noise) * (spread * noise).softmax(0)[torch.as_tensor(self.problem.sources)]

    def step(self) -> None:
        (self.replay or self._step)()

    @torch.enable_grad()
    def _step(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None
        self.tuning.estimator.loss(self._costs).backward()
        self.optimizer.step_unhooked()
        self.weights.add_(1 - self.roots, alpha=REWEIGHTING).div_(self.weights.mean(0))

    def _costs(self) -> Tensor:
        leaves, weights = self.choices(self.objective.reach), self.weights * self.example_weights
        if leaves.requires_grad and leaves.is_cpu and not self.has_gradient_circuit:
            self._build_gradient_circuit(leaves)
        # One step may run the circuit for each value of each cell, and a large one takes a second.
        self.interrupt()
        costs, self.roots = self.objective.linearised(leaves, weights, self.tuning.epsilon)
        self.interrupt()
        return costs.T

    def _build_gradient_circuit(self, leaves: Tensor) -> None:
        """By running it on no lanes. Its first real run is slow too, and this parts the two."""
        self.interrupt()
        none = leaves.detach()[:, :0].requires_grad_()
        costs, _ = self.objective.linearised(none, self.weights[:, :0], self.tuning.epsilon[:0])
        costs.sum().backward()
        self.has_gradient_circuit = True

    def restart(self, runs: NDArray[np.integer], starts: NDArray[np.integer]) -> None:
        """Begin these restarts again: the first few from `starts`, and the others at random."""
        positions = torch.as_tensor(runs, device=self.device)
        replace_restarts(positions, self.choices, self.optimizer, self.tuning.generator, starts)
        self.weights[:, positions] = 1
        self.example_weights[:, positions] = self._draw_example_weights(len(runs))
