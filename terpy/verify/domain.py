"""Looking through a spec's domain for a counterexample: by samples, by SAT or one by one."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import Nodes
from terpy.data.examples import NO_EXAMPLES, Examples
from terpy.runtime.budget import Budget, StoppedError
from terpy.spec.draws import TooManyDrawsError
from terpy.spec.packed_draws import MOST_DRAWS
from terpy.spec.spec import Spec
from terpy.verify.evidence import Cut, How
from terpy.verify.miter import Miter, observation_solver
from terpy.verify.solver import Solver, encoding_work

QUICK_LISTING = 0.05
"""Seconds of work. A domain that takes less to go through is not worth starting the solver for."""
PROOF_SHARE = 0.5
"""Of what going through the domain would cost, the most that a proof may take instead."""
FIRST_SLICE, LONGEST_SLICE = 0.02, 0.25
"""Seconds of work. Longer slices suit the solver, and shorter ones the timeout."""
MOST_SAMPLES = 16
"""Batches of random draws. A fault that they miss is rare enough to leave to the solver."""
SAMPLE_WORK = 0.1
"""The most seconds of work in one such batch, where the interpreter must run it."""
MOST_COUNTEREXAMPLES = 64

Wrong = Callable[[Examples], NDArray[np.intp]]
"""Gives the rows of these examples that the candidate gets wrong."""


@dataclass
class DomainSearch:
    """One candidate's search. It ends at a counterexample, with the whole domain, or cut short."""

    spec: Spec
    rng: np.random.Generator
    budget: Budget
    effort: float
    """The most seconds of work for a proof, or for the interpreter's runs."""
    how: How = "sampled"
    tried: int = 0
    counterexamples: Examples = NO_EXAMPLES
    cut_short: Cut | None = None

    def run(self, miter: Callable[[], Miter] | None, wrong: Wrong, work: float = 0.0) -> None:
        """Without a miter, there is no proof. `work` is what `wrong` costs for each example."""
        try:
            if miter:
                self._with_miter(miter(), wrong)
            else:
                self._without_miter(wrong, work)
        except StoppedError:
            self.cut_short = self.budget.cause
        except TooManyDrawsError:
            self.cut_short = "size"

    def _with_miter(self, miter: Miter, wrong: Wrong) -> None:
        drawer, interpreted = miter.drawer, self.spec.interpreted
        samples = (drawer.random_positions(drawer.batch, self.rng) for _ in range(MOST_SAMPLES))
        if drawer.size <= MOST_DRAWS:
            if not self._prove(miter, samples, miter.work(int(drawer.size))):
                self._list(self._try_draws(miter, draws) for draws in drawer.every_position())
        # A spec that draws inside branches has far fewer paths than its circuit has draws.
        elif (paths := interpreted.every_draw()) is not None:
            if not self._prove(miter, samples, interpreted.size * interpreted.draw_work):
                self._list(self._try_examples(chunk, wrong) for chunk in paths)
        elif not self._prove(miter, samples, math.inf):
            refuted = any(self._try_draws(miter, draws) for draws in samples)
            self.cut_short = None if refuted else "effort"

    def _without_miter(self, wrong: Wrong, work: float) -> None:
        spec = self.spec
        time_left = min(self.effort, self.budget.timeout - self.budget.charged)
        is_small = spec.size * work <= self.effort and spec.function_seconds <= max(0, time_left)
        if is_small and (every := spec.every_draw()) is not None:
            self._list(self._try_examples(chunk, wrong) for chunk in every)
        elif not spec.program.pools or work:
            count = spec.drawer.batch
            count = min(count, int(SAMPLE_WORK / work) + 1) if work else count
            samples = (spec.trial(count, self.rng) for _ in range(MOST_SAMPLES))
            refuted = any(self._try_examples(sample, wrong) for sample in samples)
            self.cut_short = None if refuted or spec.program.pools else "size"

    def _list(self, refutations: Iterable[bool]) -> None:
        self.tried = 0
        if not any(refutations):
            self.how = "enumerated"

    def _prove(self, miter: Miter, samples: Iterator[Nodes], listing: float) -> bool:
        """Whether samples and the solver, in turns, settle it for less work than `listing`."""
        effort = min(self.effort, PROOF_SHARE * listing) if listing > QUICK_LISTING else 0
        solver, work, lengths = None, encoding_work(miter.circuit), _slices()
        while work < effort:
            draws = next(samples, None)
            if draws is not None and self._try_draws(miter, draws):
                return True
            solver = solver or miter.solver(int(self.rng.integers(2**30)))
            answer = solver.solve(next(lengths))
            if answer.satisfiable is not None:
                self._settle(miter, solver, answer.satisfiable)
                return True
            work += answer.work
            self.budget.report("proving: the solver is looking for a counterexample")
        return False

    def _settle(self, miter: Miter, solver: Solver, refuted: bool) -> None:
        if not refuted:
            self.how = "proved"
        elif not self._try_draws(miter, solver.positions()[None]):
            raise RuntimeError("a bug in terpy: the solver and the circuit disagree")

    def _try_draws(self, miter: Miter, draws: Nodes) -> bool:
        accepted, refuting = miter.run(draws)
        if len(refuting):
            self.counterexamples = miter.drawer.run(draws[refuting[:MOST_COUNTEREXAMPLES]])
        return self._count(accepted)

    def _try_examples(self, examples: Examples, wrong: Wrong) -> bool:
        self.budget.check()
        if len(rows := wrong(examples)):
            self.counterexamples = examples[rows[:MOST_COUNTEREXAMPLES]]
        return self._count(len(examples))

    def _count(self, inputs: int) -> bool:
        """Gives whether there is a counterexample."""
        if not self.counterexamples:
            self.tried += inputs
            self.budget.report(f"checking: {self.tried:,} inputs so far")
        return bool(self.counterexamples)


def find_observation(spec: Spec, effort: float) -> Examples | None:
    """Some draws that observe an output, if there are any; None if so much work cannot tell."""
    if drawer := spec.lowered:
        solver, lengths = observation_solver(drawer), _slices()
        while (answer := solver.solve(next(lengths))).satisfiable is None:
            if (effort := effort - answer.work) < 0:
                return None
        found = drawer.run(solver.positions()[None]) if answer.satisfiable else NO_EXAMPLES
        return spec.with_tensors(found, np.random.default_rng(0))
    with suppress(TooManyDrawsError):
        for chunk in (every := spec.every_draw()) or ():
            if len(rows := chunk.observing(spec.program.outputs)):
                return chunk[rows[:MOST_COUNTEREXAMPLES]]
        return None if every is None else NO_EXAMPLES
    return None


def _slices() -> Iterator[float]:
    length = FIRST_SLICE
    while True:
        yield length
        length = min(LONGEST_SLICE, 2 * length)
