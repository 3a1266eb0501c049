"""Numbers as text: decimal commas, percentages, money, accounting negatives, censored values."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.data.forms import DECIMAL_COMMA, PLAIN, Form, Parsed, Texts, first

GROUPING = {".": ", \u00a0\u202f'’", ",": ". \u00a0\u202f'’"}
"""For each decimal mark, what may stand between groups of three digits."""

PATTERNS = {
    mark: re.compile(
        rf"(?=\{mark}?\d)(\d*|[1-9]\d{{0,2}}([{between}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}(?!,))"
        rf"(\{mark}\d*)?(e[-+]?\d+)?",
        re.IGNORECASE,
    )
    for mark, between in GROUPING.items()
}
TO_PYTHON = {mark: str.maketrans(mark, ".", between) for mark, between in GROUPING.items()}
GROUPED_BY_POINTS = re.compile(r"\d+|[1-9]\d{0,2}\.\d{3}")

CURRENCY = (
    r"[A-Z]{0,2}[$£¥]|[¢€₹₩₽₺₪₫₴₦₱฿]|kr\.?|zł|Kč"
    r"|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR|KRW|SGD|HKD"
)
MEASURES = frozenset(
    re.findall(
        r"\S+",
        "µm μm mm cm m km ft mi m² m2 m³ m3 ha µg μg mg g kg lb lbs oz ml mL cl dl L °C °F ° "
        "ms sec min h hr hrs weeks months years yrs km/h m/s mph rpm bpm Hz kHz MHz GHz "
        "W kW kWh hp mAh kcal kJ Pa hPa kPa bar psi mmHg mg/dL mg/L mmol/L ppm dB kB KB MB GB TB",
    )
)
"""Most single letters are left out, since `4A` and `2B` are codes."""
MEASURED = re.compile(r"\d\s?([^\d\s]+[23]?)$")
AMOUNT = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥])?\s*(?P<lead>[-+−(])?\s*(?P<before>{CURRENCY})?\s*(?P<sign>[-+−(])?\s*"
    rf"(?P<digits>[.,]?\d(?:[\d.,'’ \u00a0\u202f]*\d)?[.,]?(?:[eE][-+]?\d+)?)"
    rf"\s*(?P<inner>\))?\s*(?P<after>%|{CURRENCY})?\s*(?P<outer>\))?"
)
ACCOUNTING_ZERO = re.compile(rf"({CURRENCY})\s*-|-\s*({CURRENCY})")
TRAILING_MINUS = re.compile(r"[\d.,]+[.,]\d+-")
"""As ledgers write 458.25-. Without decimals it may be a grade, such as 2-."""
TO_PLAIN = str.maketrans("０１２３４５６７８９．，－–＋％＄￥（）＜＞", "0123456789.,--+%$¥()<>")
"""Full-width characters, and the en dash that typesetters use for a minus."""
LONGEST = 100
"""Longer text is no amount, and would be slow to match."""


class Amount(NamedTuple):
    """The parts of a number as it is written. In `<$1,200`, the digits are `1,200`."""

    digits: str
    negative: bool = False
    unit: str = ""
    unit_first: bool = False
    bound: str = ""

    def value(self, mark: str) -> float:
        """A censored value lies one more digit inside its bound: `<83` is 82.9."""
        text = "-" * self.negative + self.digits.translate(TO_PYTHON[mark])
        number = float(text)
        if self.bound not in ("<", ">") or not math.isfinite(number):
            return number
        exact = Decimal(repr(number)).normalize()
        step = Decimal(1).scaleb(min(0, int(exact.as_tuple().exponent)) - 1)
        return float(exact - step if self.bound == "<" else exact + step)

    @property
    def marks(self) -> list[str]:
        """The decimal marks under which the digits are a number."""
        return [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(self.digits)]


def as_amount(text: str) -> Amount | None:
    """
    >>> as_amount("($1,200)")
    Amount(digits='1,200', negative=True, unit='$', unit_first=True, bound='')
    """
    text = text.translate(TO_PLAIN)
    if TRAILING_MINUS.fullmatch(text):
        text = "-" + text[:-1]
    if ACCOUNTING_ZERO.fullmatch(text):
        text = text.replace("-", "0")
    if len(text) > LONGEST or not (parts := AMOUNT.fullmatch(text)):
        return None
    bound, lead, before, sign, digits, inner, after, outer = parts.groups("")
    signs = lead + sign + inner + outer
    if signs not in ("", "+", "-", "−", "()") or (before and after):
        return None
    amount = Amount(digits, signs not in ("", "+"), before or after, bool(before), bound)
    return amount if amount.marks else None


def infer_numbers(texts: Texts) -> Parsed | None:
    """None if the texts are not numbers. A typo among many numbers is an error."""
    if (floats := _floats(texts, PLAIN)) is not None:
        return PLAIN, floats
    # Nothing but bounds, as in <30 and >30, names groups.
    if all(text[0] in "<>≤≥" for text in texts.distinct):
        return None
    if not texts.mostly(as_amount):
        unit = _shared_measure(texts)
        return _parse_measures(texts, Form(unit=unit)) if unit else None
    amounts = texts.each(as_amount, "a number")
    model = next((amount for amount in amounts if amount.unit), amounts[0])
    return _parse(texts, amounts, Form(unit=model.unit, unit_first=model.unit_first))


def parse_numbers(texts: Texts, form: Form) -> NDArray[np.float64]:
    """The texts as numbers of a known form. Any other text is an error."""
    if form.unit != "%" and (floats := _floats(texts, form)) is not None:
        return floats
    if form.unit in MEASURES:
        return _parse_measures(texts, form)[1]
    return _parse(texts, texts.each(as_amount, "a number"), form)[1]


def read_numbers(column: "pd.Series[str]") -> NDArray[np.float64]:
    """A column of numbers that have no unit, with NaN for an empty cell.

    >>> read_numbers(pd.Series(["1", "2,5", ""]))
    array([1. , 2.5, nan])
    """
    texts = Texts.of(column).without({""})
    return texts.spread(parse_numbers(texts, PLAIN))


def number_text(number: float, form: Form) -> str:
    """The shortest text that reads as exactly this number."""
    text = repr(number).removesuffix(".0")
    if not form.unit or not math.isfinite(number):
        return text
    exact = Decimal(text.lstrip("-"))
    digits = f"{exact:,f}" if form.unit_first else f"{exact:f}"
    if form.unit != "%" and form.unit not in MEASURES and exact.as_tuple().exponent == -1:
        digits += "0"
    if form.unit_first:
        return "-" * (number < 0) + form.unit + " " * form.unit.isalpha() + digits
    return "-" * (number < 0) + digits + " " * (form.unit != "%") + form.unit


def number_between(low: float, high: float) -> float:
    """A short number that is at least `low` and less than `high`, near the middle."""
    if math.isinf(low) or math.isinf(high):
        return math.nextafter(high, low) if math.isinf(low) else low
    middle, quarter = low / 2 + high / 2, high / 4 - low / 4
    if (low.is_integer() and high == low + 1) or not quarter:
        return low
    cut = round(middle, -math.floor(math.log10(quarter) + math.log10(2)))
    return cut if low <= cut < high else low


def _floats(texts: Texts, form: Form) -> NDArray[np.float64] | None:
    """Python's own float is much quicker than the patterns, but it also reads 1_2 as twelve."""
    with suppress(ValueError):
        floats = np.array(texts.distinct, object).astype(float)
        if "_" not in "".join(texts.distinct):
            if texts.cells.attrs.get(DECIMAL_COMMA) or form.decimal == ",":
                _refuse_grouping_points(texts, [text.lstrip("-") for text in texts.distinct])
            return floats
    return None


