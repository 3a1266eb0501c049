"""Sorts: `Bool`, and bit-vectors of each width."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from terpy.errors import did_you_mean
from terpy.language import limits
from terpy.language.diagnostics import Span, mistake, too_large
from terpy.language.sygus.expressions import Atom, Expression
from terpy.language.sygus.unsupported import check_supported

WIDEST = limits.INTEGER_BITS // 2
"""A product of two words must still be an integer."""
MOST_DIGITS = 1000


@dataclass(frozen=True)
class Sort:
    width: int
    kind: Literal["BitVec", "Bool", "either"] = "BitVec"

    def __str__(self) -> str:
        return "Bool" if self == BOOL else f"(_ BitVec {self.width})"

    def accepts(self, other: "Sort") -> bool:
        return self == other or (other == FLAG and self.width == 1)

    def literal(self, value: int) -> str:
        """
        >>> Sort(8).literal(10), Sort(3).literal(2), BOOL.literal(1)
        ('#x0a', '#b010', 'true')
        """
        if self == BOOL:
            return "true" if value else "false"
        if self.width % 4:
            return f"#b{value:0{self.width}b}"
        return f"#x{value:0{self.width // 4}x}"


BOOL = Sort(1, "Bool")
BIT = Sort(1)
FLAG = Sort(1, "either")
"""What `bvredor` and `bvredand` give. Solvers differ on that, so it serves as BOOL or as BIT."""


def bit_vector(width: int, span: Span) -> Sort:
    if width < 1:
        raise mistake(span, "a bit-vector has at least one bit")
    if width > WIDEST:
        raise too_large(span, f"a bit-vector may have at most {WIDEST:,} bits")
    return Sort(width)


def numeral(node: Expression) -> int:
    if not (isinstance(node, Atom) and node.kind == "NUMERAL" and node.isdigit()):
        raise mistake(node.span, "expected a whole number here, from 0 up")
    return number(node, node.span)


def number(digits: str, span: Span) -> int:
    if len(digits) > MOST_DIGITS:
        raise too_large(span, f"this number has more than {MOST_DIGITS:,} digits")
    return int(digits)


def read_sort(node: Expression, named: Mapping[str, Sort]) -> Sort:
    match node:
        case Atom() if node in named:
            return named[node]
        case ["_", "BitVec", width] | ["BitVec", width]:
            return bit_vector(numeral(width), node.span)
        case (Atom() as word) | ["_", Atom() as word, *_] | [Atom() as word, *_]:
            check_supported(word)
    hint = did_you_mean(node, named) if isinstance(node, Atom) else ""
    raise mistake(node.span, "this is not a sort", hint or "write Bool or (_ BitVec 32)")
