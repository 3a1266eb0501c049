"""Adaptive noise, for estimators whose forward pass is otherwise one-hot."""

import torch
from torch import Tensor

from terpy.estimators.base import Estimator
from terpy.estimators.categorical import uniform


class AdaptiveNoise(Estimator):
    """A mixin: the chosen value lends `σε`, with `ε ~ U(0, 1)`, evenly to the other values.

    Each choice learns its own σ, which starts at `noise` and is clipped to `bounds`.
    """

    bounds = (0.0, 0.5)

    def __init__(self, noise: float = 0.2, *, generator: torch.Generator | None = None) -> None:
        super().__init__(generator=generator)
        self.noise = noise

    def start(self, logits: Tensor) -> dict[str, Tensor]:
        return super().start(logits) | {"noise": torch.full_like(logits[..., :1], self.noise)}

    def relax(
        self, parameters: dict[str, Tensor], *, runs: bool = False, reach: Tensor | None = None
    ) -> Tensor:
        chosen = super().relax(parameters)
        others = chosen.shape[-1] - 1
        if others == 0:
            return chosen
        scale = parameters["noise"]
        scale.data.clamp_(*self.bounds)
        lending = (1 - chosen.detach() * (others + 1)) / others
        return torch.addcmul(chosen, lending, scale * uniform(scale, self.generator))
