"""Building each piece of arithmetic once, gate by gate, and after that appending it in bulk."""

from collections.abc import Callable
from itertools import chain

from terpy.circuit.ir import FIRST_LEAF, ONE, ZERO
from terpy.circuit.lowering.binary.gates import CONSTANTS, Bits
from terpy.circuit.lowering.builder import Builder, Template

Arithmetic = Callable[..., Bits]
"""Takes a builder, and then rows of bits."""

MOST_DEGREE = 512
"""A template is stable on inputs of degree 1. Others may multiply its degrees, up to this."""
MOST_KEPT = 128
"""Templates cached across lowerings. A program has a few kinds, and more for its constants."""
LARGEST_KEPT = 200_000
"""The terms of a cached template: enough for 128 bits. The cache takes 300 MB at the very worst."""

_kept: dict[tuple[Arithmetic, tuple[Bits, ...]], Template] = {}


def instantiated(builder: Builder, function: Arithmetic, operands: tuple[Bits, ...]) -> Bits:
    """`function(builder, *operands)`, from the template for their constant and repeated bits."""
    local = {ZERO: ZERO, ONE: ONE}
    for node in chain.from_iterable(chain.from_iterable(operands)):
        local.setdefault(node, len(local))
    pattern = tuple([tuple([(local[zero], local[one]) for zero, one in bits]) for bits in operands])
    template = _template(builder, function, pattern, len(local) - FIRST_LEAF)
    inputs = list(local)[FIRST_LEAF:]
    if template.degree * builder.degree(inputs) > MOST_DEGREE:
        uncertain = {bit: None for bits in operands for bit in bits if bit not in CONSTANTS}
        normalised = chain.from_iterable(map(builder.normalised, uncertain))
        inputs = list(
            map(dict(zip(chain(*uncertain), normalised, strict=True)).__getitem__, inputs)
        )
    rails = builder.instantiate(template, inputs)
    return tuple(zip(rails[::2], rails[1::2], strict=True))


def _template(
    outer: Builder, function: Arithmetic, pattern: tuple[Bits, ...], leaves: int
) -> Template:
    # Taking one out and putting it back keeps the least recently used first.
    template = _kept.pop((function, pattern), None)
    if template is None:
        builder = Builder(outer.most_terms, outer.span, outer.interrupt)
        builder.leaves(leaves)
        template = builder.template([*chain.from_iterable(function(builder, *pattern))])
    if template.circuit.terms <= LARGEST_KEPT:
        _kept[function, pattern] = template
        for key in list(_kept)[:-MOST_KEPT]:
            _kept.pop(key, None)
    return template
