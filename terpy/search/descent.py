"""Many restarts of gradient descent on a problem, and the step that moves them all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from terpy.relaxed.choices import Choices
from terpy.relaxed.objective import Objective
from terpy.relaxed.restarts import replace_restarts
from terpy.relaxed.tuning import Tuning
from terpy.search.cuda_graph import captured
from terpy.search.problem import Problem
from terpy.search.settings import optimizer_for
from terpy.search.step_sizes import minibatch_count

REWEIGHTING = 0.025
"""An observation that stays wrong doubles its weight in 20 visits, and so ends a plateau."""


@dataclass
class Minibatch:
    objective: Objective
    weights: Tensor
    """`[observations, restarts]`: a view of its own rows."""
    has_gradient_circuit: bool = False


class Descent:
    """Each step takes the next minibatch of the examples. `interrupt` may raise to give one up."""

    def __init__(self, problem: Problem, tuning: Tuning, interrupt: Callable[[], None]) -> None:
        self.tuning, self.interrupt = tuning, interrupt
        self.device = tuning.epsilon.device
        self.choices = Choices(problem.space.cells, tuning, by_name=False).to(self.device)
        self.parameters = list(self.choices.parameters())
        self.optimizer = optimizer_for(self.choices, tuning)
        self.set_problem(problem)

    def set_problem(self, problem: Problem) -> None:
        self.interrupt()
        tuning, count = self.tuning, minibatch_count(problem, self.device)
        parts = [problem.only(slice(n, None, count)) for n in range(count)]
        circuits = [part.circuit for part in (parts if count > 1 else [problem])]
        objectives = [
            Objective(each, self.choices, in_blocks=True).to(self.device) for each in circuits
        ]
        objectives[0].require_memory(count * tuning.restarts, self.device)
        sizes = [len(circuit.roots) for circuit in circuits]
        self.problem, self.turn = problem, 0
        self.weights = tuning.epsilon.new_ones(sum(sizes), tuning.restarts)
        self.minibatches = list(map(Minibatch, objectives, self.weights.split(sizes)))
        self.replay: Callable[[], None] | None = None
        # The unbiased methods keep Python state between runs of the circuit, which a graph cannot.
        if self.device.type == "cuda" and not tuning.estimator.unbiased:
            self.replay = captured(self._step, tuning.generator)

    def step(self) -> None:
        (self.replay or self._step)()

    @torch.enable_grad()
    def _step(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None
        self.tuning.estimator.loss(self._costs).backward()
        self.optimizer.step_unhooked()
        self.minibatches[self.turn].weights.add_(1 - self.roots, alpha=REWEIGHTING)
        self.turn = (self.turn + 1) % len(self.minibatches)
        if self.turn == 0:
            self.weights.div_(self.weights.mean(0))

    def _costs(self) -> Tensor:
        batch = self.minibatches[self.turn]
        leaves = self.choices.blocks(batch.objective.reach)
        if leaves[0].requires_grad and leaves[0].is_cpu and not batch.has_gradient_circuit:
            self._build_gradient_circuit(batch, leaves)
        # One step may run the circuit for each value of each cell, and a large one takes a second.
        self.interrupt()
        costs, self.roots = batch.objective.linearised(leaves, batch.weights, self.tuning.epsilon)
        self.interrupt()
        return costs.T

    def _build_gradient_circuit(self, batch: Minibatch, leaves: list[Tensor]) -> None:
        """By running it on no lanes. Its first real run is slow too, and this parts the two."""
        self.interrupt()
        none = [part.detach()[:, :0].requires_grad_() for part in leaves]
        costs, _ = batch.objective.linearised(none, batch.weights[:, :0], self.tuning.epsilon[:0])
        costs.sum().backward()
        batch.has_gradient_circuit = True

    def restart(self, runs: NDArray[np.integer]) -> None:
        """Begin these restarts again, at random."""
        positions = torch.as_tensor(runs, device=self.device)
        replace_restarts(positions, self.choices, self.optimizer, self.tuning.generator)
        self.weights[:, positions] = 1

    def place(self, run: int, candidate: NDArray[np.integer]) -> None:
        """Begin this restart again, from a candidate."""
        self.restart(np.array([run]))
        self.choices.place(torch.tensor([run], device=self.device), candidate[None])

    @torch.no_grad()
    def copy(self, runs: NDArray[np.integer], sources: NDArray[np.integer]) -> None:
        """Give these restarts all that the sources have learned. They keep their own settings."""
        targets, others = (torch.as_tensor(each, device=self.device) for each in (runs, sources))
        states = (state for part in self.optimizer.parts for state in part.state.values())
        for tensor in self.weights.T, *self.parameters, *(t for s in states for t in s.values()):
            tensor[targets] = tensor[others]
