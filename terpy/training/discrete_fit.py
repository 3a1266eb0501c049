"""Annealing a program with no reals on examples that may be noisy: attempts, and the best of them.

An attempt depends only on the seed, its turn and the best program when it began. So a resumed run
needs no chains: it goes through that attempt again, as far as the step that was saved.
"""

import math
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import Nodes
from terpy.data.examples import Examples
from terpy.result.saving import as_capacity, saved_candidate
from terpy.runtime.budget import Budget, StoppedError
from terpy.runtime.overhead import uncharged
from terpy.search.cegis import TIDYING
from terpy.search.fitting.fit import FitOptions
from terpy.search.fitting.ranking import MISS, PRODUCTION, size_weight
from terpy.search.portfolio import ALL_THREADS_NODES
from terpy.search.searcher import Setup, shared_out
from terpy.search.tidy import compacted, fits_slots, tidied
from terpy.task import Task
from terpy.training.attempts import Attempt, Turn
from terpy.training.plateau import GOOD_ACCURACY, LONG_WAIT
from terpy.training.sized_tasks import SizedTask, SizedTasks
from terpy.verify.known import KnownExamples
from terpy.verify.learned import LearnedProgram

PATIENCE = 300
"""The least steps with no gain before the search ends."""
LEAST_PATIENCE = 40
"""The same, if there are few programs, or if one is right and only a smaller one is sought."""
TRIED_IN_A_STEP = 100
"""A lower bound on the programs that one step tries."""
GAIN = 0.02
"""A fall in the rank by a smaller share is kept, but may be only a better fit to the noise."""
MOST_LUCK, LUCKY_SHARE = 4, 0.05
"""A rule takes about as many nats to name as four mistakes do. With few mistakes, none is noise."""


@dataclass(frozen=True)
class Scored:
    sized: SizedTask
    program: LearnedProgram
    wrong: int
    """Cells, not examples: with noise in each of many outputs, no program gets an example right."""
    accuracy: float
    """Of whole examples."""

    @classmethod
    def of(cls, sized: SizedTask, values: Nodes, mistakes: NDArray[np.intp]) -> "Scored":
        program = sized.program(compacted(sized.known.space, values))
        return cls(sized, program, int(mistakes.sum()), float(np.mean(mistakes == 0)))

    @property
    def loss(self) -> float:
        return self.wrong / self.sized.known.most_mistakes

    @cached_property
    def rank(self) -> float:
        """The nats that describe the examples, as `Ranking` has them."""
        weight = size_weight(len(self.sized.known.examples))
        return MISS * self.wrong + weight * PRODUCTION * sum(self.program.sizes)


@dataclass(frozen=True)
class Course:
    """With the step, all that decides how a run goes on."""

    best: LearnedProgram
    anchor: LearnedProgram
    """The best when the latest attempt began."""
    gained_at: int = 0

    def written(self) -> list[Any]:
        both = self.best, self.anchor
        return [[(p.task.program.capacity.levels, p.candidate) for p in both], self.gained_at]

    @classmethod
    def read(cls, written: list[Any], task: Task) -> "Course":
        def program(levels: object, candidate: list[Any]) -> LearnedProgram:
            resized = task.resized(as_capacity(levels))
            return LearnedProgram(resized, saved_candidate(candidate, resized))

        (best, anchor), gained_at = written
        return cls(program(*best), program(*anchor), int(gained_at))


