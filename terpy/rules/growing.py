"""Adding literals to a rule, by beam search, until its rows are as pure as they can be made."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from terpy.rules.histograms import Criterion, Rows
from terpy.rules.literals import Literal, Rule, from_bins, holds, rule_length
from terpy.rules.sample import Counts, Sample
from terpy.runtime.budget import Budget

MOST_ON_TRUST = 7
"""Literals of a rule that is not yet significant. A longer one is found only from a proposal."""
MOST_CHILDREN = 4
"""The most extensions of a rule that has a literal. More would fill the beam with one family."""


class Grown(NamedTuple):
    saving: float
    """The nats that the rule tells, less those that it costs."""
    rule: Rule


def saving(sample: Sample, rule: Rule, counts: Counts, strictness: float) -> float:
    return sample.counts.information(counts) - strictness * rule_length(sample.features, rule)


def grown(
    sample: Sample, start: Rule, width: int, strictness: float, budget: Budget
) -> list[Grown]:
    """Rules that save nats, and that no literal makes significantly purer.

    Purity comes before size because one broad rule would shut out the several that it blurs.
    """
    beam, finished = {start: sample.covered(start)}, []
    while beam:
        children: dict[Rule, tuple[float, Rule, Literal]] = {}
        for rule, rows in beam.items():
            budget.check()
            counts = sample.count(rows)
            own = saving(sample, rule, counts, strictness)
            most = min(width, MOST_CHILDREN) if rule else width
            splits = list(_splits(sample, rows, counts, most, strictness))
            if own > 0 or len(rule) >= MOST_ON_TRUST:
                splits = [split for split in splits if split[0] > 0]
            if own > 0 and not splits:
                finished.append(Grown(own, rule))
            for _, literal, kept in splits:
                child = rule | {literal}
                children[child] = saving(sample, child, kept, strictness), rule, literal
        best = sorted(children.items(), key=lambda child: -child[1][0])[:width]
        beam = {
            child: beam[rule].compress(holds(sample.features, literal, beam[rule]))
            for child, (_, rule, literal) in best
        }
    return finished


def _splits(
    sample: Sample, rows: Rows, counts: Counts, most: int, strictness: float
) -> Iterator[tuple[float, Literal, Counts]]:
    """The best literals, each on a feature of its own, with their scores and what they keep."""
    if not all(counts):
        return
    features = sample.features
    best = features.coarse.best_tests(sample.histogram(rows), Criterion(strictness, True))
    for position in np.argsort(-best.scores, kind="stable")[:most].tolist():
        if best.scores[position] > -np.inf:
            literal = from_bins(features, position, best.passing)
            yield best.scores[position], literal, Counts(*best.kept[position].tolist())
