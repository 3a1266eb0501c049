"""What the unbiased estimators share: running a model while recording its random choices."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from terpy.errors import TerpyError
from terpy.estimators.base import Estimator, Objective
from terpy.estimators.categorical import draw, reverse_axes

Chooser = Callable[[int, Tensor], Tensor]
"""Gives the value of a run's n-th random choice from its logits."""


@dataclass(frozen=True)
class Draw:
    """One call of `sample`, and the value that it returned."""

    logits: Tensor
    value: Tensor
    runs: bool
    reach: Tensor | None

    def credit(self, costs: Tensor) -> Tensor:
        """The part of `[runs, observations]` costs that each choice answers for."""
        costs = costs.detach() if self.runs else costs.detach().sum(0)
        if self.reach is not None:
            return torch.inner(costs, self.reach.to(costs.dtype))
        total = costs.sum(-1)
        return total.view((*total.shape, *[1] * (self.logits.ndim - 1 - total.ndim)))

    def score(self, signal: Tensor) -> Tensor:
        """A term whose gradient is `signal · ∇log q(value)`."""
        finite = reverse_axes(reverse_axes(self.logits).log_softmax(0)).clamp(min=-1e4)
        return (finite * self.value.detach() * signal[..., None]).sum()


def with_gradient_of(total: Tensor, terms: list[Tensor]) -> Tensor:
    """`total`, with the gradients of the terms added to its own."""
    return sum((term - term.detach() for term in terms), total)


class Sampling(Estimator):
    """An estimator whose forward pass sees true samples."""

    unbiased = True

    def __init__(self, *, generator: torch.Generator | None = None) -> None:
        super().__init__(generator=generator)
        self._recording: tuple[list[Draw], Chooser] | None = None

    def sample(self, logits: Tensor, *, runs: bool = False, reach: Tensor | None = None) -> Tensor:
        if self._recording is None:
            if self.training and logits.requires_grad and torch.is_grad_enabled():
                raise TerpyError(
                    f"{self.name} gets its gradient from the loss: give all blocks one estimator "
                    "and call estimator.loss(lambda: costs), or run under torch.no_grad()"
                )
            return draw(logits, self.generator)
        draws, choose = self._recording
        draws.append(Draw(logits, choose(len(draws), logits), runs, reach))
        return draws[-1].value

    def fresh(self, _position: int, logits: Tensor) -> Tensor:
        return draw(logits, self.generator)

    def run(self, objective: Objective, choose: Chooser) -> tuple[Tensor, list[Draw]]:
        """The `[runs, observations]` costs of one run of the model, and the choices in it."""
        draws: list[Draw] = []
        self._recording = draws, choose
        try:
            costs = torch.atleast_1d(objective())
        finally:
            self._recording = None
        return costs.reshape(len(costs), -1), draws
