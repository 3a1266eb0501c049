"""Users' columns as they come: from files, NumPy, torch or pandas."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.errors import DataError
from terpy.language.types import Value
from terpy.language.values import rounded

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

    def each(self, read: Callable[..., Value], *columns: Iterable[Any]) -> list[Value]:
        """`map`, with the example's place in any error."""
        values = []
        for position, row in enumerate(zip(*columns, strict=True)):
            try:
                values.append(read(*row))
            except DataError as error:
                raise DataError(f"{self.origin}, {self.place(position)}: {error}") from None
        return values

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
        arrays = {str(name): _off_pandas(array) for name, array in arrays.items()}
        lengths = {name: _rows(array) for name, array in arrays.items()}
        if len(set(lengths.values())) > 1 or () in lengths.values():
            found = ", ".join(f"'{name}' has {sum(length)}" for name, length in lengths.items())
            raise DataError(f"{origin}: each array needs one row for each example, but {found}")
        return cls(arrays, sum(next(iter(lengths.values()), ())), origin, numbered)


def _off_pandas(array: Any) -> Any:
    if is_instance(array, "pandas", "DataFrame"):
        matrix = array.to_numpy()
        return array.to_numpy(object, na_value=None) if matrix.dtype == object else matrix
    return series_values(array) if is_instance(array, "pandas", "Series") else array


def _rows(column: Any) -> tuple[int, ...]:
    """The length of the first axis, if there is one. A list may be ragged."""
    return (len(column),) if isinstance(column, list | tuple) else as_array(column).shape[:1]


def numbered(position: int) -> str:
    return f"example {position + 1}"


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
    """Refuse whole numbers too large for their type of float to tell from their neighbours.

    This must come before they are made Python's floats, which would hide that type.
    """
    if hasattr(values, "dtype") and (array := as_array(values)).dtype.kind == "f":
        large = np.isfinite(array) & (abs(array) >= 2 ** (np.finfo(array.dtype).nmant + 1))
        if large.any():
            raise rounded(name, array[large][0].item())
