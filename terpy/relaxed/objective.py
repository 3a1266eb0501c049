"""What every gradient method minimises, in `model.loss`, `train` and `solve` alike."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from terpy.circuit.autograd import Differentiable, with_slopes
from terpy.circuit.inference.logarithms import Logarithms
from terpy.circuit.ir import FIRST_LEAF, Circuit
from terpy.circuit.reach import reach_of, roots_per_column
from terpy.circuit.renumbering import renumbered
from terpy.relaxed.choices import Choices
from terpy.relaxed.memory import require_memory

LOWER_FLOOR = 1e-3
"""As a share of the best restart's chance, which then keeps all but that share of its gradient."""


class Objective(nn.Module):
    """`-Σ w log(p + ε)` over a circuit's roots `p`, where `w` is 0 at those that are not observed.

    An unbiased estimator runs the circuit at samples. If the other leaves are one-hot too, so is
    every root, and `Σ w (1 - p)` takes its place: a multiple of it there, with a tamer slope.
    `soft` says that they are not, as where networks give them. With `in_blocks`, the leaves are
    those of `Choices.blocks`.
    """

    reach: Tensor | None
    """For `Choices.forward`."""

    def __init__(
        self, circuit: Circuit, choices: Choices, soft: bool = False, in_blocks: bool = False
    ) -> None:
        super().__init__()
        self.width, reach = roots_per_column(choices.one_hot, circuit), None
        if choices.unbiased:
            flags = reach_of(choices.one_hot, circuit, self.width)
            reach = torch.as_tensor(flags[choices.order]).float()
        self.register_buffer("reach", reach, False)
        if in_blocks:
            leaves = FIRST_LEAF + choices.rows.argsort().cpu().numpy()
            circuit = renumbered(circuit, np.arange(circuit.first_inner, circuit.nodes), leaves)
        self.circuit, self.soft = Differentiable(circuit), soft
        self.logarithms = Logarithms(self.circuit)

    def require_memory(self, lanes: int, device: torch.device) -> None:
        circuit = self.circuit.circuit
        require_memory(lanes * (circuit.leaves + len(circuit.roots)), device)

    def costs(
        self, leaves: Sequence[Tensor], weights: Tensor, epsilon: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The costs, with a row for each column of `reach` or else one; and the roots.

        The leaves come in parts. Every tensor ends with the lanes: `[restarts]`; or `[restarts,
        examples]`, and then no example loses its gradient to `epsilon`.
        """
        if self.reach is None:
            total, roots = self.circuit.log_loss(leaves, weights, epsilon)
            if lost := self._below_floor(leaves, roots, weights, epsilon):
                others, _ = self.circuit.log_loss(leaves, weights * ~lost[0], epsilon)
                total = others + lost[1].sum(0)
            return total[None], roots
        roots = self.circuit(torch.cat(list(leaves)))
        costs = -(roots + epsilon).log() * weights if self.soft else (1 - roots) * weights
        if self.soft and (lost := self._below_floor(leaves, roots.detach(), weights, epsilon)):
            costs = lost[1].where(lost[0], costs)
        return self._by_column(costs), roots.detach()

    def linearised(
        self, leaves: Sequence[Tensor], weights: Tensor, epsilon: Tensor
    ) -> tuple[Tensor, Tensor]:
        """As `costs`, for less work, where only the gradient of their sum is wanted."""
        if self.reach is not None:
            return self.costs(leaves, weights, epsilon)
        roots, gradient = self.circuit.run("log-loss", *leaves, -weights, epsilon[None])
        return with_slopes(leaves, gradient), roots

    def costs_with_reals(
        self, leaves: Tensor, weights: Tensor, epsilon: Tensor, of_reals: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """As `costs`, where the roots past those of `weights` are reals, with costs of their own.

        The floor stays where it is, since a sharp comparison puts every noisy example below it.
        A root at 1 costs exactly 0, since a good fit's squared error can be far less than `ε`.
        """
        roots, chances = self.circuit(leaves), len(weights)
        logs = ((roots[:chances] + epsilon) / (1 + epsilon.to(roots))).log()
        costs = torch.cat([-logs * weights, of_reals(roots[chances:])])
        return costs.sum(0, keepdim=True) if self.reach is None else self._by_column(costs)

    def _by_column(self, costs: Tensor) -> Tensor:
        if self.width == 1:
            return costs
        padded = torch.cat([costs, costs.new_zeros(-len(costs) % self.width, *costs.shape[1:])])
        columns: Tensor = padded.unflatten(0, (-1, self.width)).sum(1)
        return columns

    def _below_floor(
        self, leaves: Sequence[Tensor], roots: Tensor, weights: Tensor, epsilon: Tensor
    ) -> tuple[Tensor, Tensor] | None:
        """The observations that are below the floor in every restart, and yet not impossible; and
        their costs on a floor that lies under the best restart's chance."""
        if roots.ndim == 2:
            return None
        lost = ((roots - epsilon).amax(1, keepdim=True) < 0) & (weights[:, :1] > 0)
        if not lost.any():
            return None
        examples, restarts = lost.any(0)[0], roots.shape[1]
        own = torch.cat([part[..., examples] for part in leaves]).flatten(1)
        wanted = lost[:, 0, examples].repeat(1, restarts)
        logs = self.logarithms(own, own.dtype, wanted).unflatten(1, (restarts, -1))
        best = logs.detach().amax(1, keepdim=True)
        lost[..., examples] &= best > -torch.inf
        floor = best.nan_to_num(neginf=0) + math.log(LOWER_FLOOR)
        costs = torch.zeros_like(roots)
        costs[..., examples] = -torch.logaddexp(logs, floor)
        return lost, (costs * weights).where(lost, 0)
