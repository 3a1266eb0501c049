"""Examples in a table, with one column for each cell: `k`, `x[0]`, `x[1]`."""

import re
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.data.columns import RawColumns, task_names
from terpy.data.examples import column_header
from terpy.data.numbers import read_numbers
from terpy.data.tables import read_table
from terpy.errors import DataError
from terpy.language import typed as t
from terpy.language.types import Discrete, cell_name, cell_type, full_shape
from terpy.language.values import cell_from_python

HEADER = re.compile(r"(.*?)\s*((?:\[[\s0-9,]{1,40}\]\s*)*)", re.DOTALL)
BLANKS = ("", "_", "nan", "NaN", "NA", "null")


def read_csv_examples(path: Path, program: t.Program, rename: Mapping[str, str]) -> RawColumns:
    ports = {port.name: port for port in program.inputs + program.outputs}
    expected = [
        column_header(name, (0,) * len(full_shape(port.type))) for name, port in ports.items()
    ]
    table = read_table(path, [*expected, *rename])
    headers: dict[str, dict[tuple[int, ...], str]] = {}
    for column in table.columns:
        parts = HEADER.fullmatch(column)
        assert parts, "every text matches"
        name = next((seen for seen in headers if seen.casefold() == parts[1].casefold()), parts[1])
        name = parts[1] if parts[1] in ports and name in ports else name
        cells, place = headers.setdefault(name, {}), tuple(map(int, re.findall(r"\d+", parts[2])))
        if cells.setdefault(place, column) != column:
            raise DataError(f"{path}: the columns '{cells[place]}' and '{column}' are one cell")

    names = task_names(headers, program, rename, str(path))
    columns = dict.fromkeys(headers)
    try:
        for name, port in names.items():
            columns[name] = _column(table, headers[name], ports[port])
    except DataError as error:
        raise DataError(f"{path}, {error}") from None
    return RawColumns(columns, len(table), str(path), lambda row: f"line {table.index[row]}")


def _column(table: pd.DataFrame, headers: dict[tuple[int, ...], str], port: t.Symbol) -> Any:
    lengths, kind = full_shape(port.type), cell_type(port.type)
    if lengths and list(headers) == [()] and isinstance(kind, Discrete):
        return [text or None for text in table[headers[()]]]
    paths = list(product(*map(range, lengths)))
    for place in headers.keys() - paths:
        raise DataError(f"column '{headers[place]}': {port.name} is {port.type}, with no such cell")
    cells: list[NDArray[Any]] = []
    for place in paths:
        if place in headers:
            column = table[headers[place]]
            is_discrete = isinstance(kind, Discrete)
            cells.append(_cells(column, kind) if is_discrete else read_numbers(column))  # type: ignore[arg-type]
        elif port.role == "output":
            cells.append(np.full(len(table), None))
        else:
            raise DataError(f"header: there is no column for {cell_name(port.name, place)}")
    return np.stack(cells, axis=1).reshape(len(table), *lengths)


def _cells(column: "pd.Series[str]", kind: Discrete) -> NDArray[Any]:
    codes, texts = pd.factorize(column.to_numpy(object))
    values = []
    for code, text in enumerate(texts):
        try:
            values.append(
                None
                if text in BLANKS and text not in getattr(kind, "members", ())
                else cell_from_python(text, kind, str(column.name))
            )
        except DataError as error:
            raise DataError(f"line {column.index[codes == code][0]}: {error}") from None
    plain = None not in values and max(abs(kind.low), kind.high) < 2**63
    return np.array(values, np.int64 if plain else object)[codes]
