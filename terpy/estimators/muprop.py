"""The score-function estimator with a first-order control variate."""

import torch
from torch import Tensor

from terpy.estimators.base import Objective
from terpy.estimators.categorical import softmax
from terpy.estimators.sampling import Sampling, with_gradient_of


class MuProp(Sampling):
    """`∇log q(z)·(f(z) - f(z̄) - f'(z̄)(z - z̄)) + f'(z̄)·∇E[z]` (Gu et al. 2015).

    `z̄` comes from a mean-field pass, in which every choice is its probabilities.

    >>> logits, method = torch.zeros(2, requires_grad=True), MuProp()
    >>> method.loss(lambda: method.sample(logits)[1]).backward()
    >>> logits.grad  # exact, because this cost is linear
    tensor([-0.2500,  0.2500])
    """

    name = "muprop"

    def model_runs(self, alternatives: int) -> int:
        return 2

    def estimate(self, objective: Objective) -> Tensor:
        if not torch.is_grad_enabled():
            return self.run(objective, self.fresh)[0].sum()
        mean_costs, means = self.run(objective, lambda _, logits: softmax(logits).requires_grad_())
        costs, draws = self.run(objective, self.fresh)
        if not draws:
            return costs.sum()
        # A cost that is looked up, not computed, has no graph, and then every slope is 0.
        slopes = torch.autograd.grad(
            mean_costs.sum().requires_grad_(), [m.value for m in means], materialize_grads=True
        )
        terms = []
        for draw, mean, slope in zip(draws, means, slopes, strict=True):
            # Choices made by one call are independent given the earlier calls, so the linear terms
            # of a choice's siblings have mean zero against its score, and only cancel their noise.
            linear = (slope * (draw.value - mean.value.detach())).sum(-1)
            if draw.reach is None:
                linear = draw.credit(linear.reshape(len(linear) if draw.runs else 1, -1))
            terms.append(draw.score(draw.credit(costs - mean_costs) - linear))
            terms.append((slope * softmax(draw.logits)).sum())
        return with_gradient_of(costs.sum(), terms)
