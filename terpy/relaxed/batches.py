"""A batch of examples as tensors, ready for the circuit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from terpy.circuit.digits import Digits
from terpy.circuit.representation import Representation
from terpy.data.examples import Examples
from terpy.data.images import to_float
from terpy.errors import DataError, unknown_name
from terpy.language import limits, types
from terpy.language import typed as t
from terpy.language.types import bit_count, cell_type, discrete_cell, is_discrete, shape
from terpy.relaxed import checks
from terpy.relaxed.networks import to_numpy


@dataclass(frozen=True)
class Batch:
    size: int
    inputs: Tensor
    """`[leaves, size]`: the probability of each value of each cell of the discrete inputs."""
    tensors: dict[str, Tensor]
    targets: Tensor
    """`[values, size]`: 1 at each observed value of the outputs' cells."""
    soft: bool = False
    """Whether any input or output was given as probabilities."""

    def unobserved(self) -> "Batch":
        """With no output observed, so that its chance is that of no fault."""
        return replace(self, targets=self.targets * 0)

    def detached(self) -> "Batch":
        tensors = {name: tensor.detach() for name, tensor in self.tensors.items()}
        return Batch(self.size, self.inputs.detach(), tensors, self.targets.detach(), self.soft)

    def to(self, like: Tensor) -> "Batch":
        tensors = {name: tensor.to(like) for name, tensor in self.tensors.items()}
        return Batch(self.size, self.inputs.to(like), tensors, self.targets.to(like), self.soft)


class Ports:
    """A program's inputs and outputs: their values by name to the circuit's rows, and back."""

    def __init__(self, program: t.Program, representation: Representation) -> None:
        self.inputs, self.outputs = program.inputs, program.outputs
        self.named = {port.name: port for port in self.inputs + self.outputs}
        self.digits = {n: Digits.of_types([p.type], representation) for n, p in self.named.items()}

    def batch(self, given: Mapping[str, Any] | Examples, like: Tensor) -> Batch:
        """From values by name, which are checked; or from examples, which already were."""
        soft = set[str]()
        if isinstance(given, Examples):
            size = len(given)
            parts = {name: self._column(name, given.columns[name], like) for name in self.named}
        elif isinstance(given, Mapping):
            for name in given.keys() - self.named.keys():
                raise DataError(unknown_name("input or output", str(name), self.named))
            parts = {name: self._checked(name, value, like, soft) for name, value in given.items()}
            size = self._common_length(parts)
        else:
            raise DataError("a batch is a dict of tensors, by input and output name")

        def rows(side: tuple[t.Symbol, ...]) -> Tensor:
            blocks = [
                parts[name].T if name in parts else like.new_zeros(self.digits[name].rows, size)
                for name in (port.name for port in side if is_discrete(port.type))
            ]
            return torch.cat(blocks) if blocks else like.new_zeros(0, size)

        tensors = {p.name: parts[p.name] for p in self.inputs if not is_discrete(p.type)}
        return Batch(size, rows(self.inputs), tensors, rows(self.outputs), bool(soft))

    def by_output(self, rows: Tensor) -> dict[str, Tensor]:
        """`[the outputs' roots, *lanes]` to `[*lanes, *array shape, values]` for each output."""
        parts = rows.split([self.digits[port.name].rows for port in self.outputs])
        return {
            port.name: part.movedim(0, -1).unflatten(-1, self._shape(port))
            for port, part in zip(self.outputs, parts, strict=True)
        }

    def _shape(self, port: t.Symbol) -> tuple[int, ...]:
        """Of one example's probabilities. A wide cell is like an array of bools."""
        kind = discrete_cell(port.type)
        cell = (bit_count(kind), 2) if self.digits[port.name].any_bits else (kind.size,)
        return (*shape(port.type), *cell)

    def _common_length(self, parts: Mapping[str, Tensor]) -> int:
        for port in self.inputs:
            if port.name not in parts:
                raise DataError(f"the batch has no values for the input '{port.name}'")
        lengths = {name: len(part) for name, part in parts.items()}
        if len(set(lengths.values())) > 1:
            raise DataError(
                f"the batch needs one row for each example under each name, not {lengths}"
            )
        return next(iter(lengths.values()), 1)

    def _column(self, name: str, column: Any, like: Tensor) -> Tensor:
        """A discrete column becomes `[batch, rows]`."""
        if not is_discrete(self.named[name].type):
            return torch.from_numpy(to_float(column)).to(like)
        return self._flags(name, self.digits[name].split(column.reshape(len(column), -1)), like)

    def _flags(self, name: str, digits: Any, like: Tensor) -> Tensor:
        return torch.from_numpy(self.digits[name].encode(digits)).to(like).T

    def _checked(self, name: str, value: Any, like: Tensor, soft: set[str]) -> Tensor:
        port = self.named[name]
        kind, lengths = cell_type(port.type), shape(port.type)
        is_wide = (
            isinstance(kind, types.Int) and max(kind.size, -kind.low, kind.high) > limits.VALUES
        )
        if is_wide and (positions := checks.wide_positions(value, port)) is not None:
            return self._column(name, positions, like)
        try:
            tensor = torch.as_tensor(value)
        except (TypeError, ValueError, RuntimeError):
            raise DataError(f"'{name}' must be a tensor of numbers") from None
        if tensor.shape[:1] == (0,):
            raise DataError(f"the batch needs one row for each example, and '{name}' has none")
        if isinstance(kind, types.Tensor):
            return checks.floats(tensor, port, kind).to(like)
        wider, digits = self._shape(port), self.digits[name]
        if tensor.is_floating_point() and tensor.shape[1:] == wider:
            soft.add(name)
            return checks.probabilities(tensor, port).to(like).flatten(1)
        if digits.any_bits and tensor.shape[1:] == wider[:-1]:
            return self._flags(name, checks.bits(tensor, port, digits), like)
        if tensor.ndim == 0 or tensor.shape[1:] != lengths:
            values, bits, chances = map(checks.batch_of, (lengths, wider[:-1], wider))
            forms = f"{values} for values" + f", {bits} for bits" * digits.any_bits
            raise checks.wrong_shape(
                tensor, port, f"{forms}, or floats {chances} for probabilities"
            )
        positions = checks.positions(to_numpy(tensor), port, discrete_cell(port.type))
        return self._column(name, positions, like)
