"""Costs and weights that are far from even, and bad options."""

import numpy as np
import pandas as pd
import pytest

from terpy.errors import TerpyError
from terpy.rules import learn_rules


def noise(shares, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"a": random.random(600), "b": random.random(600)})
    return table.assign(kind=random.choice(len(shares), 600, p=shares))


@pytest.mark.parametrize("shares", [(0.3, 0.7), (0.2, 0.3, 0.5)])
@pytest.mark.parametrize("timeout", [1e-9, 100])
def test_rules_cost_no_more_than_always_giving_the_costly_class(shares, timeout):
    table = noise(shares)
    rules = learn_rules(table, "kind", class_weight={0: 50}, steps=0, timeout=timeout)
    wrong = table.kind.astype(str) != rules.predict(table)
    assert np.where(table.kind == 0, 50, 1)[wrong].sum() <= (table.kind != 0).sum()


def test_every_listed_rule_is_right_on_some_row():
    rules = learn_rules(noise((0.3, 0.3, 0.4), 2), "kind", class_weight={0: 20}, steps=0)
    assert all(rule.precision > 0 for rule in rules.rules[:-1])


def test_weights_may_differ_by_more_than_the_precision_of_a_float():
    table = noise((0.5, 0.5)).assign(kind=lambda table: table.a > 0.7)
    for seed in range(12):
        weights = np.random.default_rng(seed).lognormal(0, 30, len(table))
        rules = learn_rules(table, "kind", sample_weight=weights, steps=0)
        heaviest = table.iloc[[weights.argmax()]]
        assert rules.score(heaviest) == 1


@pytest.mark.parametrize(
    ("option", "value"), [("progress", 3), ("balanced", "no"), ("class_weight", np.ones(2))]
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(TerpyError, match=f"{option} must be"):
        learn_rules(noise((0.5, 0.5)), "kind", steps=1, **{option: value})
