"""Which cell of which input or output each of a table's columns is."""

import re
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

import pandas as pd

from terpy.data.names import matching
from terpy.errors import DataError
from terpy.language import typed as t
from terpy.language.types import List, full_shape, shape

HEADER = re.compile(r"(.*?)\s*((?:\[[\s0-9,]{1,40}\]\s*)*)", re.DOTALL)
OTHERS = "*"
"""To `rename`, this is every column that the task has no name for."""
NAMELESS = re.compile(r"(column|Unnamed:) \d+")
"""What terpy and pandas call a column with no header."""

Cells = dict[tuple[int, ...], "pd.Series[Any]"]
"""The columns of one input or output, by their place in it."""


def grouped_columns(
    table: pd.DataFrame, ports: Mapping[str, t.Symbol], rename: Mapping[str, str]
) -> dict[str, Cells]:
    """The columns of each input or output, under the name that the table has for it."""
    groups = _by_header(table, ports)
    others = [name for name in groups if not (matching(name, ports) or matching(name, rename))]
    order = {header: position for position, header in enumerate(table)}
    columns = [column for name in others for column in groups[name].values()]
    columns.sort(key=lambda column: order[column.name])
    if OTHERS in rename and OTHERS not in groups:
        port = ports.get(matching(rename[OTHERS], ports) or "")
        for name in others:
            del groups[name]
        return groups | {OTHERS: _in_order(columns, port) if port else {}}
    # Columns are taken by position only on request, since another file may order them otherwise.
    given = [rename.get(name, name) for name in groups]
    for name, port in ports.items():
        is_missing = port.role == "input" and not matching(name, given)
        if is_missing and 1 < prod(full_shape(port.type)) <= len(columns):
            raise DataError(
                f"there are no columns for the input '{name}', such as {name}[0]; --rename "
                f"'*={name}' gives it, in order, those that the task has no name for: "
                + _listed(columns)
            )
    return groups


def _by_header(table: pd.DataFrame, ports: Mapping[str, t.Symbol]) -> dict[str, Cells]:
    groups: dict[str, Cells] = {}
    spellings: dict[str, str] = {}
    for header, column in table.items():
        parts = HEADER.fullmatch(str(header))
        assert parts, "every text matches"
        name = spellings.setdefault(parts[1].casefold(), parts[1])
        name = parts[1] if parts[1] in ports and name in ports else name
        cells, place = groups.setdefault(name, {}), tuple(map(int, re.findall(r"\d+", parts[2])))
        if place in cells:
            raise DataError(f"the columns '{cells[place].name}' and '{header}' are one cell")
        cells[place] = column
    return groups


def _in_order(columns: "list[pd.Series[Any]]", port: t.Symbol) -> Cells:
    nameless = [column.name for column in columns if NAMELESS.fullmatch(str(column.name))]
    if len(nameless) == 1 < len(columns):
        raise DataError(
            f"'{nameless[0]}' has no header, like the row numbers that pandas writes; "
            f"--rename '{nameless[0]}=' drops it"
        )
    shapes = [shape(port.type), full_shape(port.type)]
    if isinstance(port.type, List):
        shapes = [(max(1, len(columns) // prod(each[1:])), *each[1:]) for each in shapes]
    for lengths in shapes:
        if prod(lengths) == len(columns):
            return dict(zip(product(*map(range, lengths)), columns, strict=True))
    raise DataError(
        f"{port.name} is {port.type}, but '*' is {len(columns)} columns ({_listed(columns)}); "
        "--rename NAME=OUTPUT makes one an output, and --rename NAME= drops it"
    )


def _listed(columns: "list[pd.Series[Any]]") -> str:
    names = [str(column.name) for column in columns]
    return ", ".join(names if len(names) < 7 else [*names[:3], "...", *names[-2:]])
