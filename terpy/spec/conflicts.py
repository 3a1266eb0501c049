"""Finding one input that is given two outputs, which no program can fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.data.examples import NO_EXAMPLES, UNOBSERVED, Examples, concatenated
from terpy.language import typed as t
from terpy.spec.draws import InterpretedDrawer

WORK = 0.1
"""The seconds of work for `InterpretedDrawer.twins`. A missed conflict makes no result wrong."""
MOST_TWINS = 50
APART = 1e-3
"""No answer is within tolerance of two reals that differ by this share of the largest one."""


def find_conflict(program: t.Program, examples: Examples, has_spec: bool) -> Examples:
    """Two such examples, among these or among the spec's draws; or none."""
    if program.pools:
        return NO_EXAMPLES
    if has_spec and program.spec and "random" in program.spec.uses:
        # In a large domain, a sample has no input twice.
        drawer = InterpretedDrawer(program, lambda: None)
        twins = drawer.twins(min(MOST_TWINS, int(WORK / drawer.draw_work / 2)))
        examples = concatenated([examples, twins])
    groups = examples.groups(program.inputs)
    cells, reals = examples.cells(program.outputs), examples.reals(program.outputs)
    gap = APART * np.nanmax(abs(reals), initial=0)
    pairs = [
        *_first_apart(groups, cells, cells != UNOBSERVED, 0),
        *_first_apart(groups, reals, ~np.isnan(reals), gap),
    ]
    return examples[pairs[0]] if pairs else NO_EXAMPLES


def _first_apart(
    groups: NDArray[np.intp], cells: NDArray[Any], observed: NDArray[np.bool_], gap: float
) -> Iterator[list[int]]:
    """Two rows of one group, if there are any, that observe a cell more than `gap` apart."""
    highest = np.full(cells.shape, cells.min(initial=0, where=observed), cells.dtype)
    np.maximum.at(highest, groups, np.where(observed, cells, highest))
    for row, cell in np.argwhere(observed & (highest[groups] - cells > gap))[:1]:
        is_highest = cells[:, cell] == highest[groups[row], cell]
        yield [int(row), int(np.argmax((groups == groups[row]) & is_highest))]