def _shared_measure(texts: Texts) -> str:
    """The unit that follows the numbers, as in `12 kg`, or "" if they do not share one."""
    for text in texts.distinct[:2]:
        if (found := MEASURED.search(text[-LONGEST:])) and (unit := found[1]) in MEASURES:
            break
    else:
        return ""
    return unit * texts.mostly(lambda text: text.endswith(unit) and _as_measure(text, unit))


def _as_measure(text: str, unit: str) -> Amount | None:
    amount = as_amount(text.removesuffix(unit).rstrip())
    return None if amount is None or amount.unit else amount


def _parse_measures(texts: Texts, form: Form) -> Parsed:
    amounts = texts.each(lambda text: _as_measure(text, form.unit), f"a number in {form.unit}")
    bare, values = _parse(texts, amounts, replace(form, unit=""))
    return replace(bare, unit=form.unit), values


def _parse(texts: Texts, amounts: list[Amount], form: Form) -> Parsed:
    for at, amount in enumerate(amounts):
        if amount.unit not in ("", form.unit):
            others = f"is in {form.unit}" if form.unit else "has no unit"
            problem = f"is in {amount.unit}, but the column {others}; write all its cells one way"
            raise texts.error(at, problem)
        if form.unit == "%" and not amount.unit and amount.digits.strip("0.,"):
            raise texts.error(at, "has no %, but the column holds percentages; write it with %")
    mark = _decimal_mark(texts, amounts, form)
    if any("," in amount.digits for amount in amounts):
        form = replace(form, decimal=mark)
    return form, np.array([amount.value(mark) for amount in amounts], float)


def _decimal_mark(texts: Texts, amounts: list[Amount], form: Form) -> str:
    digits, marks = [amount.digits for amount in amounts], [amount.marks for amount in amounts]
    comma, point = (first([each == [mark] for each in marks]) for mark in ",.")
    if comma is not None and point is not None:
        raise texts.error(comma, "has a decimal comma, but other rows have a point; use one mark")
    if comma is not None or point is not None:
        return "." if comma is None else ","
    by_commas = texts.cells.attrs.get(DECIMAL_COMMA) or form.decimal == ","
    by_points = form.unit in ("$", "£", "US$", "USD", "GBP")
    if (unclear := first(["," in each for each in digits])) is None:
        if by_commas or (form.unit not in ("", "%") and not by_points and not form.decimal):
            _refuse_grouping_points(texts, digits)
        return "."
    if form.decimal == "," or (by_commas and not by_points):
        return ","
    if form.decimal or form.unit_first or by_points:
        return "."
    text = texts.distinct[unclear]
    raise texts.error(
        unclear,
        "may have a decimal comma or a thousands separator; "
        f"write {text.replace(',', '.')} or {text.replace(',', '')}",
    )


def _refuse_grouping_points(texts: Texts, digits: list[str]) -> None:
    at = first(["." in each for each in digits])
    if at is not None and all(map(GROUPED_BY_POINTS.fullmatch, digits)):
        text = texts.distinct[at]
        raise texts.error(
            at,
            "may have a decimal point or a thousands separator; "
            f"write {text.replace(digits[at], digits[at] + '0')} or {text.replace('.', '')}",
        )
