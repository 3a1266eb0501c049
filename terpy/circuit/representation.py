"""Which values a circuit holds one-hot, and which in binary. No discrete result depends on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from terpy.language import limits
from terpy.language import typed as t
from terpy.language.choices import open_counts
from terpy.language.types import Discrete, Enum, List, Type, cell_count, cell_type

LeafRole = Literal["input", "free", "listed"]
"""A `free` cell is an unknown or a draw, and may have any bits. A `listed` one has a leaf for each
value, however many: a `choose`'s selector, a `dnf`'s code, or a network's answer."""

HEAVY_PAIRS = 2**14
"""An operator on more pairs of values than this costs far less in binary, even as a multiplier."""


@dataclass(frozen=True)
class Representation:
    widest: int
    """A port, an unknown or a draw with more values is the bits of `value - LO`, lowest first."""
    most_pairs: float
    """An operator works in binary if an operand does, or if their pairs of values are more."""
    soft_inputs: bool = False
    """Whether an input's bits may be uncertain, and so spell a position past its type's end."""

    @property
    def binary(self) -> bool:
        return self.most_pairs < math.inf

    def in_bits(self, kind: Discrete, role: LeafRole = "free") -> bool:
        widest = limits.VALUES if isinstance(kind, Enum) else self.widest
        return self.binary and role != "listed" and kind.size > widest

    def wraps(self, role: LeafRole) -> bool:
        """Whether the circuit must make a value of every pattern of such a cell's bits."""
        return role != "input" or self.soft_inputs


ONE_HOT = Representation(limits.VALUES, math.inf)
"""The closest relaxation."""
WIDE = Representation(limits.VALUES, 1024, soft_inputs=True)
"""For a module that cannot be one-hot. At 1,024 pairs, a table costs about as much as a product."""
COMPACT = Representation(64, 1024)
"""For searches and proofs on arithmetic, where a small circuit beats a close relaxation."""


def role_of(unknown: t.Unknown) -> LeafRole:
    return "listed" if unknown.selects or unknown.prior else "free"


def for_module(program: t.Program) -> Iterator[Representation]:
    """Those to try, in order."""
    wide = _needs_binary(program)
    heavy = wide or _most_pairs(program) > WIDE.most_pairs
    if not heavy or (not wide and _pairs_of_leaves(program) <= limits.TERMS):
        yield ONE_HOT
    if heavy:
        yield WIDE


def for_search(program: t.Program) -> Iterator[Representation]:
    """The same ones for the body and the spec, so that a miter can join their ports."""
    plain = not (program.nets or program.pools)
    is_wide = _needs_binary(program)
    if plain and (is_wide or _most_pairs(program) > max(HEAVY_PAIRS, _largest_table(program))):
        yield COMPACT
    yield from for_module(program)


def _needs_binary(program: t.Program) -> bool:
    return _has_wide_leaves(program) or _has_dear_slots(program)


def _has_wide_leaves(program: t.Program) -> bool:
    symbols = (*program.inputs, *program.outputs, *(each.symbol for each in program.unknowns))
    return any(_size(symbol.type) > limits.VALUES for symbol in symbols)


def _largest_table(program: t.Program) -> int:
    """The most one-hot leaves of any unknown.

    Where those outnumber an operator's pairs, the search is mostly filling in a table, and that
    goes several times as fast one-hot.
    """
    cells = zip(program.unknowns, open_counts(program), strict=True)
    shapes = ((count, _size(unknown.symbol.type)) for unknown, count in cells)
    # A few wide cells are no table.
    return max((count * size for count, size in shapes if count >= size), default=0)


def _has_dear_slots(program: t.Program) -> bool:
    """Each slot of a grammar has a table for each operator, so one-hot is too dear much sooner."""
    return bool(program.grammars) and _most_pairs(program) > COMPACT.most_pairs


@lru_cache(maxsize=1)
def _most_pairs(program: t.Program) -> float:
    """The most pairs of values that any operator takes; infinite with a wide var, draw or cost."""
    if program.cost and _size(program.cost.type) > limits.VALUES:
        return math.inf
    roots = (root for root in (program.body, program.spec, program.cost) if root)
    return max(_pairs(node) for root in roots for node in t.walk(root))


def _pairs_of_leaves(program: t.Program) -> float:
    """The pairs of values of the operators on two inputs or unknowns that no condition narrows.

    One-hot, each pair is a term, and finding out that way that there are too many takes seconds.
    """
    leaves = {*program.inputs, *(each.symbol for each in program.unknowns if None in each.fixed)}
    selectors = {each.symbol for each in program.unknowns if each.selects} & leaves
    found, pending = {}, list[t.Node]([program.body])
    while pending:
        match node := pending.pop():
            case t.Apply(operands=(t.Read(symbol=a), t.Read(symbol=b))):
                if len({a, b} & leaves) == 2:
                    found[node.operator, a, b] = _pairs(node)
            case t.Select(selector=t.Read(symbol=symbol)) if symbol in selectors:
                pending += node.alternatives
            case t.Block() | t.Declare() | t.Assign() | t.Fit() | t.Apply() | t.ArrayOf():
                pending += node.children()
    return sum(found.values())


def _pairs(node: t.Node) -> float:
    match node:
        case t.Apply(operands=(left, right)):
            if min(_size(left.type), _size(right.type)) > 1 and all(map(_varies, node.operands)):
                return _size(left.type) * _size(right.type)
        case t.Sorted() | t.Reduce(function="argmax" | "argmin") if _varies(node.array):
            return _size(node.array.type) ** 2
        case t.Expression(type=List() as kind) if _moves_items(node):
            # Each value of each cell may go to each place, and narrow cells are one-hot anyway.
            size = _size(kind)
            return size * cell_count(kind) * kind.length if size > COMPACT.widest else 0
        case t.Reduce() if node.function != "len" and _varies(node.array):
            return _size(node.type) * _size(node.array.type)
        case t.Declare(symbol=t.Symbol(role="var", type=kind)) | t.Random(type=kind):
            return math.inf if _size(kind) > limits.VALUES else 0
    return 0


def _moves_items(node: t.Node) -> bool:
    is_filter = isinstance(node, t.Comprehension) and node.condition is not None
    return is_filter or isinstance(node, t.Slice | t.Concatenate | t.Flatten)


def _size(kind: Type) -> int:
    cell = cell_type(kind)
    if not isinstance(cell, Discrete):
        return 1
    return cell.size if isinstance(cell, Enum) or cell.listed is None else len(cell.listed)


def _varies(node: t.Expression) -> bool:
    """Whether it may be uncertain once the loops are unrolled."""
    return any(not isinstance(used, t.Symbol) or used.role != "counter" for used in node.uses)
