"""A learned real, with one copy for each restart."""

import math
from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor, nn

from terpy.estimators.categorical import Setting, uniform
from terpy.nn.clipping import with_clipped_gradient

LIVE_REALS: "WeakSet[RealChoice]" = WeakSet()
"""`add_param_group` is given bare parameters, and finds here which are real choices' weights."""
STEEPEST = 1e4
"""Gradients are clipped to this, or one step beside a pole would stop Adam for thousands more."""


def centre_and_radius(ends: tuple[float, float] | None) -> tuple[float, float]:
    """A real with no range is taken to be of about 1 in size."""
    low, high = ends or (-1.0, 1.0)
    return low / 2 + high / 2, high / 2 - low / 2 or 1.0


class RealChoice(nn.Module):
    """`centre + radius * sinh(weight)`, in float64. The first axis of `shape` holds the restarts.

    So a step of the weight is a share of the range, whatever its units; and beyond the range, a
    share of the distance from it. First guesses are uniform over the range.

    >>> guesses = RealChoice((10, 20), (100,))()
    >>> bool(((guesses >= 10) & (guesses <= 20)).all())
    True
    """

    def __init__(
        self,
        ends: tuple[float, float] | None,
        shape: Sequence[int],
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.centre, self.radius = centre_and_radius(ends)
        self.settings: dict[str, Setting] = {}
        """Optimiser settings for `weight`, which `terpy.optimizer` uses over its defaults."""
        self.weight = nn.Parameter(_first_weights(torch.empty(tuple(shape)), generator))
        LIVE_REALS.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        LIVE_REALS.add(self)

    def forward(self) -> Tensor:
        weight = with_clipped_gradient(self.weight.double(), STEEPEST)
        return (self.centre + self.radius * weight.sinh()).nan_to_num()

    @torch.no_grad()
    def restart(self, runs: Tensor, generator: torch.Generator | None = None) -> None:
        self.weight[runs] = _first_weights(self.weight[runs], generator)

    @torch.no_grad()
    def place(self, runs: Tensor, values: Tensor) -> None:
        """Give these restarts these values, as nearly as the weight's type can hold them."""
        weights = ((values - self.centre) / self.radius).asinh()
        self.weight[runs] = weights.to(self.weight).view(len(runs), *self.weight.shape[1:])

    @property
    def cells(self) -> int:
        return math.prod(self.weight.shape[1:])

    def extra_repr(self) -> str:
        return f"centre={self.centre}, radius={self.radius}, shape={tuple(self.weight.shape)}"


def _first_weights(like: Tensor, generator: torch.Generator | None) -> Tensor:
    return (2 * uniform(like, generator) - 1).asinh()
