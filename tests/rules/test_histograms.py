"""The scan for each feature's best literal, against trying every literal."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from terpy.rules.features import Features
from terpy.rules.histograms import Criterion
from terpy.rules.literals import Literal, as_condition, from_bins, holds, length
from terpy.rules.sample import Sample


def every_literal(position, feature):
    levels = len(feature.levels)
    if feature.ordered:
        firsts = [0, 1] if feature.has_zero else [1]
        named = [(first, last) for first in firsts for last in range(first, levels)]
    else:
        sizes = range(1, max(1, levels // 2) + 1)
        named = [some for size in sizes for some in combinations(range(1, levels + 1), size)]
    return [Literal(position, *each) for each in product(named, [False, True])]


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), price=st.sampled_from([0, 0.3, 2]))
def test_the_best_literal_is_the_best_of_all_and_reads_as_it_holds(seed, price):
    random = np.random.default_rng(seed)
    values = {
        "bit": [0, 1],
        "few": [1, 2, 5, 9],
        "gaps": [np.nan, *range(10)],
        "code": [None, *"abcdef"],
    }
    frame = pd.DataFrame({name: random.choice(each, 60) for name, each in values.items()})
    features, rows = Features(frame), np.arange(60)
    sample = Sample(features, random.random(60) < 0.5, random.random(60) + 0.1, rows)
    best = features.coarse.best_tests(sample.histogram(rows), Criterion(price, False, 0.4, 0.6))

    def score(literal):
        gains = sample.weights * (sample.wanted - 0.4)
        return gains[holds(features, literal, rows)].sum() - price * length(features, literal)

    for position, feature in enumerate(features.all):
        literal = from_bins(features, position, best.passing)
        assert score(literal) == pytest.approx(best.scores[position])
        assert score(literal) == pytest.approx(max(map(score, every_literal(position, feature))))
        cells = feature.column.read(frame[feature.column.name])
        assert (as_condition(feature, literal).holds(cells) == holds(features, literal, rows)).all()
