"""What each operator does to integers and reals, and to the types that hold integers."""

import math
import operator
from collections.abc import Callable
from itertools import product

from terpy.formulas import admits
from terpy.language import limits
from terpy.language.types import BOOL, MOST_LISTED, Int, int_of


def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ValueError
    return int(base**exponent)


COMPARISONS: dict[str, Callable[..., int]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "not": operator.not_,
    "admits": admits,
}
OPERATORS: dict[str, Callable[..., int]] = {
    **COMPARISONS,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": _power,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "min": min,
    "max": max,
    "abs": abs,
    "negative": operator.neg,
    "invert": operator.invert,
    "same": int,
}
FAULTS = {
    "//": "division by zero",
    "%": "division by zero",
    "**": "a negative exponent",
    "<<": "a negative shift",
    ">>": "a negative shift",
}
UNDEFINED = (ZeroDivisionError, ValueError)
"""What the operators in FAULTS raise."""

REDUCTIONS = {
    "sum": ("+", 0),
    "any": ("|", 0),
    "all": ("&", 1),
    "min": ("min", None),
    "max": ("max", None),
}
"""For each function of an array, the operator that folds it and its value on an empty one."""
POSITIONS: dict[str, Callable[..., float]] = {"argmax": max, "argmin": min}
"""These give the position of the first such item."""


def _sigmoid(x: float) -> float:
    """`exp` gets no positive argument, so it cannot overflow."""
    return 1 / (1 + math.exp(-x)) if x >= 0 else math.exp(x) / (1 + math.exp(x))


FUNCTIONS: dict[str, Callable[[float], float]] = {
    **{name: getattr(math, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh")},
    "sigmoid": _sigmoid,
}
REAL_OPERATORS: dict[str, Callable[..., float]] = {
    **{name: OPERATORS[name] for name in ("+", "-", "*", "min", "max", "abs", "negative")},
    "/": operator.truediv,
    "**": operator.pow,
    **FUNCTIONS,
}
"""Those that give a real."""


class NotFiniteError(ArithmeticError):
    """Its text is the reason for the fault."""


def real_result(name: str, *operands: float) -> float:
    try:
        if math.isfinite(result := REAL_OPERATORS[name](*operands)):
            return result
    except ZeroDivisionError:
        raise NotFiniteError("division by zero") from None
    except (OverflowError, ValueError):
        pass
    shown = [repr(operand) for operand in operands]
    written = f"{name}({shown[0]})" if len(shown) == 1 else f" {name} ".join(shown)
    raise NotFiniteError(f"{written} is not a finite real")


def always_faults(name: str, right: Int) -> bool:
    if name in ("//", "%"):
        return right.within(0, 1)
    return name in FAULTS and right.high <= 0


def result_type(name: str, *operands: Int) -> Int:
    """A type that holds every result. Raises OverflowError past the limit on integers."""
    if name in ("**", "<<"):
        base, exponent = operands
        bits, times = _magnitude(base).bit_length(), exponent.high - 1
        if (times if name == "<<" else (bits - 1) * times) > limits.INTEGER_BITS:
            raise OverflowError
    boolean = name in COMPARISONS or (
        name in ("&", "|", "^", "min", "max") and all(kind.boolean for kind in operands)
    )
    if all(kind.listed or kind.size <= MOST_LISTED for kind in operands):
        result = int_of(_results(name, product(*(kind.possible() for kind in operands))), boolean)
    else:
        result = BOOL if boolean else interval(name, *operands)
    if _magnitude(result).bit_length() > limits.INTEGER_BITS:
        raise OverflowError
    return result


def _results(name: str, cases: "product[tuple[int, ...]]") -> set[int]:
    results = set()
    for case in cases:
        try:
            results.add(int(OPERATORS[name](*case)))
        except UNDEFINED:
            continue
    return results or {0}


def _magnitude(kind: Int) -> int:
    return max(abs(kind.low), abs(kind.high - 1))


def magnitude_bits(kind: Int) -> int:
    """How many bits its values need in two's complement, apart from a sign."""
    return max(~kind.low, kind.high - 1).bit_length()


def interval(name: str, *operands: Int) -> Int:
    """A range that holds every result, from the operands' ends alone."""
    left, right = operands[0], operands[-1]
    if name == "%":
        return Int(min(0, right.low + 1), max(1, right.high - 1))
    if name == "**":
        most = max(1, _magnitude(left) ** max(0, right.high - 1))
        return Int(0 if left.low >= 0 else -most, most + 1)
    if name in ("&", "|", "^"):
        natural = [kind.high for kind in operands if kind.low >= 0]
        if name == "&" and natural:
            return Int(0, min(natural))
        bound = 1 << max(map(magnitude_bits, operands))
        return Int(0 if len(natural) == 2 else -bound, bound)
    # The others are monotonic on each side of zero, so their extremes lie at these points.
    corners = (
        {value for value in (kind.low, kind.high - 1, -1, 0, 1) if kind.low <= value < kind.high}
        for kind in operands
    )
    results = _results(name, product(*corners))
    return Int(min(results), max(results) + 1)
