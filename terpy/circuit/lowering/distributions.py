"""Making distributions from others.

They are hash-consed, and one object is one random variable: the two sides of `x - x` are the same
object, so the result is 0. Any others are taken as independent, which is the mean-field
approximation.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.deferred import (
    Combination,
    Distribution,
    Image,
    Masses,
    Mixture,
    Restriction,
    Table,
    base_of,
    table_of,
)
from terpy.circuit.lowering.encoding import Cell, Outcome
from terpy.circuit.lowering.forcing import masses_of
from terpy.circuit.lowering.grids import Grid
from terpy.circuit.lowering.interruption import interruptible
from terpy.language import limits
from terpy.language.diagnostics import Span, too_large

Outcomes = tuple[Outcome, ...]

DEEPEST = 24
"""The longest chain of deferred distributions. Longer ones fold more mixtures, but recurse more."""
LARGEST_GRID = 1024
"""A combination of more pairs is made at once. Folding it would go too long uninterrupted."""


def check_size(outcomes: int, span: Span) -> None:
    if outcomes > limits.VALUES:
        message = f"this can take more than {limits.VALUES:,} values"
        hint = "an index and a hint need each value listed; narrow it with % or min"
        raise too_large(span, message, hint)


class Distributions:
    """Makes distributions from others. Wherever one has a single outcome, it is that value."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.interrupt = builder.interrupt
        self._shared: dict[object, Cell] = {}
        """The hash-consing table: each distribution by what it was made from."""
        # Millions of distributions may have the same outcomes. Interning those halves the objects
        # that there are to free, which an interrupt has to wait for.
        self._outcomes: dict[Outcomes, Outcomes] = {}
        self._tables: dict[tuple[Outcomes, Outcomes], tuple[Outcomes, Outcomes, Table]] = {}
        self._grids: dict[Grid, Grid] = {}

    def tables(self) -> list[dict[Any, Any]]:
        """All that this holds on to."""
        return [self._shared, self._outcomes, self._tables, self._grids]

    def image(self, cell: Cell, function: Callable[[Outcome], Outcome]) -> Cell:
        """`function(cell)`."""
        if not isinstance(cell, Distribution):
            return function(cell)
        base, values = base_of(cell), cell.outcomes
        if isinstance(cell, Image):
            values = cell.table.values()
        results = tuple(map(function, interruptible(values, self.interrupt)))
        if (found := self._shared.get((base, results))) is not None:
            return found
        if results.count(results[0]) == len(results):
            return results[0]
        sources = tuple(base.outcomes)
        if results == sources:
            return base
        if (interned := self._tables.get((sources, results))) is None:
            table: Table = dict(zip(sources, results, strict=True))
            interned = self._tables[sources, results] = results, (*dict.fromkeys(results),), table
        results, outcomes, table = interned
        image = self._shared[base, results] = Image(outcomes, None)
        image.base, image.table, image.users = base, table, 0
        # The first image of an image takes its place as a user of the base.
        if isinstance(cell, Image):
            cell.users += 1
        if isinstance(base, Combination) and not (isinstance(cell, Image) and cell.users == 1):
            base.users += 1
        self._defer(image, (base,))
        return image

    def combine(self, name: object, function: Callable[..., Outcome], a: Cell, b: Cell) -> Cell:
        """`function(a, b)`. Calls with the same `name` must have the same function."""
        if not isinstance(a, Distribution):
            return self.image(b, lambda value: function(a, value))
        if not isinstance(b, Distribution):
            return self.image(a, lambda value: function(value, b))
        key = name, a, b
        if key not in self._shared:
            if base_of(a) is base_of(b):
                first, second = table_of(a), table_of(b)
                result = self.image(base_of(a), lambda at: function(first[at], second[at]))
            elif len(a.outcomes) > len(b.outcomes):
                result = self._independent(lambda y, x: function(x, y), b, a)
            else:
                result = self._independent(function, a, b)
            self._shared[key] = result
        return self._shared[key]

    def _independent(
        self, function: Callable[..., Outcome], rows: Distribution, columns: Distribution
    ) -> Cell:
        builder, size = self.builder, len(rows.outcomes) * len(columns.outcomes)
        builder.expect(size)
        others, grid, outcomes = self.masses(columns), [], dict[Outcome, None]()
        for x in self.masses(rows):
            grid.append(tuple([function(x, y) for y in interruptible(others, self.interrupt)]))
            outcomes |= dict.fromkeys(grid[-1])
            check_size(len(outcomes), builder.span)
        if len(outcomes) == 1:
            return next(iter(outcomes))
        new = Combination(self._interned(outcomes), None)
        new.rows, new.columns, new.grid, new.users = rows, columns, tuple(grid), 0
        self._defer(new, (rows, columns))
        if size > LARGEST_GRID:
            self.masses(new)
        else:
            new.grid = self._grids.setdefault(new.grid, new.grid)
        return new

    def restrict(self, whole: Distribution, outcomes: Sequence[Outcome]) -> Cell:
        """`whole`, given that it has one of these outcomes."""
        if len(outcomes) == 1:
            return outcomes[0]
        key = "restrict", whole, self._interned(outcomes)
        if key not in self._shared:
            restriction = self._shared[key] = Restriction(key[2], None)
            restriction.whole = whole
            self._defer(restriction, (whole,))
        return self._shared[key]

    def mix(self, parts: Iterable[tuple[Node, Cell]]) -> Cell:
        """The mean of cells by weights that sum to 1."""
        weights: dict[Cell, list[Node]] = {}
        for weight, cell in parts:
            weights.setdefault(cell, []).append(weight)
        if len(weights) == 1:
            return next(iter(weights))
        merged = (*map(self.builder.sum, weights.values()), *weights)
        if (found := self._shared.get(merged)) is not None:
            return found
        outcomes: dict[Outcome, None] = {}
        sources = []
        for part in weights:
            if not isinstance(part, Distribution):
                outcomes[part] = None
                continue
            self.interrupt()
            for outcome in part.outcomes:
                outcomes[outcome] = None
            check_size(len(outcomes), self.builder.span)
            sources.append(part)
            if isinstance(part, (Mixture, Image, Combination)):
                part.users += 1
        check_size(len(outcomes), self.builder.span)
        mixture = self._shared[merged] = Mixture(self._interned(outcomes), None)
        mixture.parts, mixture.users, mixture.is_read = merged, 0, False
        self._defer(mixture, sources)
        return mixture

    def _interned(self, outcomes: Iterable[Outcome]) -> Outcomes:
        key = tuple(outcomes)
        return self._outcomes.setdefault(key, key)

    def _defer(
        self, new: Image | Combination | Restriction | Mixture, sources: Sequence[Distribution]
    ) -> None:
        """Leave the nodes for later, unless making them then would recurse too far."""
        depth = terms = 0
        for source in sources:
            terms += len(source.outcomes)
            if source.masses is None and source.depth > depth:
                depth = source.depth
        new.span, new.depth = self.builder.span, depth + 1
        self.builder.promise(terms)
        if new.depth > DEEPEST:
            self.masses(new)

    def masses(self, cell: Cell) -> Masses:
        return masses_of(self.builder, cell)
