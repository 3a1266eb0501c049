"""Searching a task's grammars a part at a time: few slots before many, cheap productions first.

Each part is a search of its own, on the task at one `Capacity`. Those with different productions
take turns, and each gives way to a longer one when it has had its share of the work. A task with
no grammar has one part, the whole.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from terpy.language import grammars, limits
from terpy.language import typed as t
from terpy.language.diagnostics import LimitError
from terpy.language.gate_counts import FEW_GATES
from terpy.language.productions import WHOLE, Capacity
from terpy.search.cegis import Cegis
from terpy.search.exchange import Exchange
from terpy.search.portfolio import Portfolio
from terpy.spec.conflicts import find_conflict
from terpy.verify.verifier import Verifier

PATIENCE = {4: 0.01, 8: 0.15, 12: 2.0, 16: 60.0, 24: 200.0, 32: 600.0, 48: 1800.0}
"""For each number of levels, the seconds of work before the next is tried."""
DOUBTFUL_LEVELS = 12
"""Before it grows to so many, a search looks for examples that contradict each other."""
HEAD_START = 0.05
"""The seconds of work by which each set of productions leads the next dearer one."""
NO_DEARER = 1.6
"""If more productions make a step at most so many times dearer, the search without them ends."""


@dataclass(eq=False)
class Tier:
    """The search with the productions of up to so many gates."""

    capacity: Capacity
    spent: float
    """The work of its earlier searches, and the others' head start."""
    search: Cegis | None = None
    portfolio: Portfolio | None = None
    """None if there is nothing to choose."""
    can_grow: bool = True

    @property
    def work(self) -> float:
        return self.spent + (self.search.work if self.search else 0)


class Growth:
    """When the budget stops it, `best` is the search as it then stood."""

    def __init__(
        self,
        verifier: Verifier,
        method: str,
        new_portfolio: Callable[[Cegis], Portfolio],
        exchange: Exchange,
    ) -> None:
        self.verifier, self.method = verifier, method
        self.new_portfolio, self.exchange = new_portfolio, exchange
        self.program = verifier.task.program
        self.tiers = [
            Tier(Capacity(_levels_after(self.program, 0), gates), HEAD_START * position)
            for position, gates in enumerate(_gate_bounds(self.program))
        ]
        self.searches: list[Cegis] = []

    @property
    def best(self) -> Cegis | None:
        def rank(search: Cegis) -> tuple[bool, bool, float]:
            mistakes = search.best.check.mistakes if search.best else math.inf
            return not search.incumbent, not search.is_unsatisfiable, mistakes

        return min(reversed(self.searches), key=rank, default=None)

    def run(self) -> None:
        tier = self.tiers[0]
        search = self._begin(tier, tier.capacity)
        while not search.incumbent:
            if not self.tiers or self._must_stop():
                return
            tier = min(self.tiers, key=lambda tier: tier.work)
            search = self._take_turn(tier)
        if self.program.cost is not None:
            self._minimise(tier, search)

    def _must_stop(self) -> bool:
        return self.exchange.ended or self.verifier.budget.spent

    def _take_turn(self, tier: Tier) -> Cegis:
        if not (search := tier.search):
            return self._begin(tier, tier.capacity)
        is_exhausted = search.infeasible or not tier.portfolio
        patience = PATIENCE.get(tier.capacity.levels or 0, math.inf)
        if tier.can_grow and (is_exhausted or search.work > patience):
            levels = _levels_after(self.program, tier.capacity.levels or 0)
            if levels == DOUBTFUL_LEVELS and _is_hopeless(search):
                self.tiers = []
                return search
            with suppress(LimitError):
                return self._begin(tier, replace(tier.capacity, levels=levels))
            tier.can_grow = False
        if tier.portfolio and not search.infeasible:
            search.advance(tier.portfolio, self.exchange)
        else:
            self.tiers.remove(tier)
        return search

    def _begin(self, tier: Tier, capacity: Capacity, found: Cegis | None = None) -> Cegis:
        if earlier := tier.search:
            search = Cegis(earlier.verifier.resized(capacity), earlier.observations)
        else:
            search = Cegis(self.verifier.resized(capacity))
        # Only the best of the searches that have ended is kept, since each holds a circuit.
        running = (other.search for other in self.tiers if other is not tier)
        self.searches = [*filter(None, dict.fromkeys([self.best, *running])), search]
        tier.capacity, tier.spent, tier.search = capacity, tier.work, search
        tier.can_grow = capacity.levels not in (None, limits.GRAMMAR_SIZE)
        search.start(self.method, found)
        tier.portfolio = self.new_portfolio(search) if len(search.known.space.cells) else None
        for cheaper in self.tiers[: self.tiers.index(tier)]:
            if cheaper.search and _step_cost(search) < NO_DEARER * _step_cost(cheaper.search):
                self.tiers.remove(cheaper)
        return search

    def _minimise(self, tier: Tier, search: Cegis) -> None:
        """Go on from the first program that is right, with all the productions."""
        assert search.incumbent
        levels = None if grammars.is_whole(self.program) else tier.capacity.levels
        if grammars.is_cost_its_size(self.program):
            levels = search.incumbent.check.cost
        if self.program.grammars:
            with suppress(LimitError):
                search = self._begin(tier, Capacity(levels), search)
            self.searches = [search]
        while tier.portfolio and not (search.is_finished or self._must_stop()):
            search.advance(tier.portfolio, self.exchange)


def _levels_after(program: t.Program, levels: int) -> int | None:
    """None stands for each grammar's own limit."""
    more = min((count for count in PATIENCE if count > levels), default=limits.GRAMMAR_SIZE)
    return grammars.levels_within(program, more)


def _gate_bounds(program: t.Program) -> list[float]:
    """A bound below each production that is dearer than all the cheaper ones together."""
    sorts = (sort for grammar in program.grammars for sort in grammar.sorts.values())
    counts = sorted(production.gates for sort in sorts for production in sort.operations)
    dear = (n for at, n in enumerate(counts) if at and n > max(sum(counts[:at]), FEW_GATES))
    return [*(count - 1 for count in dear), WHOLE.most_gates]


def _is_hopeless(search: Cegis) -> bool:
    """Whether one input has two outputs. With every `limit` given, the solver will prove that."""
    data = search.verifier.data
    is_endless = any(grammar.limit is None for grammar in data.program.grammars)
    return is_endless and bool(find_conflict(data.program, search.known.examples, data.has_spec))


def _step_cost(search: Cegis) -> float:
    """For each slot and example."""
    slots = sum(len(grammar.slots) for grammar in search.known.space.program.grammars)
    return search.problem.boolean.terms / max(1, slots * len(search.problem.examples))
