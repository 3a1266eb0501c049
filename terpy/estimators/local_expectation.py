"""Local expectation gradients."""

import torch
from torch import Tensor

from terpy.estimators.base import Objective
from terpy.estimators.categorical import softmax
from terpy.estimators.sampling import Draw, Sampling, with_gradient_of


class LocalExpectation(Sampling):
    """`Σ_i Σ_v ∇q(z_i = v) f(z with z_i = v)` (Titsias and Lázaro-Gredilla 2015).

    The model runs once for every alternative of every choice.

    >>> logits, method = torch.zeros(2, requires_grad=True), LocalExpectation()
    >>> method.loss(lambda: method.sample(logits)[1] ** 3).backward()
    >>> logits.grad  # exact, because there is one choice
    tensor([-0.2500,  0.2500])
    """

    name = "local-expectation"

    def model_runs(self, alternatives: int) -> int:
        return 1 + alternatives

    def estimate(self, objective: Objective) -> Tensor:
        costs, draws = self.run(objective, self.fresh)
        if not torch.is_grad_enabled():
            return costs.sum()
        terms = [
            (softmax(draw.logits) * self._changes(objective, costs, draws, position)).sum()
            for position, draw in enumerate(draws)
        ]
        return with_gradient_of(costs.sum(), terms)

    @torch.no_grad()
    def _changes(
        self, objective: Objective, costs: Tensor, draws: list[Draw], position: int
    ) -> Tensor:
        """How the cost changes when each choice of one draw alone takes each of its values."""
        draw = draws[position]
        values = draw.value.shape[-1]
        sampled = draw.value.reshape(len(draw.value) if draw.runs else 1, -1, values)
        changes = torch.zeros_like(sampled)
        for cell in range(sampled.shape[1]):
            for shift in range(1, values):
                varied = sampled.clone()
                varied[:, cell] = sampled[:, cell].roll(shift, -1)
                change = self._rerun(objective, draws, position, varied.view_as(draw.value)) - costs
                change = change.sum(-1, keepdim=True) if draw.runs else change.sum()
                changes[:, cell] += change * varied[:, cell]
        return changes.view_as(draw.value)

    def _rerun(
        self, objective: Objective, draws: list[Draw], position: int, varied: Tensor
    ) -> Tensor:
        def choose(other: int, logits: Tensor) -> Tensor:
            if other == position:
                return varied
            # Only a choice that hangs on the varied one needs drawing again.
            if other < position or torch.equal(logits, draws[other].logits):
                return draws[other].value
            return self.fresh(other, logits)

        return self.run(objective, choose)[0]
