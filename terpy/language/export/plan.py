"""Which loops are unrolled, and which arrays become a variable for each cell.

Specialising starts with every loop kept. When it finds that unrolling one would make a learned
choice a constant, or that an array must be a list after all, it notes that here and starts again.
"""

from collections import Counter
from collections.abc import Iterable

from terpy.language import typed as t
from terpy.language.export.residual import Term
from terpy.language.types import Array, cell_count, has_list, is_fixed

MOST_ROUNDS = 256
"""The most rounds of an unrolled loop, and the most cells of an array that is split for one."""
MOST_CELLS = 16
"""The most cells of any other array that is split into variables, or written out in place."""
MOST_WORK = 200_000
"""Nodes visited in all attempts together, which bounds the time to a few seconds."""


class Restart(Exception):  # noqa: N818
    """The plan has changed."""


class TooMuchWorkError(Exception):
    pass


class Plan:
    """A `verbatim` plan unrolls, splits and inlines nothing, so its result is as long as the task.

    One with `most_splits` is for `trees`, and unrolls every loop.
    """

    def __init__(self, body: t.Block, verbatim: bool, most_splits: int = 0) -> None:
        nodes = list(t.walk(body))
        self.verbatim = verbatim
        self.work = 0
        self.calls = Counter(node.function for node in nodes if isinstance(node, t.Call))
        self.cellwise = {n.symbol for n in nodes if isinstance(n, t.Assign) and n.indices}
        """The arrays whose cells are assigned."""
        self.replaced = _replaced(body, nodes)
        """The variables that may get a whole new value when they have one."""
        self.most_splits = most_splits
        self.largest_lookup = 0
        """The cells of the largest learned table in which data picks the place."""
        loops = (node for node in nodes if isinstance(node, t.For | t.While))
        self.unrolled: set[t.Node] = set(loops if most_splits else ())
        self.rolled: set[t.Node] = set()
        """The `while` loops whose conditions proved to depend on data."""
        self.registers: set[t.Symbol] = set()
        """The variables of the loops that read learned choices."""
        self.lists: set[t.Symbol] = set()
        """The arrays with an index that is not a constant."""

    def spend(self) -> None:
        self.work += 1
        if self.work > MOST_WORK and not self.verbatim:
            raise TooMuchWorkError

    def is_split(self, symbol: t.Symbol) -> bool:
        """Whether a variable or an output is always held cell by cell."""
        if not self.may_split(symbol):
            return False
        small = cell_count(symbol.type) <= MOST_CELLS
        return symbol in self.registers or (small and symbol in self.cellwise)

    def may_split(self, symbol: t.Symbol) -> bool:
        fits = isinstance(symbol.type, Array) and cell_count(symbol.type) <= MOST_ROUNDS
        return fits and not (self.verbatim or has_list(symbol.type) or symbol in self.lists)

    def may_unroll(self, over: Array) -> bool:
        return not self.verbatim and is_fixed(over) and over.length <= MOST_ROUNDS

    def note_lookup(self, table: Term, loops: frozenset[t.Node] | None) -> None:
        """A learned table is read at a place that is not a constant."""
        if loops is None and self.most_splits:
            raise TooMuchWorkError
        if loops is None:
            self.largest_lookup = max(self.largest_lookup, cell_count(table.type))
        self.note_choice(loops)

    def note_choice(self, loops: frozenset[t.Node] | None) -> None:
        """A learned table is read at a place that unrolling these loops would fix."""
        if loops and not loops <= self.unrolled:
            self.unrolled |= loops
            self.registers.update(*map(_variables, loops))
            self.lists.clear()
            raise Restart

    def note_index(self, symbol: t.Symbol, loops: frozenset[t.Node] | None) -> None:
        """An array that is held cell by cell has an index that is not yet a constant."""
        in_machine = symbol in self.registers or (self.unrolled and symbol not in self.cellwise)
        if in_machine and loops and not loops <= self.unrolled:
            self.unrolled |= loops
        else:
            assert symbol not in self.lists, symbol
            self.lists.add(symbol)
        raise Restart

    def roll(self, loop: t.While) -> Restart:
        self.unrolled.remove(loop)
        self.rolled.add(loop)
        return Restart()


def loops_of(terms: Iterable[Term]) -> frozenset[t.Node] | None:
    """The loops whose unrolling would make these terms constants, if any would."""
    found = frozenset[t.Node]()
    for variable in (variable for term in terms for variable in term.variables):
        if variable.loops is None:
            return None
        found |= variable.loops
    return found


def _replaced(body: t.Block, nodes: Iterable[t.Node]) -> set[t.Symbol]:
    writes = [node for node in nodes if isinstance(node, t.Assign) and not node.indices]
    counts, outermost = Counter(write.symbol for write in writes), set(body.statements)
    return {
        write.symbol
        for write in writes
        if write.symbol.role != "output" or counts[write.symbol] > 1 or write not in outermost
    }


def _variables(loop: t.Node) -> list[t.Symbol]:
    declared = [node.symbol for node in t.walk(loop) if isinstance(node, t.Declare)]
    symbols = [used for used in (*loop.uses, *declared) if isinstance(used, t.Symbol)]
    return [symbol for symbol in symbols if symbol.role in ("var", "output")]
