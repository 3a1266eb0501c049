"""Lowering calls of networks. A tensor is not in the circuit: its cell holds only its number."""

from dataclasses import dataclass
from itertools import chain
from math import prod

from terpy.circuit.lowering.arrays import picked
from terpy.circuit.lowering.builder import Node
from terpy.circuit.lowering.context import Context
from terpy.circuit.lowering.encoding import Cell
from terpy.circuit.lowering.running import new_leaves
from terpy.language import limits
from terpy.language import typed as t
from terpy.language.diagnostics import too_large
from terpy.language.types import Tensor, Value


@dataclass(frozen=True)
class NetCall:
    """A network run on its arguments. Each is a tensor, or the weighted mean of several.

    Tensors are numbered: the cells of the tensor inputs in order, and then one for each call.
    """

    net: t.Net
    arguments: tuple[tuple[int, ...], ...]

    @property
    def tensors(self) -> tuple[int, ...]:
        return tuple(chain.from_iterable(self.arguments))


class NetCalls:
    """The calls that a run makes. A network is called once for the same arguments."""

    def __init__(self, input_tensors: int, blending: bool) -> None:
        self._blending = blending
        self.calls: list[NetCall] = []
        self.weights: dict[int, list[Node]] = {}
        """For each call that takes means, by its position: their weights, mean after mean."""
        self._input_tensors = input_tensors
        self._results: dict[tuple[t.Net, tuple[Cell, ...]], Value] = {}

    def perceive(self, context: Context, node: t.Perceive) -> Value:
        """Select from the results on each tensor; but, if blending, average networks' tensors."""
        cells = [context.lower(tensor) for tensor in node.tensors]
        choices = {
            at: numbers
            for at, numbers in enumerate(map(context.encoding.values, cells))
            if not self._blending or max(numbers) < self._input_tensors
        }
        if (count := prod(map(len, choices.values()))) > limits.VALUES and len(choices) > 1:
            message = f"this call may read any of {count:,} combinations of tensors"
            raise too_large(node.span, message, f"the limit is {limits.VALUES:,}")

        def results(*given: Cell) -> Value:
            """Nested, with a level for each argument that is selected."""
            if (at := len(given)) == len(cells):
                return self.result(context, node.net, *given)
            if at not in choices:
                return results(*given, cells[at])
            return {number: results(*given, number) for number in choices[at]}

        path = [cells[at] for at in choices]
        return picked(context, results(), path) if path else results()

    def result(self, context: Context, net: t.Net, *tensors: Cell) -> Value:
        if (net, tensors) not in self._results:
            chances, position = list(map(context.encoding.chances, tensors)), len(self.calls)
            self.calls.append(NetCall(net, tuple(tuple(map(int, each)) for each in chances)))
            if weights := [node for each in chances if len(each) > 1 for node in each.values()]:
                self.weights[position] = weights
            self._results[net, tensors] = (
                self._input_tensors + position
                if isinstance(net.gives, Tensor)
                else new_leaves(context, net.gives, context.builder.span, "listed")
            )
        return self._results[net, tensors]
