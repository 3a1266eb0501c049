"""The Gumbel-softmax relaxation."""

import torch
from torch import Tensor

from terpy.estimators.base import Estimator
from terpy.estimators.categorical import Setting, gumbel_noise, hardmax, softmax, straight_through
from terpy.estimators.schedules import Schedule, as_schedule


class Gumbel(Estimator):
    """`softmax((logits + g) / τ)` with `g = -log(-log u)` (Jang et al. 2017; Maddison et al. 2017).

    With `hard`, the forward pass sees the one-hot sample and the gradient stays the soft one.

    >>> Gumbel(hard=True).sample(torch.tensor([0.0, 50.0, 0.0]))
    tensor([0., 1., 0.])
    """

    name = "gumbel"

    def __init__(
        self,
        temperature: Setting | Schedule = 1.0,
        hard: bool = False,
        *,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__(generator=generator)
        self.temperature = as_schedule(temperature)
        self.hard = hard

    def sample(self, logits: Tensor, *, runs: bool = False, reach: Tensor | None = None) -> Tensor:
        noisy = logits + gumbel_noise(logits, self.generator)
        soft = softmax(self.temperature.divide(noisy, self.steps))
        return straight_through(hardmax(noisy), soft) if self.hard else soft
