"""Examples, held as one array for each input and output."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.data.images import to_float
from terpy.language import typed as t
from terpy.language.types import (
    Discrete,
    Value,
    cell_count,
    discrete_cell,
    flatten,
    is_discrete,
    nest,
    shape,
)

UNOBSERVED = -1


@dataclass(frozen=True, eq=False)
class Examples:
    """A discrete column is `[count, *shape]`: each value's position in its type, or UNOBSERVED.

    A tensor column is `[count, *shape, *tensor shape]`, in uint8 or float32.
    """

    columns: dict[str, NDArray[Any]]
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice | Sequence[int] | NDArray[Any]) -> "Examples":
        count = len(range(self.count)[rows]) if isinstance(rows, slice) else len(rows)
        return Examples({name: column[rows] for name, column in self.columns.items()}, count)

    def chunks(self, size: int) -> Iterator["Examples"]:
        return (self[start : start + size] for start in range(0, self.count, size))

    def cells(self, symbols: Sequence[t.Symbol]) -> NDArray[Any]:
        """The discrete ones among these columns, side by side: `[count, cells]`."""
        parts = [
            self.columns[symbol.name].reshape(self.count, cell_count(symbol.type))
            for symbol in symbols
            if is_discrete(symbol.type)
        ]
        return np.concatenate([np.zeros((self.count, 0), np.int32), *parts], axis=1)

    def values(self, symbol: t.Symbol) -> list[Value]:
        """A discrete column as the language's values, with None where unobserved."""
        column = self.cells([symbol])
        cells = column.astype(object) + discrete_cell(symbol.type).low
        cells[column == UNOBSERVED] = None
        lengths = shape(symbol.type)
        return [nest(row, lengths) for row in cells.tolist()]

    def observing(self, outputs: Sequence[t.Symbol]) -> NDArray[np.intp]:
        """The rows that observe any cell of these outputs."""
        return np.flatnonzero((self.cells(outputs if self else ()) != UNOBSERVED).any(1))

    def groups(self, symbols: Sequence[t.Symbol]) -> NDArray[np.intp]:
        """For each example, the row of the first that is the same in these columns."""
        cells = np.column_stack([self.cells(symbols), np.zeros(self.count, np.int32)])
        if cells.dtype == object:
            seen: dict[tuple[int, ...], int] = {}
            keys = map(tuple, cells.tolist())
            return np.fromiter(map(seen.setdefault, keys, range(self.count)), np.intp, self.count)
        rows = np.ascontiguousarray(cells).view(f"V{cells.itemsize * cells.shape[1]}")
        _, firsts, inverse = np.unique(rows.ravel(), return_index=True, return_inverse=True)
        return firsts[inverse]

    def distinct(self, symbols: Sequence[t.Symbol]) -> "Examples":
        return self[np.flatnonzero(self.groups(symbols) == np.arange(self.count))]


NO_EXAMPLES = Examples({}, 0)


def concatenated(parts: Iterable[Examples]) -> Examples:
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts[0] if parts else NO_EXAMPLES
    columns = {}
    for name in parts[0].columns:
        arrays = [part.columns[name] for part in parts]
        if len({array.dtype == np.uint8 for array in arrays}) > 1:
            arrays = [to_float(array) for array in arrays]
        columns[name] = np.concatenate(arrays)
    return Examples(columns, sum(map(len, parts)))


def column_header(name: str, path: Sequence[int]) -> str:
    """A cell's name in a table."""
    return name + "".join(f"[{position}]" for position in path)


def position_type(kind: Discrete) -> Any:
    return np.int32 if kind.size < 2**31 else np.int64 if kind.size <= 2**63 else object


def value_type(kind: Discrete) -> Any:
    """The type of an array that holds these values exactly."""
    fitting = (each for each in (np.int64, np.uint64) if _holds(np.iinfo(each), kind))
    return next(fitting, object)


def _holds(limits: "np.iinfo[Any]", kind: Discrete) -> bool:
    return limits.min <= kind.low and kind.high - 1 <= limits.max


def column_of(symbol: t.Symbol, values: Sequence[Value]) -> NDArray[Any]:
    """The inverse of `Examples.values`."""
    kind = discrete_cell(symbol.type)
    cells = [UNOBSERVED if c is None else c - kind.low for value in values for c in flatten(value)]
    return np.array(cells, position_type(kind)).reshape(len(values), *shape(symbol.type))
