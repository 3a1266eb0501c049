"""Bop with few flips a step, drawn where the gradient promises most."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from terpy.estimators.categorical import Setting, centred, reverse_axes, uniform
from terpy.optim.base import as_tensor
from terpy.optim.bop import Bop

BETA2 = 0.9
"""The decay of each slope's mean square. It is short, so that a new slope stands out."""
SHARPNESS = 8.0
"""Of the softmax over gains. At 0 every flip is as likely, and far above this none varies."""


class InformedBop(Bop):
    """`Bop` for one-hot choices of shape `[runs, cells, values]`, whose flips interact.

    Each slope is divided by its running root mean square, and then averaged; Suarez-Ramirez et al.
    (2021) divide the average. A flip that passes the threshold is taken with `flips` times its
    share of a softmax over all the run's gains, so a run takes at most `flips` on average.
    Grathwohl et al. (2021) draw one flip from such a softmax and test it; here none is undone.

    >>> choices = torch.nn.Parameter(torch.tensor([[[1.0, 0.0], [1.0, 0.0]]]))
    >>> optimizer = InformedBop([choices])
    >>> (choices[0, 0, 0] + choices[0, 1, 1]).backward()
    >>> optimizer.step()
    >>> choices.argmax(-1)
    tensor([[1, 0]])
    """

    def __init__(
        self,
        params: ParamsT,
        gamma: Setting = 0.4,
        threshold: Setting = 0.5,
        flips: Setting = 1.0,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__(params, gamma, threshold, one_hot=True, generator=generator)
        self.defaults["flips"] = flips
        for group in self.param_groups:
            group.setdefault("flips", flips)

    def update(
        self, parameters: list[Tensor], gradients: list[Tensor], groups: list[dict[str, Any]]
    ) -> None:
        slopes = [centred(gradient) for gradient in gradients]
        sizes = self.root_mean_squares(parameters, slopes, [as_tensor(BETA2, s) for s in slopes])
        torch._foreach_div_(slopes, sizes)
        super().update(parameters, slopes, groups)

    def taken(self, gains: list[Tensor], groups: list[dict[str, Any]]) -> list[Tensor]:
        # With the axes reversed, since torch is fastest when the long one is last.
        joined = torch.cat([reverse_axes(gain) for gain in gains], 1)
        threshold, flips = (
            reverse_axes(as_tensor(groups[0][name], gains[0])) for name in ("threshold", "flips")
        )
        chances = (SHARPNESS * joined).softmax(1).mul_(flips).mul_(joined.gt_(threshold))
        taken = uniform(chances, self.generator).lt_(chances)
        return list(reverse_axes(taken).split([gain.shape[1] for gain in gains], 1))
