"""Going from a program's leaves to those of its queries, which may have reals split into cases."""

import torch
from torch import Tensor

from terpy.circuit.autograd import Differentiable
from terpy.circuit.inference.queries import Queries


class Cases:
    """Every tensor is `[rows, lanes]`. With nothing split, it changes nothing."""

    def __init__(self, queries: Queries) -> None:
        self.split, self.discrete = queries.split, queries.reals.start
        self.circuit = Differentiable(queries.split.cases) if queries.split else None
        layout = queries.lowered.layout
        self.chances, self.means = layout.outputs.rows, layout.reals.outputs

    def variables(self, leaves: Tensor) -> tuple[Tensor, Tensor]:
        """The leaves of the queries' variables, and the values of the real outputs' cases."""
        if not (self.split and self.circuit):
            return leaves, leaves[:0]
        cases, end = self.circuit(leaves), 2 * self.split.bits
        second, first = cases[:end:2], cases[1:end:2]
        # Where `first` rounds to 1, `1 - first` has lost the small chance that `second` keeps.
        rails = torch.stack([second.where(second > 0, 1 - first), first], 1).flatten(0, 1)
        return torch.cat([leaves[: self.discrete], rails]), cases[end:]

    def with_means(self, marginals: Tensor, values: Tensor) -> Tensor:
        """In place of the chances of each real output's cases, its mean."""
        if not self.split:
            return marginals
        owners = torch.from_numpy(self.split.owners).to(values.device)
        means = values.new_zeros(self.means, values.shape[1])
        means = means.index_add(0, owners, marginals[self.chances : -1] * values)
        return torch.cat([marginals[: self.chances], means, marginals[-1:]])
