"""The printed rules are exactly the model: a reader that sees only the listing agrees with it."""

import re

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from terpy.rules import learn_rules

KINDS = {
    "colour": ["red", "green", "dark blue", None],
    "flag": ["y", "n"],
    "level": [1.0, 2.0, 3.0, 4.0],
    "size": [*np.linspace(-1, 1, 23), np.nan, np.nan, np.nan],
    "tiny": [1e-9, 1.00001e-9, 3e-9, 1e20],
}
UNSEEN = {"colour": "mauve", "flag": None, "level": np.nan, "size": 0.123, "tiny": -5.0}


def holds(condition, row):
    name, operator, value = condition.split(" ", 2)
    cell = row[name]
    if operator == "is":
        return pd.isna(cell) == (value == "missing")
    if members := re.search(r"in \{(.*)\}$", condition):
        text = "missing" if pd.isna(cell) else str(cell).removesuffix(".0")
        return (text in members[1].split(", ")) == (operator == "in")
    if pd.isna(cell):
        return operator == "!=" or value.endswith(" or missing")
    value = value if isinstance(cell, str) else float(value.removesuffix(" or missing"))
    return {"=": cell == value, "!=": cell != value, ">": cell > value, "<=": cell <= value}[
        operator
    ]


def parse(listing):
    pattern = r" *(\d+) +([\d.]+)%  (?:if (.*) then|otherwise) (\w+)"
    return [re.fullmatch(pattern, line).groups() for line in listing.splitlines()[1:]]


def deciding(rules, table):
    tests = [rule[2].split(" and ") if rule[2] else [] for rule in rules]
    return np.array(
        [
            [all(holds(test, row) for test in rule) for rule in tests].index(True)
            for row in table.to_dict("records")
        ]
    )


@settings(max_examples=25)
@given(
    names=st.lists(st.sampled_from(list(KINDS)), min_size=1, unique=True),
    rows=st.integers(6, 120),
    classes=st.integers(2, 4),
    seed=st.integers(0, 10**6),
)
def test_the_listing_predicts_and_counts_as_the_model_does(names, rows, classes, seed):
    random = np.random.default_rng(seed)
    picks = {name: random.integers(len(KINDS[name]), size=rows) for name in names}
    table = pd.DataFrame({name: [KINDS[name][at] for at in picks[name]] for name in names})
    labels = sum(picks[name] * 4 // len(KINDS[name]) for name in names[:2]) % classes
    labels[:2] = 0, 1
    y = np.char.add("c", labels.astype(str))
    model = learn_rules(table.assign(y=y), "y", steps=20, restarts=2, seed=seed)

    rules = parse(str(model))
    decided = deciding(rules, table)
    for position, (support, precision, _, then) in enumerate(rules):
        own = y[decided == position]
        assert int(support) == len(own)
        assert abs(float(precision) - 100 * sum(own == then) / max(1, len(own))) < 0.051
    fresh = pd.DataFrame(
        {name: random.choice(np.array([*KINDS[name], UNSEEN[name]], object), 60) for name in names}
    )
    for each in (table, fresh):
        assert model.predict(each) == [rules[at][3] for at in deciding(rules, each)]
