"""Arithmetic on rows of bits. Two operands have the same length, unless a function says otherwise.

Sums and products are modulo that length, and each of their bits reads no higher bit of an operand.
So observing only the low bits of a result prunes the rest of the circuit.

The costs given are terms in (or, and), and then in (+, ×) before any rescaling.
"""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import accumulate, chain, repeat

from terpy.circuit.lowering.binary.gates import (
    FALSE,
    TRUE,
    Bit,
    Bits,
    and_,
    majority,
    multiplex,
    not_,
    or_,
    xor,
)
from terpy.circuit.lowering.builder import Builder


def bitwise_and(builder: Builder, a: Bits, b: Bits) -> Bits:
    return tuple(map(partial(and_, builder), a, b))


def bitwise_or(builder: Builder, a: Bits, b: Bits) -> Bits:
    return tuple(map(partial(or_, builder), a, b))


def bitwise_xor(builder: Builder, a: Bits, b: Bits) -> Bits:
    return tuple(map(partial(xor, builder), a, b))


def add(builder: Builder, a: Bits, b: Bits) -> Bits:
    """Ripple carry: 9 or 12 terms a bit."""
    carry, total = FALSE, []
    for x, y in zip(a, b, strict=True):
        differ = xor(builder, x, y)
        total.append(xor(builder, differ, carry))
        carry = majority(builder, x, y, differ, carry)
    return tuple(total)


def subtract(builder: Builder, a: Bits, b: Bits) -> Bits:
    """With borrows, so that it shares `a ^ b` with `add`, and the borrows with `less`."""
    differences = bitwise_xor(builder, a, b)
    return bitwise_xor(builder, differences, _borrows(builder, a, b, differences)[:-1])


def less(builder: Builder, a: Bits, b: Bits) -> Bits:
    """One bit: `a < b`, with no signs."""
    return _borrows(builder, a, b, bitwise_xor(builder, a, b))[-1:]


def _borrows(builder: Builder, a: Bits, b: Bits, differences: Bits) -> Bits:
    borrows = [FALSE]
    for x, y, differ in zip(a, b, differences, strict=True):
        borrows.append(majority(builder, not_(x), y, not_(differ), borrows[-1]))
    return tuple(borrows)


def equal(builder: Builder, a: Bits, b: Bits) -> Bits:
    """One bit."""
    return (_none(builder, bitwise_xor(builder, a, b)),)


def _none(builder: Builder, bits: Iterable[Bit]) -> Bit:
    return reduce(partial(and_, builder), map(not_, bits), TRUE)


def multiply(builder: Builder, a: Bits, b: Bits) -> Bits:
    """In radix 4: each two bits of `b` select 0, `a`, `2a` or `3a`, which halves the adders.

    A cell costs 13 or 19 terms, and stands for two of the schoolbook's, at 11 or 15 each.
    """
    double, total = (FALSE, *a[:-1]), [FALSE] * len(a)
    multiples = list(zip(repeat(FALSE), a, double, add(builder, a, double)))
    for at in builder.rounds(range(0, len(b), 2)):
        low, high = (*b[at : at + 2], FALSE)[:2]
        if low == high == FALSE:
            continue
        weights = [builder.product(first, second) for first in high for second in low]
        row = [multiplex(builder, weights, column) for column in multiples[1 : len(a) - at]]
        total[at:] = add(builder, tuple(total[at:]), (and_(builder, a[0], low), *row))
    return tuple(total)


def divide(builder: Builder, a: Bits, b: Bits) -> Bits:
    """Restoring division, with no signs: the quotient, as long as `a`, and then the remainder.

    The operands may differ in length. A row is only as long as the remainder so far, which halves
    the cells. Each costs 10 or 15 terms.
    """
    # For each length, whether `b` has no bit beyond it.
    fits = [*accumulate(map(not_, reversed(b)), partial(and_, builder), initial=TRUE)][::-1]
    quotient: list[Bit] = []
    remainder: Bits = ()
    for next_bit in builder.rounds(a[::-1]):
        remainder, borrow, flips = (next_bit, *remainder), FALSE, []
        for x, y in zip(remainder, chain(b, repeat(FALSE)), strict=False):
            flips.append(xor(builder, y, borrow))
            borrow = majority(builder, y, borrow, flips[-1], not_(x))
        quotient.append(and_(builder, not_(borrow), fits[min(len(remainder), len(b))]))
        taken = tuple([and_(builder, flip, quotient[-1]) for flip in flips[: len(b)]])
        remainder = bitwise_xor(builder, remainder[: len(b)], taken)
    return (*reversed(quotient), *remainder)


def shift_down(builder: Builder, bits: Bits, amount: Bits, fill: Bits) -> Bits:
    """A barrel shifter, which brings in the one bit of `fill`: 2 or 4 terms a bit in each stage."""
    stages = max(1, (len(bits) - 1).bit_length())
    # The first stage also deals with an amount so large that only the fill is left.
    outside, inside = _none(builder, amount[stages:])
    for stage, (stay, move) in enumerate(amount[:stages]):
        weights = builder.product(stay, inside), builder.product(move, inside), outside
        columns = zip(bits, chain(bits[1 << stage :], repeat(fill[0])), repeat(fill[0]))
        bits = tuple([multiplex(builder, weights, column) for column in columns])
        outside, inside = TRUE
    return bits
