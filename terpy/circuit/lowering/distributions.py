"""Distributions over values, whose probabilities are nodes.

One object is one random variable, so two expressions that reach the same object are known to agree.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from terpy.circuit.ir import ONE
from terpy.circuit.lowering.builder import Builder, Node
from terpy.language import limits
from terpy.language.diagnostics import Span, too_large

Outcome = Any
"""An integer, or None where an output is unassigned."""

MOST_DRIFT = 64
"""Rounding error in total probability compounds. Past this degree, a distribution is rescaled."""
DEEPEST = 24


class Distribution:
    """Has at least two outcomes. Its nodes are made only when something needs them."""

    __slots__ = ("depth", "masses", "outcomes", "span")
    span: Span
    depth: int
    """How long a chain of others, whose nodes are not made either, this one hangs on."""

    def __init__(self, outcomes: Collection[Outcome], masses: dict[Outcome, Node] | None) -> None:
        self.outcomes = outcomes
        self.masses = masses


Cell = Distribution | Outcome


class Image(Distribution):
    """A function of one other distribution, which is not itself an image."""

    __slots__ = ("base", "table")
    base: Distribution
    table: dict[Outcome, Outcome]


class Restriction(Distribution):
    """Another distribution, given that it has one of these outcomes."""

    __slots__ = ("whole",)
    whole: Distribution


class Mixture(Distribution):
    """A weighted mean. One that has a single user is folded into that user, weights multiplied."""

    __slots__ = ("parts", "users")
    parts: tuple[tuple[Node, Cell], ...]
    users: int


def outcomes_of(cell: Cell) -> Collection[Outcome]:
    return cell.outcomes if isinstance(cell, Distribution) else (cell,)


def as_image(cell: Distribution) -> tuple[Distribution, Mapping[Outcome, Outcome]]:
    if isinstance(cell, Image):
        return cell.base, cell.table
    return cell, {outcome: outcome for outcome in cell.outcomes}


class Algebra:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.made: dict[object, Cell] = {}

    def leaves(self, outcomes: range) -> Cell:
        self.check_size(outcomes.stop - outcomes.start)
        masses = {outcome: self.builder.leaf() for outcome in outcomes}
        return Distribution(masses.keys(), masses) if len(masses) > 1 else outcomes[0]

    def masses(self, cell: Cell) -> dict[Outcome, Node]:
        if not isinstance(cell, Distribution):
            return {cell: ONE}
        if cell.masses is None:
            # The line that asked for the value pays for it, not the line that first reads it.
            here, self.builder.span = self.builder.span, cell.span
            cell.masses = self._work_out(cell)
            self.builder.span = here
        return cell.masses

    def chance(self, cell: Cell, test: Callable[[Outcome], object]) -> Node:
        if all(map(test, outcomes_of(cell))):
            return ONE
        return self.builder.sum([mass for value, mass in self.masses(cell).items() if test(value)])

    def image(self, cell: Cell, function: Callable[[Outcome], Outcome]) -> Cell:
        if not isinstance(cell, Distribution):
            return function(cell)
        base, inner = as_image(cell)
        table = {outcome: function(value) for outcome, value in inner.items()}
        results = tuple(table.values())
        outcomes = dict.fromkeys(results).keys()
        if len(outcomes) == 1:
            return results[0]
        if results == tuple(table):
            return base
        if (base, results) not in self.made:
            image = self.made[base, results] = Image(outcomes, None)
            image.base, image.table = base, table
            self._put_off(image, [base])
        return self.made[base, results]

    def combine(self, name: object, function: Callable[..., Outcome], a: Cell, b: Cell) -> Cell:
        """`function(a, b)`. Calls with the same `name` must have the same function."""
        if not isinstance(a, Distribution):
            return self.image(b, lambda value: function(a, value))
        if not isinstance(b, Distribution):
            return self.image(a, lambda value: function(value, b))
        if (name, a, b) not in self.made:
            self.made[name, a, b] = self._combine(function, a, b)
        return self.made[name, a, b]

    def _combine(self, function: Callable[..., Outcome], a: Distribution, b: Distribution) -> Cell:
        (base, first), (other_base, second) = as_image(a), as_image(b)
        if base is other_base:
            return self.image(base, lambda outcome: function(first[outcome], second[outcome]))
        if len(a.outcomes) > len(b.outcomes):
            return self._combine(lambda y, x: function(x, y), b, a)
        self.builder.expect(len(a.outcomes) * len(b.outcomes))
        terms: dict[Outcome, list[tuple[Node, Node]]] = {}
        columns = self.masses(b).items()
        for x, mass in self.masses(a).items():
            groups: dict[Outcome, list[Node]] = {}
            for y, other in columns:
                groups.setdefault(function(x, y), []).append(other)
            for result, group in groups.items():
                factor = ONE if len(groups) == 1 else self.builder.sum(group)
                terms.setdefault(result, []).append((mass, factor))
            self.check_size(len(terms))
        if len(terms) == 1:
            return next(iter(terms))
        masses = self._sums(terms)
        return Distribution(masses.keys(), masses)

    def restrict(self, whole: Distribution, outcomes: Sequence[Outcome]) -> Cell:
        if len(outcomes) == 1:
            return outcomes[0]
        key = "restrict", whole, tuple(outcomes)
        if key not in self.made:
            restriction = self.made[key] = Restriction(outcomes, None)
            restriction.whole = whole
            self._put_off(restriction, [whole])
        return self.made[key]

    def mix(self, parts: Iterable[tuple[Node, Cell]]) -> Cell:
        """The mean of cells by weights that sum to 1."""
        weights: dict[Cell, list[Node]] = {}
        for weight, cell in parts:
            weights.setdefault(cell, []).append(weight)
        if len(weights) == 1:
            return next(iter(weights))
        merged = tuple((self.builder.sum(group), cell) for cell, group in weights.items())
        if merged not in self.made:
            outcomes = {outcome: None for cell in weights for outcome in outcomes_of(cell)}
            self.check_size(len(outcomes))
            mixture = self.made[merged] = Mixture(outcomes.keys(), None)
            mixture.parts, mixture.users = merged, 0
            for part in weights:
                if isinstance(part, Mixture):
                    part.users += 1
            self._put_off(mixture, [part for part in weights if isinstance(part, Distribution)])
        return self.made[merged]

    def _put_off(self, new: Distribution, sources: Sequence[Distribution]) -> None:
        """Leave the nodes for later, unless making them then would recurse too far."""
        new.span = self.builder.span
        new.depth = 1 + max((s.depth for s in sources if s.masses is None), default=0)
        self.builder.promise(sum(len(source.outcomes) for source in sources))
        if new.depth > DEEPEST:
            self.masses(new)

    def _work_out(self, cell: Distribution) -> dict[Outcome, Node]:
        terms: dict[Outcome, list[tuple[Node, Node]]] = {outcome: [] for outcome in cell.outcomes}
        if isinstance(cell, Restriction):
            whole = self.masses(cell.whole)
            shares = self.builder.normalised([whole[outcome] for outcome in cell.outcomes])
            return dict(zip(cell.outcomes, shares, strict=True))
        if isinstance(cell, Image):
            for outcome, mass in self.masses(cell.base).items():
                terms[cell.table[outcome]].append((mass, ONE))
        elif isinstance(cell, Mixture):
            for part, pairs in self._unfolded(cell, ONE, {}).items():
                if not isinstance(part, Distribution):
                    terms[part] += pairs
                    continue
                weight = self.builder.sum_of_products(pairs)
                for outcome, mass in self.masses(part).items():
                    terms[outcome].append((weight, mass))
        return self._sums(terms)

    def _unfolded(
        self, mixture: Mixture, scale: Node, found: dict[Cell, list[tuple[Node, Node]]]
    ) -> dict[Cell, list[tuple[Node, Node]]]:
        for weight, part in mixture.parts:
            if isinstance(part, Mixture) and part.masses is None and part.users == 1:
                self._unfolded(part, self.builder.product(scale, weight), found)
            else:
                found.setdefault(part, []).append((scale, weight))
        return found

    def _sums(self, terms: dict[Outcome, list[tuple[Node, Node]]]) -> dict[Outcome, Node]:
        masses = [self.builder.sum_of_products(pairs) for pairs in terms.values()]
        return dict(zip(terms, self.steadied(masses), strict=True))

    def steadied(self, masses: list[Node]) -> list[Node]:
        drift = max(map(self.builder.degrees.__getitem__, masses))
        return self.builder.normalised(masses) if drift > MOST_DRIFT else masses

    def check_size(self, outcomes: int) -> None:
        if outcomes > limits.VALUES:
            message = f"this can take more than {limits.VALUES:,} values"
            raise too_large(self.builder.span, message, "hold it as an array of digits")
