"""Users' values to and from the language's: from files, from Python, and as source text."""

import math
import numbers
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

from terpy.errors import DataError, did_you_mean
from terpy.files import composed
from terpy.language import syntax as s
from terpy.language.types import (
    Array,
    Discrete,
    Enum,
    Int,
    List,
    Real,
    Type,
    Value,
    cell_type,
    flatten,
    has_list,
    is_real,
    shape,
    to_text,
    unassigned,
)

TRUTHS = {"false": 0, "true": 1}
NUMBER = re.compile(r"[-+]?[0-9]{1,1300}([.,][0-9]{0,40})?([eE][-+]?[0-9]{1,3})?")
DECIMAL = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
DIGITS = re.compile(r"[-+]?[0-9]+")
LEAST_ROUNDED = 2**53
"""From here on, a float stands for several integers."""
LEAST_ABBREVIATED = 10**11
"""From here on, a spreadsheet saves 123456789012 in a CSV file as it shows it: 1.23457E+11."""
ABBREVIATED = re.compile(r"[-+]?[0-9](?:[.,]([0-9]+)[eE]\+?|E\+)([0-9]+)")
GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([,.'\s][0-9]{3}){1,9}")


def from_python(given: Any, kind: Type, name: str, blanks: bool = False) -> Value:
    """Check a number, name or nested list against a type. With `blanks`, None or NaN is open."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    if given is None or given != given:
        if not blanks:
            raise DataError(f"{name} has no value")
        return unassigned(kind)
    if isinstance(kind, Real):
        return real_from_python(given, name)
    if not isinstance(kind, Array):
        assert isinstance(kind, Discrete), kind
        return cell_from_python(given, kind, name)
    if isinstance(given, str) and isinstance(kind.item, Int):
        given = [ord(letter) for letter in given]
    least, wanted = (0, "at most ") if isinstance(kind, List) else (kind.length, "")
    if not isinstance(given, list | tuple) or not least <= len(given) <= kind.length:
        found = f"{len(given)}" if isinstance(given, list | tuple) else _brief(given)
        raise DataError(f"{name} should be a list of {wanted}{kind.length}, not {found}")
    if _are_plain(given, kind.item):
        return tuple(given)
    return tuple(
        from_python(item, kind.item, f"{name}[{position}]", blanks)
        for position, item in enumerate(given)
    )


def _are_plain(cells: Sequence[Any], kind: Type) -> bool:
    """Whether these are values of the type as they stand, which is far quicker to see at once."""
    given = set(map(type, cells))
    if isinstance(kind, Int) and given == {int}:
        return bool(kind.low <= min(cells) and max(cells) < kind.high)
    return isinstance(kind, Real) and given == {float} and all(map(math.isfinite, cells))


def cell_from_python(given: Any, kind: Discrete, name: str) -> int:
    number = _read_word(given, kind) if isinstance(given, str) else given
    if isinstance(number, numbers.Real) and kind.low <= number < kind.high and number % 1 == 0:  # type: ignore[operator]
        whole: int = int(number)  # type: ignore[call-overload]
        if abs(whole) >= LEAST_ABBREVIATED and _may_be_rounded(whole, str(given).strip()):
            raise rounded(name, given)
        return whole
    hint = did_you_mean(given, kind.members) if isinstance(kind, Enum) and number is None else ""
    if isinstance(kind, Int) and isinstance(given, str) and GROUPED.fullmatch(given.strip()):
        hint = f"if that has a thousands separator, write {re.sub('[^-0-9]', '', given)}"
    raise DataError(f"{name} is {kind}, and cannot be {_brief(given)}" + (hint and f"; {hint}"))


def real_from_python(given: Any, name: str) -> float:
    """A number, or its text with a decimal point or comma."""
    number, hint = given, ""
    if isinstance(given, str):
        word = given.strip()
        number = float(word.replace(",", ".")) if DECIMAL.fullmatch(word) else None
        number = TRUTHS.get(word.casefold(), number)
        # 1,250 may be either of two numbers, but 1.250 is as a program writes it.
        if GROUPED.fullmatch(word) and ("," in word or number is None):
            number, hint = None, "; write it with a decimal point, and no thousands separator"
    if isinstance(number, numbers.Real | Decimal):
        with suppress(OverflowError):
            if math.isfinite(real := float(number)):
                return real
    raise DataError(f"{name} is real, and cannot be {_brief(given)}{hint}")


def _may_be_rounded(whole: int, text: str) -> bool:
    if abs(whole) >= LEAST_ROUNDED:
        return not DIGITS.fullmatch(text)
    parts = ABBREVIATED.fullmatch(text)
    return parts is not None and len(parts[1] or "") < int(parts[2])


def rounded(name: str, given: object) -> DataError:
    advice = "give every digit, as an integer or as text"
    return DataError(f"{name} is the float {_brief(given)}, which may have been rounded; {advice}")


def _read_word(text: str, kind: Discrete) -> int | Fraction | None:
    word = composed(text.strip())
    if isinstance(kind, Enum):
        alike = [member for member in kind.members if member.casefold() == word.casefold()]
        if word in alike or len(alike) == 1:
            return kind.members.index(word if word in alike else alike[0])
    elif word.casefold() in TRUTHS:
        return TRUTHS[word.casefold()]
    # Three digits after a separator may as well be thousands.
    if not NUMBER.fullmatch(word) or re.search(r"[.,][0-9]{3}$", word):
        return None
    return Fraction(word.replace(",", "."))


def _brief(given: object) -> str:
    return repr(given)[:40]


def literal(given: Any) -> s.Expression:
    """A plain Python value as an expression. Strings are names, and None is `_`."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    match given:
        case None:
            return s.BLANK
        case bool():
            return s.Truth(given)
        case int():
            return s.Number(given) if given >= 0 else s.Unary("-", s.Number(-given))
        case float() if math.isfinite(given):
            size = s.Float(abs(given))
            return size if math.copysign(1, given) > 0 else s.Unary("-", size)
        case str():
            return s.Name(given)
        case list() | tuple():
            return s.Array(tuple(map(literal, given)))
    raise DataError(f"{_brief(given)} is not a finite number, a name or a list of them")


def literal_text(value: Value, kind: Type) -> str:
    """The source text of an unknown's value. Each distinct cell is written once, for speed."""
    if is_real(kind) or has_list(kind):
        return to_text(value, kind)
    cells = flatten(value)
    words = {cell: to_text(cell, cell_type(kind)) for cell in set(cells)}
    items = [words[cell] for cell in cells]
    for length in reversed(shape(kind)):
        items = [f"[{', '.join(items[at : at + length])}]" for at in range(0, len(items), length)]
    return items[0]
