"""Which of two candidates is better: the one that describes the examples in fewer nats."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import Floats, Nodes
from terpy.search.fitting.lane_scorer import Scores

PRODUCTION = 3.0
"""To name one production and its operands."""
MISS = 4.0
"""To name one wrong answer: about what it takes if one in twenty is wrong."""
FEW_EXAMPLES = 200
"""With fewer, size counts for less against misses, or a handful would never earn a production."""
EXACT = 1e-22
"""Of the scaled squared error. Below it there is only rounding."""
FITTING = 1e12
"""What fitting is worth, where that is the goal. A step of `minimize` is worth its root."""


def size_weight(examples: int) -> float:
    """Where no output is real."""
    return min(1, examples / FEW_EXAMPLES)


@dataclass(frozen=True)
class Ranking:
    examples: int
    real_cells: int
    """That those observe."""
    tolerated: float | None = None
    """If a program must fit: the squared error of one that is at the tolerance everywhere."""
    bounds: int = 0
    """Those of `minimize`, if it counts."""

    @property
    def floor(self) -> float:
        """A squared error below this is as good as none."""
        return max(EXACT, (self.tolerated or 0) / 100)

    def excess(self, scores: Scores) -> Nodes:
        """How many values of `minimize` lie below each one's."""
        return np.maximum(self.bounds - scores.cheapness, 0)

    def fits(self, scores: Scores) -> NDArray[np.bool_]:
        """Whether nothing but size is left to gain."""
        return np.asarray((scores.misses == 0) & (scores.squares <= self.floor))

    def __call__(self, scores: Scores, productions: Nodes) -> Floats:
        size = PRODUCTION * productions + math.log(self.examples + 1) / 2 * scores.constants
        errors = MISS * self.examples * scores.misses
        if self.real_cells:
            errors += self.real_cells / 2 * np.log(scores.losses + self.floor)
        else:
            size *= size_weight(self.examples)
        if self.tolerated is None:
            return errors + size
        fitting = size + math.sqrt(FITTING) * self.excess(scores) - FITTING
        return np.where(self.fits(scores), fitting, errors + size / (1 + self.examples))
