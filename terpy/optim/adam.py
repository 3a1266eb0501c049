"""Adam for floats, and for many independent runs held in one tensor."""

import inspect
import math
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from terpy.estimators.categorical import Setting, for_each_run, uniform
from terpy.optim.base import EagerOptimizer, RunwiseOptimizer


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

    def update(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        scale = group["lr"] / group["base_lr"] if group["base_lr"] else 1

        def scaled(name: str) -> Setting:
            return for_each_run(group[name] if scale == 1 else scale * group[name], parameter)

        rate = group["lr"] if group["run_lrs"] is None else scaled("run_lrs")
        beta1, beta2 = (for_each_run(beta, parameter) for beta in group["betas"])
        mean = self.running_mean(parameter, "mean", gradient, beta1)
        square = self.running_mean(parameter, "square", gradient * gradient, beta2)
        parameter.addcdiv_(mean * rate, square.sqrt().add_(1e-8), value=-1)
        parameter.mul_(1 - scaled("shrink"))
        if group["jitter"] is not None:
            width = math.sqrt(12) * scaled("jitter")
            parameter.add_(uniform(parameter, self.generator).sub_(0.5).mul_(width))
