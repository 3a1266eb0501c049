"""Distributions over values, with a node for the mass of each value.

Nodes are made only when something needs them, so most kinds of distribution record how to make
them. Distributions are hash-consed, and one object is one random variable: the two sides of `x - x`
are the same object, so the result is 0. Any others are taken as independent, which is the
mean-field approximation.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from terpy.circuit.ir import ONE
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.encoding import Cell, Outcome
from terpy.circuit.lowering.interruption import interruptible
from terpy.language import limits
from terpy.language.diagnostics import Span, too_large

Outcomes = tuple[Outcome, ...]
Table = Mapping[Outcome, Outcome]
Masses = dict[Outcome, Node]
Terms = dict[Cell, list[tuple[Node, Node]]]
"""For each outcome or each part of a mixture, the products that add up to its mass."""

DEEPEST = 24
"""The longest chain of deferred distributions. Longer ones fold more mixtures, but recurse more."""
LONG_SUM = 8
"""Even 65,536 sums that are no longer than this take only a tenth of a second."""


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

    __slots__ = ("base", "depth", "span", "table")
    base: Distribution
    table: Table


class Restriction(Distribution):
    """Another distribution, conditioned on having one of these outcomes."""

    __slots__ = ("depth", "span", "whole")
    whole: Distribution


class Mixture(Distribution):
    """A weighted mean. One that has a single user is folded into that user, weights multiplied."""

    __slots__ = ("depth", "parts", "span", "users")
    parts: tuple[Node | Cell, ...]
    """The weights, and then the cells."""
    users: int


def check_size(outcomes: int, span: Span) -> None:
    if outcomes > limits.VALUES:
        message = f"this can take more than {limits.VALUES:,} values"
        hint = "an index and a hint need each value listed; narrow it with % or min"
        raise too_large(span, message, hint)


def outcomes_of(cell: Cell) -> Collection[Outcome]:
    return cell.outcomes if isinstance(cell, Distribution) else (cell,)


def base_of(cell: Distribution) -> Distribution:
    return cell.base if isinstance(cell, Image) else cell


def table_of(cell: Distribution) -> Table:
    """The cell's outcome for each outcome of its base."""
    return cell.table if isinstance(cell, Image) else {value: value for value in cell.outcomes}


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

    def tables(self) -> list[dict[Any, Any]]:
        """All that this holds on to."""
        return [self._shared, self._outcomes, self._tables]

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
        image.base, image.table = base, table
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
        """Each row's mass is factored out of the columns that give the same result with it."""
        builder = self.builder
        builder.expect(len(rows.outcomes) * len(columns.outcomes))
        terms: Terms = {}
        others = self.masses(columns).items()
        for x, mass in self.masses(rows).items():
            groups: dict[Outcome, list[Node]] = {}
            for y, other in interruptible(others, self.interrupt):
                groups.setdefault(function(x, y), []).append(other)
            for result, group in groups.items():
                factor = ONE if len(groups) == 1 else builder.sum(group)
                terms.setdefault(result, []).append((mass, factor))
            check_size(len(terms), builder.span)
        if len(terms) == 1:
            return next(iter(terms))
        masses = self._sums(terms)
        return Distribution(masses, masses)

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
            if isinstance(part, Mixture):
                part.users += 1
        check_size(len(outcomes), self.builder.span)
        mixture = self._shared[merged] = Mixture(self._interned(outcomes), None)
        mixture.parts, mixture.users = merged, 0
        self._defer(mixture, sources)
        return mixture

    def _interned(self, outcomes: Iterable[Outcome]) -> Outcomes:
        key = tuple(outcomes)
        return self._outcomes.setdefault(key, key)

    def _defer(self, new: Image | Restriction | Mixture, sources: Sequence[Distribution]) -> None:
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
        """The node for each outcome, made now if it was deferred."""
        if not isinstance(cell, Distribution):
            return {cell: ONE}
        if cell.masses is None:
            self.interrupt()
            if isinstance(cell, Leaves):
                cell.masses = {value: leaf for leaf, value in enumerate(cell.outcomes, cell.first)}
            else:
                here, self.builder.span = self.builder.span, cell.span
                cell.masses = self._force(cell)
                self.builder.span = here
        return cell.masses

    def _force(self, cell: Distribution) -> Masses:
        if isinstance(cell, Restriction):
            whole = self.masses(cell.whole)
            shares = self.builder.normalised([whole[outcome] for outcome in cell.outcomes])
            return dict(zip(cell.outcomes, shares, strict=True))
        terms: Terms = {outcome: [] for outcome in cell.outcomes}
        if isinstance(cell, Image):
            for outcome, mass in self.masses(cell.base).items():
                terms[cell.table[outcome]].append((mass, ONE))
        elif isinstance(cell, Mixture):
            for part, pairs in self._flattened(cell, ONE, {}).items():
                if not isinstance(part, Distribution):
                    terms[part] += pairs
                    continue
                self.interrupt()
                weight = self.builder.sum_of_products(pairs)
                for outcome, mass in self.masses(part).items():
                    terms[outcome].append((weight, mass))
            # Otherwise the last value of a loop would keep those of all its rounds alive.
            cell.parts = ()
        return self._sums(terms)

    def _flattened(self, mixture: Mixture, scale: Node, found: Terms) -> Terms:
        """The weights of a mixture's parts, with its single-user mixtures opened up."""
        half = len(mixture.parts) // 2
        weights = interruptible(mixture.parts[:half], self.interrupt)
        for weight, part in zip(weights, mixture.parts[half:], strict=True):
            if isinstance(part, Mixture) and part.masses is None and part.users == 1:
                self._flattened(part, self.builder.product(scale, weight), found)
            else:
                found.setdefault(part, []).append((scale, weight))
        return found

    def _sums(self, terms: Terms) -> Masses:
        masses = []
        for pairs in terms.values():
            # The builder interrupts as it makes nodes, but these may all be there already.
            if len(pairs) > LONG_SUM:
                self.interrupt()
            masses.append(self.builder.sum_of_products(pairs))
        return dict(zip(terms, self.builder.stabilised(masses), strict=True))
