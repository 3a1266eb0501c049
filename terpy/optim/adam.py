"""Adam for floats, and for many independent runs held in one tensor."""

import inspect
import math
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from terpy.estimators.categorical import Setting, uniform
from terpy.optim.base import EagerOptimizer, RunwiseOptimizer, as_tensor


class Adam(EagerOptimizer, torch.optim.Adam):
    """Torch's own, without the wrappers that import its compiler."""

    step = torch.no_grad()(inspect.unwrap(torch.optim.Adam.step))


class RunwiseAdam(RunwiseOptimizer):
    """Adam (Kingma and Ba 2015) that then shrinks each weight by the share `shrink`.

    With `jitter`, each step also adds uniform noise of that standard deviation to the weights.

    Unlike torch's own, each run has its own settings and can start again alone. A group's `lr` is
    the mean of its runs' rates. Changing it, as a scheduler does, scales each run's whole step in
    proportion: the rate, the shrinking and the jitter.

    >>> weights = torch.nn.Parameter(torch.zeros(2))
    >>> optimizer = RunwiseAdam([weights], lr=torch.tensor([0.1, 0.5]))
    >>> weights.sum().backward()
    >>> optimizer.step()
    >>> weights.data
    tensor([-0.1000, -0.5000])
    """

    def __init__(
        self,
        params: ParamsT,
        lr: Setting = 0.1,
        beta1: Setting = 0.9,
        beta2: Setting = 0.99,
        shrink: Setting = 0.0,
        jitter: Setting | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        defaults = {"lr": lr, "betas": (beta1, beta2), "shrink": shrink, "jitter": jitter}
        super().__init__(params, defaults, generator)

    def complete(self, group: dict[str, Any]) -> None:
        beta1, beta2 = group.get("betas", self.defaults["betas"])
        group["betas"] = group.pop("beta1", beta1), group.pop("beta2", beta2)
        if "base_lr" not in group:
            given = group["lr"]
            group["run_lrs"] = given if isinstance(given, Tensor) else None
            group["lr"] = group["base_lr"] = float(
                torch.as_tensor(given, dtype=torch.float64).mean()
            )

    def update(
        self, parameters: list[Tensor], gradients: list[Tensor], groups: list[dict[str, Any]]
    ) -> None:
        rates, beta1s, beta2s, shrinks = zip(*map(_settings, parameters, groups), strict=True)
        means = self.running_means(parameters, "mean", gradients, beta1s)
        sizes = self.root_mean_squares(parameters, gradients, beta2s)
        torch._foreach_addcdiv_(parameters, torch._foreach_mul(means, rates), sizes, -1)
        torch._foreach_addcmul_(parameters, parameters, shrinks, -1)
        for parameter, group in zip(parameters, groups, strict=True):
            if group["jitter"] is not None:
                noise = uniform(parameter, self.generator).sub_(0.5)
                jitter = as_tensor(_scaled(group, "jitter"), parameter)
                parameter.addcmul_(noise, jitter, value=math.sqrt(12))


def _settings(parameter: Tensor, group: dict[str, Any]) -> list[Tensor]:
    rate = group["lr"] if group["run_lrs"] is None else _scaled(group, "run_lrs")
    settings = rate, *group["betas"], _scaled(group, "shrink")
    return [as_tensor(setting, parameter) for setting in settings]


def _scaled(group: dict[str, Any], name: str) -> Setting:
    """In proportion to what a scheduler has made of the group's rate."""
    scale = group["lr"] / group["base_lr"] if group["base_lr"] else 1
    setting: Setting = group[name]
    return setting if scale == 1 else scale * setting
