"""Planted formulas are recovered, whatever their columns hold."""

import numpy as np
import pandas as pd
import pytest

from terpy.rules import learn_rules
from terpy.rules.covering import Covering, Search
from terpy.rules.features import Features
from terpy.rules.literals import Literal
from terpy.rules.sample import Sample
from terpy.runtime.budget import Budget

QUICK = {"steps": 60, "restarts": 1}


def conditions(rules):
    return {frozenset(map(str, rule.conditions)) for rule in rules.rules[:-1]}


def flipped(truth, share, random):
    return truth ^ (random.random(len(truth)) < share)


@pytest.mark.parametrize(("count", "length", "noise"), [(10, 4, 0), (10, 4, 0.05), (7, 2, 0.1)])
def test_a_formula_over_bits(count, length, noise):
    random = np.random.default_rng(count)
    table = pd.DataFrame(random.integers(2, size=(10_000, 60))).add_prefix("x")
    planted = [
        {f"x{at}": random.integers(2) for at in random.choice(60, length, replace=False)}
        for _ in range(count)
    ]
    truth = np.any([(table[list(rule)] == pd.Series(rule)).all(axis=1) for rule in planted], 0)
    rules = learn_rules(table.assign(y=flipped(truth, noise, random)), "y", **QUICK)
    assert conditions(rules) == {frozenset(f"{k} = {v}" for k, v in r.items()) for r in planted}


def test_thresholds_are_found_among_all_values():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(200, size=(20_000, 30))).add_prefix("x")
    truth = (table.x1 > 37) & (table.x1 <= 151) & (table.x20 > 113)
    rules = learn_rules(table.assign(y=flipped(truth, 0.05, random)), "y", **QUICK)
    assert conditions(rules) == {frozenset(["x1 > 37", "x1 <= 151", "x20 > 113"])}


def test_a_set_among_many_codes():
    random = np.random.default_rng(0)
    codes = [f"k{number:03}" for number in range(150)]
    table = pd.DataFrame({"code": random.choice(codes, 6000), "other": random.random(6000)})
    chosen = sorted(random.choice(codes, 22, replace=False))
    rules = learn_rules(
        table.assign(y=flipped(table.code.isin(chosen), 0.05, random)), "y", **QUICK
    )
    assert conditions(rules) == {frozenset(["code in {" + ", ".join(chosen) + "}"])}


def test_pure_noise_gets_no_rule():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((6000, 20))).assign(
        code=random.choice(300, 6000).astype(str)
    )
    table["code"] = "k" + table.code
    assert not conditions(learn_rules(table.assign(y=random.random(6000) < 0.05), "y", **QUICK))


def test_a_limit_keeps_the_rules_that_matter_most():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(6000, 10))).add_prefix("x")
    table["y"] = table.eval("x0 * x1 + x2 * x3 * x4 + x5 * x6 * x7 * x8 * x9") > 0
    assert len(conditions(learn_rules(table, "y", **QUICK))) == 3
    assert conditions(learn_rules(table, "y", max_rules=2, **QUICK)) == {
        frozenset(["x0 = 1", "x1 = 1"]),
        frozenset(["x2 = 1", "x3 = 1", "x4 = 1"]),
    }


def test_a_narrow_rule_and_its_patch_become_one():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": random.choice(list("pqrs"), 2000), "b": random.integers(2, size=2000)}
    )
    wanted = ((table.a != "p") & (table.b == 1)).to_numpy()
    sample = Sample(Features(table), wanted, np.ones(2000), np.arange(2000))

    def rule(*named, negated):
        return frozenset([Literal(0, named, negated), Literal(1, (2,), False)])

    narrow, patch = rule(1, 2, negated=True), rule(2, negated=False)
    covering = Covering(sample, 0.5, Search(Budget()), [narrow, patch])
    covering.merge()
    assert covering.rules == [rule(1, negated=True)]
