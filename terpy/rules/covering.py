"""One class's formula: rules are added one at a time, and then each is polished beside the rest."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from terpy.rules.growing import grown, saving
from terpy.rules.histograms import Rows
from terpy.rules.literals import Rule, rule_length
from terpy.rules.polishing import Goal, centred, polished
from terpy.rules.pool import ProposalPool
from terpy.rules.sample import Counts, Sample
from terpy.runtime.budget import Budget

TRIED_PROPOSALS = 3
MOST_SWEEPS = 4


@dataclass(frozen=True)
class Search:
    budget: Budget
    strictness: float = 1.0
    """The nats that a rule must tell for each nat of its own. At 1 that is the MDL principle."""
    widths: tuple[int, ...] = (1, 6, 32)
    """Of the beams that grow rules from nothing, each tried once all before it have failed."""
    most_nats: float = math.inf
    """A formula of this length gains no rule."""


class Covering:
    """`bar` is the share of wanted rows above which the class is the better answer."""

    def __init__(self, sample: Sample, bar: float, search: Search, rules: Iterable[Rule] = ()):
        self.sample, self.bar, self.search = sample, bar, search
        self.covers: dict[Rule, Rows] = {}
        self.cover_counts = np.zeros(len(sample.weights), np.int32)
        """How many rules cover each row."""
        self.proposals = ProposalPool()
        self.beam = 0
        """The position in `search.widths` of the narrowest beam that has not failed."""
        for rule in rules:
            self._add(rule)

    @property
    def rules(self) -> list[Rule]:
        return list(self.covers)

    @property
    def left(self) -> Sample:
        """The rows that no rule covers."""
        rows = self.sample.rows
        return self.sample.within(rows.compress(self.cover_counts.take(rows) == 0))

    @property
    def length(self) -> float:
        return sum(rule_length(self.sample.features, rule) for rule in self.covers)

    @property
    def description_length(self) -> float:
        inside, outside = self._sides()
        return inside.entropy + outside.entropy + self.search.strictness * self.length

    def propose(self, rules: Iterable[Rule]) -> None:
        self.proposals.add(self.left, rules)

    def extend(self) -> bool:
        """Add a rule that pays, if one is found: from a proposal, or else from nothing."""
        left, search = self.left, self.search
        if not left.counts.wanted or self.length >= search.most_nats:
            return False
        for rule in self.proposals.take(left, TRIED_PROPOSALS, search.strictness):
            if self._add_best(left, rule, 1):
                return True
        while self.beam < len(search.widths):
            if self._add_best(left, Rule(), search.widths[self.beam]):
                return True
            self.beam += 1
        return False

    def sweep(self, final: bool = True) -> None:
        """Polish each rule on the rows that the others leave, and drop it if it does not pay.

        Until it is `final`, a rule does not spread over rows that a missing rule would explain.
        """
        for _ in range(MOST_SWEEPS):
            before, goal = set(self.covers), self.goal()
            if not final:
                goal = goal._replace(bar=max(self.bar, self._likelihood(1).bar))
            for rule in sorted(self.covers, key=lambda rule: len(self.covers[rule])):
                self.search.budget.check()
                self.remove(rule)
                better, counts = polished(left := self.left, rule, goal)
                if goal.worth(left, better, counts) > 0:
                    self._add(better)
            if set(self.covers) == before:
                return

    def merge(self) -> None:
        """Where a small rule only patches a similar one that is too narrow, widen that instead."""
        goal = self.goal()
        for patch in sorted(self.covers, key=lambda rule: len(self.covers[rule])):
            self.search.budget.check()
            others = [rule for rule in self.covers if rule != patch]
            similar = max(others, key=partial(_shared_features, patch), default=Rule())
            if (
                not others
                or patch not in self.covers
                or 2 * _shared_features(patch, similar) < len(patch)
            ):
                continue
            self.remove(patch)
            self.remove(similar)
            left = self.left
            merged, counts = polished(left, similar, goal)
            both = left.count(np.union1d(left.covered(patch), left.covered(similar)))
            extra = goal.price * rule_length(left.features, patch)
            pays = goal.worth(left, merged, counts) > goal.worth(left, similar, both) - extra
            for rule in [merged] if pays else [similar, patch]:
                self._add(rule)

    def centre_thresholds(self) -> None:
        goal = self.goal(strictness=1)
        for rule in self.rules:
            self.remove(rule)
            self._add(centred(self.left, rule, goal))

    def goal(self, strictness: float | None = None) -> Goal:
        """The noisier the labels, the more rows it takes to pay for a nat."""
        bar, price = self._likelihood(strictness or self.search.strictness)
        # However cheap one kind of mistake is, its rows are still evidence.
        return Goal(self.bar, price * min(1, 2 * self.bar / bar, 2 * (1 - self.bar) / (1 - bar)))

    def remove(self, rule: Rule) -> None:
        self.cover_counts[self.covers.pop(rule)] -= 1

    def _add(self, rule: Rule) -> None:
        if rule not in self.covers:
            self.covers[rule] = self.sample.covered(rule)
            self.cover_counts[self.covers[rule]] += 1

    def _sides(self) -> tuple[Counts, Counts]:
        outside = self.left.counts
        return self.sample.counts.without(outside), outside

    def _likelihood(self, strictness: float) -> Goal:
        inside, outside = self._sides()
        return Goal.between(outside.rate, inside.rate, strictness)

    def _add_best(self, left: Sample, start: Rule, width: int) -> bool:
        strictness = self.search.strictness
        found = grown(left, start, width, strictness, self.search.budget)
        for _, rule in sorted(found, key=lambda each: -each.saving)[:TRIED_PROPOSALS]:
            # Rows that are only half way to the rule's own purity are likelier another rule's.
            counts = left.count(left.covered(rule))
            goal = Goal.between((left.counts.rate + counts.rate) / 2, counts.rate, strictness)
            better = polished(left, rule, goal._replace(bar=max(goal.bar, self.bar)))
            for each, its_counts in (better, (rule, counts)):
                if self._pays(left, each, its_counts):
                    self._add(each)
                    self.propose(other.rule for other in found)
                    return True
        return False

    def _pays(self, left: Sample, rule: Rule, counts: Counts) -> bool:
        is_likelier = Goal(self.bar, 0).earned(counts) > 0
        return is_likelier and saving(left, rule, counts, self.search.strictness) > 0


def _shared_features(rule: Rule, other: Rule) -> int:
    return len({each.feature for each in rule} & {each.feature for each in other})
