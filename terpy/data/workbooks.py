"""The sheets of an Excel workbook, as rows of text."""

import re
import warnings
from contextlib import closing
from datetime import datetime, time, timedelta
from io import BytesIO
from pathlib import Path

from openpyxl import load_workbook

from terpy.data.footers import Row
from terpy.data.forms import Form
from terpy.data.numbers import CURRENCY
from terpy.data.times import time_text
from terpy.errors import DataError
from terpy.language.values import LEAST_ROUNDED


def read_sheets(contents: bytes, path: Path) -> list[list[Row]]:
    """For each visible sheet, the rows that hold anything. A formula gives its saved value."""
    try:
        # openpyxl warns of each feature that it skips, such as data validation.
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            closing(load_workbook(BytesIO(contents), read_only=True, data_only=True)) as book,
        ):
            sheets = []
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    # Some programs record a wrong size, which would cut the sheet short.
                    sheet.reset_dimensions()
                    sheets.append([[_text(c.value, c.number_format) for c in r] for r in sheet])
    except Exception as error:  # A damaged file raises whatever its zip or XML reader does.
        raise DataError(f"{path} is damaged, or is not an .xlsx workbook: {error}") from None
    return [_filled(sheet) for sheet in sheets]


def _filled(sheet: list[list[str]]) -> list[Row]:
    rows = [(line, cells) for line, cells in enumerate(sheet, 1) if any(map(str.strip, cells))]
    width = max((len(cells) for _, cells in rows), default=0)
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]


def _text(value: object, style: str | None) -> str:
    """The cell with the unit and the leading zeros that Excel shows, but not rounded."""
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, timedelta):
        return time_text(value.total_seconds(), Form("duration"))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    # Every number in a sheet is a float, so one that large must not read as exact digits.
    number = repr(value).removesuffix(".0") if abs(value) < LEAST_ROUNDED else repr(float(value))
    if not style or style == "General":
        return number
    if re.fullmatch("00+", style):
        return number.zfill(len(style))
    # Only a % outside quotes multiplies by 100.
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", style):
        return f"{value * 100:.15g}%"
    # [$€-407] is a currency and a locale, and _$ only leaves room.
    shown = re.sub(r"\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].", r"\1", style.partition(";")[0])
    if not (unit := re.search(f"%|{CURRENCY}", shown)):
        return number
    # A fourth decimal tells 1.799 from a number with a thousands separator.
    number += "0" * bool(re.search(r"\.\d{3}$", number))
    return number + unit[0] if re.search("[0#]", shown[: unit.start()]) else unit[0] + number
