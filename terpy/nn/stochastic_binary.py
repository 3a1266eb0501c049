"""Random binary units."""

import torch
from torch import Tensor, nn

from terpy.estimators import Estimator, as_estimator
from terpy.estimators.categorical import draw


class StochasticBinary(nn.Module):
    """`z ~ Bernoulli(σ(logits))`: after a linear layer, a layer of a belief net (Neal 1992).

    Training sees what `method` shows it; eval mode always draws true bits. With `runs`, the first
    axis is a batch whose examples each have their own row of the costs, which lowers the variance
    of the unbiased methods.

    >>> StochasticBinary("ste")(torch.tensor([-50.0, 50.0]))
    tensor([0., 1.])
    """

    def __init__(
        self,
        method: str | Estimator = "ste",
        *,
        runs: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.estimator = as_estimator(method, generator)
        self.runs = runs

    def forward(self, logits: Tensor) -> Tensor:
        # Stacking in front keeps the short axis slowest in memory.
        both = torch.stack([torch.zeros_like(logits), logits]).movedim(0, -1)
        if self.training:
            return self.estimator.sample(both, runs=self.runs)[..., 1]
        return draw(both, self.estimator.generator)[..., 1]
