"""Selection among restarts: within an island they copy better ones, until it stalls."""

import numpy as np
from numpy.typing import NDArray

from terpy.search.problem import Problem
from terpy.search.stalls import StallTracker

SIZE = 128
"""An island soon settles on one family of programs, so many small ones beat one large one."""
CHALLENGES = 0.08
"""The chance, at each step, that a restart becomes a copy of a random other, if that is better."""
PATIENCE, MORE_PATIENCE = 300.0, 1.3
"""The steps without progress after which an island starts again. Each new start waits longer."""

Restarts = NDArray[np.intp]


class Islands:
    def __init__(self, restarts: int, rng: np.random.Generator) -> None:
        count, self.rng = max(1, round(restarts / SIZE)), rng
        self.homes = np.arange(restarts) * count // restarts
        """Each restart's island."""
        self.starts = np.searchsorted(self.homes, np.arange(count + 1))
        self.stalls = StallTracker(count, np.full(count, PATIENCE))

    def tournament(self, misses: NDArray[np.integer], steps: int) -> tuple[Restarts, Restarts]:
        """The restarts that lose after so many steps, and the winner that each is to copy."""
        challenged = np.flatnonzero(self.rng.random(len(misses)) < CHALLENGES * steps)
        homes = self.homes[challenged]
        rivals = self.rng.integers(self.starts[homes], self.starts[homes + 1])
        loses = misses[rivals] < misses[challenged]
        return challenged[loses], rivals[loses]

    def stuck(self, problem: Problem, misses: NDArray[np.integer], steps: int) -> Restarts:
        """The restarts of the islands that are to start again."""
        islands = self.stalls.stuck(problem, np.minimum.reduceat(misses, self.starts[:-1]), steps)
        self.stalls.patience[islands] *= MORE_PATIENCE
        return np.flatnonzero(np.isin(self.homes, islands)) if len(islands) else islands
