"""Local search on one rule: it may drop, add or exchange a literal, or move a threshold."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from terpy.circuit.ir import Floats
from terpy.rules.histograms import Criterion, Rows
from terpy.rules.literals import Literal, Rule, from_bins, holds, length, rule_length
from terpy.rules.sample import Counts, Sample

SLACK = 1e-6
EXCHANGE_SHARE = 0.3
"""Of a literal's price: what an exchange must gain, since one of many will gain by chance."""

Move = tuple[float, Rule]
"""A rule, and how much more it is worth than the present one."""


class Goal(NamedTuple):
    """A wanted row earns `1 - bar`, an unwanted one loses `bar`, and a nat costs `price`.

    So rows are worth covering where more than the share `bar` of them are wanted.
    """

    bar: float
    price: float

    @classmethod
    def between(cls, low: float, high: float, strictness: float) -> "Goal":
        """The likelihood that covered rows are wanted at the rate `high`, and not at `low`."""
        low = min(low, 0.9 * high)
        fine = math.log((1 - low) / (1 - high))
        log_odds = fine + math.log(high / low)
        return cls(fine / log_odds, strictness / log_odds)

    def earned(self, counts: Counts) -> float:
        return (1 - self.bar) * counts.wanted - self.bar * counts.unwanted

    def worth(self, sample: Sample, rule: Rule, counts: Counts) -> float:
        return self.earned(counts) - self.price * rule_length(sample.features, rule)


class Neighbourhood:
    """A rule's rows, and those that only one literal, or only one column's, keeps out."""

    def __init__(self, sample: Sample, rule: Rule, goal: Goal) -> None:
        self.sample, self.rule, self.goal = sample, rule, goal
        features, literals = sample.features, sorted(rule)
        fails = np.array([~holds(features, literal, sample.rows) for literal in literals])
        failures = fails.sum(0, dtype=np.uint8 if len(rule) < 256 else np.intp)
        self.covered = sample.rows.compress(failures == 0)
        alone = failures == 1
        self.near = {
            frozenset([literal]): sample.rows.compress(own & alone)
            for literal, own in zip(literals, fails, strict=True)
        }
        columns = [features.all[literal.feature].column.name for literal in literals]
        for name in sorted({name for name in columns if columns.count(name) > 1}):
            places = [at for at, column in enumerate(columns) if column == name]
            rows = sample.rows.compress((fails[places].sum(0) == failures) & (failures > 0))
            self.near[frozenset(literals[at] for at in places)] = rows

    def drops(self) -> Iterator[Move]:
        for literals, rows in self.near.items():
            if literals != self.rule:
                earned = self.goal.earned(self.sample.count(rows))
                yield earned + self._price(literals), self.rule - literals

    def threshold_moves(self) -> Iterator[Move]:
        for literal, values, earned in self._threshold_curves():
            now = earned[np.searchsorted(values, literal.named[1], "right") - 1]
            yield earned.max() - now, self._moved(literal, int(values[earned.argmax()]))

    def exchanges(self) -> Iterator[Move]:
        """The best literal to add, and the best to put in the place of each."""
        sample, goal, features = self.sample, self.goal, self.sample.features
        histogram, now = sample.histogram(self.covered), goal.earned(sample.count(self.covered))
        criterion = Criterion(goal.price, False, goal.bar, 1 - goal.bar)
        for literals in [Rule(), *self.near]:
            rest = histogram + sample.histogram(self.near[literals]) if literals else histogram
            best = features.coarse.best_tests(rest, criterion)
            position = int(best.scores.argmax())
            if best.scores[position] > -np.inf:
                gain = best.scores[position] - now + self._price(literals)
                if literals and all(literal.feature != position for literal in literals):
                    gain -= EXCHANGE_SHARE * self._price(literals) / len(literals)
                yield gain, self.rule - literals | {from_bins(features, position, best.passing)}

    def centred(self, literal: Literal) -> Rule:
        """With this threshold at its posterior median, which errs less than its best fit does."""
        for own, values, earned in self._threshold_curves():
            if own == literal:
                levels = len(self.sample.features.all[literal.feature].levels)
                widths = np.diff(values, append=levels)
                mass = widths * np.exp((earned - earned.max()) / self.goal.price)
                edges, below = np.append(values, levels), np.append(0, mass.cumsum())
                return self._moved(literal, int(np.interp(below[-1] / 2, below, edges) - SLACK))
        return self.rule

    def _threshold_curves(self) -> Iterator[tuple[Literal, Rows, Floats]]:
        """For each threshold, the last codes at which its rows change, and what each would earn."""
        sample = self.sample
        for literal in sorted(self.rule):
            feature = sample.features.all[literal.feature]
            if feature.ordered and literal.named[1] > 0:
                rows = np.concatenate([self.covered, self.near[frozenset([literal])]])
                gains = sample.weights.take(rows) * (sample.wanted.take(rows) - self.goal.bar)
                by_code = np.bincount(feature.codes.take(rows), gains, len(feature.levels) + 1)
                values = np.append(1, np.flatnonzero(by_code[2:-1]) + 2)
                earned = by_code[values].cumsum()
                yield literal, values, -earned if literal.negated else earned

    def _moved(self, literal: Literal, last: int) -> Rule:
        return self.rule - {literal} | {literal._replace(named=(literal.named[0], last))}

    def _price(self, literals: Rule) -> float:
        return self.goal.price * sum(
            length(self.sample.features, each) for each in sorted(literals)
        )


def polished(sample: Sample, rule: Rule, goal: Goal) -> tuple[Rule, Counts]:
    """The rule after every move that pays, the cheaper kinds first, and what it then covers."""
    while True:
        near = Neighbourhood(sample, rule, goal)
        for moves in (near.threshold_moves, near.drops, near.exchanges):
            gain, best = max(moves(), key=lambda move: move[0], default=(0, rule))
            if gain > SLACK and best != rule:
                rule = best
                break
        else:
            return rule, sample.count(near.covered)


def centred(sample: Sample, rule: Rule, goal: Goal) -> Rule:
    """`goal.price` must be that of a nat of likelihood."""
    for literal in sorted(rule):
        if sample.features.all[literal.feature].ordered:
            rule = Neighbourhood(sample, rule, goal).centred(literal)
    return rule
