"""The plain continuous relaxation."""

from collections.abc import Callable

import torch
from torch import Tensor

from terpy.errors import TerpyError, unknown_name
from terpy.estimators.base import Estimator
from terpy.estimators.categorical import Setting, softmax
from terpy.estimators.schedules import Schedule, as_schedule

SQUASHES: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "softsign": lambda x: (1 + torch.nn.functional.softsign(x)) / 2,
    "tanh": lambda x: (1 + torch.tanh(x)) / 2,
}


class Surrogate(Estimator):
    """`softmax(logits / τ)`, as in TerpreT (Gaunt et al. 2016) and DARTS (Liu et al. 2019).

    A bit may be squashed by `softsign` or `tanh` in place of `sigmoid`.

    >>> Surrogate(squash="softsign").sample(torch.tensor([0.0, 1.0]))
    tensor([0.2500, 0.7500])
    """

    name = "surrogate"

    def __init__(
        self,
        temperature: Setting | Schedule = 1.0,
        squash: str = "sigmoid",
        *,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__(generator=generator)
        if squash not in SQUASHES:
            raise TerpyError(unknown_name("squash", squash, SQUASHES))
        self.temperature = as_schedule(temperature)
        self.squash = squash

    def sample(self, logits: Tensor, *, runs: bool = False, reach: Tensor | None = None) -> Tensor:
        scaled = self.temperature.divide(logits, self.steps)
        if self.squash == "sigmoid" or logits.shape[-1] != 2:
            return softmax(scaled)
        on = SQUASHES[self.squash](scaled[..., 1] - scaled[..., 0])
        return torch.stack([1 - on, on], -1)
