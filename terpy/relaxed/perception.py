"""Running a program's network calls on a batch, to get the circuit's leaves for them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn

from terpy.circuit.autograd import Differentiable
from terpy.circuit.layout import Leaves
from terpy.circuit.lowering import Lowered, NetCall
from terpy.circuit.one_hot import OneHot
from terpy.estimators.categorical import hardmax
from terpy.language import typed as t
from terpy.language.types import is_discrete
from terpy.relaxed.networks import Networks, tensor_places

Cells = list[tuple[str, list[int]]]
"""One argument of many calls, in their order: runs of cells, each from one input."""


@dataclass(frozen=True)
class Stage:
    """Calls that run as one batch: on some of the inputs' cells, or one call on earlier results."""

    net: t.Net
    calls: list[int]
    cells: list[Cells] = field(default_factory=list)

    def gather(self, inputs: Mapping[str, Tensor]) -> Iterator[Tensor]:
        """Each argument, `[1, batch, calls, *shape]`."""
        for kind, runs in zip(self.net.given, self.cells, strict=True):
            parts = []
            for name, cells in runs:
                whole = inputs[name].reshape(1, len(inputs[name]), -1, *kind.shape)
                parts.append(whole if cells == [*range(whole.shape[2])] else whole[:, :, cells])
            yield torch.cat(parts, 2) if parts[1:] else parts[0]


def _stages(calls: Sequence[NetCall], places: Sequence[tuple[str, int]]) -> list[Stage]:
    direct: dict[t.Net, list[int]] = {}
    later = []
    for position, call in enumerate(calls):
        if len(call.tensors) > len(call.arguments) or max(call.tensors) >= len(places):
            later.append(Stage(call.net, [position]))
    others = {stage.calls[0] for stage in later}
    for position in sorted(set(range(len(calls))) - others, key=lambda p: (calls[p].tensors, p)):
        direct.setdefault(calls[position].net, []).append(position)
    stages = []
    for net, positions in direct.items():
        by_argument = zip(*(calls[position].tensors for position in positions), strict=True)
        stages.append(Stage(net, positions, [_runs(numbers, places) for numbers in by_argument]))
    return stages + later


def _runs(numbers: Sequence[int], places: Sequence[tuple[str, int]]) -> Cells:
    runs = groupby((places[number] for number in numbers), lambda place: place[0])
    return [(name, [cell for _, cell in run]) for name, run in runs]


class Perception(nn.Module):
    rows: Tensor

    def __init__(self, lowered: Lowered) -> None:
        super().__init__()
        self.places = tensor_places(lowered.program)
        self.layout, self.calls = lowered.layout, lowered.calls
        self.blends = {call: Differentiable(circuit) for call, circuit in lowered.blends.items()}
        self.stages = _stages(self.calls, self.places)
        ends = np.cumsum([0, *(OneHot.of([call.net.gives]).rows for call in self.calls)])
        order = [row for s in self.stages for c in s.calls for row in range(ends[c], ends[c + 1])]
        self.register_buffer("rows", torch.as_tensor(np.argsort(order)), False)

    def forward(
        self,
        networks: Networks,
        tensors: Mapping[str, Tensor],
        choices: Tensor,
        inputs: Tensor,
        soft: bool,
    ) -> Tensor:
        """The readings' leaves, from the other leaves. All are `[leaves, restarts, batch]`."""
        lanes, results = inputs.shape[1:], dict[int, Tensor]()
        readings: list[Tensor] = []
        for stage in self.stages:
            if stage.cells:
                arguments = stage.gather(tensors)
            else:
                so_far = Leaves(choices, inputs, self._in_order(readings, inputs))
                arguments = self._arguments(stage, tensors, results, so_far)
            result = networks(stage.net, *arguments)
            if is_discrete(stage.net.gives):
                result = result.to(inputs.dtype)
                chances = result.softmax(-1) if soft else hardmax(result)
                readings.append(chances.flatten(2).permute(2, 0, 1).expand(-1, *lanes))
            else:
                results |= dict(zip(stage.calls, result.unbind(2), strict=True))
        return self._in_order(readings, inputs)

    def _in_order(self, readings: list[Tensor], like: Tensor) -> Tensor:
        """The readings in the circuit's order, with zeros for the stages that have yet to run."""
        later = like.new_zeros(len(self.rows) - sum(map(len, readings)), *like.shape[1:])
        return torch.cat([*readings, later]).index_select(0, self.rows)

    def _arguments(
        self,
        stage: Stage,
        tensors: Mapping[str, Tensor],
        results: Mapping[int, Tensor],
        leaves: Leaves[Tensor],
    ) -> Iterator[Tensor]:
        """A call's tensors, `[restarts or 1, batch, 1, *shape]`: their sources, weighted."""
        (position,), lanes = stage.calls, leaves.inputs.shape[1:]
        weights: Iterator[Tensor] = iter(())
        if position in self.blends:
            joined = self.layout.join_leaves(leaves, torch.cat).flatten(1)
            weights = iter(self.blends[position](joined))
        for kind, numbers in zip(stage.net.given, self.calls[position].arguments, strict=True):
            sources = []
            for number in numbers:
                if number >= len(self.places):
                    sources.append(results[number - len(self.places)])
                else:
                    name, cell = self.places[number]
                    sources.append(tensors[name].reshape(1, lanes[1], -1, *kind.shape)[:, :, cell])
            if len(sources) > 1:
                axes = (*lanes, *[1] * len(kind.shape))
                sources = [torch.stack([next(weights).reshape(axes) * x for x in sources]).sum(0)]
            yield sources[0][:, :, None]
