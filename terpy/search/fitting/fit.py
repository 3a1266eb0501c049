"""The search as a whole: rounds on several threads, more examples and slots, and when to stop."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from terpy.data.examples import Examples, concatenated
from terpy.language import grammars, limits
from terpy.language.diagnostics import LimitError
from terpy.language.productions import Capacity
from terpy.runtime.budget import Budget, StoppedError
from terpy.search.fitting.blocks import blocks_of
from terpy.search.fitting.islands import Found, Islands
from terpy.search.fitting.lane_scorer import LaneScorer
from terpy.search.fitting.scorer import Scored, Scorer
from terpy.search.searcher import shared_out
from terpy.task import Task
from terpy.verify.learned import LearnedProgram

SHORTEST_ROUND, LONGEST_ROUND = 0.01, 0.25
FIRST_LEVELS = 16
"""For a grammar. Slots that are not in use cost little, since the circuit is specialised."""
FIRST_EXAMPLES = {True: 64, False: 512}
"""With real outputs, and without. A few reals pin a formula down, and a label says far less."""
MISLEADING = 2.0
"""The search gets more examples if its best has so many times the loss on all of them."""
NOISY, OVERFITTING = 1e-4, 1.05
"""Above that loss a small excess counts too, but then only as often as the work doubles."""
WORST_ADDED = 8
GAIN = 3.0
"""In nats. Less is kept, but is no reason to go on."""
PATIENCE = {"constants": 0.3, "choices": 2.0, "grammars": 20.0}
"""The least seconds of work with no gain before the search ends, by what there is to find."""
SHRINKING = 1.0
"""The same, once a program fits and only a smaller one is sought."""
ROUNDED_DATA = 1e-11
"""A loss so low is most likely the right formula's, on data that was saved with few digits."""


@dataclass(frozen=True)
class FitOptions:
    seed: int
    threads: int
    chains: int | None = None
    exact: bool = False
    """Whether a program must fit every example. If not, they may be noisy."""


