"""Temperatures: constant, one for each run, or on a schedule."""

import torch
from torch import Tensor, nn

from terpy.errors import TerpyError
from terpy.estimators.categorical import Setting, for_each_run


class Schedule(nn.Module):
    """Moves geometrically from `first` to `last` over `steps`, then stays there.

    >>> Schedule(4.0, 1.0, steps=10)(torch.tensor(5.0))
    tensor(2.)
    """

    first: Tensor
    ratio: Tensor | None

    def __init__(self, first: Setting, last: Setting | None = None, steps: int = 1) -> None:
        super().__init__()
        if not all(x is None or torch.as_tensor(x).gt(0).all() for x in (first, last, steps)):
            raise TerpyError("a temperature, and the steps of its schedule, must be above 0")
        self.register_buffer("first", torch.as_tensor(first, dtype=torch.float32))
        self.register_buffer("ratio", None if last is None else last / self.first)
        self.steps = steps

    def forward(self, step: Tensor) -> Tensor:
        if self.ratio is None:
            return self.first
        return self.first * self.ratio.pow((step / self.steps).clamp(max=1))

    def divide(self, logits: Tensor, step: Tensor) -> Tensor:
        """By the temperature. One of exactly 1 is skipped, where looking at it costs nothing."""
        temperature = self(step)
        is_plain = temperature.is_cpu and temperature.ndim == 0 and not temperature.requires_grad
        # A tensor that is being compiled or mapped over has no one value to look at.
        is_traced = torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()
        if is_plain and not is_traced and temperature.tolist() == 1:
            return logits
        return logits / for_each_run(temperature, logits)


def as_schedule(setting: Setting | Schedule) -> Schedule:
    return setting if isinstance(setting, Schedule) else Schedule(setting)
