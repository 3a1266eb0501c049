"""The lowered circuit as it stands, which takes different variables to be independent."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from terpy.circuit.layout import Roots
from terpy.circuit.lowering import Lowered
from terpy.relaxed.choices import Choices
from terpy.relaxed.feed import Feed
from terpy.relaxed.networks import is_half
from terpy.relaxed.objective import Objective
from terpy.relaxed.question import Question
from terpy.relaxed.squared_error import SquaredError


class Relaxation(nn.Module):
    """It has no weights of its own: each question brings the choices and the networks."""

    def __init__(self, lowered: Lowered, params: Choices) -> None:
        super().__init__()
        self.layout, self.feed = lowered.layout, Feed(lowered)
        self.objective = Objective(lowered.circuit, params, soft=bool(lowered.program.nets))

    def roots(self, question: Question) -> tuple[Roots[Tensor], Tensor]:
        """And the real outputs among them. Each is `[roots, restarts, batch]`."""
        roots = self.objective.circuit(self._leaves(question)).unflatten(1, question.lanes)
        return self.layout.split_roots(roots), self.layout.real_roots(roots).outputs

    def outputs(self, question: Question) -> Tensor:
        """The roots of the discrete outputs, and then of the real ones."""
        roots, reals = self.roots(question)
        return torch.cat([roots.outputs, reals])

    def log_prob(self, question: Question) -> Tensor:
        """`[restarts, batch]`."""
        weights = self.observed(question).repeat(1, question.params.restarts)
        leaves = self._leaves(question)
        leaves = leaves.float() if is_half(leaves) else leaves
        logs = self.objective.logarithms(leaves, leaves.dtype, weights > 0).where(weights > 0, 0)
        return (logs * weights).sum(0).view(question.lanes)

    def costs(
        self, question: Question, epsilon: Tensor, squared_error: SquaredError
    ) -> Callable[[], Tensor]:
        """Each call gives `[columns, restarts, batch]` for a fresh draw of the choices."""
        (restarts, size), readings, reals = question.lanes, list[Tensor](), self.layout.reals
        self.objective.require_memory(restarts * size, epsilon.device)
        weights = self.observed(question).div_(size)[:, None].expand(-1, restarts, -1)
        epsilon = epsilon[:, None].expand(-1, size)
        if not (reals.leaves or reals.roots):
            return lambda: self.objective.costs(
                self.feed.discrete(question, *self._sources(question, readings)), weights, epsilon
            )[0]

        def of_reals(roots: Tensor) -> Tensor:
            outputs, margins = reals.split_roots(roots)
            errors = squared_error(outputs, question.batch.real_targets)
            return torch.cat([errors / size, torch.zeros_like(margins)])

        weights = weights[: len(weights) - reals.roots]
        return lambda: self.objective.costs_with_reals(
            self.feed(question, *self._sources(question, readings)), weights, epsilon, of_reals
        ).to(epsilon.dtype)

    def observed(self, question: Question) -> Tensor:
        """`[roots, batch]`: 1 at each root that should be 1."""
        counts, batch = self.layout.root_counts, question.batch
        faultless = batch.targets.new_ones(counts.faultless, batch.size)
        bounds, reals = (batch.targets.new_zeros(count or 0, batch.size) for count in counts[2:])
        return self.layout.join_roots(Roots(batch.targets, faultless, bounds, reals), torch.cat)

    def _leaves(self, question: Question) -> Tensor:
        """`[leaves, lanes]`."""
        leaves: Tensor = self.feed(question, *self._sources(question, []))
        return leaves.flatten(1)

    def _sources(self, question: Question, readings: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The choices' leaves; and the networks', which `readings` keeps for the next call."""
        inputs, (restarts, size) = question.batch.inputs, question.lanes
        self.objective.require_memory(restarts * size, inputs.device)
        dtype = inputs.dtype
        if self.layout.reals.leaves:
            # Where nothing is smoothed, an overflow or a near tie must go as in the interpreter.
            dtype = torch.promote_types(dtype, torch.float32 if question.smooth else torch.float64)
        choices = question.params(self.objective.reach).to(dtype)[:, :, None].expand(-1, -1, size)
        # What a network reads may depend on the choices, and then it must run again.
        if not readings or self.feed.perception.blends:
            readings[:] = [self.feed.readings(question, choices)]
        return choices, readings[0]
