"""Checking users' columns against a task's inputs and outputs."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.data.examples import Columns, Examples, columns_of, position_type, unobserved
from terpy.data.images import as_tensor_layout
from terpy.data.lists import BLANKS, cut_to, may_be_text, numbered_items, parse_list
from terpy.data.names import length_ports, task_names
from terpy.data.picture_columns import named_pictures, read_pictures
from terpy.data.raw_columns import RawColumns, as_array, refuse_rounded
from terpy.errors import DataError
from terpy.language import typed as t
from terpy.language.types import (
    Discrete,
    Tensor,
    Value,
    cell_type,
    has_list,
    is_discrete,
    is_tensor,
    shape,
)
from terpy.language.values import from_python


def to_examples(raw: RawColumns, program: t.Program, rename: Mapping[str, str]) -> Examples:
    if raw.count == 0:
        raise DataError(f"{raw.origin}: there are no examples")
    names = task_names(raw.columns, program, rename, raw.origin)
    given = {port: raw.columns[name] for name, port in names.items()}
    columns: Columns = {}
    for port in program.inputs + program.outputs:
        if port.name in given:
            columns |= _columns(raw, _without_padding(raw, given, port), port)
        elif port.role == "input":
            raise DataError(f"there are no values for the input '{port.name}' in {raw.origin}")
        elif lengths := [part.name for part in length_ports(port) if part.name in given]:
            raise DataError(f"{raw.origin} has {lengths[0]}, but not '{port.name}' itself")
        else:
            columns |= unobserved([port], raw.count)
    return Examples(columns, raw.count)


def _without_padding(raw: RawColumns, given: Mapping[str, Any], port: t.Symbol) -> Any:
    """A list that comes with its lengths is padded."""
    parts = length_ports(port)
    missing = [part.name for part in parts if part.name not in given]
    if len(missing) == len(parts):
        return given[port.name]
    if missing:
        raise DataError(f"{raw.origin} has some lengths of '{port.name}', but not {missing[0]}")
    lengths = [Examples(_columns(raw, given[p.name], p), raw.count).values(p) for p in parts]
    column = _checked(raw, given[port.name], port)
    return raw.each(lambda row, *each: cut_to(each, row, port.type, port.name), column, *lengths)


def _columns(raw: RawColumns, column: Any, port: t.Symbol) -> Columns:
    if is_tensor(port.type):
        if has_list(port.type):
            return _tensor_lists(raw, column, port)
        return {port.name: _tensors(raw, column, port)}
    # As a plain array, a masked one would show whatever is under its mask.
    may_be_plain = not (has_list(port.type) or has_mask(column, len(shape(port.type))))
    if may_be_plain and (plain := _plain(as_array(column), port)) is not None:
        return {port.name: plain}
    return columns_of(port, raw.each(partial(_value, port), _checked(raw, column, port)))


def has_mask(part: Any, depth: int) -> bool:
    """Whether this is a masked array, or has one within so many levels of lists."""
    if depth and isinstance(part, list | tuple):
        return any(has_mask(item, depth - 1) for item in part)
    return isinstance(part, np.ma.MaskedArray)


def _value(port: t.Symbol, given: Any) -> Value:
    if isinstance(given, str) and has_list(port.type) and not may_be_text(port.type):
        given = None if given in BLANKS else parse_list(given, port.type, port.name)
    return from_python(given, port.type, port.name, blanks=port.role == "output")


def _plain(array: NDArray[Any], port: t.Symbol) -> NDArray[Any] | None:
    """The column, if NumPy alone can tell that all of it is right."""
    kind = cell_type(port.type)
    if array.dtype.kind not in "biuf" or array.shape[1:] != shape(port.type):
        return None
    if not isinstance(kind, Discrete):
        reals = array.astype(np.float64)
        allowed = ~np.isinf(reals) if port.role == "output" else np.isfinite(reals)
        return reals if allowed.all() else None
    if array.dtype.kind == "f" or not kind.low <= int(array.min()) <= int(array.max()) < kind.high:
        return None
    exact = np.int64 if max(-kind.low, kind.high) < 2**62 else object
    return np.asarray(array.astype(exact) - kind.low, position_type(kind))


def _checked(raw: RawColumns, column: Any, port: t.Symbol) -> Any:
    """What only an array's type can tell, before it is taken apart."""
    if is_discrete(port.type):
        for part in [column] if str(getattr(column, "dtype", "object")) != "object" else column:
            refuse_rounded(part, f"{raw.origin}: {port.name}")
    if (
        isinstance(column, np.ndarray)
        and column.dtype.kind == "U"
        and not (has_list(port.type) and column.ndim == 1)
    ):
        # An array of text has no other way to leave a cell unobserved.
        column, blanks = column.astype(object), column == ""
        column[blanks] = None
    return column


def _tensor_lists(raw: RawColumns, column: Any, port: t.Symbol) -> Columns:
    kind, items = cell_type(port.type), list[Any]()
    assert isinstance(kind, Tensor)
    columns = columns_of(
        port, raw.each(lambda row: numbered_items(row, port.type, port.name, items), column)
    )
    present = columns[port.name] >= 0
    rows = present.nonzero()[0].tolist()
    each = replace(raw, count=len(items), place=lambda item: raw.place(rows[item]))
    tensors = _tensors(each, items, replace(port, type=kind)) if items else np.zeros(1, np.uint8)
    columns[port.name] = np.zeros((*present.shape, *kind.shape), tensors.dtype)
    columns[port.name][present] = tensors
    return columns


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
        found, is_image = given.shape[1:], given.dtype == np.uint8 and len(kind.shape) == 3
        why = "; uint8 images are channels-last" if is_image else ""
        raise DataError(
            f"{what} has examples of shape {found}, but the input is {symbol.type}{why}"
        )
    return array
