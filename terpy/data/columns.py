"""Checking users' columns against a task's inputs and outputs."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.data.examples import UNOBSERVED, Examples, column_of, position_type
from terpy.data.images import as_tensor_layout
from terpy.data.picture_columns import named_pictures, read_pictures
from terpy.errors import DataError, unknown_name
from terpy.files import fold
from terpy.language import typed as t
from terpy.language.types import Tensor, cell_type, discrete_cell, shape
from terpy.language.values import from_python, rounded

GIVEN = "the examples"
"""What a message calls examples that come from Python."""


@dataclass(frozen=True)
class RawColumns:
    """Values as a file has them: one sequence or array for each name."""

    columns: Mapping[str, Any]
    count: int
    origin: str
    place: Callable[[int], str]
    """Where the n-th example is."""
    folder: Path = Path()
    """What the paths of pictures are relative to."""

    @classmethod
    def of_records(
        cls, records: Sequence[Any], origin: str, place: Callable[[int], str]
    ) -> "RawColumns":
        for position, record in enumerate(records):
            if not isinstance(record, Mapping):
                raise DataError(f"{origin}, {place(position)}: expected {{name: value, ...}}")
        names = {name: None for record in records for name in record}
        columns = {str(name): [record.get(name) for record in records] for name in names}
        return cls(columns, len(records), origin, place)

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Any], origin: str) -> "RawColumns":
        arrays = {
            str(name): series_values(array) if is_instance(array, "pandas", "Series") else array
            for name, array in arrays.items()
        }
        lengths = {name: _rows(array) for name, array in arrays.items()}
        if len(set(lengths.values())) > 1 or () in lengths.values():
            found = ", ".join(f"'{name}' has {sum(length)}" for name, length in lengths.items())
            raise DataError(f"{origin}: each array needs one row for each example, but {found}")
        return cls(arrays, sum(next(iter(lengths.values()), ())), origin, numbered)


def _rows(column: Any) -> tuple[int, ...]:
    """The length of the first axis, if there is one. A list may be ragged."""
    return (len(column),) if isinstance(column, list | tuple) else as_array(column).shape[:1]


def numbered(position: int) -> str:
    return f"example {position + 1}"


def task_names(
    names: Iterable[str], program: t.Program, rename: Mapping[str, str], origin: str
) -> dict[str, str]:
    """The input or output that each of a file's names stands for. Dropped names are left out."""
    names, known = list(names), [port.name for port in program.inputs + program.outputs]
    found: dict[str, str] = {}
    for old in rename:
        if _matching(old, names) is None:
            raise DataError(f"cannot rename: in {origin}, {unknown_name('column', old, names)}")
    for name in names:
        new = rename.get(_matching(name, rename) or "", name)
        if not new:
            continue
        port = _matching(new, known)
        if port is None:
            advice = f"--rename {name}=NEW maps it, and --rename {name}= drops it"
            raise DataError(f"{origin}: {unknown_name('input or output', new, known)} ({advice})")
        if port in found.values():
            raise DataError(f"{origin}: two of its names stand for '{port}'")
        found[name] = port
    return found


def _matching(name: str, known: Iterable[str]) -> str | None:
    alike = [other for other in known if fold(other) == fold(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def to_examples(raw: RawColumns, program: t.Program, rename: Mapping[str, str]) -> Examples:
    if raw.count == 0:
        raise DataError(f"{raw.origin}: there are no examples")
    names = task_names(raw.columns, program, rename, raw.origin)
    given = {port: raw.columns[name] for name, port in names.items()}
    columns = {}
    for symbol in program.inputs + program.outputs:
        if symbol.name in given:
            is_tensor = isinstance(cell_type(symbol.type), Tensor)
            columns[symbol.name] = (_tensors if is_tensor else _positions)(
                raw, given[symbol.name], symbol
            )
        elif symbol.role == "input":
            raise DataError(f"there are no values for the input '{symbol.name}' in {raw.origin}")
        else:
            columns[symbol.name] = np.full((raw.count, *shape(symbol.type)), UNOBSERVED, np.int32)
    return Examples(columns, raw.count)


def as_array(values: Any) -> NDArray[Any]:
    """Any array, tensor or nest of lists. What NumPy cannot hold gives an empty array."""
    with suppress(ValueError, OverflowError, RuntimeError, TypeError):
        try:
            return np.asarray(values)
        except (RuntimeError, TypeError):
            return np.asarray(_off_torch(values))
    return np.zeros(0, object)


def _off_torch(values: Any) -> Any:
    """NumPy refuses a tensor that needs a gradient, is on a card, or is in bfloat16."""
    if isinstance(values, list | tuple):
        return [_off_torch(value) for value in values]
    if not is_instance(values, "torch", "Tensor"):
        return values
    return (values.float() if values.is_floating_point() else values).numpy(force=True)


def is_instance(value: Any, library: str, kind: str) -> bool:
    """`isinstance` that imports nothing: only a library that is loaded can have made the value."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def series_values(series: Any) -> list[Any]:
    """A pandas column's cells, with None for each kind of missing one."""
    return list(series.to_numpy(object, na_value=None))


def refuse_rounded(values: Any, name: str) -> None:
    """Whole numbers that are too large for their type of float to tell from their neighbours.

    This must come before they are made Python's floats, which would hide that type.
    """
    if hasattr(values, "dtype") and (array := as_array(values)).dtype.kind == "f":
        large = np.isfinite(array) & (abs(array) >= 2 ** (np.finfo(array.dtype).nmant + 1))
        if large.any():
            raise rounded(name, array[large][0].item())


def _positions(raw: RawColumns, column: Any, symbol: t.Symbol) -> NDArray[Any]:
    kind, array = discrete_cell(symbol.type), as_array(column)
    plain = array.dtype.kind in "biu" and array.shape[1:] == shape(symbol.type)
    if plain and kind.low <= int(array.min()) and int(array.max()) < kind.high:
        exact = np.int64 if max(-kind.low, kind.high) < 2**62 else object
        return np.asarray(array.astype(exact) - kind.low, position_type(kind))
    for part in [column] if hasattr(column, "dtype") else column:
        refuse_rounded(part, f"{raw.origin}: {symbol.name}")
    if hasattr(column, "dtype") and array.dtype.kind == "U":
        # An array of text has no other way to leave a cell unobserved.
        column = np.where(array == "", np.array(None), array)
    values = []
    for position, value in enumerate(column):
        try:
            values.append(from_python(value, symbol.type, symbol.name, symbol.role == "output"))
        except DataError as error:
            raise DataError(f"{raw.origin}, {raw.place(position)}: {error}") from None
    return column_of(symbol, values)


def _tensors(raw: RawColumns, column: Any, symbol: t.Symbol) -> NDArray[Any]:
    kind, what = cell_type(symbol.type), f"'{symbol.name}' in {raw.origin}"
    assert isinstance(kind, Tensor)
    if next(named_pictures(column, symbol), None) is not None:
        return read_pictures(column, symbol, raw.folder, lambda n: f"{raw.origin}, {raw.place(n)}")
    given = as_array(column)
    if len(given) != raw.count:
        raise DataError(f"{what} needs numbers in the same shape for every example: {symbol.type}")
    array = as_tensor_layout(given, kind.shape, what)
    if array.shape[1:] != (*shape(symbol.type), *kind.shape):
        found = given.shape[1:]
        why = "; uint8 images are channels-last" * (
            given.dtype == np.uint8 and len(kind.shape) == 3
        )
        raise DataError(
            f"{what} has examples of shape {found}, but the input is {symbol.type}{why}"
        )
    return array
