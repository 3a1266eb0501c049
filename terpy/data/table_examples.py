"""Examples in a table's file or a DataFrame, with one column for each cell: `k`, `x[0]`, `x[1]`."""

import re
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.data.columns import GIVEN, RawColumns, refuse_rounded, series_values, task_names
from terpy.data.examples import column_header, value_type
from terpy.data.forms import DECIMAL_COMMA
from terpy.data.numbers import read_numbers
from terpy.data.tables import read_table
from terpy.errors import DataError
from terpy.language import typed as t
from terpy.language.types import Discrete, cell_name, cell_type, full_shape, shape
from terpy.language.values import cell_from_python

HEADER = re.compile(r"(.*?)\s*((?:\[[\s0-9,]{1,40}\]\s*)*)", re.DOTALL)
BLANKS = ("", "_", "nan", "NaN", "NA", "null")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([,. \u00a0\u202f'’])\d{3})(?:\1\d{3})*")

Cells = dict[tuple[int, ...], "pd.Series[Any]"]
"""The columns of one input or output, by their place in it."""


def read_table_examples(path: Path, program: t.Program, rename: Mapping[str, str]) -> RawColumns:
    expected = [
        column_header(port.name, (0,) * len(lengths))
        for port in program.inputs + program.outputs
        for lengths in (full_shape(port.type), shape(port.type))
    ]
    table = read_table(path, [*expected, *rename])
    columns = _columns(table, program, rename, str(path), _from_text)
    return RawColumns(columns, len(table), str(path), lambda row: f"line {table.index[row]}")


def read_frame(frame: pd.DataFrame, program: t.Program, rename: Mapping[str, str]) -> RawColumns:
    """A cell may also hold a whole array."""
    columns = _columns(frame, program, rename, GIVEN, _from_values)
    return RawColumns(columns, len(frame), GIVEN, lambda row: f"row {frame.index[row]}")


def _columns(
    table: pd.DataFrame,
    program: t.Program,
    rename: Mapping[str, str],
    origin: str,
    read: Callable[[Cells, t.Symbol], Any],
) -> dict[str, Any]:
    ports = {port.name: port for port in program.inputs + program.outputs}
    groups: dict[str, Cells] = {}
    for header, column in table.items():
        parts = HEADER.fullmatch(str(header))
        assert parts, "every text matches"
        name = next((seen for seen in groups if seen.casefold() == parts[1].casefold()), parts[1])
        name = parts[1] if parts[1] in ports and name in ports else name
        cells, place = groups.setdefault(name, {}), tuple(map(int, re.findall(r"\d+", parts[2])))
        if place in cells:
            raise DataError(
                f"{origin}: the columns '{cells[place].name}' and '{header}' are one cell"
            )
        cells[place] = column

    names = task_names(groups, program, rename, origin)
    try:
        return dict.fromkeys(groups) | {n: read(groups[n], ports[p]) for n, p in names.items()}
    except DataError as error:
        raise DataError(f"{origin}, {error}") from None


def _from_text(cells: Cells, port: t.Symbol) -> Any:
    kind = cell_type(port.type)
    if not isinstance(kind, Discrete):
        if _has_whole_cells(cells, port):
            return _stacked(cells, port, lambda column: column.to_numpy(object))
        if list(cells) == [()]:
            first = cell_name(port.name, (0,) * len(shape(port.type)))
            raise DataError(f"header: {port.name} needs a column for each picture, from {first} on")
        return _stacked(cells, port, read_numbers)
    if full_shape(port.type) and list(cells) == [()]:
        return [text or None for text in cells[()]]
    return _stacked(cells, port, lambda column: _cells(column, kind))


def _from_values(cells: Cells, port: t.Symbol) -> Any:
    if isinstance(cell_type(port.type), Discrete):
        for column in cells.values():
            refuse_rounded(column, str(column.name))
    if list(cells) == [()]:
        return series_values(cells[()])
    values = _stacked(cells, port, lambda column: np.fromiter(series_values(column), object))
    return values.tolist()


def _has_whole_cells(cells: Cells, port: t.Symbol) -> bool:
    """Whether each column stands for a whole tensor, as a picture's path does, not for a number."""
    return all(len(place) == len(shape(port.type)) for place in cells)


def _stacked(
    cells: Cells, port: t.Symbol, read: "Callable[[pd.Series[Any]], NDArray[Any]]"
) -> NDArray[Any]:
    lengths = (shape if _has_whole_cells(cells, port) else full_shape)(port.type)
    count = len(next(iter(cells.values())))
    paths = list(product(*map(range, lengths)))
    for place in cells.keys() - paths:
        header = cells[place].name
        raise DataError(f"column '{header}': {port.name} is {port.type}, with no such cell")
    arrays = []
    for place in paths:
        if place in cells:
            arrays.append(read(cells[place]))
        elif port.role == "output":
            arrays.append(np.full(count, None))
        else:
            raise DataError(f"header: there is no column for {cell_name(port.name, place)}")
    return np.stack(arrays, axis=1).reshape(count, *lengths)


def _ungrouped(texts: list[str], decimal_comma: bool) -> list[str]:
    """Whole numbers without their thousands separators, where those cannot be decimal marks."""
    grouped = {text: parts[1] for text in texts if (parts := GROUPED.fullmatch(text))}
    # 1,000 may be one, but beside 1,250 or 1,000,000 among whole numbers it is a thousand.
    sure = {
        mark
        for text, mark in grouped.items()
        if mark not in ".,"
        or text.count(mark) > 1
        or (mark == ("." if decimal_comma else ",") and not text.endswith("000"))
    }
    return [
        text.replace(grouped[text], "") if grouped.get(text) in sure else text for text in texts
    ]


def _cells(column: "pd.Series[str]", kind: Discrete) -> NDArray[Any]:
    codes, texts = pd.factorize(column.to_numpy(object))
    values = []
    for code, text in enumerate(_ungrouped(list(texts), column.attrs.get(DECIMAL_COMMA, False))):
        try:
            values.append(
                None
                if text in BLANKS and text not in getattr(kind, "members", ())
                else cell_from_python(text, kind, str(column.name))
            )
        except DataError as error:
            raise DataError(f"line {column.index[codes == code][0]}: {error}") from None
    return np.array(values, object if None in values else value_type(kind))[codes]
