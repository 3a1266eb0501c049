"""One thread's annealing: islands of chains, each a ladder of temperatures.

A chain's energy is the log of its loss, plus a little for each production. On that scale a move
that halves the loss is worth the same early and late.
"""

import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import FIRST_LEAF, Floats, Nodes
from terpy.circuit.vectors import BIT_LANES
from terpy.data.examples import Examples
from terpy.runtime import costs
from terpy.search.fitting.blocks import Blocks
from terpy.search.fitting.lane_scorer import (
    IF_STALE,
    MOVE,
    NO_POLISH,
    QUICK,
    STAY,
    LaneScorer,
    Scores,
    Trials,
)
from terpy.search.fitting.loss_circuit import LossCircuit
from terpy.search.fitting.proposals import Population, Proposer
from terpy.search.fitting.ranking import Ranking
from terpy.search.tidy import can_edit

LANES = 128
"""Enough to share the cost of a step in NumPy."""
PATIENCE, MORE_PATIENCE = 300, 1.1
"""The steps with no gain after which an island begins again, and how that grows each time."""
GAIN = 1 / 8
"""The least that counts, as a share of the highest temperature."""
GUESSING, GUESSED = 0.05, 0.5
"""The share of moves that guess constants anew, and the share of the constants that they do."""
UNSCORED = math.nan


@dataclass(frozen=True)
class Schedule:
    island: int
    """Its chains. A small one forgets a dead end soon, and a large one climbs faster."""
    temperatures: tuple[float, float]
    penalty: float
    """For each production, or each step of `minimize`."""
    challenges: float
    """The chance, at each step, that a better chain of its island takes a chain's place."""
    scales: tuple[float, ...]
    """Each new island takes the next, as a factor on its temperatures and its penalty."""


FOR_REALS = Schedule(8, (0.4, 0.04), 0.15, 0.08, (1, 0.5, 1.5, 0.25))
FOR_MISSES = Schedule(32, (0.04, 0.004), 0.01, 0.2, (1,))
"""A count of misses spans a few times its least, where squared errors span many powers of ten."""
FEW_MISSES = 10
"""Added to a count before its log is taken, so that the last miss is no wall."""


@dataclass(frozen=True)
class Found:
    values: Nodes
    reals: Floats
    rank: float
    loss: float


