"""The learner's course: propose, select, and propose again on the rows that are still wrong."""

from dataclasses import dataclass, replace

import numpy as np

from terpy.rules.covering import Search
from terpy.rules.labelled import Formulas, Labelled
from terpy.rules.literals import Rule
from terpy.rules.options import Options
from terpy.rules.proposals import Proposer
from terpy.rules.selection import Pools, at_most, centred, is_rare, reselected, revised, selected
from terpy.rules.sparsity import LENIENT, ROWS_TO_SPLIT, best_strictness, folds_of
from terpy.runtime.budget import Budget
from terpy.runtime.signals import deferred_interrupt

LATER_ROUNDS = 2
LATER_SHARE = 1 / 6
"""Of the steps, for each later round. Few rules are left to find, so it needs fewer."""
LEAST_LIFT = 2
"""A rare class that is nowhere the likelier gets rules that at least double its share."""


@dataclass(frozen=True)
class Stages:
    proposer: Proposer
    options: Options
    budget: Budget

    def formulas(self, data: Labelled) -> Formulas:
        options, later_steps = self.options, int(LATER_SHARE * self.options.steps)
        folds = folds_of(data, self.proposer.random)
        seen = [folds[at % len(folds)][0] if folds else data for at in range(options.restarts)]
        runs = [(label, rows) for rows in seen for label in range(len(data.costs))]
        found = self._proposals(runs, options.steps - LATER_ROUNDS * later_steps)
        pools = _pooled(runs, found, None)
        # Proposals are no use until some are selected, so each stage has its own Ctrl-C.
        with deferred_interrupt(self.budget):
            search = Search(self.budget, LENIENT if len(data.rows) < ROWS_TO_SPLIT.start else 1)
            formulas = selected(data, pools, search)
            if folds and data.losses(formulas).any():
                by_fold = [_pooled(runs, found, rows) for rows, _ in folds]
                strictness = best_strictness(folds, by_fold, search)
                if strictness != search.strictness and not self.budget.stopped:
                    search = replace(search, strictness=strictness)
                    formulas = reselected(data, formulas, pools, search)
            if options.describes_rare_classes and (lifted := _lifted(data, formulas)):
                data, others = lifted, selected(lifted, pools, search)
                # A selection that was cut short may lack rules that the first one has.
                is_better = data.losses(others).sum() < data.losses(formulas).sum()
                formulas = others if is_better or not self.budget.stopped else formulas
            for _ in range(LATER_ROUNDS if later_steps else 0):
                before, formulas = formulas, self._round(data, formulas, later_steps, search)
                if data.losses(formulas).sum() >= data.losses(before).sum():
                    formulas = before
                    break
            if options.max_rules:
                formulas = at_most(options.max_rules, data, formulas, search)
            return centred(data, formulas, search)

    def _round(self, data: Labelled, formulas: Formulas, steps: int, search: Search) -> Formulas:
        """Propose rules for the rows that their class's rules miss."""
        rests = [(label, left.without(formulas[label])) for label, left in data.in_turn(formulas)]
        runs = [(label, rest) for label, rest in rests if rest.sizes[label]] * self.options.restarts
        if not runs or self.budget.stopped or self.proposer.budget.stopped:
            return formulas
        pools = _pooled(runs, self._proposals(runs, steps), None)
        self.budget.interrupted |= self.proposer.budget.interrupted
        return revised(data, formulas, pools, replace(search, widths=()))

    def _proposals(self, runs: list[tuple[int, Labelled]], steps: int) -> list[set[Rule]]:
        with deferred_interrupt(self.proposer.budget):
            return self.proposer.rules([rows.sample(label) for label, rows in runs], steps)


def _pooled(
    runs: list[tuple[int, Labelled]], found: list[set[Rule]], only: Labelled | None
) -> Pools:
    """Each class's proposals: from all runs, or from those that saw `only` these rows."""
    pools: dict[int, set[Rule]] = {}
    for (label, rows), rules in zip(runs, found, strict=True):
        if only is None or rows is only:
            pools.setdefault(label, set()).update(rules)
    return pools


def _lifted(data: Labelled, formulas: Formulas) -> Labelled | None:
    """With a higher cost for each rare class that has no rule, if there is one."""
    rare = [label for label in list(formulas)[:-1] if data.sizes[label] and is_rare(data, label)]
    bare = [label for label in rare if not formulas[label]]
    bars, costs = LEAST_LIFT * data.sizes[bare] / data.sizes.sum(), data.costs.copy()
    costs[bare] = np.maximum(1, (1 - bars) / bars)
    return replace(data, costs=costs) if bare else None
