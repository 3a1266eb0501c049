"""Making a right program plainer, without making it wrong."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from terpy.language.choices import OpenCell


def tidied(
    cells: list[OpenCell], candidate: np.ndarray, is_right: Callable[[np.ndarray], bool], tries: int
) -> np.ndarray:
    """Give each cell its first value wherever the program stays right, within so many tries.

    Arbitrary values in unused places go, and a DNF loses its spare literals and rules.
    """
    candidate, changed = candidate.copy(), True
    while changed:
        changed = False
        for position in _order(cells, candidate):
            if candidate[position] and tries > 0:
                value, candidate[position], tries = candidate[position], 0, tries - 1
                if is_right(candidate):
                    changed = True
                else:
                    candidate[position] = value
    return candidate


def _order(cells: list[OpenCell], candidate: np.ndarray) -> Iterator[int]:
    """The DNFs' switches come last, longest rule first, as the rules are by then."""
    switches = [p for p, cell in enumerate(cells) if cell.unknown.switches]
    yield from (p for p, cell in enumerate(cells) if not cell.unknown.switches)
    lengths = Counter(
        (id(cell.unknown.site), cell.path[0])
        for cell, value in zip(cells, candidate, strict=True)
        if value and cell.unknown.bit_paths
    )
    yield from sorted(switches, key=lambda p: -lengths[id(cells[p].unknown.site), cells[p].path[0]])
