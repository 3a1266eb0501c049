"""The kinds of distribution. Most record how to make their nodes, until something needs them."""

from collections.abc import Collection, Mapping

from terpy.circuit.lowering.builder import Node
from terpy.circuit.lowering.encoding import Cell, Outcome
from terpy.circuit.lowering.grids import Grid
from terpy.language.diagnostics import Span

Table = Mapping[Outcome, Outcome]
Masses = dict[Outcome, Node]
"""In the order of the distribution's `outcomes`."""


class Distribution:
    """Has at least two outcomes. `masses` is None while its nodes are deferred."""

    __slots__ = ("masses", "outcomes")
    span: Span
    """Where a deferred one was asked for. That line is charged for its nodes."""
    depth = 0
    """The length of the chain of deferred distributions that ends with this one."""

    def __init__(self, outcomes: Collection[Outcome], masses: Masses | None) -> None:
        self.outcomes = outcomes
        self.masses = masses


class Leaves(Distribution):
    """Its masses are consecutive leaves. There may be a million, so it holds only the first."""

    __slots__ = ("first",)

    def __init__(self, outcomes: range, first: Node) -> None:
        self.outcomes, self.masses, self.first = outcomes, None, first


class Image(Distribution):
    """A function of one other distribution, which is not itself an image."""

    __slots__ = ("base", "depth", "span", "table", "users")
    base: Distribution
    table: Table
    users: int
    """The mixtures and images that were made of it."""


class Combination(Distribution):
    """A function of two independent distributions. One that has a single user is folded into it."""

    __slots__ = ("columns", "depth", "grid", "rows", "span", "users")
    rows: Distribution
    columns: Distribution
    grid: Grid
    users: int


class Restriction(Distribution):
    """Another distribution, conditioned on having one of these outcomes."""

    __slots__ = ("depth", "span", "whole")
    whole: Distribution


class Mixture(Distribution):
    """A weighted mean. One that has a single user is folded into that user, weights multiplied."""

    __slots__ = ("depth", "is_read", "parts", "span", "users")
    parts: tuple[Node | Cell, ...]
    """The weights, and then the cells."""
    is_read: bool
    """Whether it is an array's item at an uncertain index."""
    users: int


def outcomes_of(cell: Cell) -> Collection[Outcome]:
    return cell.outcomes if isinstance(cell, Distribution) else (cell,)


def base_of(cell: Distribution) -> Distribution:
    return cell.base if isinstance(cell, Image) else cell


def table_of(cell: Distribution) -> Table:
    """The cell's outcome for each outcome of its base."""
    return cell.table if isinstance(cell, Image) else {value: value for value in cell.outcomes}
