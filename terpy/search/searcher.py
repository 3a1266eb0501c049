"""What every search method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.space import Space
from terpy.search.problem import Problem

MOST_REPORTED = 8


@dataclass(frozen=True)
class Finding:
    """The best of one slice of a search."""

    method: str
    candidates: NDArray[np.integer]
    """`[candidates, cells]`, which all miss the same number of observations."""
    misses: int
    steps: int
    work: float
    """The seconds that the slice should take, from its size alone, so that runs are repeatable."""
    impossible: bool = False
    """Whether it is proved that no candidate fits the problem."""
    stalled: bool = False
    """Whether the search has given up on a near miss, which more examples may tell against."""

    @classmethod
    def best_of(
        cls,
        method: str,
        candidates: NDArray[np.integer],
        misses: NDArray[np.integer],
        steps: int,
        work: float,
    ) -> "Finding":
        fewest = int(misses.min())
        best = candidates[misses == fewest][: 1 if fewest else MOST_REPORTED]
        return cls(method, best, fewest, steps, work)


@dataclass(frozen=True)
class Setup:
    space: Space
    method: str
    rng: np.random.Generator
    restarts: int | None = None
    device: str = "cpu"
    interrupt: Callable[[], None] = lambda: None
    """Raises once the budget is spent. A slice that may be long calls it."""


def shared_out(restarts: int | None, threads: int) -> list[int | None]:
    """Each thread's restarts, or None for the default. No thread is left with none.

    >>> shared_out(5, 2), shared_out(1, 2), shared_out(None, 2)
    ([2, 3], [1], [None, None])
    """
    count = min(threads, restarts or threads)
    return [restarts and (restarts + position) // count for position in range(count)]


class Searcher(ABC):
    """Works in slices, on one thread. Between two slices, the problem may gain examples."""

    holds_gil: ClassVar[bool] = False
    """Whether a slice keeps other Python threads waiting."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.rng = setup.rng

    @abstractmethod
    def advance(self, problem: Problem, work: float, most_steps: int) -> Finding:
        """Search for about `work` seconds. Stop early at a candidate that misses nothing."""

    def adopt(self, candidate: NDArray[np.integer]) -> None:  # noqa: B027
        """Take up a promising candidate that another searcher found."""
