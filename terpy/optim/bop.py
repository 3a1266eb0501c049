"""The binary optimiser."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from terpy.errors import TerpyError
from terpy.estimators.categorical import Setting, for_each_run, hardmax, summed, uniform
from terpy.optim.base import RunwiseOptimizer, as_tensor

FOR_SCHEDULERS = {"lr": 0.0, "betas": (0.0, 0.0)}
"""Bop uses neither, but torch's schedulers need them in every group."""


class Bop(RunwiseOptimizer):
    """Flips weights that the gradient keeps pushing against (Helwegen et al. 2019).

    With `m ← γm + (1 - γ)∇`, divided by `1 - γ^t`, a bit flips when `m > τ` at 1 or `m < -τ` at 0.
    With `one_hot`, the last axis is a categorical choice, which moves to its lowest `m` when that
    beats the current one by τ. Only a share `flip_rate` of the proposed flips is taken.

    `gamma` is a decay, like Adam's betas: one minus the paper's γ, its adaptivity rate. The paper
    has no bias correction, `one_hot` or `flip_rate`.

    >>> bits = torch.nn.Parameter(torch.tensor([1.0, 0.0, 1.0]))
    >>> optimizer = Bop([bits])
    >>> (bits @ torch.tensor([1.0, -1.0, -1.0])).backward()
    >>> optimizer.step()
    >>> bits.data
    tensor([0., 1., 1.])
    """

    def __init__(
        self,
        params: ParamsT,
        gamma: Setting = 1 - 1e-5,
        threshold: Setting = 1e-6,
        flip_rate: Setting = 1.0,
        one_hot: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        for name, setting in {"gamma": gamma, "flip_rate": flip_rate}.items():
            if not 0 <= torch.as_tensor(setting).min() <= torch.as_tensor(setting).max() <= 1:
                raise TerpyError(f"Bop's {name} must be from 0 to 1")
        defaults = {"gamma": gamma, "threshold": threshold, "flip_rate": flip_rate}
        super().__init__(params, defaults | {"one_hot": one_hot} | FOR_SCHEDULERS, generator)

    def complete(self, group: dict[str, Any]) -> None:
        group.update(FOR_SCHEDULERS | group)

    def update(
        self, parameters: list[Tensor], gradients: list[Tensor], groups: list[dict[str, Any]]
    ) -> None:
        gammas = list(map(as_tensor, (group["gamma"] for group in groups), parameters))
        pushes = self.running_means(parameters, "push", gradients, gammas)
        targets, gains = zip(*map(_proposed, parameters, pushes, groups), strict=True)
        torch._foreach_lerp_(parameters, targets, self.taken(list(gains), groups))

    def taken(self, gains: list[Tensor], groups: list[dict[str, Any]]) -> list[Tensor]:
        """Turn the gains of the proposed flips into 1 where one is taken, and 0 elsewhere."""
        for gain, group in zip(gains, groups, strict=True):
            gain.gt_(for_each_run(group["threshold"], gain))
            if isinstance(rate := for_each_run(group["flip_rate"], gain), Tensor) or rate < 1:
                gain.mul_(uniform(gain, self.generator).lt_(rate))
        return gains


def _proposed(parameter: Tensor, push: Tensor, group: dict[str, Any]) -> tuple[Tensor, Tensor]:
    """What each choice would flip to, and by how much that would lower the loss."""
    target = hardmax(-push) if group["one_hot"] else 1 - parameter
    gain = push * (parameter - target)
    return target, summed(gain) if group["one_hot"] else gain
