"""A batch of examples as tensors, ready for the circuit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from terpy.circuit.one_hot import OneHot
from terpy.data.examples import UNOBSERVED, Examples
from terpy.data.images import as_tensor_layout, to_float
from terpy.errors import DataError, unknown_name
from terpy.language import typed as t
from terpy.language import types
from terpy.language.types import cell_type, discrete_cell, is_discrete, shape
from terpy.relaxed.networks import to_numpy

ROUNDING = 0.02
"""How far probabilities may be off. That allows for bfloat16, and for 0.33 as a third."""
NUDGE = 1e-6
"""`torch.autograd.gradcheck`'s step. A probability no further below 0 is left as it is."""
SUMMED = 1e-5
"""Rows that sum to 1 within this are as a softmax leaves them. Others are rescaled."""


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

    def __init__(self, program: t.Program) -> None:
        self.inputs, self.outputs = program.inputs, program.outputs
        self.named = {port.name: port for port in self.inputs + self.outputs}
        self.one_hots = {name: OneHot.of([port.type]) for name, port in self.named.items()}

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
                parts[name].T if name in parts else like.new_zeros(self.one_hots[name].rows, size)
                for name in (port.name for port in side if is_discrete(port.type))
            ]
            return torch.cat(blocks) if blocks else like.new_zeros(0, size)

        tensors = {p.name: parts[p.name] for p in self.inputs if not is_discrete(p.type)}
        return Batch(size, rows(self.inputs), tensors, rows(self.outputs), bool(soft))

    def by_output(self, rows: Tensor) -> dict[str, Tensor]:
        """`[the outputs' roots, *lanes]` to `[*lanes, *array shape, values]` for each output."""
        parts = rows.split([self.one_hots[port.name].rows for port in self.outputs])
        return {
            port.name: part.movedim(0, -1).unflatten(-1, (*shape(port.type), -1))
            for port, part in zip(self.outputs, parts, strict=True)
        }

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
        flags = self.one_hots[name].encode(column.reshape(len(column), -1))
        return torch.from_numpy(flags).to(like).T

    def _checked(self, name: str, value: Any, like: Tensor, soft: set[str]) -> Tensor:
        port = self.named[name]
        try:
            tensor = torch.as_tensor(value)
        except (TypeError, ValueError, RuntimeError):
            raise DataError(f"'{name}' must be a tensor of numbers") from None
        if tensor.shape[:1] == (0,):
            raise DataError(f"the batch needs one row for each example, and '{name}' has none")
        kind, lengths = cell_type(port.type), shape(port.type)
        if isinstance(kind, types.Tensor):
            return _floats(tensor, port, kind).to(like)
        wider = (*lengths, discrete_cell(port.type).size)
        if tensor.is_floating_point() and tensor.shape[1:] == wider:
            soft.add(name)
            return _probabilities(tensor, port).to(like).flatten(1)
        if tensor.ndim == 0 or tensor.shape[1:] != lengths:
            wanted = (
                f"{_batch_of(lengths)} for values, or floats {_batch_of(wider)} for probabilities"
            )
            raise _wrong_shape(tensor, port, wanted)
        return self._column(name, _positions(to_numpy(tensor), port), like)


def _floats(tensor: Tensor, port: t.Symbol, kind: types.Tensor) -> Tensor:
    if tensor.dtype == torch.uint8:
        pixels = as_tensor_layout(tensor.cpu().numpy(), kind.shape, f"'{port.name}'")
        tensor = torch.from_numpy(to_float(pixels))
    if tensor.ndim == 0 or tensor.shape[1:] != types.full_shape(port.type):
        raise _wrong_shape(tensor, port, _batch_of(types.full_shape(port.type)))
    return tensor


def _positions(values: NDArray[Any], port: t.Symbol) -> NDArray[np.int64]:
    kind, known = discrete_cell(port.type), ~np.isnan(values)
    if kind.low >= 0:
        known &= values != UNOBSERVED
    with np.errstate(invalid="ignore"):
        whole = values.real.astype(np.int64)
    good = (whole == values) & (whole >= kind.low) & (whole < kind.high)
    bad = ~good & known if port.role == "output" else ~good
    if bad.any():
        raise DataError(f"{port.name} is {kind}, and cannot be {values[bad][0].item()}")
    return np.where(good, whole - kind.low, UNOBSERVED)


def _probabilities(tensor: Tensor, port: t.Symbol) -> Tensor:
    """Checked with one wait for the device. An output's cell may be all 0, and so unobserved."""
    plain = tensor.detach().float()
    # Over a short last axis, a product is several times as fast as `sum`.
    sums = plain.flatten(0, -2).mv(plain.new_ones(plain.shape[-1]))
    errors = (sums - 1).abs_()
    if port.role == "output":
        errors = errors.where(sums != 0, 0)
    least, worst = torch.stack([plain.min(), errors.max()]).tolist()
    if least >= -ROUNDING and worst <= ROUNDING:
        if least >= -NUDGE and worst <= SUMMED:
            return tensor
        totals = (tensor := tensor.clamp(min=0)).sum(-1, keepdim=True)
        return tensor / totals.where(totals > 0, 1)
    if plain.isnan().any():
        fault = "holds NaN"
    elif least < -ROUNDING:
        fault = f"holds {least:.3g}; for logits or log-probabilities, apply softmax(-1) first"
    else:
        total = float(sums[errors.argmax()])
        fault = f"has a row that sums to {total:.3g}, not 1; for logits, apply softmax(-1) first"
    raise DataError(f"'{port.name}' has the shape of probabilities, but {fault}")


def _batch_of(lengths: tuple[int, ...]) -> str:
    return f"[{', '.join(['batch', *map(str, lengths)])}]"


def _wrong_shape(tensor: Tensor, port: t.Symbol, wanted: str) -> DataError:
    return DataError(
        f"'{port.name}' has shape {list(tensor.shape)}, but {port.type} needs {wanted}"
    )
