"""A learned program's answers on many examples, and their probabilities."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.data.examples import Examples, concatenated, fields_of, value_type
from terpy.data.readers import ExampleSource, read_examples
from terpy.errors import TerpyError
from terpy.language.runs import Fault
from terpy.language.types import (
    Discrete,
    Enum,
    Type,
    Value,
    cell_type,
    filled,
    has_list,
    is_discrete,
    shape,
    to_python,
)
from terpy.verify.learned import CHUNK, LearnedProgram

MOST_TENSORS = 4096
"""In a batch: enough to keep a network busy, in some tens of megabytes."""


def read(
    program: LearnedProgram, source: ExampleSource, rename: Mapping[str, str] | None
) -> Examples:
    return concatenated(read_examples(source, program.task.program, rename))


def predict(program: LearnedProgram, examples: Examples) -> dict[str, NDArray[Any]]:
    """As `program(...)` gives them: numbers, bools, enum members' names, and Python's lists."""
    runs, columns = list(program.run(examples)), {}
    faults = np.array([isinstance(run, Fault) for run in runs])
    for position, port in enumerate(program.task.program.outputs):
        values = [None if isinstance(run, Fault) else run[position] for run in runs]
        columns[port.name] = _masked(_column(values, port.type), faults)
    return columns


def _column(values: list[Value], kind: Type) -> NDArray[Any]:
    """None is for a run that faults."""
    if has_list(kind):
        lists = (None if value is None else to_python(value, kind) for value in values)
        return np.fromiter(lists, object, len(values))
    cell = cell_type(kind)
    blank = filled(cell.low if isinstance(cell, Discrete) else np.nan, shape(kind))
    values = [blank if value is None else value for value in values]
    if not isinstance(cell, Discrete):
        return np.array(values, np.float64)
    column = np.array(values, value_type(cell))
    if isinstance(cell, Enum):
        return np.asarray(np.array(cell.members)[column])
    return column.astype(np.bool_) if cell.boolean else column


def module_of(program: LearnedProgram, **options: Any) -> Any:
    networks: Any = deepcopy(program.networks)
    nets = networks.by_name() if networks else {}
    model = program.task.filled(program.candidate).module("surrogate", 1, nets, **options)
    if networks:
        model.nets.custom = networks.custom
        model.to(networks.anchor)
    model.comparisons.sharpen()
    return model.train()


def chunks(program: LearnedProgram, examples: Examples) -> Iterator[Examples]:
    """For a module, which runs its networks on all of a batch's tensors at once."""
    return examples.chunks(int(np.clip(MOST_TENSORS // max(1, program.tensor_count), 1, CHUNK)))


def probabilities(model: Any, examples: Examples) -> dict[str, NDArray[Any]]:
    """In eval mode, so with no augmentation or dropout; but from the networks' soft answers.

    Where every run faults, there is no probability given no fault, and the row is masked.
    """
    outputs = fields_of(model.task.program.outputs)
    names = [field.name for field in outputs if is_discrete(field.type)]
    if outputs and not names:
        raise TerpyError(
            "a real output has no probabilities; use predict, or module() for its mean"
        )
    model.eval().requires_grad_(False)
    parts, faults = [], np.zeros(0, np.bool_)
    for batch in map(model.batch, chunks(model.program(0), examples)):
        parts.append(model.marginals(batch, soft=True))
        if model.layout.root_counts.faultless:
            faultless = model.joint(batch.unobserved(), soft=True)
            faults = np.append(faults, faultless[0].isneginf().cpu().numpy())
    return {
        name: _masked(np.concatenate([part[name][0].cpu().numpy() for part in parts]), faults)
        for name in names
    }


def _masked(column: NDArray[Any], faults: NDArray[np.bool_]) -> NDArray[Any]:
    if not faults.any():
        return column
    masked: NDArray[Any] = np.ma.array(column)
    masked[faults] = np.ma.masked
    return masked