class Islands:
    def __init__(
        self, scorer: LaneScorer, ranking: Ranking, rng: np.random.Generator, chains: int | None
    ) -> None:
        self.scorer, self.ranking, self.rng = scorer, ranking, rng
        circuit, space = scorer.circuit, scorer.circuit.space
        self.proposer = _proposer(circuit, rng)
        self.has_reals = bool(space.layout.reals.outputs)
        self.schedule = FOR_REALS if self.has_reals else FOR_MISSES
        self.effort = QUICK if self.has_reals else NO_POLISH
        self.has_choices = bool(len(space.cells))
        self.lanes = lanes = min(chains or LANES, BIT_LANES)
        self.members = np.array_split(np.arange(lanes), -(-lanes // self.schedule.island))
        self.firsts = np.array([members[0] for members in self.members])
        self.sizes = np.array(list(map(len, self.members)))
        ladders = (np.geomspace(*self.schedule.temperatures, size) for size in self.sizes)
        self.temperatures = np.concatenate(list(ladders))
        self.next_scale = cycle(self.schedule.scales)
        self.scales = np.repeat([float(next(self.next_scale)) for _ in self.sizes], self.sizes)
        self.population, self.energies = self.proposer.fresh(lanes), np.full(lanes, UNSCORED)
        self.least, self.idle = np.full(len(self.sizes), math.inf), np.zeros(len(self.sizes))
        self.patience = np.full(len(self.sizes), float(PATIENCE))
        self.blocks: Blocks | None = None
        self.best: Found | None = None

    def adopt(self, values: Nodes, reals: Floats) -> None:
        """Before the next `advance`."""
        self.population.put(np.array([self.lanes - 1]), self.proposer.holding(values, reals))
        self.blocks = None

    def advance(self, blocks: Blocks, examples: Examples, work: float, most_steps: int) -> int:
        """Gives the steps taken. `best` is the best candidate that they met."""
        self.proposer.reseed(self.population, examples)
        self.best = None
        if blocks is not self.blocks:
            self.blocks = blocks
            self.energies[:], self.least[:] = UNSCORED, math.inf
        end, steps = self.scorer.work + work, 0
        while not steps or (steps < most_steps and self.scorer.work < end):
            self._step(blocks)
            self._challenge()
            self._restart_stalled()
            steps += 1
        return steps

    def _step(self, blocks: Blocks) -> None:
        rng, lanes, penalty = self.rng, self.lanes, self.schedule.penalty * self.scales
        is_scored, (first, second) = ~np.isnan(self.energies), rng.random((2, lanes))
        has_boundaries = self.population.margins.any(1)
        guessing = is_scored & (first < np.where(self.has_choices | has_boundaries, GUESSING, 1))
        moving = is_scored & ~guessing & self.has_choices & ~(has_boundaries & (second < 0.5))
        proposed = self._with_guesses(guessing)
        self.proposer.move(proposed, moving, self.scorer.bits)
        floor = self.ranking.floor if self.has_reals else FEW_MISSES / blocks.examples
        slack = self.scales * self.temperatures * rng.exponential(size=lanes)
        allowed = np.where(is_scored, self.energies + slack, math.inf)
        bounds = np.exp(np.minimum(allowed - penalty * proposed.lengths, 700)) - floor
        boundaries = np.where(moving, IF_STALE, np.where(is_scored, MOVE, STAY))
        trials = Trials(
            proposed.sources, proposed.reals, boundaries.astype(np.int32), proposed.margins, bounds
        )
        scores = self.scorer(trials, blocks, self.effort)
        self.scorer.work += costs.FITTING_STEP + costs.FITTING_LANE * lanes
        sizes = proposed.lengths + self.ranking.excess(scores)
        energies = np.log(scores.losses + floor) + penalty * sizes
        accepted = np.flatnonzero(energies <= allowed)
        self.population.put(accepted, proposed.picked(accepted))
        self.energies[accepted] = energies[accepted]
        self._note(proposed, scores)

    def _with_guesses(self, guessing: NDArray[np.bool_]) -> Population:
        """A copy, with new guesses for the reals that are not in use, and for some that are."""
        reals, sources = self.population.reals, self.population.sources
        fresh = self.proposer.guessed(self.lanes)
        places = sources + reals.shape[1] * np.arange(self.lanes)[:, None]
        lanes = np.flatnonzero(guessing)
        guesses = fresh[lanes]
        fresh.flat[places] = reals.flat[places]
        fresh[lanes] = np.where(self.rng.random(guesses.shape) < GUESSED, guesses, fresh[lanes])
        return Population._make(fresh if part is reals else part.copy() for part in self.population)

    def _note(self, proposed: Population, scores: Scores) -> None:
        ranks = self.ranking(scores, proposed.lengths)
        lane = int(ranks.argmin())
        if ranks[lane] < (self.best.rank if self.best else math.inf):
            choices = self.scorer.circuit.space.layout.choices
            word = self.scorer.bits[FIRST_LEAF : FIRST_LEAF + choices.rows, lane >> 6, None]
            values = choices.unpack(word >> np.uint64(lane & 63), 1)[0]
            reals = proposed.reals[lane, proposed.sources[lane]]
            self.best = Found(values, reals, float(ranks[lane]), float(scores.losses[lane]))

    def _challenge(self) -> None:
        lanes = np.flatnonzero(self.rng.random(self.lanes) < self.schedule.challenges)
        islands = np.searchsorted(self.firsts, lanes, "right") - 1
        rivals = self.firsts[islands] + self.rng.integers(self.sizes[islands])
        beaten = self.energies[rivals] < self.energies[lanes]
        self.population.put(lanes[beaten], self.population.picked(rivals[beaten]))
        self.energies[lanes[beaten]] = self.energies[rivals[beaten]]

    def _restart_stalled(self) -> None:
        least = np.minimum.reduceat(self.energies, self.firsts)
        least_gain = GAIN * self.schedule.temperatures[0] * self.scales[self.firsts]
        gained = least < self.least - least_gain
        self.least[gained], self.idle = least[gained], np.where(gained, 0, self.idle + 1)
        for island in np.flatnonzero(self.idle > self.patience):
            members = self.members[island]
            self.population.put(members, self.proposer.fresh(len(members)))
            self.energies[members], self.least[island] = UNSCORED, math.inf
            self.scales[members] = next(self.next_scale)
            self.idle[island] = 0
            self.patience[island] *= MORE_PATIENCE


def _proposer(circuit: LossCircuit, rng: np.random.Generator) -> Proposer:
    if can_edit(circuit.space):
        from terpy.search.fitting.edits import Editor  # Its kernel is slow to load.

        return Editor(circuit.space, rng)
    return Proposer(circuit.space, rng)