class DiscreteFit:
    def __init__(
        self,
        task: Task,
        examples: Examples,
        options: FitOptions,
        budget: Budget,
        course: Course | None = None,
    ) -> None:
        self.task, self.options, self.budget = task, options, budget
        self.sized_tasks = SizedTasks(task, examples, budget.check)
        self.sized = sized = self.sized_tasks.for_attempt(0, course.best if course else None)
        plainest = LearnedProgram.plainest(sized.task)
        self.course = course or Course(plainest, plainest)
        values = sized.values(self.course.best)
        self.best = Scored.of(sized, values, sized.known.mistakes(values))
        self.attempt: Attempt | None = None

    def advance(self) -> None:
        """One step. If the budget ends it early, it does not count."""
        turn, before, course = Turn.at(self.budget.steps), self.best, self.course
        anchor = course.best if self.budget.steps == turn.steps.start else course.anchor
        with suppress(StoppedError), ThreadPoolExecutor(self.options.threads) as pool:
            if not self.attempt or self.attempt.turn != turn:
                self.attempt = self._attempt(turn, anchor, pool)
            found = [
                Scored.of(self.sized, values, mistakes)
                for values, mistakes in self.attempt.advance(pool)
                if fits_slots(self.sized.known.space, values)
            ]
            self.best = min([before, *found], key=lambda scored: scored.rank)
            self.budget.steps += 1
            has_gained = self.best.rank < (1 - GAIN) * before.rank
            gained_at = self.budget.steps if has_gained else course.gained_at
            self.course = Course(self.best.program, anchor, gained_at)

    def _attempt(self, turn: Turn, anchor: LearnedProgram, pool: Executor) -> Attempt:
        """As it stands at the present step."""
        self.sized = sized = self.sized_tasks.for_attempt(turn.number, anchor)
        space, options = sized.known.space, self.options
        threads = min(options.threads, max(1, ALL_THREADS_NODES // space.circuit.nodes))
        shares = shared_out(options.chains, threads)
        rngs = np.random.default_rng([options.seed, 7, turn.number]).spawn(len(shares))
        setups = [Setup(space, "anneal", rng, own) for own, rng in zip(shares, rngs, strict=True)]
        attempt = Attempt(sized.known, turn, setups, sized.values(anchor))
        with uncharged():  # Or a short timeout would never let a resumed run get further.
            for _ in range(turn.steps.start, self.budget.steps):
                attempt.advance(pool)
        return attempt

    @property
    def is_finished(self) -> bool:
        gained_at, choices = self.course.gained_at, self.sized.known.space.layout.choices
        if not choices.cells or not self.best.rank:
            return True
        if not self.best.wrong:
            patience = max(LEAST_PATIENCE, gained_at / 2)
        else:
            least = PATIENCE if self.best.accuracy >= GOOD_ACCURACY else LONG_WAIT
            programs = math.exp(min(np.log(choices.sizes).sum(), 100))
            patience = min(max(least, 2 * gained_at), LEAST_PATIENCE + programs / TRIED_IN_A_STEP)
        return self.budget.steps - gained_at >= patience

    def program(self, plain: bool = True) -> LearnedProgram:
        """The best so far, as a program of the task that was given."""
        return (self._plainest() if plain else self.best.program).carried_to(self.task)

    def _plainest(self) -> LearnedProgram:
        """This is short, and goes on even if the time is out."""
        sized, known = self.best.sized, copy(self.best.sized.known)
        known.interrupt = lambda: None

        values, tries = sized.values(self.best.program), int(TIDYING / known.work)
        wrong = _drop_lucky_rules(known, values, tries)

        def is_as_good(other: Nodes) -> bool:
            return int(known.mistakes(other).sum()) <= wrong

        return sized.program(tidied(known.space, values, is_as_good, tries))


def _drop_lucky_rules(known: KnownExamples, values: Nodes, tries: int) -> int:
    """Switch off a DNF's rules that only fit the noise. Gives the mistakes that are then made."""
    switches = [cells for unknown, cells in known.space.cells.by_unknown() if unknown.switches]
    wrong = int(known.mistakes(values).sum())
    slack = min(MOST_LUCK, int(LUCKY_SHARE * wrong))
    for cell in [cell for cells in switches for cell in cells if values[cell]][:tries]:
        value, values[cell] = values[cell], 0
        if (without := int(known.mistakes(values).sum())) <= wrong + slack:
            wrong = without
        else:
            values[cell] = value
    return wrong
