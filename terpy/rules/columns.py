"""What kind of values a column holds, and reading its cells as that kind."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.data.forms import PLAIN, Form, Texts
from terpy.data.numbers import infer_numbers, number_between, number_text, parse_numbers
from terpy.data.tables import read_table
from terpy.data.times import infer_times, native_times, parse_times, time_between, time_text
from terpy.errors import DataError
from terpy.files import composed, fold, without_leading_zeros

Table: TypeAlias = Path | str | pd.DataFrame
Cells: TypeAlias = "pd.Series[str]"
Values: TypeAlias = NDArray[np.float64] | pd.Categorical
"""Numbers with NaN for a missing one, or the keys of categories with "" for a missing one."""

MISSING = {"", "?", "-", "--", "..", "–", "—", "na", "n/a", "nan", "nat", "null", "none"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
"""Words for a missing number or date. Among categories they are ordinary values."""

WHOLE = re.compile(r"^(-?\d+)[.,]0$")
LEADING_ZERO = re.compile(r"\n0\d+\n")


def as_frame(table: Table, expected: list[str]) -> pd.DataFrame:
    """A file's table, or the given one with its columns named by strings."""
    if not isinstance(table, pd.DataFrame):
        return read_table(Path(table), expected)
    frame = table.rename(columns=str)
    if frame.columns.has_duplicates:
        raise DataError(f"two columns are named '{frame.columns[frame.columns.duplicated()][0]}'")
    return frame


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool
    """Whether its values are ordered: numbers, dates, times or durations."""
    case_matters: bool = False
    form: Form = PLAIN

    @classmethod
    def categorical(cls, cells: Cells) -> "Column":
        return cls._of_categories(Texts.of(cells))

    @classmethod
    def _of_categories(cls, texts: Texts) -> "Column":
        """Letter case matters only among short codes, such as the genotypes Aa and aa."""
        codes = {text for text in _spelled(texts) if len(text) <= 2}
        return cls(str(texts.cells.name), False, len(set(map(fold, codes))) < len(codes))

    @classmethod
    def infer(cls, cells: Cells) -> tuple["Column", Values]:
        """The column that holds these cells, and their values."""
        name = str(cells.name)
        if cells.dtype.kind in "iuf":
            return cls(name, True), cells.to_numpy(np.float64, na_value=np.nan)
        if cells.dtype.kind in "mM":
            form, values = native_times(cells)
            return cls(name, True, form=form), values
        texts, form = Texts.of(cells), PLAIN
        if not isinstance(cells.dtype, pd.CategoricalDtype):
            filled = texts.without(MISSING)
            if not _are_codes(filled):
                if parsed := infer_numbers(filled) or infer_times(filled):
                    return cls(name, True, form=parsed[0]), filled.spread(parsed[1])
            elif len(set(map(without_leading_zeros, filled.distinct))) == len(set(filled.distinct)):
                form = Form("code")
        column = replace(cls._of_categories(texts), form=form)
        return column, column._keys(texts)

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> "Column":
        """The inverse of `asdict`. Format 1 has no form."""
        form = Form(**saved.get("form", {}))
        return cls(str(saved["name"]), bool(saved["numeric"]), bool(saved["case_matters"]), form)

    def read(self, cells: Cells) -> Values:
        if not self.numeric:
            return self.keys(cells)
        if cells.dtype.kind in "iuf" and not self.is_time and self.form.unit != "%":
            return cells.to_numpy(np.float64, na_value=np.nan)
        if cells.dtype.kind in "mM":
            form, values = native_times(cells)
            if (form.kind, form.unit) == (self.form.kind, self.form.unit):
                return values
        texts = Texts.of(cells).without(MISSING)
        return texts.spread((parse_times if self.is_time else parse_numbers)(texts, self.form))

    def text(self, number: float) -> str:
        """A value of a numeric column, in the column's own form."""
        return (time_text if self.is_time else number_text)(float(number), self.form)

    def cut_between(self, low: float, high: float) -> float:
        """A value that prints short, is at least `low` and is less than `high`."""
        return (time_between if self.is_time else number_between)(low, high)

    @property
    def is_time(self) -> bool:
        return self.form.kind in ("date", "time", "duration")

    def keys(self, cells: Cells) -> pd.Categorical:
        return self._keys(Texts.of(cells))

    def _keys(self, texts: Texts) -> pd.Categorical:
        return _recoded(texts.codes, [self.key(text) for text in _spelled(texts)])

    def key(self, text: str) -> str:
        """What all spellings of one category share. A spreadsheet drops a code's leading zeros."""
        text = without_leading_zeros(text) if self.form.kind == "code" else text
        return composed(text) if self.case_matters else fold(text)

    def names(self, cells: Cells) -> dict[str, str]:
        """The commonest spelling of each key."""
        counts = spellings(cells).value_counts().sort_values(kind="stable")
        return {self.key(text): text for text in counts.index}


def spellings(cells: Cells) -> pd.Categorical:
    """The cells as text, with "" for a missing one and 1 for 1.0."""
    texts = Texts.of(cells)
    return _recoded(texts.codes, _spelled(texts))


def spelling(value: object) -> str:
    return str(spellings(pd.Series([value]))[0])


def _spelled(texts: Texts) -> list[str]:
    """The distinct texts, and last the "" that a missing cell's position, -1, picks."""
    return [*(composed(WHOLE.sub(r"\1", text)) for text in texts.distinct), ""]


def _recoded(codes: NDArray[np.integer], texts: list[str]) -> pd.Categorical:
    merged, distinct = pd.factorize(np.array(texts, object), sort=True)
    return pd.Categorical.from_codes(merged[codes], pd.Index(distinct, dtype=object))


def _are_codes(texts: Texts) -> bool:
    """Whether they have leading zeros, as postcodes do, and no fractions."""
    joined = "\n".join(["", *texts.distinct, ""])
    return bool(LEADING_ZERO.search(joined)) and not re.search(r"\d[.,]\d", joined)
