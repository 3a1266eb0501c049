"""Making the nodes of a deferred distribution, with whatever it alone uses folded into it."""

from terpy.circuit.ir import ONE
from terpy.circuit.lowering import grids
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.deferred import (
    Combination,
    Distribution,
    Image,
    Leaves,
    Masses,
    Mixture,
    Restriction,
    base_of,
    table_of,
)
from terpy.circuit.lowering.encoding import Cell
from terpy.circuit.lowering.grids import Grid, Terms
from terpy.circuit.lowering.interruption import interruptible

Parts = dict[Cell, list[tuple[Node, Node]]]
"""For each part of a mixture, the products that add up to its weight."""

LONG_SUM = 8
"""Even 65,536 sums that are no longer than this take only a tenth of a second."""
MOST_FUSED = 16
"""A mixture of more parts fuses none. Choosing which to fuse takes time cubic in their number."""
MOST_DEGREE = 512
"""A leaf's rounding error, this many times over, leaves float32 about five good digits."""
MOST_STORED_DEGREE = 128
"""The limit for all but a mixture of three or more parts, which is often a temporary. Rescaling
that first would leave what a loop stores near the limit, and be needed again in each round."""


def masses_of(builder: Builder, cell: Cell) -> Masses:
    """The node for each outcome, made now if it was deferred."""
    if not isinstance(cell, Distribution):
        return {cell: ONE}
    if cell.masses is None:
        builder.interrupt()
        if isinstance(cell, Leaves):
            cell.masses = {value: leaf for leaf, value in enumerate(cell.outcomes, cell.first)}
        else:
            here, builder.span = builder.span, cell.span
            cell.masses = dict(zip(cell.outcomes, _forced(builder, cell), strict=True))
            builder.span = here
    return cell.masses


def _nodes(builder: Builder, cell: Distribution) -> list[Node]:
    return [*masses_of(builder, cell).values()]


def _forced(builder: Builder, cell: Distribution) -> list[Node]:
    if isinstance(cell, Restriction):
        whole = masses_of(builder, cell.whole)
        return builder.normalised([whole[outcome] for outcome in cell.outcomes])
    terms: Terms = {outcome: [] for outcome in cell.outcomes}
    most_degree = MOST_STORED_DEGREE
    if isinstance(cell, Mixture):
        if len(cell.parts) // 2 > 2:
            most_degree = MOST_DEGREE
        _add_parts(builder, _flattened(builder, cell, ONE, {}), terms)
        # Otherwise the last value of a loop would keep those of all its rounds alive.
        cell.parts = ()
    elif isinstance(cell, Combination):
        terms |= grids.terms_of(builder, cell.grid, *_sides(builder, cell))
        cell.grid = ()
    elif isinstance(cell, Image) and isinstance(cell.base, Combination) and _folds(cell.base):
        grid = _grid_of(cell, cell.base.rows, cell.base.columns)
        terms |= grids.terms_of(builder, grid, *_sides(builder, cell.base))
    elif isinstance(cell, Image):
        for outcome, mass in masses_of(builder, cell.base).items():
            terms[cell.table[outcome]].append((mass, ONE))
    masses = []
    for pairs in terms.values():
        # The builder interrupts as it makes nodes, but these may all be there already.
        if len(pairs) > LONG_SUM:
            builder.interrupt()
        masses.append(builder.sum_of_products(pairs))
    return builder.stabilised(masses, most_degree)


def _sides(builder: Builder, cell: Combination) -> tuple[list[Node], list[Node]]:
    return _nodes(builder, cell.rows), _nodes(builder, cell.columns)


def _folds(cell: Image | Combination | Mixture) -> bool:
    return cell.masses is None and cell.users == 1


def _flattened(builder: Builder, mixture: Mixture, scale: Node, found: Parts) -> Parts:
    """The weights of a mixture's parts, with its single-user mixtures opened up."""
    half = len(mixture.parts) // 2
    weights = interruptible(mixture.parts[:half], builder.interrupt)
    for weight, part in zip(weights, mixture.parts[half:], strict=True):
        if isinstance(part, Mixture) and _folds(part):
            _flattened(builder, part, builder.product(scale, weight), found)
        else:
            found.setdefault(part, []).append((scale, weight))
    return found


def _add_parts(builder: Builder, parts: Parts, terms: Terms) -> None:
    for (one, other), cells in _by_operands(parts).items():
        for outcome, pairs in _fused(builder, parts, cells, one, other).items():
            terms[outcome] += pairs
    for part, pairs in parts.items():
        if not isinstance(part, Distribution):
            terms[part] += pairs
            continue
        builder.interrupt()
        weight = builder.sum_of_products(pairs)
        for outcome, mass in masses_of(builder, part).items():
            terms[outcome].append((weight, mass))


def _by_operands(parts: Parts) -> dict[tuple[Distribution, Distribution], list[Distribution]]:
    """The combinations, and their images, that only this mixture uses."""
    found: dict[tuple[Distribution, Distribution], list[Distribution]] = {}
    for part in parts if len(parts) <= MOST_FUSED else ():
        if isinstance(part, (Image, Combination)) and _folds(part):
            base = base_of(part)
            if isinstance(base, Combination) and _folds(base):
                pair = base.rows, base.columns
                found.setdefault(pair[::-1] if pair[::-1] in found else pair, []).append(part)
    return found


def _fused(
    builder: Builder, parts: Parts, cells: list[Distribution], a: Distribution, b: Distribution
) -> Terms:
    """Take out of `parts` those functions of `a` and `b` that cost less together than apart."""
    plans = []
    for rows, columns in ((a, b), (b, a)):
        builder.interrupt()
        of_rows = [p for p in parts if p is rows or (isinstance(p, Image) and p.base is rows)]
        found = {cell: _grid_of(cell, rows, columns) for cell in cells + of_rows}
        saved, chosen = grids.worth_mixing(tuple(found.values()))
        plans.append((saved, rows, columns, dict(map([*found.items()].__getitem__, chosen))))
    _, rows, columns, found = max(plans, key=lambda plan: plan[0])
    weights = [builder.sum_of_products(parts.pop(cell)) for cell in found]
    sides = _nodes(builder, rows), _nodes(builder, columns)
    return grids.terms_of_mixture(builder, tuple(found.values()), weights, *sides)


def _grid_of(cell: Distribution, rows: Distribution, columns: Distribution) -> Grid:
    """The grid of a cell that is `rows`, a combination of the two, or an image of one of those."""
    base, table = base_of(cell), table_of(cell)
    if cell is rows or base is rows:
        results = rows.outcomes if cell is rows else table.values()
        return tuple((result,) * len(columns.outcomes) for result in results)
    assert isinstance(base, Combination)
    grid = base.grid if base.rows is rows else zip(*base.grid, strict=True)
    return tuple(tuple(map(table.__getitem__, row)) for row in grid)
