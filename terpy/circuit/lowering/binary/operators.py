"""The language's operators on words, with Python's meaning for negative numbers."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from terpy.circuit.lowering.binary import arithmetic
from terpy.circuit.lowering.binary.gates import (
    CONSTANTS,
    FALSE,
    Bits,
    constant_bits,
    multiplex,
    not_,
)
from terpy.circuit.lowering.binary.templates import Arithmetic
from terpy.circuit.lowering.binary.words import Make, Word, Words
from terpy.language.operators import interval
from terpy.language.types import BOOL, Int


def apply(words: Words, operator: str, *operands: Word) -> Word:
    """One of `RULES`. Where it is undefined, as `1 // 0` is, the result is arbitrary."""
    if (key := (operator, *operands)) not in words.shared:
        words.shared[key] = RULES[operator](words, *operands)
    result: Word = words.shared[key]
    return result


def _result(words: Words, operator: str, make: Make, *operands: Word) -> Word:
    kind = interval(operator, *(word.kind for word in operands))
    return words.deferred(kind, make, *operands, name=operator)


def _modular(operator: str, function: Arithmetic, words: Words, a: Word, b: Word) -> Word:
    """An operator whose low bits need only the low bits of its operands."""

    def make(count: int) -> Bits:
        return words.circuit(function, words.bits(a, count), words.bits(b, count))

    return _result(words, operator, make, a, b)


def _multiply(words: Words, a: Word, b: Word) -> Word:
    """`b * a` makes the same nodes as `a * b`, since no SAT solver could prove the two equal."""
    a, b = sorted((a, b), key=attrgetter("digest"))

    def make(count: int) -> Bits:
        return _product(words, words.bits(a, count), words.bits(b, count))

    return _result(words, "*", make, a, b)


def _product(words: Words, a: Bits, b: Bits) -> Bits:
    """The operand with fewer uncertain bits selects the rows."""
    fewer, more = sorted((a, b), key=lambda bits: len(set(bits).difference(CONSTANTS)))
    return words.circuit(arithmetic.multiply, more, fewer)


def _invert(words: Words, a: Word) -> Word:
    return _result(words, "invert", lambda count: tuple(map(not_, words.bits(a, count))), a)


def _natural(words: Words, a: Word) -> Word:
    """The same word, given that it is not negative."""
    return words.clipped(a, 0, a.kind.high)


def _shift_left(words: Words, a: Word, amount: Word) -> Word:
    amount = _natural(words, amount)

    def make(count: int) -> Bits:
        if (places := amount.constant) is not None:
            return (FALSE,) * min(places, count) + words.bits(a, max(0, count - places))
        downwards = words.bits(a, count)[::-1]
        return words.circuit(arithmetic.shift_down, downwards, words.bits(amount), (FALSE,))[::-1]

    return _result(words, "<<", make, a, amount)


def _shift_right(words: Words, a: Word, amount: Word) -> Word:
    amount = _natural(words, amount)

    def make(count: int) -> Bits:
        if amount.constant is not None:
            places = min(amount.constant, a.width)
            return words.bits(a, places + count)[places:]
        fill = words.bits(a, a.width + 1)[-1:]
        return words.circuit(arithmetic.shift_down, words.bits(a), words.bits(amount), fill)

    return _result(words, ">>", make, a, amount)


def _power(words: Words, base: Word, exponent: Word) -> Word:
    """By squaring and multiplying."""
    exponent = _natural(words, exponent)
    if base.constant == 2:
        return apply(words, "<<", words.constant(1), exponent)

    def make(count: int) -> Bits:
        result = one = constant_bits(1, count)
        square = words.bits(base, count)
        for position, bit in enumerate(words.bits(exponent)):
            square = _product(words, square, square) if position else square
            factor = [multiplex(words.builder, bit, pair) for pair in zip(one, square, strict=True)]
            result = _product(words, result, tuple(factor))
        return result

    return _result(words, "**", make, base, exponent)


def _equal(words: Words, a: Word, b: Word) -> Word:
    if not a.kind.meets(b.kind.low, b.kind.high):
        return words.constant(0)
    if a.constant is not None and b.constant is None:
        return apply(words, "==", b, a)
    return words.deferred(BOOL, lambda _: _compared(words, arithmetic.equal, a, b), a, b)


def _less(words: Words, a: Word, b: Word) -> Word:
    if a.kind.high <= b.kind.low or b.kind.high - 1 <= a.kind.low:
        return words.constant(int(a.kind.low < b.kind.low))
    return words.deferred(BOOL, lambda _: _compared(words, arithmetic.less, a, b), a, b)


def _compared(words: Words, function: Arithmetic, a: Word, b: Word) -> Bits:
    """Inverting the sign bits puts two's complement in the order of the naturals."""
    signed = min(a.kind.low, b.kind.low) < 0
    width = max(1, *(word.width + (signed and word.kind.low >= 0) for word in (a, b)))
    rows = [words.bits(word, width) for word in (a, b)]
    return words.circuit(function, *[(*r[:-1], not_(r[-1])) if signed else r for r in rows])


