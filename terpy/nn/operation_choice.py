"""A learned choice among modules."""

from collections.abc import Mapping
from copy import deepcopy

import torch
from torch import Tensor, nn

from terpy.errors import TerpyError
from terpy.estimators import Estimator
from terpy.nn.choice import Choice


class OperationChoice(nn.Module):
    """`y = Σ_k z_k · op_k(x)`, where `z` is a `Choice` (Liu et al. 2019, DARTS).

    Training runs every operation; eval mode runs the chosen one alone.

    >>> block = OperationChoice({"relu": nn.ReLU(), "tanh": nn.Tanh()}, "ste")
    >>> x = torch.tensor([1.0, 2.0])
    >>> torch.equal(block(x), block.export()(x))
    True
    """

    def __init__(
        self,
        operations: Mapping[str, nn.Module],
        method: str | Estimator = "surrogate",
        *,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if not operations:
            raise TerpyError("a choice among operations needs at least one operation")
        # A ModuleDict would refuse names such as "train" and "conv 0.5".
        self.names = list(operations)
        self.operations = nn.ModuleList(operations.values())
        # An operation that starts with little weight hardly trains, and so never catches up.
        self.choice = Choice(len(operations), (), method, spread=0.01, generator=generator)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            chosen: Tensor = self._chosen_module()(x)
            return chosen
        results = [operation(x) for operation in self.operations]
        shapes = {name: tuple(y.shape) for name, y in zip(self.names, results, strict=True)}
        if len(set(shapes.values())) > 1:
            raise TerpyError(f"the operations of a choice must give one shape, but give {shapes}")
        first, *others = (z * y for z, y in zip(self.choice(), results, strict=True))
        mixed: Tensor = sum(others, first)
        return mixed

    def chosen(self) -> str:
        """The name of the current choice."""
        return self.names[int(self.choice.chosen())]

    def export(self) -> nn.Module:
        """A copy of the chosen operation, with its trained weights."""
        return deepcopy(self._chosen_module())

    def _chosen_module(self) -> nn.Module:
        return self.operations[int(self.choice.chosen())]
