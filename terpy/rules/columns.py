"""What kind of values a column holds, and reading its cells as that kind."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.data.tables import as_numbers, fold, read_numbers, read_table
from terpy.errors import DataError

Table: TypeAlias = Path | str | pd.DataFrame
Cells: TypeAlias = "pd.Series[str]"
Values: TypeAlias = NDArray[np.float64] | pd.Categorical
"""Numbers with NaN for a missing one, or the keys of categories with "" for a missing one."""

NO_NUMBER = {"?", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
"""Words for a missing value among numbers. Among categories they are ordinary values."""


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
    case_matters: bool = False

    @classmethod
    def categorical(cls, cells: Cells) -> "Column":
        """Letter case matters only among short codes, such as the genotypes Aa and aa."""
        codes = [text for text in spellings(cells).categories if len(text) <= 2]
        return cls(str(cells.name), False, len(set(map(fold, codes))) < len(codes))

    @classmethod
    def infer(cls, cells: Cells) -> tuple["Column", Values]:
        """The column that holds these cells, and their values."""
        numeric = cls(str(cells.name), True)
        if _is_number_type(cells):
            return numeric, numeric.read(cells)
        if not isinstance(cells.dtype, pd.CategoricalDtype):
            texts = _number_texts(cells)
            if (numbers := as_numbers(texts)) is not None:
                return numeric, numbers
            distinct = pd.Series(texts.unique())
            # A slip among many numbers is an error, not a reason to make each number a category.
            if pd.to_numeric(distinct.str.replace(",", "."), "coerce").notna().mean() > 0.9:
                return numeric, read_numbers(texts)
        column = cls.categorical(cells)
        return column, column.read(cells)

    def read(self, cells: Cells) -> Values:
        if not self.numeric:
            return self.keys(cells)
        if _is_number_type(cells):
            return cells.to_numpy(np.float64, na_value=np.nan)
        return read_numbers(_number_texts(cells))

    def text(self, number: float) -> str:
        """A value of a numeric column, in the column's own form."""
        return repr(number).removesuffix(".0")

    def cut_between(self, low: float, high: float) -> float:
        """A short number that is at least `low` and less than `high`, near the middle."""
        if math.isinf(low) or math.isinf(high):
            return math.nextafter(high, low) if math.isinf(low) else low
        middle, quarter = low / 2 + high / 2, high / 4 - low / 4
        if (low.is_integer() and high == low + 1) or not quarter:
            return low
        cut = round(middle, -math.floor(math.log10(quarter) + math.log10(2)))
        return cut if low <= cut < high else low

    def keys(self, cells: Cells) -> pd.Categorical:
        texts = spellings(cells)
        return _recoded(texts.codes, [self.key(text) for text in texts.categories])

    def key(self, text: str) -> str:
        """What all spellings of one category share."""
        return text if self.case_matters else fold(text)

    def names(self, cells: Cells) -> dict[str, str]:
        """The commonest spelling of each key."""
        counts = spellings(cells).value_counts().sort_values(kind="stable")
        return {self.key(text): text for text in counts.index}


def spellings(cells: Cells) -> pd.Categorical:
    """The cells as text, with "" for a missing one and 1 for 1.0."""
    codes, texts = _distinct_texts(cells)
    return _recoded(codes, [re.sub(r"^(-?\d+)[.,]0$", r"\1", text) for text in texts])


def spelling(value: object) -> str:
    return str(spellings(pd.Series([value]))[0])


def _distinct_texts(cells: Cells) -> tuple[NDArray[np.intp], list[str]]:
    """Each cell's position among some texts. A missing cell is at -1, where the text is ""."""
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # Lists and the like cannot be hashed.
        codes, distinct = pd.factorize(cells.map(str, "ignore"))
    return codes, [*(str(cell).strip() for cell in distinct.tolist()), ""]


def _recoded(codes: NDArray[np.integer], texts: list[str]) -> pd.Categorical:
    merged, distinct = pd.factorize(np.array(texts, object), sort=True)
    return pd.Categorical.from_codes(merged[codes], pd.Index(distinct, dtype=object))


def _is_number_type(cells: Cells) -> bool:
    return cells.dtype.kind in "iuf"


def _number_texts(cells: Cells) -> Cells:
    codes, texts = _distinct_texts(cells)
    texts = ["" if text.casefold() in NO_NUMBER else text for text in texts]
    result = pd.Series(np.array(texts, object)[codes], cells.index, object, cells.name)
    result.attrs = cells.attrs
    return result
