"""Running a program's network calls on a batch, to get the circuit's leaves for them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from terpy.circuit.autograd import Differentiable
from terpy.circuit.lowering import Lowered
from terpy.estimators.categorical import hardmax
from terpy.language import typed as t
from terpy.language.types import is_discrete
from terpy.model.networks import Networks, result_shape, tensor_places


@dataclass(frozen=True)
class Stage:
    """Calls that run as one batch: on these cells of an input, or one call on earlier results."""

    net: t.Net
    calls: list[int]
    input: str | None
    cells: list[int]


class Perception(nn.Module):
    rows: Tensor

    def __init__(self, lowered: Lowered) -> None:
        super().__init__()
        self.places = tensor_places(lowered.program)
        self.calls = lowered.calls
        self.blends = {call: Differentiable(circuit) for call, circuit in lowered.blends.items()}
        stages: dict[object, Stage] = {}
        for position, call in enumerate(self.calls):
            direct = len(call.tensors) == 1 and call.tensors[0] < len(self.places)
            name, cell = self.places[call.tensors[0]] if direct else (None, 0)
            stage = stages.setdefault((call.net, name or position), Stage(call.net, [], name, []))
            stage.calls.append(position)
            stage.cells.append(cell)
        self.stages = list(stages.values())

        counts = [np.prod(result_shape(c.net)) * is_discrete(c.net.gives) for c in self.calls]
        ends = np.append(0, np.cumsum(counts)).astype(int)
        order = [row for s in self.stages for c in s.calls for row in range(ends[c], ends[c + 1])]
        self.register_buffer("rows", torch.as_tensor(np.argsort(order)), False)

    def forward(self, networks: Networks, inputs: Mapping[str, Tensor], earlier: Tensor) -> Tensor:
        """`earlier` is the leaves that come first; both are `[leaves, restarts, batch]`."""
        lanes, results = earlier.shape[1:], dict[int, Tensor]()
        leaves: list[Tensor] = []
        for stage in self.stages:
            if stage.input is None:
                tensors = self._argument(stage, inputs, results, earlier, leaves)[:, :, None]
            else:
                tensors = inputs[stage.input].reshape(1, lanes[1], -1, *stage.net.given.shape)
                if stage.cells != list(range(tensors.shape[2])):
                    tensors = tensors[:, :, stage.cells]
            result = networks(stage.net, tensors)
            if is_discrete(stage.net.gives):
                chances = result.softmax(-1) if self.training else hardmax(result)
                leaves.append(chances.flatten(2).permute(2, 0, 1).expand(-1, *lanes))
            else:
                results |= dict(zip(stage.calls, result.unbind(2), strict=True))
        return self._in_order(leaves, earlier)

    def _in_order(self, leaves: list[Tensor], like: Tensor) -> Tensor:
        """The leaves in the circuit's order, with zeros for the stages that have yet to run."""
        later = like.new_zeros(len(self.rows) - sum(map(len, leaves)), *like.shape[1:])
        return torch.cat([*leaves, later]).index_select(0, self.rows)

    def _argument(
        self,
        stage: Stage,
        inputs: Mapping[str, Tensor],
        results: Mapping[int, Tensor],
        earlier: Tensor,
        leaves: list[Tensor],
    ) -> Tensor:
        """A call's tensor, `[restarts or 1, batch, *shape]`: the weighted mean of its sources."""
        (position,), shape = stage.calls, stage.net.given.shape
        sources = []
        for number in self.calls[position].tensors:
            if number >= len(self.places):
                sources.append(results[number - len(self.places)])
            else:
                name, cell = self.places[number]
                sources.append(inputs[name].reshape(1, earlier.shape[2], -1, *shape)[:, :, cell])
        if position not in self.blends:
            return sources[0]
        weights = self.blends[position](
            torch.cat([earlier, self._in_order(leaves, earlier)]).flatten(1)
        )
        weights = weights.view(-1, *earlier.shape[1:], *[1] * len(shape))
        return torch.stack([w * source for w, source in zip(weights, sources, strict=True)]).sum(0)
