"""What every gradient estimator provides."""

from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor, nn

from terpy.estimators.categorical import softmax

Objective = Callable[[], Tensor]
"""Runs a model and returns its costs: a scalar, `[runs]` or `[runs, observations]`."""


class Estimator(nn.Module):
    """A way to learn categorical choices by gradient. One instance serves a whole model."""

    name: ClassVar[str]
    unbiased: ClassVar[bool] = False
    """Whether the gradient's mean is the gradient of the expected discrete cost."""
    flips: ClassVar[bool] = False
    """Whether a weight is the one-hot choice itself, for `terpy.optim.Bop` to update."""

    steps: Tensor

    def __init__(self, *, generator: torch.Generator | None = None) -> None:
        super().__init__()
        self.generator = generator
        self.register_buffer("steps", torch.zeros(()))

    def start(self, logits: Tensor) -> dict[str, Tensor]:
        """The parameters of a learned choice that leans as `logits` do.

        The arg max of `weight` along the last axis is always the current choice.
        """
        return {"weight": logits}

    def chances(self, weight: Tensor) -> Tensor:
        """How firmly a learned choice holds each value: a distribution, with no noise."""
        return softmax(weight)

    def relax(
        self, parameters: dict[str, Tensor], *, runs: bool = False, reach: Tensor | None = None
    ) -> Tensor:
        """What the forward pass sees of a learned choice. The options are `sample`'s."""
        return self.sample(parameters["weight"], runs=runs, reach=reach)

    def sample(self, logits: Tensor, *, runs: bool = False, reach: Tensor | None = None) -> Tensor:
        """What the forward pass sees of a random choice with logits `[..., values]`.

        Two options lower the variance of the unbiased estimators. `runs` says that the first
        axis holds independent runs, each with its own row of the costs. `reach`, of shape
        `[*cells, observations]`, is 1 where a choice can affect an observation.
        """
        raise NotImplementedError

    def loss(self, objective: Objective) -> Tensor:
        """The total cost, with this estimator's gradient. Schedules advance by one step."""
        total = self.estimate(objective)
        if self.training:
            self.steps.add_(1)
        return total

    def model_runs(self, alternatives: int) -> int:
        """How often `loss` runs a model whose choices have so many other values in all."""
        return 1

    def estimate(self, objective: Objective) -> Tensor:
        return objective().sum()
