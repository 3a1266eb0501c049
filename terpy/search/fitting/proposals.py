"""Many chains' candidates, and a random neighbour of each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import Bits
from terpy.circuit.ir import Floats, Nodes
from terpy.circuit.space import Space
from terpy.circuit.vectors import BIT_LANES
from terpy.data.examples import Examples
from terpy.language.choices import open_reals
from terpy.language.types import Real
from terpy.search.expressions.chains import Chains, Lines
from terpy.search.fitting.staleness import FILTER_WORDS
from terpy.search.lanes import lay_out, random_candidates

GUESSES = 1024
"""Sets of first guesses, which are drawn once and then picked from."""
DECADES = 4
"""A constant with no range is guessed to be 1, or near 0, or so many powers of ten either way."""


class Population(NamedTuple):
    lines: Lines
    lengths: Nodes
    plain: Nodes
    """Those three are as in `Chains`. With no expressions, `plain` is all the cells."""
    reals: Floats
    sources: Nodes
    """For each real unknown, where it is among `reals`."""
    margins: Bits
    """For `stale_margin`."""

    @property
    def chains(self) -> Chains:
        return Chains(self.lines, self.lengths, self.plain)

    def picked(self, lanes: NDArray[np.intp]) -> "Population":
        return Population._make(part[lanes] for part in self)

    def put(self, lanes: NDArray[np.intp], others: "Population") -> None:
        parts: Sequence[Any] = self
        for part, other in zip(parts, others, strict=True):
            part[lanes] = other


class Proposer:
    """For a task with no expressions to edit. A move changes one cell."""

    def __init__(self, space: Space, rng: np.random.Generator, more: Sequence[Real] = ()) -> None:
        """`more` are the types of any reals that a chain holds beside the task's unknowns."""
        self.space, self.rng = space, rng
        self.sizes = space.layout.choices.sizes
        """Of each plain value."""
        self.guesses = _first_guesses([*open_reals(space.program), *more], rng)

    def fresh(self, count: int) -> Population:
        cells = random_candidates(self.space.cells, count, self.rng)
        lines, lengths = np.zeros((count, 0, 0), np.uint32), np.zeros(count, np.int32)
        return self._with_reals(Chains(lines, lengths, cells))

    def holding(self, values: Nodes, reals: Floats) -> Population:
        """One chain, at this candidate."""
        return self.fresh(1)._replace(plain=values[None].copy(), reals=reals[None].copy())

    def reseed(self, population: Population, examples: Examples) -> None:
        """Now and then, renew what no candidate uses."""

    def move(self, population: Population, moving: NDArray[np.bool_], bits: Bits) -> None:
        """Change these chains' choices, and put all the chains' in the leaves."""
        if len(self.sizes):
            lanes = np.flatnonzero(moving)
            self._change(population, lanes, self.rng.integers(len(self.sizes), size=len(lanes)))
        assert len(population.plain) <= BIT_LANES, "the kernels check no bounds"
        lay_out(bits, self.space.layout.choices.offsets, population.plain)

    def guessed(self, count: int) -> Floats:
        return self.guesses[self.rng.integers(len(self.guesses), size=count)]

    def _with_reals(self, chains: Chains) -> Population:
        count, unknowns = len(chains.lines), np.arange(self.space.layout.reals.params)
        sources, margins = (
            np.tile(np.int32(unknowns), (count, 1)),
            np.zeros((count, FILTER_WORDS), np.uint64),
        )
        return Population(*chains, self.guessed(count), sources, margins)

    def _change(
        self, population: Population, lanes: NDArray[np.intp], at: NDArray[np.intp]
    ) -> None:
        sizes = self.sizes[at]
        steps = 1 + (self.rng.random(len(at)) * (sizes - 1)).astype(np.int32)
        population.plain[lanes, at] = (population.plain[lanes, at] + steps) % sizes


def _first_guesses(kinds: Sequence[Real], rng: np.random.Generator) -> Floats:
    """`[guesses, cells]`."""
    shape = max(2, min(GUESSES, 2**22 // max(1, len(kinds)))), len(kinds)
    far = rng.choice([-1, 1], shape) * 10 ** rng.uniform(-DECADES, DECADES, shape)
    free = np.choose(rng.integers(4, size=shape), [1.0, 1.0, 2 * rng.normal(size=shape), far])
    low, high = np.array([kind.range or (np.nan, np.nan) for kind in kinds]).reshape(-1, 2).T
    share = rng.random(shape)
    return np.where(np.isnan(low), free, low * (1 - share) + high * share)
