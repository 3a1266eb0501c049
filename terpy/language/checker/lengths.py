"""How long a range or a slice can be."""

from collections.abc import Sequence
from itertools import product
from math import prod

from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.interpreter import Interpreter
from terpy.language.runs import Fault
from terpy.language.types import Array, Discrete, Value, is_fixed

MOST_WORK = 10_000
"""Steps spent on trying a pair of bounds. Past them, only the bounds' types are used."""

Bounds = Sequence[t.Expression | None]


def range_lengths(bounds: Bounds, step: int, longest: int) -> set[int]:
    """Each length that it can have; or if there may be others, 0 and the longest."""
    return {len(range(first, stop, step)) for first, stop in _cases(bounds)} or {0, longest}


def slice_lengths(whole: Array, bounds: Bounds, step: int) -> set[int]:
    """Some lengths, of which the least and the greatest bound all that the slice can have."""
    cases = _cases(bounds)
    lengths = set() if is_fixed(whole) and cases else {0}
    for first, stop in cases or product(*map(_corners, bounds)):
        # As the array grows, a slice's length turns only where a bound meets one of its ends.
        turns = {abs(end) + near for end in (first or 0, stop or 0) for near in (-1, 0, 1)}
        shorter = [] if is_fixed(whole) else [turn for turn in turns if 0 < turn < whole.length]
        lengths |= {len(range(size)[first:stop:step]) for size in (*shorter, whole.length)}
    return lengths


def _corners(bound: t.Expression | None) -> set[int | None]:
    """A slice's length is monotonic in a bound on each side of zero."""
    if bound is None:
        return {None}
    kind = expect.integer(bound)
    return {value for value in (kind.low, kind.high - 1, -1, 0) if kind.low <= value < kind.high}


def _cases(bounds: Bounds) -> set[tuple[Value, ...]]:
    """Every pair of values, if there are few and the types tell less: `a[i:i + 3]` has 3 items."""
    given = [bound for bound in bounds if bound]
    is_related = len(given) == 2 and not given[0].uses.isdisjoint(given[1].uses)
    if not is_related and not all(map(expect.is_unrolled, given)):
        return set()
    used = list(frozenset().union(*(bound.uses for bound in given)))
    symbols = [each for each in used if isinstance(each, t.Symbol) and each.role != "deferred"]
    kinds = [symbol.type for symbol in symbols if isinstance(symbol.type, Discrete)]
    work = prod(kind.size for kind in kinds) * sum(bound.steps for bound in given)
    if len(kinds) < len(used) or work > MOST_WORK:
        return set()
    evaluators = [bound and Interpreter().expression(bound) for bound in bounds]
    cases = set()
    for values in product(*(kind.possible() for kind in kinds)):
        now = dict(zip(symbols, values, strict=True))
        try:
            cases.add(tuple(evaluate and evaluate(now) for evaluate in evaluators))
        except Fault:
            continue
    return cases
