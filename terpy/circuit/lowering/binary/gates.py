"""Gates on dual-rail bits. A bit is two nodes: the chance that it is 0, and that it is 1.

The products in each rail exclude each other, so the rails sum to 1 in (+, ×). In (or, and), only a
gate's first rail keeps its terms, and the second costs one term, a complement, if it is read.
"""

from collections.abc import Iterable, Sequence

from terpy.circuit.ir import FIRST_LEAF, ONE, ZERO
from terpy.circuit.lowering.builder import Builder, Node

Bit = tuple[Node, Node]
Bits = tuple[Bit, ...]
"""Lowest first."""
Terms = Iterable[tuple[Node, Node]]

FALSE: Bit = ONE, ZERO
TRUE: Bit = ZERO, ONE
CONSTANTS = FALSE, TRUE


def constant_bits(value: int, count: int) -> Bits:
    return tuple([CONSTANTS[value >> position & 1] for position in range(count)])


def gate(builder: Builder, ones: Terms, zeros: Terms) -> Bit:
    """The bit with these rails. `ones` is the first."""
    one = builder.sum_of_products(ones)
    if one < FIRST_LEAF:
        return TRUE if one == ONE else FALSE
    zero = builder.sum_of_products(zeros, opposite=one)
    if zero < FIRST_LEAF:
        return FALSE if zero == ONE else TRUE
    zero, one = builder.stabilised([zero, one])
    return zero, one


def not_(a: Bit) -> Bit:
    return a[1], a[0]


def and_(builder: Builder, a: Bit, b: Bit) -> Bit:
    if a == b:
        return a
    if a == not_(b):
        return FALSE
    return gate(builder, [(a[1], b[1])], [(a[0], ONE), (a[1], b[0])])


def or_(builder: Builder, a: Bit, b: Bit) -> Bit:
    return not_(and_(builder, not_(a), not_(b)))


def xor(builder: Builder, a: Bit, b: Bit) -> Bit:
    if a == b:
        return FALSE
    if a == not_(b):
        return TRUE
    return gate(builder, [(a[0], b[1]), (a[1], b[0])], [(a[0], b[0]), (a[1], b[1])])


def majority(builder: Builder, a: Bit, b: Bit, differ: Bit, c: Bit) -> Bit:
    """Of `a`, `b` and `c`, as a carry is. `differ` is `xor(a, b)`, which an adder has anyway."""
    if differ in CONSTANTS:
        return c if differ == TRUE else a
    return gate(builder, [(a[1], b[1]), (differ[1], c[1])], [(a[0], b[0]), (differ[1], c[0])])


def multiplex(builder: Builder, weights: Sequence[Node], bits: Sequence[Bit]) -> Bit:
    """The mixture of these bits, by weights that sum to 1."""
    parts = [(weight, bit) for weight, bit in zip(weights, bits, strict=True) if weight != ZERO]
    if len({bit for _, bit in parts}) == 1:
        return parts[0][1]
    return gate(builder, [(w, bit[1]) for w, bit in parts], [(w, bit[0]) for w, bit in parts])
