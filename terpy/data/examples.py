"""Examples, held as one array for each field of each input and output."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.data.images import to_float
from terpy.language import typed as t
from terpy.language.ports import Field, fields, padded, unpadded
from terpy.language.types import (
    Discrete,
    List,
    Type,
    Value,
    axes,
    cell_count,
    cell_type,
    discrete_cell,
    flatten,
    has_list,
    is_discrete,
    is_real,
    is_tensor,
    shape,
)

UNOBSERVED = -1
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Examples:
    """A discrete column is `[count, *shape]`: each value's position in its type, or UNOBSERVED.

    A real column is float64, with NaN where unobserved. A tensor column is
    `[count, *shape, *tensor shape]`, in uint8 or float32. A list has a column for each of its
    `ports.fields`; its padding is 0 in an input, and unobserved in an output.
    """

    columns: Columns
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice | Sequence[int] | NDArray[Any]) -> "Examples":
        count = len(range(self.count)[rows]) if isinstance(rows, slice) else len(rows)
        return Examples({name: column[rows] for name, column in self.columns.items()}, count)

    def chunks(self, size: int) -> Iterator["Examples"]:
        return (self[start : start + size] for start in range(0, self.count, size))

    def cells(self, symbols: Sequence[t.Symbol]) -> NDArray[Any]:
        """The discrete fields of these ports, side by side: `[count, cells]`."""
        parts = [self._flat(field) for field in fields_of(symbols) if is_discrete(field.type)]
        return np.concatenate([np.zeros((self.count, 0), np.int32), *parts], axis=1)

    def reals(self, symbols: Sequence[t.Symbol]) -> NDArray[np.float64]:
        """Their real fields, likewise."""
        parts = [self._flat(field) for field in fields_of(symbols) if is_real(field.type)]
        return np.concatenate([np.zeros((self.count, 0)), *parts], axis=1)

    def values(self, symbol: t.Symbol, handles: Value = None) -> list[Value]:
        """A port as the language's values, with None where unobserved.

        For tensors, `handles` stands for the padded cells of every example.
        """
        parts = [
            [handles] * self.count if is_tensor(field.type) else self._values(field)
            for field in fields(symbol.name, symbol.type)
        ]
        if not has_list(symbol.type):
            return parts[0]
        return [unpadded(row, symbol.type) for row in zip(*parts, strict=True)]

    def present(self, port: t.Symbol, depth: int | None = None) -> NDArray[np.bool_]:
        """`[count, *shape[:depth]]`: which cells are items of the port's lists, and not padding."""
        lengths = (self.columns[field.name] for field in fields(port.name, port.type))
        return presence(port.type, self.count, lengths, depth)

    def observing(self, outputs: Sequence[t.Symbol]) -> NDArray[np.intp]:
        """The rows that observe any cell of these outputs."""
        outputs = outputs if self else ()
        discrete, real = self.cells(outputs) != UNOBSERVED, ~np.isnan(self.reals(outputs))
        return np.flatnonzero(discrete.any(1) | real.any(1))

    def groups(self, symbols: Sequence[t.Symbol]) -> NDArray[np.intp]:
        """For each example, the row of the first that is the same in these columns."""
        parts = [self.cells(symbols), np.zeros(self.count, np.int32)]
        if (reals := self.reals(symbols)).size:
            # Equal reals get equal bits: -0.0 becomes 0.0, and NaN infinity, which no real is.
            reals += 0.0
            parts.append(np.fmin(reals, np.inf, out=reals).view(np.int64))
        cells = np.ascontiguousarray(np.column_stack(parts))
        keys: Iterable[object]
        if cells.dtype == object:
            keys = map(tuple, cells.tolist())
        else:
            keys = cells.view(f"V{cells.itemsize * cells.shape[1]}").ravel().tolist()
        seen: dict[object, int] = {}
        return np.fromiter(map(seen.setdefault, keys, range(self.count)), np.intp, self.count)

    def distinct(self, symbols: Sequence[t.Symbol]) -> "Examples":
        return self[np.flatnonzero(self.groups(symbols) == np.arange(self.count))]

    def _flat(self, field: Field) -> NDArray[Any]:
        return self.columns[field.name].reshape(self.count, cell_count(field.type))

    def _values(self, field: Field) -> list[Value]:
        column, lengths = self._flat(field), shape(field.type)
        cells = column.astype(object)
        if is_real(field.type):
            cells[np.isnan(column)] = None
        else:
            cells += discrete_cell(field.type).low
            cells[column == UNOBSERVED] = None
        values: list[Value] = cells.ravel().tolist()
        for length in reversed(lengths):
            values = list(zip(*[iter(values)] * length, strict=True))
        return values


NO_EXAMPLES = Examples({}, 0)


def fields_of(ports: Iterable[t.Symbol]) -> list[Field]:
    return [field for port in ports for field in fields(port.name, port.type)]


def presence(
    kind: Type, count: int, lengths: Iterable[NDArray[Any]], depth: int | None = None
) -> NDArray[np.bool_]:
    """As `Examples.present`, from the columns of the lengths."""
    given, mask = iter(lengths), np.ones(count, np.bool_)
    for axis in axes(kind)[:depth]:
        length = next(given) if isinstance(axis, List) else axis.length
        mask = mask[..., None] & (np.arange(axis.length) < np.expand_dims(length, -1))
    return mask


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


def columns_of(port: t.Symbol, values: Sequence[Value]) -> Columns:
    """The inverse of `Examples.values`, for each field. A whole value may be None.

    Tensors stay handles, in int64, and there the padding is UNOBSERVED.
    """
    parts = fields(port.name, port.type)
    rows = [padded(value, port.type) if parts[1:] or value is None else [value] for value in values]
    is_padding = port.role == "input" and has_list(port.type)
    return {
        field.name: _column(field.type, [row[at] for row in rows], is_padding)
        for at, field in enumerate(parts)
    }


def examples_of(ports: Sequence[t.Symbol], rows: Sequence[Sequence[Value]]) -> Examples:
    """Each row has a value for each port."""
    columns: Columns = {}
    for at, port in enumerate(ports):
        columns |= columns_of(port, [row[at] for row in rows])
    return Examples(columns, len(rows))


def unobserved(outputs: Iterable[t.Symbol], count: int) -> Columns:
    blanks = (columns_of(port, [None]).items() for port in outputs)
    return {name: row.repeat(count, 0) for port in blanks for name, row in port}


def _column(kind: Type, values: Sequence[Value], is_padding: bool) -> NDArray[Any]:
    """`is_padding` is whether None stands for that, and not for what is unobserved."""
    cell = cell_type(kind)
    blank: float
    if isinstance(cell, Discrete):
        low, blank, dtype = cell.low, 0 if is_padding else UNOBSERVED, position_type(cell)
    elif is_real(kind):
        low, blank, dtype = 0, 0 if is_padding else np.nan, np.float64
    else:
        low, blank, dtype = 0, UNOBSERVED, np.int64
    cells = [blank if c is None else c - low for value in values for c in flatten(value)]
    return np.array(cells, dtype).reshape(len(values), *shape(kind))
