"""The one verifier: known examples, then the spec's domain, and last the reference interpreter."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import Nodes
from terpy.circuit.space import Space
from terpy.data.examples import NO_EXAMPLES, Examples, concatenated
from terpy.language.admission import has_require
from terpy.language.diagnostics import LimitError, mistake
from terpy.language.grammars import holds_the_cheapest
from terpy.language.productions import Capacity
from terpy.runtime.budget import Budget, StoppedError
from terpy.spec.dataset import Dataset
from terpy.spec.draws import InterpretedDrawer
from terpy.spec.function_spec import FunctionSpec
from terpy.spec.spec import CORNERS
from terpy.task import Task
from terpy.verify.domain import DomainSearch, find_observation
from terpy.verify.evidence import Cut, Evidence, How
from terpy.verify.known import KnownExamples
from terpy.verify.learned import LearnedProgram
from terpy.verify.miter import Miter
from terpy.verify.score import MOST_FAILURES, Score

MOST_HELD = 20_000
"""A domain of up to this many draws is held whole, since each candidate is tried on all of them."""
REAL_DRAWS = 1000
"""The same, with reals, where these draws are the whole check and the interpreter runs each."""
SMALL_SHARE = 1 / 8
"""Of the effort, for a proof that others may follow."""
PROOF_EFFORT = 60.0
"""With no timeout, the seconds of work after which a proof is given up."""
LAST_WORD = 0.15
"""The seconds of work that the interpreter gets. A lowering bug rarely hides from a few runs."""
FOLLOWED = 0.4
"""The most seconds of work for which a listing follows every run, to mark its idle lines."""
REPLAYED = 64
"""Known draws of the spec, beside the given examples, that the interpreter may run again."""
MOST_FRESH = 500
"""Random draws for the last word. More would only delay an easy answer."""


@dataclass(frozen=True)
class Check:
    """How a candidate has done on the circuit."""

    values: Nodes
    wrong: NDArray[np.intp]
    """The rows of the known examples that refute it."""
    seen: int
    """How many examples were known then."""
    cost: int | None
    faulty_cost: bool
    """Whether `minimize` faults, which counts as one mistake."""
    how: How
    checked: int
    cut_short: Cut | None = None

    @property
    def mistakes(self) -> int:
        return len(self.wrong) + self.faulty_cost

    @property
    def whole(self) -> bool:
        return self.how in ("enumerated", "proved")


class Verifier:
    """Work that the budget stops raises StoppedError, unless it can say how far it came."""

    def __init__(self, task: Task, data: Dataset, seed: int, budget: Budget) -> None:
        data.require_examples()
        self.task, self.data, self.seed, self.budget = task, data, seed, budget
        self.rng = np.random.default_rng([seed, 0])
        self.effort = PROOF_EFFORT if budget.timeout == np.inf else budget.timeout
        self.holds_domain = False
        self.sample = self.domain = NO_EXAMPLES
        """After `evidence`: some inputs; and all of the domain, if that is quick to run."""

    @cached_property
    def known(self) -> KnownExamples:
        """The given examples; and the domain, or its corners and a sample of it."""
        space = Space.of(self.task.lowered_for_search(self.budget.check))
        self.budget.check()
        return KnownExamples(space, self.first_examples, self.budget.check)

    @cached_property
    def first_examples(self) -> Examples:
        """With reals, these are all that a program is checked on."""
        program = self.task.program
        examples = concatenated([self.data.examples, self._first_draws()])
        return examples if program.pools else examples.distinct(program.inputs + program.outputs)

    def resized(self, capacity: Capacity) -> "Verifier":
        """For the same task at another capacity, with the same first examples."""
        if (task := self.task.resized(capacity)) is self.task:
            return self
        other = Verifier(task, self.data, self.seed, self.budget)
        other.first_examples = self.known.examples if "known" in vars(self) else self.first_examples
        other.rng, other.holds_domain = self.rng, self.holds_domain
        return other

    @property
    def least_cost(self) -> int | None:
        """The least that the circuit's `minimize` can be."""
        return self.known.space.layout.least_cost

    def _first_draws(self) -> Examples:
        """Nothing is verified against a spec with no draw, or none that observes anything."""
        program = self.task.program
        if not self.data.has_spec:
            return NO_EXAMPLES
        most = REAL_DRAWS if program.has_reals else MOST_HELD
        drawn, self.holds_domain = self.data.spec.held(most, self.rng)
        if not program.outputs or len(drawn.observing(program.outputs)) or has_require(program):
            return drawn
        assert program.spec
        found = find_observation(self.data.spec, self.effort)
        if found or (found is None and len(self.data.examples.observing(program.outputs))):
            return concatenated([found or NO_EXAMPLES, drawn])
        hint = "assign an output in more of its draws, or use 'require' in the program"
        raise mistake(program.spec.span, "found no draw of this spec that observes an output", hint)

    def on_known(self, values: Nodes) -> Check:
        """The quick part of a check."""
        known = self.known
        wrong, cost, count = known.wrong(values), known.cost(values), len(known.examples)
        faulty_cost = cost is None and self.least_cost is not None
        how: How = "sampled" if self.data.has_spec else "examples"
        how = "enumerated" if self.holds_domain else how
        return Check(values, wrong, count, cost, faulty_cost, how, count)

    def on_domain(self, check: Check, share: float = 1.0) -> Check:
        """The rest of it, with this share of the effort. A counterexample becomes known."""
        if check.mistakes or check.how != "sampled":
            return check
        known = self.known
        drawer = self.data.spec.packed(known.space.representation)
        # The whole of a timeout needs no estimate: the clock ends it.
        effort = np.inf if share * self.effort == self.budget.timeout else share * self.effort
        search = DomainSearch(self.data.spec, self.rng, self.budget, effort)
        miter = partial(Miter, known, drawer, check.values) if drawer else None
        search.run(miter, partial(known.wrong_among, check.values))
        before = len(self.data.examples) if search.how == "enumerated" else check.checked
        checked = max(check.checked, before + search.tried)
        known.add(search.counterexamples)
        return self.updated(
            replace(check, how=search.how, checked=checked, cut_short=search.cut_short)
        )

    def updated(self, check: Check) -> Check:
        """With the counterexamples that have become known since. This is never interrupted."""
        examples = self.known.examples
        wrong = check.seen + self.known.wrong_among(check.values, examples[check.seen :])
        return replace(check, wrong=np.append(check.wrong, wrong), seen=len(examples))

    def program(self, check: Check) -> LearnedProgram:
        return LearnedProgram(self.task, self.known.space.candidate(check.values))

    def evidence(self, program: LearnedProgram, check: Check, rows: Sequence[int] = ()) -> Evidence:
        """The reference interpreter has the last word: on these known rows, and on some more."""
        check, examples = self.updated(check), self.known.examples
        runs = int(LAST_WORD / program.work)
        given = len(examples) if not self.data.has_spec else len(self.data.examples) + REPLAYED
        others = [*rows, *self.rng.permutation(min(given, len(examples)))][: max(1, runs)]
        picked = np.unique([*check.wrong[:MOST_FAILURES], *others]).astype(np.intp)
        score = program.score([examples[picked]])
        cost, failures = program.cost()
        if score.wrong != np.isin(picked, check.wrong).sum() or cost != check.cost:
            raise _disagreement("program")
        wrong, failures = check.mistakes, (*failures, *score.failures)
        if not wrong and self.data.has_spec:
            afresh = program.score([self._interpreted_draws(program)])
            if afresh.wrong and check.whole:
                raise _disagreement("spec")
            wrong, failures = afresh.wrong, afresh.failures
        # A learned source has nothing left to choose, and so says nothing of the other programs.
        is_bounded = bool(program.candidate) and holds_the_cheapest(self.task.program)
        self._keep_inputs(program, examples)
        return replace(
            program.unchecked(),
            how=check.how,
            checked=check.checked,
            wrong=wrong,
            cut_short=check.cut_short,
            cost=cost,
            least_cost=self.least_cost if is_bounded else None,
            failures=failures,
        )

    def _keep_inputs(self, program: LearnedProgram, examples: Examples) -> None:
        runs = max(1, int(LAST_WORD / program.work))
        self.sample = examples[self.rng.permutation(len(examples))[:runs]]
        if self.holds_domain and len(examples) * program.work <= FOLLOWED:
            self.domain = examples[self.rng.permutation(len(examples))]

    def _interpreted_draws(self, program: LearnedProgram) -> Examples:
        """With the spec interpreted too, a bug in lowering cannot make a wrong oracle."""
        if isinstance(spec := self.data.spec, FunctionSpec):
            return spec.recalled(min(int(LAST_WORD / program.work) + 1, MOST_FRESH), self.rng)
        drawer = InterpretedDrawer(self.task.program, lambda: None)
        count = int(LAST_WORD / (program.work + drawer.draw_work))
        if not count and self.budget.stopped:
            return NO_EXAMPLES
        if self.holds_domain and len(self.known.examples) < count and drawer.size <= count:
            return concatenated(drawer.every_draw() or ())
        return drawer.random(max(1, min(count, MOST_FRESH)), self.rng)

    def verify(self, program: LearnedProgram, count: int | None = None) -> Evidence:
        """The whole check of one program; or, with `count`, on only so many draws of the spec."""
        data = self.data
        try:
            if count and data.has_spec and data.spec.size > count:
                self._first_draws()
                drawn = data.spec.held_out(count, self.seed)
                return self.interpreted(program, chain([data.examples], drawn))
            if self.task.program.has_reals:
                # A tolerance proves nothing, so even a whole domain counts as a sample.
                self._keep_inputs(program, self.first_examples)
                return self.interpreted(program, [self.first_examples])
            if not self._can_lower():
                return self._without_circuit(program)
            values = self.known.space.values(program.candidate)
            return self.evidence(program, self.on_domain(self.on_known(values)))
        except StoppedError:
            return replace(program.unchecked(), cut_short=self.budget.cause)

    def _can_lower(self) -> bool:
        with suppress(LimitError):
            return bool(self.task.lowered_for_search(self.budget.check))
        return False

    def _without_circuit(self, program: LearnedProgram) -> Evidence:
        """A program that is too large to lower can still be run."""
        first = self._first_draws()[: int(LAST_WORD / program.work) + CORNERS]
        evidence = self.interpreted(program, [self.data.examples, first])
        if evidence.wrong or evidence.cut_short or not self.data.has_spec:
            return evidence

        def wrong(examples: Examples) -> NDArray[np.intp]:
            score = program.score([examples], self.budget)
            if score.cut_short and not score.wrong:
                raise StoppedError
            return np.array(score.rows, np.intp)

        search = DomainSearch(self.data.spec, self.rng, self.budget, self.effort)
        search.run(None, wrong, program.work)
        found = program.score([search.counterexamples])
        before = len(self.data.examples) if search.how == "enumerated" else evidence.checked
        checked = before + search.tried + found.examples
        return replace(
            evidence,
            how=search.how if checked else "unchecked",
            checked=checked,
            wrong=found.wrong,
            failures=found.failures,
            cut_short=search.cut_short,
        )

    def interpreted(self, program: LearnedProgram, examples: Iterable[Examples]) -> Evidence:
        return scored(program, program.score(examples, self.budget), self.data, exact=True)


def scored(program: LearnedProgram, score: Score, data: Dataset, exact: bool) -> Evidence:
    """What the interpreter's runs alone show."""
    cost, failures = program.cost() if exact else (None, ())
    how: How = "sampled" if data.has_spec else "examples"
    return replace(
        program.unchecked(),
        how=how if score.examples else "unchecked",
        checked=score.examples,
        wrong=score.wrong + len(failures),
        cut_short=score.cut_short,
        exact=exact,
        cost=cost,
        failures=(*failures, *score.failures),
        **score.real_errors,
    )


def _disagreement(part: str) -> RuntimeError:
    return RuntimeError(
        f"a bug in terpy, not in the task: the {part}'s circuit and the interpreter disagree"
    )
