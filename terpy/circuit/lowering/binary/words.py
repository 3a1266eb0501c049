"""Words: integers in two's complement, each with a range, whose bits are made only when needed.

Whatever reads a word asks for so many of its low bits. So `a * b % 2 ** 64` makes only the low half
of the product.

A word lies in its range on every run that has not faulted. On others its bits mean nothing, but
each is still 0 or 1.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count as counting
from typing import Any

from terpy.circuit.lowering.binary.gates import FALSE, Bits, constant_bits, multiplex
from terpy.circuit.lowering.binary.templates import Arithmetic, instantiated
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.encoding import Cell
from terpy.circuit.lowering.interruption import interruptible
from terpy.language.diagnostics import Span
from terpy.language.operators import magnitude_bits
from terpy.language.types import Int

Make = Callable[[int], Bits]
"""Gives at least so many low bits."""

DEEPEST = 48
"""The longest chain of deferred words. Longer ones would recurse too far."""
DEEPEST_NARROWING = 12
"""A chain is cut sooner at a word that is narrower than its sources, where that wastes no bits."""


class Word:
    __slots__ = ("assigned", "depth", "digest", "kind", "listed", "made", "make", "span", "width")

    def __init__(self, kind: Int, make: Make, depth: int, span: Span) -> None:
        self.kind = kind
        self.width = magnitude_bits(kind) + (kind.low < 0)
        """With a sign bit only if it can be negative."""
        self.made: Bits = ()
        self.make: Make | None = make
        """None once every bit is made."""
        self.depth = depth
        self.span = span
        """Where it was asked for. That line is charged for its nodes."""
        self.digest = hash((kind.low, kind.high))
        """A hash of how it was made, which is the same in a spec as in a program."""
        self.assigned: Cell = 1
        """A Boolean cell. Where it is 0, the word stands for None."""
        self.listed: Cell | None = None
        """The same variable as a distribution, once that has been needed."""

    @property
    def constant(self) -> int | None:
        return self.kind.low if self.kind.size == 1 else None


class Words:
    """Makes words, and their bits."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.serials = counting()
        """For the digests of words that are leaves."""
        self.shared: dict[object, Any] = {}
        """The hash-consing table: each word, or row of bits, by what it was made from."""

    def constant(self, value: int) -> Word:
        if value not in self.shared:
            make = partial(constant_bits, value)
            self.shared[value] = Word(Int(value, value + 1), make, 0, self.builder.span)
        word: Word = self.shared[value]
        return word

    def deferred(self, kind: Int, make: Make, *sources: Word, name: str = "") -> Word:
        """A word of this range, whose bits `make` works out from those of the sources."""
        if kind.size == 1:
            return self.constant(kind.low)
        depth = 1 + max((source.depth for source in sources if source.make), default=0)
        word = Word(kind, make, depth, self.builder.span)
        word.digest = hash((*name.encode(), *sorted(source.digest for source in sources)))
        self.builder.promise(word.width)
        narrows = any(word.width < source.width for source in sources)
        if depth > (DEEPEST_NARROWING if narrows else DEEPEST):
            self.bits(word)
        return word

    def bits(self, word: Word, count: int | None = None) -> Bits:
        """So many low bits, by default all. Past its width, a word is extended by its sign."""
        count = word.width if count is None else count
        if word.make and len(word.made) < (needed := min(count, word.width)):
            self.builder.interrupt()
            here, self.builder.span = self.builder.span, word.span
            word.made = word.make(needed)[: word.width]
            self.builder.span = here
            if len(word.made) == word.width:
                word.make = None
        if count <= len(word.made):
            return word.made[:count]
        return word.made + (word.made[-1] if word.kind.low < 0 else FALSE,) * (count - word.width)

    def circuit(self, function: Arithmetic, *operands: Bits) -> Bits:
        """`function(builder, *operands)`, made once for the same operands."""
        if (key := (function, operands)) not in self.shared:
            self.shared[key] = instantiated(self.builder, function, operands)
        bits: Bits = self.shared[key]
        return bits

    def recast(self, word: Word, kind: Int) -> Word:
        """The low bits of a word, read as a value of this range. It counts as assigned."""
        if word.kind.within(kind.low, kind.high) and word.assigned == 1:
            return word
        if (key := (word, kind)) not in self.shared:
            self.shared[key] = self.deferred(kind, partial(self.bits, word), word)
        recast: Word = self.shared[key]
        return recast

    def clipped(self, word: Word, low: int, high: int) -> Word:
        """The same word, given that it is in `range(low, high)`."""
        first = max(low, word.kind.low)
        end = min(high, word.kind.high)
        return self.recast(word, Int(first, end)) if first < end else self.constant(low)

    def mix(self, weights: Sequence[Node], parts: Sequence[Word]) -> Word:
        """The mixture of these words, by weights that sum to 1."""

        def make(count: int) -> Bits:
            columns = list(zip(*(self.bits(part, count) for part in parts), strict=True))
            interrupted = interruptible(columns, self.builder.interrupt, len(parts))
            return tuple([multiplex(self.builder, weights, column) for column in interrupted])

        low, high = min(part.kind.low for part in parts), max(part.kind.high for part in parts)
        return self.deferred(Int(low, high), make, *parts)
