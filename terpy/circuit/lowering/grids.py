"""The masses of a function of two independent distributions, in few terms.

A *grid* of its results has a row for each outcome of the first, and a column for each of the other.
"""

from collections.abc import Sequence
from functools import lru_cache

from terpy.circuit.ir import ONE
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.encoding import Outcome
from terpy.circuit.lowering.interruption import interruptible

Grid = tuple[tuple[Outcome, ...], ...]
Terms = dict[Outcome, list[tuple[Node, Node]]]
"""For each outcome, the products that add up to its mass."""
Group = tuple[int, ...]
"""The positions of some outcomes, such as the columns that give one result in one row."""
Coefficient = tuple[tuple[int, Group], ...]
"""What multiplies one row's mass in one result of a mixture: some grids, each with its columns."""

WORTH_SUMMING = 4
"""Adding so many masses first, and multiplying once, makes the gradient's circuit smaller."""
MOST_CHAINS = 4
"""How many running sums are looked for. `<` has two: the columns below a row, and the rest."""


def terms_of(builder: Builder, grid: Grid, rows: Sequence[Node], columns: Sequence[Node]) -> Terms:
    """Each row's mass is factored out of the columns that give the same result with it."""
    terms, rows_by_group = Terms(), dict[tuple[Outcome, Group], list[int]]()
    for at, row in enumerate(interruptible(grid, builder.interrupt, len(columns))):
        if len(set(row)) == len(row):
            for result, column in zip(row, columns, strict=True):
                terms.setdefault(result, []).append((rows[at], column))
        else:
            for place in _groups(row).items():
                rows_by_group.setdefault(place, []).append(at)
    # Likewise a group's mass, out of the rows that have it, if they are enough to pay for a sum.
    blocks = [
        (result, group, some)
        for (result, group), ats in interruptible(rows_by_group.items(), builder.interrupt)
        for some in ([tuple(ats)] if len(ats) >= WORTH_SUMMING else zip(ats))
    ]
    of_columns = _masses(builder, [group for _, group, _ in blocks], columns)
    of_rows = _masses(builder, [some for _, _, some in blocks], rows)
    for result, group, some in interruptible(blocks, builder.interrupt):
        terms.setdefault(result, []).append((of_rows[some], of_columns[group]))
    return terms


def _masses(builder: Builder, groups: list[Group], masses: Sequence[Node]) -> dict[Group, Node]:
    """The mass of each group. Sums share their work, so that `<`, `==` and `min` are linear."""
    first, terms = builder.nodes, builder.made
    distinct = sorted(dict.fromkeys(groups), key=len)
    lacking_one = sum(len(group) == len(masses) - 1 for group in distinct)
    complements = builder.complements(masses) if 2 * lacking_one > len(masses) + 1 else []
    found, by_size = dict[Group, Node](), dict[int, list[Group]]()
    for group in distinct:
        builder.interrupt()
        smaller = by_size.get(len(group) - 1, [])[:MOST_CHAINS]
        if len(group) == len(masses):
            found[group] = ONE
        elif complements and len(group) == len(masses) - 1:
            found[group] = complements[sum(range(len(masses))) - sum(group)]
        elif part := next(filter(set(group).issuperset, smaller), None):
            found[group] = builder.sum([found[part], masses[sum(group) - sum(part)]])
        else:
            found[group] = builder.sum([masses[at] for at in group])
        by_size.setdefault(len(group), []).append(group)
    # Finding the groups was quadratic, and only the limit on terms bounds the time to lower.
    unshared = sum(len(group) for group in distinct if found[group] >= first)
    builder.charge(max(0, unshared - (builder.made - terms)))
    return found


def terms_of_mixture(
    builder: Builder,
    grids: tuple[Grid, ...],
    weights: Sequence[Node],
    rows: Sequence[Node],
    columns: Sequence[Node],
) -> Terms:
    """Each row's mass is factored out of all the grids at once.

    To choose among `a + b`, `a - b` and `a + 1` modulo n is then one convolution, of `a` with a
    mixture of `b`, `-b` and 1, since only n of the n² coefficients differ.
    """
    terms, coefficients = Terms(), _coefficients(grids)
    masses = _masses(builder, [group for each in coefficients for _, group in each], columns)
    for coefficient, places in coefficients.items():
        factor = builder.sum_of_products((weights[at], masses[group]) for at, group in coefficient)
        for row, result in places:
            terms.setdefault(result, []).append((rows[row], factor))
    return terms


@lru_cache(maxsize=64)
def worth_mixing(grids: tuple[Grid, ...]) -> tuple[int, tuple[int, ...]]:
    """The terms and nodes that `terms_of_mixture` can save, and the grids to give it, greedily."""
    apart = list(map(_cost_apart, grids))

    def saving(chosen: tuple[int, ...]) -> int:
        coefficients = _coefficients(tuple(grids[at] for at in chosen)).items()
        together = sum(1 + len(coefficient) + len(places) for coefficient, places in coefficients)
        return sum(apart[at] for at in chosen) - together

    best: tuple[int, tuple[int, ...]] = 0, ()
    for first in (at for at, grid in enumerate(grids) if _reads_columns(grid)):
        chosen: tuple[int, ...] = (first,)
        saved = saving(chosen)
        for other in range(len(grids)):
            if other not in chosen and (more := saving((*chosen, other))) > saved:
                saved, chosen = more, (*chosen, other)
        if len(chosen) > 1 and saved > best[0]:
            best = saved, chosen
    return best


def _cost_apart(grid: Grid) -> int:
    """The cost of making a grid's masses alone, and then weighting them."""
    results = len({result for row in grid for result in row})
    return sum(len(set(row)) for row in grid) + 2 * results if _reads_columns(grid) else results


def _reads_columns(grid: Grid) -> bool:
    return any(len(set(row)) > 1 for row in grid)


@lru_cache(maxsize=64)
def _coefficients(grids: tuple[Grid, ...]) -> dict[Coefficient, list[tuple[int, Outcome]]]:
    """Those that differ, each with the rows and results that it is for."""
    by_place: dict[tuple[int, Outcome], Coefficient] = {}
    for at, grid in enumerate(grids):
        for row, results in enumerate(grid):
            for result, group in _groups(results).items():
                by_place[row, result] = (*by_place.get((row, result), ()), (at, group))
    places: dict[Coefficient, list[tuple[int, Outcome]]] = {}
    for place, coefficient in by_place.items():
        places.setdefault(coefficient, []).append(place)
    return places


def _groups(row: Sequence[Outcome]) -> dict[Outcome, Group]:
    groups: dict[Outcome, list[int]] = {}
    for column, result in enumerate(row):
        groups.setdefault(result, []).append(column)
    return {result: tuple(group) for result, group in groups.items()}
