"""A learned categorical choice: the one discrete parameter that every block is built from."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor, nn

from terpy.errors import TerpyError
from terpy.estimators import Estimator, as_estimator
from terpy.estimators.categorical import Setting, argmax, by_value, gumbel_noise, hardmax

LIVE_CHOICES: "WeakSet[Choice]" = WeakSet()
"""`add_param_group` is given bare parameters, and finds here which are choices' weights."""


class Choice(nn.Module):
    """An array of `shape` choices, each among `values` alternatives.

    Calling it gives `[*shape, values]`: what `method` shows the forward pass while training, and
    the one-hot choice in eval mode. The first choices are drawn from `softmax(prior)`, and
    `spread` scales how firmly. With `runs`, the first axis holds independent restarts.

    >>> Choice(3, shape=(2,), prior=torch.tensor([0.0, 99.0, 0.0])).eval()()
    tensor([[0., 1., 0.],
            [0., 1., 0.]])
    """

    weight: nn.Parameter
    prior: Tensor

    def __init__(
        self,
        values: int,
        shape: Sequence[int] = (),
        method: str | Estimator = "gumbel",
        *,
        prior: Tensor | None = None,
        spread: float = 1.0,
        runs: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if values < 1 or min(shape, default=0) < 0:
            raise TerpyError(
                "a choice needs at least one value and no negative size, "
                f"not {values} values and the shape {tuple(shape)}"
            )
        self.estimator = as_estimator(method, generator)
        self.spread = spread
        self.runs = runs
        self.settings: dict[str, Setting] = {}
        """Optimiser settings for `weight`, which `terpy.optimizer` uses over its defaults."""
        self.register_buffer("prior", torch.zeros(values) if prior is None else prior, False)
        for name, first in self._fresh((*shape, values), generator).items():
            self.register_parameter(name, nn.Parameter(by_value(first)))
        LIVE_CHOICES.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        LIVE_CHOICES.add(self)

    def _fresh(self, shape: Sequence[int], generator: torch.Generator | None) -> dict[str, Tensor]:
        noise = gumbel_noise(self.prior.new_empty(tuple(shape)), generator)
        return self.estimator.start((self.prior + noise) * self.spread)

    def forward(self, reach: Tensor | None = None) -> Tensor:
        if not self.training:
            return hardmax(self.weight)
        parameters: dict[str, Tensor] = {k: p for k, p in self._parameters.items() if p is not None}
        return self.estimator.relax(parameters, runs=self.runs, reach=reach)

    def chosen(self) -> Tensor:
        """The position of each current choice, as integers of `shape`."""
        return argmax(self.weight).long()

    @torch.no_grad()
    def restart(self, runs: Tensor, generator: torch.Generator | None = None) -> None:
        """Draw afresh the choices at these positions of the first axis."""
        for name, first in self._fresh((len(runs), *self.weight.shape[1:]), generator).items():
            self.get_parameter(name)[runs] = first

    def extra_repr(self) -> str:
        return f"values={self.weight.shape[-1]}, shape={tuple(self.weight.shape[:-1])}"
