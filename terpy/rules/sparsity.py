"""Choosing how much a rule must tell, on rows that were held out.

A large table takes the MDL principle as it is. In a small one that leaves out rules that are true.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from terpy.circuit.ir import Floats
from terpy.rules.covering import Search
from terpy.rules.labelled import Formulas, Labelled, standard_error
from terpy.rules.literals import rule_length
from terpy.rules.selection import Pools, selected

FOLDS = 4
ROWS_TO_SPLIT = range(32, 5000)
"""With fewer, the rules just fit. With more, a true rule has rows enough to pay for itself."""
STRICTNESSES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
FEW_ROWS, STRICTEST = 1000, 3
"""Among so few rows, a rule that just pays for itself is often luck, so it must win its place."""
LENIENT = 1 / 32
"""So low that a rule which puts one row right pays for itself."""
HURDLE = 0.75
"""Standard errors by which more literals must win; among few rows, twice as many."""
CLEAR_LOSS = 2
"""Standard errors by which a step must lose to end the search."""
GROWTH = 300
"""Nats, or some 60 literals. A step that adds so much and gains nothing only overfits."""

Fold = tuple[Labelled, Labelled]
"""The rows to learn from, and those held out."""


def folds_of(data: Labelled, random: np.random.Generator) -> list[Fold]:
    """Stratified; none if the table is tiny or large."""
    if len(data.rows) not in ROWS_TO_SPLIT:
        return []
    shuffled = data.rows[np.lexsort([random.random(len(data.rows)), data.labels[data.rows]])]
    parts = [np.sort(shuffled[at::FOLDS]) for at in range(FOLDS)]
    return [(data.within(np.setdiff1d(data.rows, part)), data.within(part)) for part in parts]


def best_strictness(folds: Sequence[Fold], pools: Sequence[Pools], search: Search) -> float:
    """Halve it until the rules overfit. No fold's proposals have seen its held-out rows."""
    are_few = sum(len(part.rows) for part in folds[0]) < FEW_ROWS
    ladder, longest = (STRICTEST,) * are_few + STRICTNESSES, dict[float, float]()

    def limit(strictness: float) -> float:
        stricter = [length for other, length in longest.items() if other > strictness]
        return max(stricter, default=math.inf) + GROWTH

    @cache
    def losses(strictness: float, fold: int) -> Floats:
        seen, unseen = folds[fold]
        trial = Search(search.budget, strictness, search.widths[:2], limit(strictness))
        formulas = selected(seen, pools[fold], trial)
        longest[strictness] = max(longest.get(strictness, 0), _length(seen, formulas))
        return unseen.losses(formulas)

    best = ladder[0]
    for strictness in ladder[1:]:
        # One fold often shows the overfitting, and spares the others.
        for count in range(1, len(folds) + 1):
            old, new = (
                np.concatenate([losses(each, fold) for fold in range(count)])
                for each in (best, strictness)
            )
            lead = (old.sum() - new.sum()) / (standard_error(old, new) or 1)
            if search.budget.stopped or lead < -CLEAR_LOSS:
                return best
        if lead > HURDLE * (1 + are_few):
            best = strictness
        elif longest[strictness] >= limit(strictness):
            break
    return best


def _length(data: Labelled, formulas: Formulas) -> float:
    return sum(rule_length(data.features, rule) for rules in formulas.values() for rule in rules)
