"""Putting together all of a circuit's leaves for a question."""

import math

import torch
from torch import Tensor, nn

from terpy.circuit.lowering import Lowered
from terpy.nn.clipping import with_clipped_gradient
from terpy.relaxed.comparisons import Comparisons
from terpy.relaxed.perception import Perception
from terpy.relaxed.question import Question

STEEPEST = 1e15
"""Of a gradient that has come through reals. Adam squares it, and float32 must hold that."""


class Feed(nn.Module):
    """Every tensor here is `[leaves, restarts, batch]`. The networks run once for each `readings`.

    Without `comparisons` of its own, it uses the question's.
    """

    def __init__(self, lowered: Lowered, comparisons: Comparisons | None = None) -> None:
        super().__init__()
        self.layout, self.perception = lowered.layout, Perception(lowered)
        self.comparisons = comparisons

    def readings(self, question: Question, choices: Tensor) -> Tensor:
        """The networks' results: the discrete ones' leaves, and then the reals."""

        def leaves(so_far: Tensor) -> Tensor:
            others = self._others(question, choices, so_far)
            return (self.comparisons or question.comparisons).after(others, question.smooth)

        if not self.perception.calls:
            return choices[:0].detach()
        fresh = self.perception(question.nets, question.batch, leaves, choices, question.soft)
        return question.weighted(fresh)

    def forward(self, question: Question, choices: Tensor, readings: Tensor) -> Tensor:
        others = self._others(question, choices, readings)
        leaves: Tensor = (self.comparisons or question.comparisons)(others, question.smooth)
        # The kernels check no bounds.
        assert len(leaves) == sum(count or 0 for count in self.layout.leaf_counts)
        return leaves

    def discrete(self, question: Question, choices: Tensor, readings: Tensor) -> list[Tensor]:
        """The parts of the leaves, where none is a real."""
        inputs = question.batch.inputs.to(choices.dtype)[:, None]
        return [choices, inputs.expand(-1, *choices.shape[1:]), readings]

    def _others(self, question: Question, choices: Tensor, readings: Tensor) -> Tensor:
        """In the order of the layout, all but the comparisons' leaves, which come last."""
        batch, reals, lanes = question.batch, self.layout.reals, choices.shape[1:]
        if not reals.leaves:
            return torch.cat(self.discrete(question, choices, readings))
        choices, readings = (with_clipped_gradient(x, STEEPEST) for x in (choices, readings))
        discrete = self.layout.readings.rows
        parts = (
            *self.discrete(question, choices, readings[:discrete]),
            question.params.reals()[:, :, None],
            with_clipped_gradient(batch.reals, math.inf)[:, None],
            readings[discrete:],
            choices.new_tensor(reals.constants)[:, None, None],
        )
        return torch.cat([part.to(choices.dtype).expand(-1, *lanes) for part in parts])
