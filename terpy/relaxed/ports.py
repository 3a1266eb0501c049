"""A program's inputs and outputs: their values by name to the circuit's rows, and back."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from terpy.circuit.representation import Representation
from terpy.data.examples import Examples, presence
from terpy.errors import DataError, unknown_name
from terpy.language import typed as t
from terpy.language.ports import fields
from terpy.language.types import is_discrete, is_real, is_tensor, shape
from terpy.relaxed import checks, padding
from terpy.relaxed.batches import Batch
from terpy.relaxed.field_rows import FieldRows


class Ports:
    def __init__(self, program: t.Program, representation: Representation) -> None:
        self.fields = {
            port: [
                FieldRows(replace(port, name=field.name, type=field.type), representation)
                for field in fields(port.name, port.type)
            ]
            for port in program.inputs + program.outputs
        }
        self.inputs = [field for port in program.inputs for field in self.fields[port]]
        self.outputs = [field for port in program.outputs for field in self.fields[port]]
        self.named = {field.name: field for field in self.inputs + self.outputs}
        self.discrete_inputs, self.real_inputs, self.tensors = (
            [field for field in self.inputs if is_wanted(field.type)]
            for is_wanted in (is_discrete, is_real, is_tensor)
        )
        self.discrete_outputs = [field for field in self.outputs if is_discrete(field.type)]
        self.real_outputs = [field for field in self.outputs if is_real(field.type)]

    def batch(self, given: Mapping[str, Any] | Examples, like: Tensor) -> Batch:
        """From values by name, which are checked; or from examples, which already were."""
        soft = frozenset[str]()
        if isinstance(given, Examples):
            size = len(given)
            parts = {name: f.of_column(given.columns[name], like) for name, f in self.named.items()}
        elif isinstance(given, Mapping):
            for name in given.keys() - self.named.keys():
                raise DataError(unknown_name("input or output", str(name), self.named))
            checked = dict(pair for p in self.fields for pair in self._checked(p, given, like))
            parts = {name: rows for name, (rows, _) in checked.items()}
            soft = frozenset(name for name, (_, is_soft) in checked.items() if is_soft)
            size = self._common_length(parts)
        else:
            raise DataError("a batch is a dict of tensors, by input and output name")

        def rows(side: list[FieldRows]) -> Tensor:
            blocks = [(parts[f.name] if f.name in parts else f.blank(size, like)).T for f in side]
            return torch.cat(blocks) if blocks else like.new_zeros(0, size)

        return Batch(
            size,
            rows(self.discrete_inputs),
            {field.name: parts[field.name] for field in self.tensors},
            rows(self.discrete_outputs),
            rows(self.real_inputs),
            rows(self.real_outputs),
            dict(self._present(parts, size, like.device)),
            soft,
        )

    def by_output(self, chances: Tensor, reals: Tensor) -> dict[str, Tensor]:
        """The outputs' roots, `[roots, *lanes]`, to `[*lanes, *shape]` for each field.

        A discrete one has one more axis, of probabilities that sum to 1.
        """
        outputs = {}
        for rows, wanted in ((chances, self.discrete_outputs), (reals, self.real_outputs)):
            for field, part in zip(wanted, rows.split([f.rows for f in wanted]), strict=True):
                part = part.movedim(0, -1).reshape(*part.shape[1:], *field.shape)
                is_chance = is_discrete(field.type)
                outputs[field.name] = nn.functional.normalize(part, 1, -1) if is_chance else part
        return {field.name: outputs[field.name] for field in self.outputs}

    def uncertain(self, soft: frozenset[str]) -> tuple[int, ...]:
        """The digits of the inputs that were given as probabilities."""
        flags = np.array([field.name in soft for field in self.inputs], np.bool_)
        digits = flags.repeat([field.digits.cells for field in self.inputs] or 0)
        return tuple(np.flatnonzero(digits).tolist())

    def _common_length(self, parts: Mapping[str, Tensor]) -> int:
        for field in reversed(self.inputs):
            if field.name not in parts:
                raise DataError(f"the batch has no values for the input '{field.name}'")
        lengths = {name: len(part) for name, part in parts.items()}
        if len(set(lengths.values())) > 1:
            raise DataError(
                f"the batch needs one row for each example under each name, not {lengths}"
            )
        return next(iter(lengths.values()), 1)

    def _checked(
        self, port: t.Symbol, given: Mapping[str, Any], like: Tensor
    ) -> Iterator[tuple[str, tuple[Tensor, bool]]]:
        """Each of the port's fields that is given, as `FieldRows.checked` has it."""
        *lengths, cells = own = self.fields[port]
        given = {f.name: checks.unmasked(given[f.name], f.field) for f in own if f.name in given}
        if any(field.name in given for field in lengths):
            yield from self._padded(port, given, like)
        elif lengths and port.name in given:
            packed = padding.from_unpadded(port, given[port.name])
            checks.require_rows(len(packed[0].present), port)
            yield from ((f.name, f.of_packed(p, like)) for f, p in zip(own, packed, strict=True))
        elif port.name in given:
            yield port.name, cells.checked(given[port.name], like)

    def _padded(
        self, port: t.Symbol, given: Mapping[str, Any], like: Tensor
    ) -> Iterator[tuple[str, tuple[Tensor, bool]]]:
        """Each field's padding follows from the lengths before it."""
        own, lengths = self.fields[port], list[np.ndarray]()
        names = [field.name for field in own if field.name in given]
        if names != [field.name for field in own[: len(names)]]:
            raise DataError(f"'{port.name}' needs all of {[f.name for f in own]}, or its lists")
        count = len(torch.atleast_1d(checks.as_tensor(given[names[0]], own[0].field)))
        for field in own[: len(names)]:
            present = presence(port.type, count, lengths, len(shape(field.type)))
            packed = padding.from_padded(field.name, given[field.name], present)
            rows, is_soft = field.of_packed(packed, like)
            yield field.name, (rows, is_soft)
            if field is not own[-1]:
                lengths.append(field.greatest(rows))

    def _present(
        self, parts: Mapping[str, Tensor], size: int, device: torch.device
    ) -> Iterator[tuple[str, Tensor]]:
        for port, (*lengths, _) in self.fields.items():
            if lengths and is_tensor(port.type):
                longest = [field.greatest(parts[field.name]) for field in lengths]
                present = presence(port.type, size, longest).reshape(size, -1)
                yield port.name, torch.from_numpy(present).to(device)
