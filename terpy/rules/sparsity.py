"""Choosing what a literal must earn, on the rows that each restart did not see."""

import math
from collections.abc import Iterator

import numpy as np

from terpy.formulas import Rule
from terpy.rules.pruning import Pool, trimmed
from terpy.rules.rows import Rows, count
from terpy.rules.selection import Sample, selected, size

LEAST_PRICE = 1 / 16
"""So low that a rule which puts one row right pays for fifteen literals."""
FUTILE_GROWTH = 60
"""More literals than this, with no fewer errors, show that a lower price only overfits."""

CAUTION = 3.0


class Fold:
    """The pools of the restarts that held out the same rows."""

    def __init__(self, sample: Sample, held_out: Rows, restarts: list[list[set[Rule]]]) -> None:
        self.seen, self.unseen = sample.within(~held_out), sample.within(held_out)
        self.pools = []
        for label, rows in enumerate(self.seen.classes):
            rules = (rule for proposals in restarts for rule in proposals[label])
            kept = trimmed(sample.truth, rules, rows, self.seen.others(label))
            self.pools.append(Pool(sample.truth, kept))

    def trial(self, price: float) -> tuple[float, int]:
        """The held-out errors and the size of the formulas that this price selects."""
        formulas = selected(self.seen, self.pools, price, CAUTION)
        return self.unseen.errors(formulas), size(formulas)


def best_prices(sample: Sample, folds: list[Fold]) -> Iterator[float]:
    """Halve the price until the rules overfit, and yield the best after each try."""
    price = 2.0 ** math.floor(math.log2(math.sqrt(count(sample.classes).sum()) / 4))
    rows = np.mean([count(fold.unseen.classes).sum() for fold in folds])
    best, fewest, best_size = price, math.inf, 0.0
    while price >= LEAST_PRICE and fewest > 0:
        errors, mean_size = np.mean([fold.trial(price) for fold in folds], 0)
        # A lower price must win by a standard error, and by more if it adds much to noisy labels.
        hurdle = max(math.sqrt(errors / len(folds)), errors / (2 * rows) * (mean_size - best_size))
        if errors + hurdle < fewest:
            best, fewest, best_size = price, errors, mean_size
        elif mean_size > best_size + FUTILE_GROWTH:
            return
        yield best
        price /= 2
