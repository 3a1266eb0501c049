"""Proposed rules that wait to be tried, and which of them tell most about the rows left."""

from collections.abc import Iterable, Iterator

import numpy as np

from terpy.rules.histograms import Rows
from terpy.rules.literals import Rule, rule_length
from terpy.rules.sample import Counts, Sample


class ProposalPool:
    def __init__(self) -> None:
        self.rules: list[Rule] = []
        self.lengths: list[float] = []
        self.rows: Rows = np.zeros(0, np.intp)
        self.owners: Rows = np.zeros(0, np.intp)
        """Each pair of these and `rows` is a rule's position, and a row that it covers."""

    def add(self, sample: Sample, rules: Iterable[Rule]) -> None:
        """Only those that cover more than their share of wanted rows."""
        rows, owners = [self.rows], [self.owners]
        for rule in sorted(set(rules) - {Rule(), *self.rules}, key=sorted):
            covered = sample.covered(rule)
            if sample.counts.information(sample.count(covered)) > 0:
                rows.append(covered)
                owners.append(np.full(len(covered), len(self.rules)))
                self.rules.append(rule)
                self.lengths.append(rule_length(sample.features, rule))
        self.rows, self.owners = np.concatenate(rows), np.concatenate(owners)

    def take(self, left: Sample, most: int, strictness: float) -> Iterator[Rule]:
        """The best for these rows, in turn. A rule that is taken, and other rows, are forgotten."""
        is_left = np.zeros(len(left.weights), bool)
        is_left[left.rows] = True
        self._keep(is_left.take(self.rows))
        places = 2 * self.owners + left.wanted.take(self.rows)
        counts = np.bincount(places, left.weights.take(self.rows), 2 * len(self.rules))
        savings = {
            at: left.counts.information(Counts(unwanted, wanted)) - strictness * self.lengths[at]
            for at, (unwanted, wanted) in enumerate(counts.reshape(-1, 2).tolist())
            if wanted
        }
        for at in sorted(savings, key=lambda at: -savings[at])[:most]:
            self._keep(self.owners != at)
            yield self.rules[at]

    def _keep(self, pairs: np.ndarray) -> None:
        self.rows, self.owners = self.rows.compress(pairs), self.owners.compress(pairs)
