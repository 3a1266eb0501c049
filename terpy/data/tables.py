"""Reading tables as people save them: text or Excel, with titles, blank rows and footers."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from terpy.data.footers import Row, without_notes, without_totals, without_units
from terpy.data.forms import DECIMAL_COMMA
from terpy.errors import DataError, unknown_name
from terpy.files import fold, plain_line_ends, read_bytes

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 50
CHUNK_ROWS = 4096


def read_table(path: Path, expected: Collection[str] = ()) -> pd.DataFrame:
    """A table of stripped strings, "" for an empty cell, indexed by line number.

    `expected` names columns that the caller is looking for, which helps to find the header.
    """
    wanted = {fold(name) for name in expected}
    read = _open_workbook if path.suffix.lower() in (".xlsx", ".xlsm") else _open_text
    layout, rows, decimal_comma = read(path, wanted)
    try:
        table = without_totals(without_units(_read_body(rows, layout)))
    except DataError as error:
        raise DataError(f"{path}, {error}") from None
    table.attrs[DECIMAL_COMMA] = decimal_comma
    return table


def find_column(name: str, columns: Iterable[str]) -> str:
    """The column with this name, or else the only one that differs in case or spacing.

    >>> find_column("class", ["Age", "Class"])
    'Class'
    """
    known = list(columns)
    if name in known:
        return name
    alike = [column for column in known if fold(column) == fold(name)]
    if len(alike) > 1:
        raise DataError(f"'{name}' could be the column '{alike[0]}' or '{alike[1]}'")
    if not alike:
        raise DataError(unknown_name("column", name, known))
    return alike[0]


@dataclass(frozen=True)
class _Layout:
    separator: str
    header_line: int
    names: list[str]
    evidence: tuple[int, ...]


def _open_text(path: Path, wanted: set[str]) -> tuple[_Layout, Iterator[Row], bool]:
    if not (contents := read_bytes(path)):
        raise DataError(f"{path} is empty")
    # It follows a byte-order mark, and otherwise takes the first of these that fits every byte.
    decoded = UnicodeDammit(contents, user_encodings=["utf-8", "windows-1252"])
    text = plain_line_ends(decoded.unicode_markup or "")
    if decoded.contains_replacement_characters or "\0" in text:
        raise DataError(f"{path} is not a table that terpy reads; save it as CSV UTF-8 or .xlsx")
    if not re.search(rf"[^\s{SEPARATORS}]", text):
        raise DataError(f"{path} is empty")
    layouts = [found for s in SEPARATORS if (found := _guess_layout(_rows(text, s), s, wanted))]
    if not layouts:
        raise DataError(f"{path} has no header row; is a quote left open?")
    layout = max(layouts, key=lambda layout: layout.evidence)
    decimal_comma = layout.separator == ";" and bool(re.search(r",(?<=\d,)\d", text))
    return layout, _rows(text, layout.separator), decimal_comma


def _open_workbook(path: Path, wanted: set[str]) -> tuple[_Layout, Iterator[Row], bool]:
    """The first sheet with the most of the wanted columns."""
    from terpy.data.workbooks import read_sheets  # Only a workbook needs openpyxl.

    sheets = read_sheets(read_bytes(path), path)
    tables = [(found, rows) for rows in sheets if (found := _guess_layout(iter(rows), "", wanted))]
    if not tables:
        raise DataError(f"{path} is empty")
    layout, rows = max(tables, key=lambda table: table[0].evidence[0])
    return layout, iter(rows), False


def _rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything."""
    lines = (match.group() for match in re.finditer(r".*\n?", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and cells[-1].endswith("\n") and text.endswith(cells[-1]):
                raise DataError(f"line {line}: a quote is never closed")
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"line {line}: {error}; is a quote left open?") from None


def _guess_layout(rows: Iterator[Row], separator: str, wanted: set[str]) -> _Layout | None:
    """Where the header is if this is the separator, and how well the rows agree with it."""
    sample: list[Row] = []
    # A fault is reported when the body is read, if this is the separator.
    with suppress(DataError):
        sample.extend(islice(rows, SAMPLE_ROWS))
    if not sample:
        return None
    filled = [sum(1 for cell in cells if cell.strip()) for _, cells in sample]
    found = [len(wanted & set(map(fold, cells))) for _, cells in sample]
    usual = median_high([count for count in filled if count > 1] or [1])
    # A title fills few cells. The expected names overrule that, but never pick a row of data.
    first = next(at for at, count in enumerate(filled) if 2 * count > usual)
    candidates = [at for at, count in enumerate(filled) if at <= first or count > filled[first]]
    header = max(candidates, key=lambda at: (found[at], at == first, filled[at]))

    names = [cell.strip() for cell in sample[header][1]]
    while not names[-1]:
        names.pop()
    agreeing = sum(_fits(cells, len(names)) for _, cells in sample[header:])
    # One column of decimal commas looks like a title above two columns of numbers.
    named = header == 0 or not all(name.lstrip("-").isdigit() for name in names)
    evidence = (found[header], named, len(names) > 1, agreeing, len(names))
    return _Layout(separator, sample[header][0], names, evidence)


def _fits(cells: list[str], width: int) -> bool:
    return len(cells) >= width and not any(map(str.strip, cells[width:]))


def _read_body(rows: Iterator[Row], layout: _Layout) -> pd.DataFrame:
    names, width = layout.names, len(layout.names)
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise DataError(f"line {layout.header_line}: {count} columns are named '{name}'")
    rows = without_notes((row for row in rows if row[0] > layout.header_line), width)
    lines: list[int] = []
    chunks = [np.empty((0, width), object)]
    while chunk := list(islice(rows, CHUNK_ROWS)):
        for line, cells in chunk:
            if not _fits(cells, width):
                raise _misfit(line, cells, layout)
        lines += [line for line, _ in chunk]
        chunks.append(_stripped(np.array([cells[:width] for _, cells in chunk], object)))
    body = np.concatenate(chunks)
    # Joined files repeat their header.
    is_data = (body != np.array(names, object)).any(1) | (width == 1)
    columns = {
        name or f"column {at + 1}": body[is_data, at]
        for at, name in enumerate(names)
        if name or body[:, at].any()
    }
    return pd.DataFrame(columns, pd.Index(np.array(lines, int)[is_data]), dtype=object, copy=False)


def _misfit(line: int, cells: list[str], layout: _Layout) -> DataError:
    width = len(layout.names)
    if len(cells) < width:
        fix = "complete the row, or delete it if it is not data"
    else:
        fix = f"quote cells that hold {layout.separator!r}" if layout.separator else "name them all"
    return DataError(
        f"line {line}: the row has {len(cells)} cells, but the header on line "
        f"{layout.header_line} has {width}; {fix}"
    )


def _stripped(cells: NDArray[np.object_]) -> NDArray[np.object_]:
    """Strip each distinct text once; equal cells then share one string, which saves memory."""
    codes, texts = pd.factorize(cells.ravel())
    return np.array([text.strip() for text in texts], object)[codes].reshape(cells.shape)
