"""The score-function estimator with a leave-one-out baseline."""

import torch
from torch import Tensor

from terpy.errors import TerpyError
from terpy.estimators.base import Objective
from terpy.estimators.sampling import Sampling, with_gradient_of


class RLOO(Sampling):
    """`mean_k (f(z_k) - mean_{j≠k} f(z_j)) ∇log q(z_k)` (Kool et al. 2019).

    >>> logits, method = torch.zeros(3, requires_grad=True), RLOO(samples=4)
    >>> method.loss(lambda: method.sample(logits).sum()).backward()
    >>> logits.grad.abs()  # a constant cost gives no noise at all
    tensor([0., 0., 0.])
    """

    name = "rloo"

    def __init__(self, samples: int = 4, *, generator: torch.Generator | None = None) -> None:
        super().__init__(generator=generator)
        if samples < 2:
            raise TerpyError("rloo needs at least 2 samples")
        self.samples = samples

    def model_runs(self, alternatives: int) -> int:
        return self.samples

    def estimate(self, objective: Objective) -> Tensor:
        runs = [self.run(objective, self.fresh) for _ in range(self.samples)]
        mean = torch.stack([costs for costs, _ in runs]).mean(0)
        scores = [
            draw.score(draw.credit(costs - mean) / (self.samples - 1))
            for costs, draws in runs
            for draw in draws
        ]
        return with_gradient_of(mean.sum(), scores)
