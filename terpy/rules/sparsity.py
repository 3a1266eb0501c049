"""Choosing how much a rule must tell, on rows that were held out.

A large table takes the MDL principle as it is. In a small one that leaves out rules that are true.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from terpy.rules.covering import Search
from terpy.rules.histograms import Floats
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
    """Halve it until the rules overfit. Each fold has only proposals that never saw its rest."""
    best, least, longest = 1.0, list[Floats](), 0.0
    are_few = sum(len(part.rows) for part in folds[0]) < FEW_ROWS
    for strictness in (STRICTEST,) * are_few + STRICTNESSES:
        trial = replace(search, strictness=strictness, widths=search.widths[:2])
        trial = replace(trial, most_nats=longest + GROWTH) if least else trial
        losses = []
        for (seen, unseen), own in zip(folds, pools, strict=True):
            formulas = selected(seen, own, trial)
            losses.append(unseen.losses(formulas))
            longest = max(longest, _length(seen, formulas))
            if search.budget.stopped or (least and _lead(losses, least) < -2):
                return best
        if not least or _lead(losses, least) > HURDLE * (1 + are_few):
            best, least = strictness, losses
        elif longest >= trial.most_nats:
            break
    return best


def _lead(losses: list[Floats], others: list[Floats]) -> float:
    """By how many standard errors these are the smaller, on the folds so far."""
    own, other = np.concatenate(losses), np.concatenate(others[: len(losses)])
    return float(other.sum() - own.sum()) / (standard_error(own, other) or 1)


def _length(data: Labelled, formulas: Formulas) -> float:
    return sum(rule_length(data.features, rule) for rules in formulas.values() for rule in rules)