def _extreme(operator: str, words: Words, a: Word, b: Word) -> Word:
    less, kind = apply(words, "<", a, b), interval(operator, a.kind, b.kind)
    parts = (b, a) if operator == "min" else (a, b)
    if less.constant is not None:
        return parts[less.constant]
    return words.clipped(words.mix(words.bits(less)[0], parts), kind.low, kind.high)


def _sign_mask(words: Words, a: Word) -> Word:
    """-1 if the word is negative, and otherwise 0."""
    return apply(words, ">>", a, words.constant(a.width))


def _negated_if(words: Words, a: Word, mask: Word) -> Word:
    if mask.constant == 0:
        return a
    return apply(words, "+", apply(words, "^", a, mask), words.recast(mask, BOOL))


def _abs(words: Words, a: Word) -> Word:
    kind = interval("abs", a.kind)
    return words.clipped(_negated_if(words, a, _sign_mask(words, a)), kind.low, kind.high)


def _divide(operator: str, words: Words, a: Word, b: Word) -> Word:
    """`//` or `%`. The two share one divider."""
    if b.constant is not None and b.constant > 0 and b.constant.bit_count() == 1:
        if operator == "%":
            return words.recast(a, Int(0, b.constant))
        return apply(words, ">>", a, words.constant(b.constant.bit_length() - 1))
    # Negating both operands keeps the quotient, and negates the remainder.
    flips, divisor = _sign_mask(words, b), apply(words, "abs", b)
    dividend = _negated_if(words, a, flips)
    # For a positive divisor, `a // b` is `~(~a // b)`, and `a % b` is `b + ~(~a % b)`.
    mask = _sign_mask(words, dividend)
    natural = _natural(words, _inverted_if(words, dividend, mask))
    result = _inverted_if(words, _divide_naturals(operator, words, natural, divisor), mask)
    if operator == "%" and mask.constant != 0:
        result = apply(words, "+", result, apply(words, "&", divisor, mask))
    result = _negated_if(words, result, flips) if operator == "%" else result
    kind = interval(operator, a.kind, b.kind)
    return words.clipped(result, kind.low, kind.high)


def _inverted_if(words: Words, a: Word, mask: Word) -> Word:
    return a if mask.constant == 0 else apply(words, "^", a, mask)


def _divide_naturals(operator: str, words: Words, a: Word, b: Word) -> Word:
    def make(_: int) -> Bits:
        both = words.circuit(arithmetic.divide, words.bits(a), words.bits(b))
        return both if operator == "//" else both[a.width :]

    high = a.kind.high if operator == "//" else min(a.kind.high, max(1, b.kind.high - 1))
    return words.deferred(Int(0, high), make, a, b, name=operator)


RULES: dict[str, Callable[..., Word]] = {
    "+": partial(_modular, "+", arithmetic.add),
    "-": partial(_modular, "-", arithmetic.subtract),
    "&": partial(_modular, "&", arithmetic.bitwise_and),
    "|": partial(_modular, "|", arithmetic.bitwise_or),
    "^": partial(_modular, "^", arithmetic.bitwise_xor),
    "*": _multiply,
    "//": partial(_divide, "//"),
    "%": partial(_divide, "%"),
    "**": _power,
    "<<": _shift_left,
    ">>": _shift_right,
    "==": _equal,
    "<": _less,
    ">": lambda words, a, b: apply(words, "<", b, a),
    "not": lambda words, a: apply(words, "==", a, words.constant(0)),
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
    "abs": _abs,
    "negative": lambda words, a: apply(words, "-", words.constant(0), a),
    "invert": _invert,
    "same": lambda _, a: a,
}
NEGATIONS = {"!=": "==", ">=": "<", "<=": ">"}
"""The other comparisons, each of which is the opposite of one of those."""
