"""Counterexample-guided synthesis: fit a few examples, check on all, and add one that fails."""

from dataclasses import dataclass, replace

import numpy as np

from terpy.circuit.ir import Nodes
from terpy.data.examples import NO_EXAMPLES
from terpy.language import grammars
from terpy.runtime.budget import StoppedError
from terpy.search.exchange import Exchange
from terpy.search.observations import Observations
from terpy.search.portfolio import Portfolio
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Setup
from terpy.search.tidy import can_edit, carried, compacted, tidied
from terpy.verify.verifier import SMALL_SHARE, Check, Verifier

SHRINKING, LEAST_SHRINKING = 0.05, 0.005
"""A try at a shorter expression gets this share of the work so far, or at least these seconds."""
SHRINKS = 4
"""The most tries. Each that fails gives a counterexample."""
TIDYING = 0.5
"""The most seconds of work to spend on making a right program plainer."""
LEAST_PATIENCE = 2.0
"""With `minimize`: the seconds of work to look for a cheaper program, at the least."""
HALVING_PATIENCE = 0.4
"""The seconds of work to look for a wide cost that is halfway down, before any gain will do."""


@dataclass(frozen=True)
class Found:
    check: Check
    method: str
    work: float
    """The search's work when it was found."""


class Cegis:
    def __init__(self, verifier: Verifier, earlier: Observations | None = None) -> None:
        self.verifier, self.known, self.budget = verifier, verifier.known, verifier.budget
        self.incumbent: Found | None = None
        """The cheapest candidate whose check has ended, and that no known example refutes."""
        self.nearest: Found | None = None
        """The candidate with the fewest mistakes. Its check may be unfinished."""
        self.infeasible = False
        self.unproved: int | None = None
        """The cost of a cheaper program that could be neither proved nor refuted."""
        self.least_cost = verifier.least_cost
        self.work = 0.0
        self.aimed_at = self.proved_at = 0.0
        """The work when the bound on the cost last changed, and when the least cost last rose."""
        self.missed_bound: int | None = None
        """A bound on a wide cost that was neither met nor proved impossible."""
        self.observations = Observations(verifier, earlier)
        empty = Problem(self.known.space, NO_EXAMPLES, None, self.budget.check)
        self.problem = self.observations.put_to(empty)

    @property
    def best(self) -> Found | None:
        return self.incumbent or self.nearest

    @property
    def is_unsatisfiable(self) -> bool:
        """Whether nothing fits the task, where `infeasible` is only about these slots."""
        return self.infeasible and grammars.is_whole(self.known.space.program)

    def start(self, method: str, found: "Cegis | None" = None) -> None:
        """Try the plainest candidate, which also settles a task with nothing to choose.

        Or else try the best of a search of the same task at another capacity.
        """
        space = self.known.space
        plainest = np.zeros(len(space.cells), np.int32)
        if found and found.best:
            plainest = carried(found.known.space, found.best.check.values, space)
            method = found.best.method
        check = self._consider(plainest, method)
        if len(plainest):
            if len(check.wrong) and not self.problem.misses(check.values[None])[0]:
                self._add_counterexamples([check])
        elif self.incumbent:
            self.least_cost = self.incumbent.check.cost
        elif self.nearest and self.nearest.check.mistakes:
            self.infeasible = method in ("auto", "sat")

    def advance(self, portfolio: Portfolio, exchange: Exchange) -> None:
        """One round. Every rank sees the same findings, so each adds the same examples."""
        findings = exchange.share(portfolio.advance(self.problem, self.budget.steps_left))
        self.budget.steps += max(finding.steps for finding in findings)
        self.work += max(finding.work for finding in findings)
        self._take(findings)
        cost, bound = self.incumbent.check.cost if self.incumbent else None, self.problem.cost_below
        if bound != cost and self.work - self.aimed_at > HALVING_PATIENCE:
            self.missed_bound = bound
            self._aim(cost)

    @property
    def is_finished(self) -> bool:
        best = self.incumbent
        if best is None:
            return self.infeasible
        gained_at = max(best.work, self.proved_at)
        return self._is_settled(best) or self.work - gained_at > max(LEAST_PATIENCE, 2 * gained_at)

    def _is_settled(self, best: Found) -> bool:
        # A search that went on past an unproved program would only find it again.
        return best.check.cost == self.least_cost or self.unproved is not None

    def _take(self, findings: list[Finding]) -> None:
        # A proof is about the problem that it was asked of, so it is noted before that changes.
        if any(finding.impossible for finding in findings):
            self.infeasible = self.problem.cost_below is None
            self.least_cost, self.proved_at = self.problem.cost_below, self.work
            self._set_incumbent(self.incumbent)
        best, refuted = min(findings, key=lambda finding: finding.misses), []
        for finding in [f for f in findings if f.misses == 0] or [best]:
            for values in finding.candidates:
                check = self._consider(values, finding.method)
                if self.incumbent and self._is_settled(self.incumbent):
                    return
                if len(check.wrong):
                    refuted.append(check)
        if best.misses == 0:
            self._add_counterexamples(refuted)
        # A near miss that few of the examples refute would draw a stalled search back.
        elif any(f.stalled for f in findings) and self.observations.add_against(refuted):
            self.problem = self.observations.put_to(self.problem)
        count = len(self.problem.examples)
        note = f"{best.method}: {best.misses} wrong observations on {count} examples"
        self.budget.report(note + (f", cost {self.incumbent.check.cost}" if self.incumbent else ""))

    def _consider(self, values: Nodes, method: str) -> Check:
        """Keep the candidate if it is the best yet, and give its check."""
        check, before = self.verifier.on_known(compacted(self.known.space, values)), self.incumbent
        if check.mistakes or (before and (check.cost or 0) >= (before.check.cost or 0)):
            self._note(check, method)
            return check
        # If the budget ends from here on, this is all that is known of the candidate.
        self.nearest = Found(check, method, self.work)
        check = self.verifier.on_known(
            compacted(self.known.space, self._tidied(self._shrunk(check)))
        )
        check = self.verifier.on_domain(check, 1.0 if check.cost is None else SMALL_SHARE)
        self.nearest = Found(check, method, self.work)
        if check.mistakes:
            self._check_incumbent_again()
        elif check.cut_short in ("timeout", "interrupt"):
            raise StoppedError
        elif before and before.check.whole and not check.whole:
            self.unproved = check.cost
        else:
            self._set_incumbent(self.nearest)
        return check

    def _note(self, check: Check, method: str) -> None:
        # With a grammar, the plainest may be no expression of it, and later ones say more.
        ties = bool(self.known.space.program.grammars)
        if not self.nearest or check.mistakes < self.nearest.check.mistakes + ties:
            self.nearest = Found(check, method, self.work)

    def _shrunk(self, check: Check) -> Check:
        """With shorter expressions for the grammars, if some are right on the known examples."""
        space, work = self.known.space, max(LEAST_SHRINKING, SHRINKING * self.work)
        if not can_edit(space):
            return check
        from terpy.search.expressions.rewrite import Rewrite, edit_work

        rewrite = Rewrite(Setup(space, "anneal", self.verifier.rng))
        for _ in range(SHRINKS):
            steps = 1 + int(work / edit_work(self.problem))
            other = self.verifier.on_known(rewrite.shrunk(self.problem, check.values, steps))
            if not other.mistakes:
                return other if (other.cost or 0) <= (check.cost or 0) else check
            self._add_counterexamples([other])
        return check

    def _tidied(self, check: Check) -> Nodes:
        def is_as_good(values: Nodes) -> bool:
            other = self.verifier.on_known(values)
            return not other.mistakes and (other.cost or 0) <= (check.cost or 0)

        tries = int(TIDYING / self.known.work)
        return tidied(self.known.space, check.values, is_as_good, tries)

    def _check_incumbent_again(self) -> None:
        """One that was not proved may fail a new counterexample. Its cost then bounds nothing."""
        if self.incumbent:
            again = replace(self.incumbent, check=self.verifier.updated(self.incumbent.check))
            self._set_incumbent(None if again.check.mistakes else again)

    def _set_incumbent(self, found: Found | None) -> None:
        self.incumbent, cost = found, found.check.cost if found else None
        is_wide = self.known.space.layout.wide_cost
        self._aim(self._halfway(cost) if is_wide and cost is not None else cost)

    def _halfway(self, cost: int) -> int:
        """A wide cost is bisected: asked for any gain, a search would creep down in tiny steps."""
        floors = (each for each in (self.least_cost, self.missed_bound) if each is not None)
        return (max((each for each in floors if each < cost), default=cost) + cost + 1) // 2

    def _aim(self, bound: int | None) -> None:
        if bound != self.problem.cost_below:
            self.problem, self.aimed_at = replace(self.problem, cost_below=bound), self.work

    def _add_counterexamples(self, refuted: list[Check]) -> None:
        if refuted:
            self.observations.add(refuted)
            self.problem = self.observations.put_to(self.problem)
