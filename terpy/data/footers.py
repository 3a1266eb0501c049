"""Telling units, notes and totals from a table's data. A row that may be data is never dropped."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.data.numbers import CURRENCY, MEASURES, as_amount
from terpy.errors import DataError

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

LONGEST_FOOTER = 30
CAPTION = re.compile(r"(?i)(data )?(sources?|(foot)?notes?|quelle|fuente|fonte)\s*:")
REMARK = re.compile(
    r"(?i)[*†©#]+\s*\w+\W+\w|\(?\d+ (rows?|records?)\b"
    r"|(copyright|generated|exported|printed|downloaded|last updated|end of report)\b(\W+\w|$)"
)
TOTAL = re.compile(r"(?i)(.+ )?(sub-?)?totals?( .+|:)?|(sum|summe|gesamt|insgesamt|totale):?")
STATISTIC = re.compile(r"(?i)(average|mean|median|count|min|max):?")
LABEL_COLUMNS = 3
"""How far from the left the label of a row of totals is looked for."""
UNIT = re.compile(rf"\[\D+\]|\(\D+\)|%|s|days|{CURRENCY}")
CELLS_UNDER_A_UNIT = 20
"""How many filled cells tell whether a column holds numbers."""


def without_units(table: pd.DataFrame) -> pd.DataFrame:
    """The first row is dropped if it holds only units, each above a column of numbers."""
    if len(table) < 2:
        return table
    filled = {name: text for name, text in table.iloc[0].items() if text not in ("", "-")}
    for name, text in filled.items():
        if text.strip("[]()") not in MEASURES and not UNIT.fullmatch(text):
            return table
        below = table[name].to_numpy()[1:]
        sample = below[below != ""][:CELLS_UNDER_A_UNIT]
        if text in below or 2 * sum(as_amount(cell) is not None for cell in sample) <= len(sample):
            return table
    return table.iloc[1:] if filled else table


def without_notes(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """The rows down to the footer, such as `Source: ...`, if there is one."""
    tail: deque[Row] = deque()
    for row in rows:
        tail.append(row)
        if len(tail) > LONGEST_FOOTER:
            yield tail.popleft()
    last, end = list(tail), len(tail)
    for at in range(len(last) - 1, 0, -1):
        (line, cells), (above, cells_above) = last[at], last[at - 1]
        texts = [text for cell in cells if (text := cell.strip())]
        apart = line > above + 1 + "".join(cells_above).count("\n")
        alone = width > 1 and len(texts) == 1
        prose = alone and " " in texts[0] and as_amount(texts[0]) is None
        caption = CAPTION.match(texts[0]) and (alone or apart or len(texts) != width)
        if (
            caption
            or (alone and REMARK.match(texts[0]))
            or (prose and apart and len(cells) < width)
        ):
            end = at
        elif not prose:
            break
    yield from last[:end]


def without_totals(table: pd.DataFrame) -> pd.DataFrame:
    """A row is dropped only if it is labelled as a total and adds up the rows above it."""
    if len(table) < 3 or table.shape[1] < 2:
        return table
    labelled: dict[str, list[int]] = defaultdict(list)
    for _, column in table.iloc[:, :LABEL_COLUMNS].items():
        labels = [text for text in column.unique() if TOTAL.fullmatch(text)]
        for row in np.flatnonzero(column.isin(labels)).tolist():
            if not _is_named_total(table, row, column.iloc[row]):
                labelled[column.iloc[row].casefold()].append(row)
    if not labelled and table.iloc[-1, 0]:
        return table

    cells = table.to_numpy(object)
    sums = _Sums(cells, sorted({row for rows in labelled.values() for row in rows}))
    # A label such as the "total" of "total or partial" is a category, unless it always adds up.
    totals = {row for rows in labelled.values() if all(map(sums.add_up, rows)) for row in rows}
    end = max(totals, default=len(cells)) + 1
    if all(STATISTIC.fullmatch(next(filter(None, row), "")) for row in cells[end:]):
        totals.update(range(end, len(cells)))

    last, place = len(cells) - 1, f"line {table.index[-1]}"
    if last not in totals:
        label = next((label for label, rows in labelled.items() if rows == [last]), "")
        if sums.words[last] == 1 and re.fullmatch(r"(grand )?totals?:?", label):
            raise DataError(
                f"{place}: '{next(filter(TOTAL.fullmatch, cells[last]))}' looks like a row of "
                "totals, but does not add up; delete the row, or rename it if it is data"
            )
        if not sums.words[last] and all(cells[:last, 0]) and sums.add_up(last, addends=3):
            raise DataError(
                f"{place}: the row holds the sums of the rows above; "
                "write Total in its first cell, or move it up if it is data"
            )
    return table.drop(table.index[sorted(totals)]) if totals else table


def _is_named_total(table: pd.DataFrame, row: int, label: str) -> bool:
    """Whether a name such as Total Recall begins a row that ends in a category, as data does."""
    last = table.iloc[:, -1].to_numpy()
    is_name = re.match(r"(?i)total .", label) and label == table.iloc[row, 0]
    is_word = re.search(r"[^\W\d]", last[row]) and as_amount(last[row]) is None
    # Total North, in a row that says North, sums that group.
    is_of_group = label.partition(" ")[2].strip() in table.iloc[row].tolist()
    return bool(is_name and is_word and not is_of_group and last[row] in last[:row])


class _Sums:
    """Running sums of each column, without the rows that are labelled as totals."""

    def __init__(self, cells: NDArray[np.object_], labelled: list[int]) -> None:
        codes, texts = pd.factorize(cells.ravel())
        self.codes, self.labelled = codes.reshape(cells.shape), np.array([-1, *labelled])
        self.numbers = np.array([_readings(text) for text in texts])
        is_word = np.isnan(self.numbers[:, 0, 0]) & (texts != "") & (texts != "-")
        self.words = is_word[self.codes].sum(1)
        addends = np.nan_to_num(self.numbers[:, :, 0], posinf=0, neginf=0)[self.codes]
        addends[labelled] = 0
        addends = np.concatenate([np.zeros_like(addends[:1]), addends])
        self.counts = (addends != 0).cumsum(0, np.int32)
        self.sums = addends.cumsum(0, out=addends)

    def add_up(self, row: int, addends: int = 2) -> bool:
        """Whether it sums all the rows above, or those since the last total."""
        given, unit = np.moveaxis(self.numbers[self.codes[row]], -1, 0)
        filled = ~np.isnan(given[:, 0])
        for start in (0, self.labelled[np.searchsorted(self.labelled, row) - 1] + 1):
            count = self.counts[row] - self.counts[start]
            # Rounding errors grow as the root of the count. Whole numbers are taken as exact.
            slack = unit * np.sqrt(count) + 1e-9 * abs(given)
            equal = abs(self.sums[row] - self.sums[start] - given) <= slack
            telling = (equal & (count >= addends)).any()
            # Beside a label alone, other columns may hold averages.
            if telling and (self.words[row] == 1 or equal.any(1)[filled].all()):
                return True
            # The subtotal of a group of one row.
            if self.words[row] == 1 and row - start == 1 and count.any() and start > 0:
                return bool(equal.any(1)[filled].all())
        return False


def _readings(text: str) -> list[tuple[float, float]]:
    """With a decimal point and with a decimal comma: the value, and the unit of its last digit."""
    if (amount := as_amount(text)) is None:
        return [(np.nan, 0.0)] * 2
    marks = (amount.marks[0], amount.marks[-1])
    decimals = [len(amount.digits.partition(mark)[2]) for mark in marks]
    return [(amount.value(m), 10.0**-d if d else 0.0) for m, d in zip(marks, decimals, strict=True)]
