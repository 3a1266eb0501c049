"""Reading a column of text as numbers, with a decimal point or a decimal comma."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.errors import DataError

DECIMAL_COMMA = "decimal_comma"
"""The key in a table's `attrs` that says that `1,234` is a fraction, as beside semicolons."""

GROUPING = {".": ", \u00a0\u202f'", ",": ". \u00a0\u202f'"}
"""For each decimal mark, what may stand between groups of three digits."""

PATTERNS = {
    mark: re.compile(
        rf"[-+−]?(?=\{mark}?\d)(\d*|[1-9]\d{{0,2}}([{between}]\d{{3}})+)(\{mark}\d*)?(e[-+]?\d+)?",
        re.IGNORECASE,
    )
    for mark, between in GROUPING.items()
}

GROUPED_BY_POINTS = re.compile(r"-?(\d+|[1-9]\d{0,2}\.\d{3})")


def as_numbers(column: "pd.Series[str]") -> NDArray[np.float64] | None:
    """The column's numbers, NaN for an empty cell, or None if it holds other text.

    >>> as_numbers(pd.Series(["1", "2,5", ""]))
    array([1. , 2.5, nan])
    """
    codes, texts = pd.factorize(column.to_numpy(object))
    numbers = np.full(len(texts), np.nan)
    filled = texts != ""
    texts = texts[filled]
    dotted = next((text for text in texts if "." in text), "")
    if dotted and column.attrs.get(DECIMAL_COMMA) and all(map(GROUPED_BY_POINTS.fullmatch, texts)):
        raise DataError(
            f"{_place(column, dotted)} may have a decimal point or a thousands separator; "
            f"write {dotted.replace('.', ',')} or {dotted.replace('.', '')}"
        )
    # Python's own float is much quicker than the patterns, but it also reads 1_2 as twelve.
    with suppress(ValueError):
        numbers[filled] = texts.astype(float)
        return None if "_" in "".join(texts) else numbers[codes]
    marks = [mark for mark, pattern in PATTERNS.items() if all(map(pattern.fullmatch, texts))]
    if not marks:
        return None
    unclear = next((text for text in texts if "," in text), None) if len(marks) > 1 else None
    if unclear and not column.attrs.get(DECIMAL_COMMA):
        raise DataError(
            f"{_place(column, unclear)} may have a decimal comma or a thousands separator; "
            f"write {unclear.replace(',', '.')} or {unclear.replace(',', '')}"
        )
    plain = str.maketrans(marks[-1] + "−", ".-", GROUPING[marks[-1]])
    numbers[filled] = [float(text.translate(plain)) for text in texts]
    return numbers[codes]


def read_numbers(column: "pd.Series[str]") -> NDArray[np.float64]:
    """As `as_numbers`, but other text is an error that names its line."""
    numbers = as_numbers(column)
    if numbers is not None:
        return numbers
    texts = [text for text in column.unique() if text]
    for text in texts:
        if not any(pattern.fullmatch(text) for pattern in PATTERNS.values()):
            raise DataError(f"{_place(column, text)} is not a number")
    comma = next(text for text in texts if not PATTERNS["."].fullmatch(text))
    raise DataError(f"{_place(column, comma)} has a decimal comma, but other rows have a point")


def _place(column: "pd.Series[str]", text: str) -> str:
    return f"line {column.index[column == text][0]}: '{text}' in column '{column.name}'"
