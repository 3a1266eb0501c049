"""Adam for many independent runs held in one tensor."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from terpy.estimators.categorical import Setting, for_each_run, uniform
from terpy.optim.base import RunwiseOptimizer


class RunwiseAdam(RunwiseOptimizer):
    """Adam (Kingma and Ba 2015) that then shrinks each weight by the share `shrink`.

    With `jitter`, each step also adds uniform noise of that standard deviation to the weights.

    Unlike torch's own, each run has its own settings and can start again alone.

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
        defaults = {"lr": lr, "beta1": beta1, "beta2": beta2, "shrink": shrink, "jitter": jitter}
        super().__init__(params, defaults, generator)

    def update(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        rate, beta1, beta2, shrink = (
            for_each_run(group[name], parameter) for name in ("lr", "beta1", "beta2", "shrink")
        )
        mean = self.running_mean(parameter, "mean", gradient, beta1)
        square = self.running_mean(parameter, "square", gradient * gradient, beta2)
        parameter.addcdiv_(mean * rate, square.sqrt().add_(1e-8), value=-1).mul_(1 - shrink)
        if group["jitter"] is not None:
            width = math.sqrt(12) * for_each_run(group["jitter"], parameter)
            parameter.add_(uniform(parameter, self.generator).sub_(0.5).mul_(width))