class Fit:
    def __init__(
        self,
        task: Task,
        examples: Examples,
        options: FitOptions,
        budget: Budget,
        start: LearnedProgram | None = None,
    ) -> None:
        self.task, self.options, self.budget = task, options, budget
        self.rng = np.random.default_rng([options.seed, 7, budget.steps])
        self.work = self.gained_at = self.widened_at = 0.0
        self.can_grow = bool(task.program.grammars)
        examples = examples[self.rng.permutation(len(examples))]
        needed = start.sizes if start else []
        levels = max([FIRST_LEVELS, *needed])
        while True:
            try:
                self._begin(levels, examples, start)
                break
            except LimitError:
                if (levels := levels // 2) < max([1, *needed]) or not self.can_grow:
                    raise

    def _begin(self, levels: int, examples: Examples, start: LearnedProgram | None) -> None:
        options, capacity = (
            self.options,
            Capacity(grammars.levels_within(self.task.program, levels)),
        )
        task = (start.task if start else self.task).resized(capacity)
        scorer = Scorer(task, examples, options.exact, self.budget.check)
        self.scorer, self.levels, self.examples = scorer, levels, examples
        self.can_grow = capacity.levels is not None and levels < limits.GRAMMAR_SIZE
        shares = shared_out(options.chains, options.threads)
        self.searchers = [
            Islands(LaneScorer(scorer.circuit, rng, self.budget.check), scorer.ranking, rng, chains)
            for chains, rng in zip(shares, self.rng.spawn(len(shares)), strict=True)
        ]
        self._work_on(scorer.examples[: FIRST_EXAMPLES[bool(scorer.ranking.real_cells)]])
        self.best = scorer.of(start or LearnedProgram.plainest(task))
        if start:
            self.searchers[0].adopt(self.best.values, self.best.reals)

    def _work_on(self, examples: Examples) -> None:
        self.working, self.widened_at = examples, self.work
        self.blocks = blocks_of(self.scorer.circuit, examples, self.scorer.scales)

    def add(self, counterexamples: Examples) -> None:
        """The best program so far is wrong on these."""
        working = concatenated([counterexamples[:WORST_ADDED], self.working])
        examples = concatenated([counterexamples, self.examples])
        self._begin(self.levels, examples, self.scorer.program(self.best))
        self.gained_at = self.work
        self._work_on(working)

    def advance(self) -> None:
        """One round, or as much of it as the budget allows."""
        with suppress(StoppedError):
            self._search()
        if found := [islands.best for islands in self.searchers if islands.best]:
            self._consider(min(found, key=lambda each: each.rank))
        if self.work - max(self.gained_at, self.widened_at) > self._patience() / 2:
            with suppress(StoppedError):
                self._widen()

    def _search(self) -> None:
        work, steps = min(LONGEST_ROUND, SHORTEST_ROUND + self.work / 8), self.budget.steps_left

        def search(islands: Islands) -> tuple[int, float]:
            before = islands.scorer.work
            taken = islands.advance(self.blocks, self.working, work, steps)
            return taken, islands.scorer.work - before

        with ThreadPoolExecutor(len(self.searchers)) as pool:
            taken, done = zip(*pool.map(search, self.searchers), strict=True)
        self.budget.steps += max(taken)
        self.work += max(done)

    def _consider(self, found: Found) -> None:
        scored = self.scorer.polish(found.values, found.reals, self.budget)
        if scored.rank < self.best.rank - GAIN:
            self.gained_at = self.work
        if scored.rank < self.best.rank:
            self.best = scored
        elif found.rank < self.best.rank - GAIN:
            is_due = self.best.loss > NOISY and self.work > 2 * max(self.widened_at, LONGEST_ROUND)
            if scored.loss > (OVERFITTING if is_due else MISLEADING) * found.loss:
                self._more_examples(scored)

    def _more_examples(self, refuted: Scored) -> None:
        """Twice as many, with those that this candidate does worst on, unless that may be noise."""
        known, count = self.scorer.examples, len(self.working)
        if 2 * count + WORST_ADDED >= len(known):
            if count < len(known):
                self._work_on(known)
            return
        added = WORST_ADDED if self.options.exact or self.best.loss <= NOISY else 0
        worst = np.argsort(-refuted.errors, kind="stable")[:added]
        self._work_on(known[np.append(worst, np.arange(2 * count - added))])

    def _widen(self) -> None:
        """At a stall, try what has been held back: more slots, or more examples."""
        self.widened_at = self.work
        if self.best.fits:
            return
        program = self.scorer.program(self.best)
        if self.can_grow and max(program.sizes) >= self.levels - 1:
            self.can_grow = False
            with suppress(LimitError):
                self._begin(min(2 * self.levels, limits.GRAMMAR_SIZE), self.examples, program)
        else:
            self._more_examples(self.best)

    def _patience(self) -> float:
        space = self.scorer.space
        if self.best.fits:
            can_shrink = space.program.grammars or self.scorer.ranking.bounds
            return max(SHRINKING, self.gained_at / 2) if can_shrink else 0
        if space.program.grammars and self.best.loss > ROUNDED_DATA:
            given = self.budget.timeout if self.budget.timeout < math.inf else 0
            return max(PATIENCE["grammars"], given, 2 * self.gained_at)
        is_rugged = len(space.cells) or self.scorer.circuit.has_comparisons
        return max(PATIENCE["choices" if is_rugged else "constants"], 2 * self.gained_at)

    @property
    def has_unknowns(self) -> bool:
        return bool(len(self.scorer.space.cells) or self.scorer.space.layout.reals.params)

    @property
    def may_fit(self) -> bool:
        """Whether the best program could be within the tolerance on every example."""
        return self.best.loss <= (self.scorer.ranking.tolerated or 0)

    @property
    def is_finished(self) -> bool:
        has_stalled = self.work > 0 and self.work - self.gained_at >= self._patience()
        return has_stalled or not self.has_unknowns

    def program(self, plain: bool = True) -> LearnedProgram:
        """The best so far, as a program of the task that was given."""
        best = self.scorer.finished(self.best, self.budget) if plain else self.best
        return self.scorer.program(best).carried_to(self.task)
