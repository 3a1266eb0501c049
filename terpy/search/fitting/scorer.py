"""One candidate at a time, on all the examples: its score, its polish and its plainest form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from terpy.circuit.ir import Floats, Nodes, as_nodes
from terpy.circuit.space import Space
from terpy.data.examples import Examples
from terpy.language import grammars
from terpy.runtime.budget import Budget
from terpy.search.fitting.blocks import blocks_of, column_count, output_scales
from terpy.search.fitting.lane_scorer import NO_POLISH, THOROUGH, LaneScorer
from terpy.search.fitting.least_squares import Effort
from terpy.search.fitting.loss_circuit import LossCircuit
from terpy.search.fitting.ranking import Ranking
from terpy.search.fitting.rounding import centred, plainest
from terpy.search.fitting.specialising import MOST_POLISHED
from terpy.search.tidy import tidied
from terpy.task import Task
from terpy.verify.learned import LearnedProgram
from terpy.verify.tolerance import tolerances

MOST_FLOATS = 2**25
"""In the examples' columns. Further examples count only in the last score."""
ROUNDING = 0.01
"""The nats that a constant's last digits must be worth, to be kept."""
MOST_TIDIED = 2000
MOST_SWEEPS, VISITS = 100, 3
"""Over constants that are too many to polish together. Each is in so many of a sweep's groups."""
WITHIN = 0.99
"""Of the tolerance, which leaves room for the circuit's rounding."""


@dataclass(frozen=True)
class Scored:
    values: Nodes
    reals: Floats
    rank: float
    loss: float
    fits: bool
    constants: int
    errors: Floats
    """The loss on each example."""


class Scorer:
    """`examples` should be in a random order. With `exact`, a program must fit them all."""

    def __init__(
        self, task: Task, examples: Examples, exact: bool, interrupt: Callable[[], None]
    ) -> None:
        self.task, self.space = task, Space.of(task.lowered_for_search(interrupt))
        self.circuit = LossCircuit.of(self.space, minimises=exact)
        self.examples = examples[: max(1, MOST_FLOATS // column_count(self.circuit))]
        wanted = self.examples.reals(task.program.outputs)
        self.scales = output_scales(wanted)
        self.blocks = blocks_of(self.circuit, self.examples, self.scales)
        observed, count = int(np.isfinite(wanted).sum()), len(self.examples)
        squares = (_tolerances(task, self.examples) * self.scales) ** 2
        tolerated = np.nansum(squares) / count
        self.allowed = WITHIN * np.fmin.reduce(squares, 1, initial=1) if exact else np.inf
        """For each example, a loss up to which it is sure to be right."""
        bounds = len(self.space.layout.bounds)
        self.ranking = Ranking(count, observed, *((float(tolerated), bounds) if exact else ()))
        self.lanes = LaneScorer(self.circuit, np.random.default_rng(0))

    def __call__(self, values: Nodes, reals: Floats, effort: Effort = NO_POLISH) -> Scored:
        reals, errors = reals.copy(), np.full(self.blocks.hits.shape, np.inf)
        scores = self.lanes.alone(values, reals, self.blocks, effort, errors)
        program = self.space.program
        sizes = grammars.sizes(program, self.space.candidate(values)) if program.grammars else []
        loss, errors = float(scores.losses[0]), errors.ravel()[: len(self.examples)]
        if self.ranking.tolerated is not None and (errors <= self.allowed).all():
            # The chains know only the mean, and so must ask for more than the tolerance does.
            scores.squares[0] = 0
        rank = float(self.ranking(scores, as_nodes([sum(sizes) + len(sizes)]))[0])
        fits = bool(self.ranking.fits(scores)[0])
        return Scored(values, reals, rank, loss, fits, int(scores.constants[0]), errors)

    def polish(self, values: Nodes, reals: Floats, budget: Budget) -> Scored:
        """Many constants are polished some at a time, in sweeps, until those gain nothing."""
        best = self(values, reals, THOROUGH)
        for _ in range(MOST_SWEEPS if best.constants > MOST_POLISHED else 0):
            before = best.rank
            for _ in range(VISITS * best.constants // MOST_POLISHED):
                if not budget.stopped:
                    best = self(values, best.reals, THOROUGH)
            if not best.rank < before - ROUNDING:
                break
        return best

    def of(self, program: LearnedProgram) -> Scored:
        """A program of the same task, at any capacity that this one can hold."""
        candidate = program.candidate_for(self.task)
        first = len(candidate) - self.space.layout.reals.params
        values = self.space.values(candidate[:first])
        return self(values, np.array(candidate[first:], np.float64))

    def program(self, scored: Scored) -> LearnedProgram:
        return LearnedProgram(self.task, [*self.space.candidate(scored.values), *scored.reals])

    def finished(self, scored: Scored, budget: Budget) -> Scored:
        """With nothing arbitrary in it, and no more digits than the examples bear out."""
        must_stop = budget.grace()
        # Carrying it over clears the slots that are not in use.
        best = self.of(self.program(scored))
        best = self.polish(best.values, best.reals, budget)
        best = best if best.rank <= scored.rank + ROUNDING else scored

        def is_as_good(values: Nodes) -> bool:
            return not must_stop() and self(values, best.reals).rank <= best.rank

        best = self(tidied(self.space, best.values, is_as_good, MOST_TIDIED), best.reals)
        for position in np.flatnonzero(best.reals).tolist():
            if not must_stop():
                best = self._plainer(best, position)
        return best

    def _plainer(self, scored: Scored, position: int) -> Scored:
        def at(value: float) -> Scored:
            reals = scored.reals.copy()
            reals[position] = value
            return self(scored.values, reals)

        def is_same(value: float) -> bool:
            return np.array_equal(at(value).errors, scored.errors)

        def will_do(other: Scored) -> bool:
            return (
                other.rank <= scored.rank + ROUNDING
                and other.fits >= scored.fits
                and other.loss <= max(self.ranking.floor, 2 * scored.loss)
                and not (other.errors > np.maximum(scored.errors, self.allowed)).any()
            )

        value = float(scored.reals[position])
        if (middle := centred(value, is_same)) is not None:
            return at(middle)
        return at(plainest(value, lambda near: will_do(at(near))))


def _tolerances(task: Task, examples: Examples) -> Floats:
    """As `Examples.reals` has the outputs."""
    columns = [tolerances(examples.reals([port])) for port in task.program.outputs]
    return np.concatenate([examples.reals([]), *columns], axis=1)


def polished(program: LearnedProgram, examples: Examples, budget: Budget) -> LearnedProgram:
    """With its choices held, and its constants at their best for these examples. No networks."""
    scorer = Scorer(program.task, examples, False, lambda: None)
    given = scorer.of(program)
    best = min(
        given, scorer.polish(given.values, given.reals, budget), key=lambda scored: scored.rank
    )
    return scorer.program(scorer.finished(best, budget))
