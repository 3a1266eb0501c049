"""Dates, times of day and durations, held as seconds. Dates count from the start of 1970."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.data.forms import Form, Order, Parsed, Texts, first

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
DAY = 86_400
STEPS = [
    *(seconds * 10**6 for seconds in (DAY, 6 * 3600, 3600, 900, 300, 60, 10)),
    *(10**power for power in range(6, -1, -1)),
]
"""Round thresholds are multiples of these, in microseconds."""

CLOCK = r"(?P<hour>\d{1,6})(?P<rest>:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?)(?:\s*(?P<half>[ap])\.?m\.?)?"
MOMENT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>[\w ,./-]{5,30}?)"
    rf"(?:(?:T|,?\s+){CLOCK}\s*(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
SPAN = re.compile(
    rf"(?:(?P<days>-?\d{{1,6}}) days?,? ?)?(?:(?P<sign>[-+])?{CLOCK})?", re.IGNORECASE
)
NAMED_MONTH = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %Y")
LAYOUTS: list[tuple[str, dict[Order, tuple[str, ...]]]] = [
    (r"\d{4}([-/.])\d\d?\1\d\d?", {"": ("%Y %m %d",)}),
    (r"(19|20)\d\d-\d\d", {"": ("%Y %m",)}),
    (r"\d\d?([-/])\d\d?\1\d{4}", {"dmy": ("%d %m %Y",), "mdy": ("%m %d %Y",)}),
    (r"\d\d?/\d\d?/\d\d", {"dmy": ("%d %m %y",), "mdy": ("%m %d %y",)}),
    (r"\d\d-\d\d-\d\d", {"dmy": ("%d %m %y",), "mdy": ("%m %d %y",), "ymd": ("%y %m %d",)}),
    (r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d", {"": ("%d %m %Y", "%d %m %y")}),
    (
        r"(?i).*\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*",
        {"": (*NAMED_MONTH, *(each.replace("%b", "%B") for each in NAMED_MONTH))},
    ),
]
"""Each shape of date, and its `strptime` formats for each order. "" is for a shape with one."""


class Moment(NamedTuple):
    days: dict[Order, datetime]
    """The day under each order that gives one."""
    clock: time


def infer_times(texts: Texts) -> Parsed | None:
    """None if the texts are not dates, times or durations. A typo among many is an error."""
    if texts.mostly(_as_moment):
        return _dates(texts, None)
    if not texts.mostly(lambda text: _as_span(text) is not None):
        return None
    in_days = any("day" in text.lower() for text in texts.distinct)
    return Form("duration" if in_days else "time"), _spans(texts)


def parse_times(texts: Texts, form: Form) -> NDArray[np.float64]:
    return _dates(texts, form)[1] if form.kind == "date" else _spans(texts)


def native_times(cells: "pd.Series[Any]") -> tuple[Form, NDArray[np.float64]]:
    """The form and the values of a column of datetime64 or timedelta64."""
    zoned = isinstance(cells.dtype, pd.DatetimeTZDtype)
    array = (cells.dt.tz_convert(None) if zoned else cells).to_numpy(f"{cells.dtype.kind}8[us]")
    seconds = np.where(np.isnat(array), np.nan, array.view(np.int64) / 10**6)
    return Form("date", "UTC" * zoned) if cells.dtype.kind == "M" else Form("duration"), seconds


def time_text(seconds: float, form: Form) -> str:
    """
    >>> time_text(90_000, Form("date")), time_text(90_000, Form("duration"))
    ('1970-01-02 01:00', '1 day 01:00:00')
    """
    span = timedelta(seconds=seconds)
    if form.kind == "date":
        day = (EPOCH + span).date()
        if not span.seconds and not span.microseconds and not form.unit:
            return str(day)
        return f"{day} {_clock_text(span - timedelta(span.days))} {form.unit}".strip()
    if form.kind == "time" or not abs(span).days:
        return "-" * (seconds < 0) + _clock_text(abs(span), form.kind == "duration")
    days, rest = f"{span.days} day{'s' * (abs(span.days) != 1)}", span - timedelta(span.days)
    return f"{days} {'+' * (seconds < 0)}{_clock_text(rest, True)}" if rest else days


def time_between(low: float, high: float) -> float:
    """The roundest time that is at least `low` and less than `high`, near the middle."""
    start, end = (timedelta(seconds=each) // MICROSECOND for each in (low, high))
    for step in STEPS:
        below = (start + end) // 2 // step * step
        for cut in (below / 10**6, (below + step) / 10**6):
            if low <= cut < high:
                return cut
    return low


def _clock_text(span: timedelta, with_seconds: bool = False) -> str:
    minutes, seconds = divmod(span.days * DAY + span.seconds, 60)
    rest = f":{seconds:02}" + f".{span.microseconds:06}".rstrip("0").rstrip(".")
    return f"{minutes // 60:02}:{minutes % 60:02}" + rest * (with_seconds or rest != ":00")


@lru_cache(maxsize=2**14)
def _days(text: str) -> dict[Order, datetime]:
    formats = next((each for shape, each in LAYOUTS if re.fullmatch(shape, text)), {})
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=[Ss]ep)t\b|[-/.,]", " ", text).strip()
    days = {}
    for order, choices in formats.items():
        for choice in choices:
            with suppress(ValueError):
                days[order] = datetime.strptime(words, choice)
                break
    return days


def _hour(parts: re.Match[str]) -> int:
    hour = int(parts["hour"] or 0)
    return hour % 12 + 12 * (parts["half"] in "pP") if parts["half"] and hour <= 12 else hour


def _as_moment(text: str) -> Moment | None:
    if (parts := MOMENT.fullmatch(text)) and (days := _days(parts["day"])):
        zone = "Z" if (parts["zone"] or "").isalpha() else parts["zone"] or ""
        with suppress(ValueError):
            return Moment(days, time.fromisoformat(f"{_hour(parts):02}{parts['rest'] or ''}{zone}"))
    return None


def _dates(texts: Texts, known: Form | None) -> Parsed:
    moments = texts.each(_as_moment, "a date")
    zoned = [moment.clock.tzinfo is not None for moment in moments]
    in_utc = bool(known.unit) if known else any(zoned[:1])
    if (odd := first([each != in_utc for each in zoned])) is not None:
        problem = "has no time zone, but the column has; add one, such as Z or +01:00"
        other = "has a time zone, but the column has none; write it in local time"
        raise texts.error(odd, problem if in_utc else other)
    order = _order(texts, moments, known.order if known else "")
    epoch = EPOCH.replace(tzinfo=UTC if in_utc else None)
    spans = [datetime.combine(days.get("") or days[order], at) - epoch for days, at in moments]
    return Form("date", "UTC" * in_utc, order=order), _seconds(spans)


def _order(texts: Texts, moments: list[Moment], known: Order) -> Order:
    """The one order of day and month that suits every date."""
    unsettled = {at: days for at, (days, _) in enumerate(moments) if "" not in days}
    orders: list[Order] = [known] if known else ["dmy", "mdy", "ymd"]
    for at, days in unsettled.items():
        if not (orders := [order for order in orders if order in days]):
            fix = f"write the dates year first, as {next(iter(days.values())).date()}"
            raise texts.error(at, f"has its day and month in another order than the column; {fix}")
    for at, days in unsettled.items():
        if len(readings := {str(days[order].date()) for order in orders}) > 1:
            either = " or ".join(sorted(readings))
            raise texts.error(at, f"may be {either}; write the dates year first, like those")
    return orders[0] if unsettled else ""


def _as_span(text: str) -> timedelta | None:
    if not (parts := SPAN.fullmatch(text)):
        return None
    rest = datetime.combine(EPOCH, time.fromisoformat(f"00{parts['rest'] or ''}")) - EPOCH
    clock = timedelta(hours=_hour(parts)) + rest
    return timedelta(int(parts["days"] or 0)) + (-clock if parts["sign"] == "-" else clock)


def _spans(texts: Texts) -> NDArray[np.float64]:
    spans = texts.each(_as_span, "a time or a duration")
    short = first([re.fullmatch(r"\d+:\d\d", text) for text in texts.distinct])
    if short is not None and any(text.count(":") == 2 for text in texts.distinct):
        text = texts.distinct[short]
        problem = (
            f"may be hours or minutes, as other rows have seconds; write {text}:00 or 0:{text}"
        )
        raise texts.error(short, problem)
    return _seconds(spans)


def _seconds(spans: list[timedelta]) -> NDArray[np.float64]:
    return np.array([span.total_seconds() for span in spans], float)
