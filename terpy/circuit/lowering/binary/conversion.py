"""Between words and distributions, and between words and the bits of ports."""

from functools import partial

from terpy.circuit.ir import ONE, ZERO
from terpy.circuit.lowering.binary import operators
from terpy.circuit.lowering.binary.gates import Bits, gate, not_
from terpy.circuit.lowering.binary.words import Word, Words
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.deferred import Distribution, Masses, outcomes_of
from terpy.circuit.lowering.distributions import Distributions, check_size
from terpy.circuit.lowering.encoding import Cell
from terpy.circuit.lowering.interruption import interruptible
from terpy.language.operators import magnitude_bits
from terpy.language.types import Discrete, Int, bit_count


def as_word(words: Words, distributions: Distributions, cell: Cell) -> Word:
    """Where the cell is unassigned, another of its values stands in."""
    if isinstance(cell, Word):
        return cell
    if not isinstance(cell, Distribution):
        return words.constant(int(cell or 0))
    if cell not in words.shared:
        values = [int(value) for value in outcomes_of(cell) if value is not None]
        low = min(values)
        total = distributions.image(cell, lambda value: low if value is None else value)
        words.shared[cell] = words.deferred(
            Int(low, max(values) + 1),
            lambda count: _encoded(words.builder, distributions.masses(total), count),
        )
    word: Word = words.shared[cell]
    return word


def _encoded(builder: Builder, masses: Masses, count: int) -> Bits:
    """Values that differ only in the bits so far are merged, which halves each round."""
    bits = []
    for _ in range(count):
        rails: tuple[list[tuple[Node, Node]], ...] = [], []
        above: dict[int, list[Node]] = {}
        for value, mass in interruptible(masses.items(), builder.interrupt):
            rails[value & 1].append((mass, ONE))
            above.setdefault(value >> 1, []).append(mass)
        bits.append(gate(builder, rails[1], rails[0]))
        masses = {value: builder.sum(group) for value, group in above.items()}
    return tuple(bits)


def as_distribution(words: Words, distributions: Distributions, cell: Cell) -> Cell:
    """The same cell, with its values listed. That is refused if they are too many."""
    if not isinstance(cell, Word):
        return cell
    if cell.listed is None:
        check_size(cell.kind.size, words.builder.span)
        masses = _decoded(words.builder, cell.kind, words.bits(cell))
        cell.listed = Distribution(masses, masses) if len(masses) > 1 else next(iter(masses))
        if cell.assigned != 1:
            chances = distributions.masses(cell.assigned).items()
            parts = [(mass, cell.listed if truth else None) for truth, mass in chances]
            cell.listed = distributions.mix(parts)
    return cell.listed


def _decoded(builder: Builder, kind: Int, bits: Bits) -> Masses:
    """From the top bit down. A bit is not read where one of its values would leave the range."""
    bias = 1 << len(bits) - 1 if kind.low < 0 else 0
    bits = (*bits[:-1], not_(bits[-1])) if bias else bits
    first, last, masses = kind.low + bias, kind.high - 1 + bias, {0: ONE}
    for position in reversed(range(len(bits))):
        prefixes, masses = masses, {}
        for prefix, mass in interruptible(prefixes.items(), builder.interrupt):
            low, high = max(2 * prefix, first >> position), min(2 * prefix + 1, last >> position)
            rails = bits[position] if low < high else (ONE,)
            for longer, rail in enumerate(rails, low):
                if rail != ZERO:
                    masses[longer] = builder.product(mass, rail)
    shares = builder.stabilised(list(masses.values()))
    return dict(zip([value - bias for value in masses], shares, strict=True))


def summands(words: Words, word: Word) -> list[tuple[Node, int]]:
    """A negative word is `-1 - ~word`. As floats, its own bits would cancel the sign's weight."""
    *bits, (natural, negative) = words.bits(word, magnitude_bits(word.kind) + 1)
    product, found = words.builder.product, [(negative, -1)]
    for position, (zero, one) in enumerate(bits):
        found += [(product(natural, one), 1 << position), (product(negative, zero), -1 << position)]
    return [(chance, amount) for chance, amount in found if chance != ZERO]


def from_leaves(words: Words, kind: Discrete, first: Node, wraps: bool) -> Word:
    """The value whose position in its type has these leaves as its bits.

    With `wraps`, a position past the end of the type starts again from 0. Without, there is none.
    """

    def leaves(count: int) -> Bits:
        return tuple([(leaf, leaf + 1) for leaf in range(first, first + 2 * count, 2)])

    apply, size = partial(operators.apply, words), words.constant(kind.size)
    position = words.deferred(Int(0, 1 << bit_count(kind) if wraps else kind.size), leaves)
    if (inside := apply("<", position, size)).constant is None:
        position = words.mix(words.bits(inside)[0], (apply("-", position, size), position))
        position = words.clipped(position, 0, kind.size)
    position.digest = next(words.serials)
    if kind.low == 0:
        return position
    value = apply("+", position, words.constant(kind.low))
    # A spec's inputs then reach the program as the very nodes that the spec itself has read.
    words.shared["-", value, words.constant(kind.low)] = position
    return value


def position_bits(words: Words, kind: Discrete, word: Word) -> Bits:
    """The inverse of `from_leaves`."""
    position = operators.apply(words, "-", word, words.constant(kind.low)) if kind.low else word
    return words.bits(position, bit_count(kind))
