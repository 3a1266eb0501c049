"""Rare classes, weights, probabilities and each class's scores."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from terpy.cli.learning import rules as rules_command
from terpy.cli.running import run
from terpy.rules import learn_rules

QUICK = {"steps": 60, "restarts": 1}


def claims(rows=20_000, seed=0):
    """4% are fraud: 19% of those that are both large and late, and 2.5% of the others."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(10, size=(rows, 3)), columns=["size", "delay", "age"])
    chances = np.where((table["size"] > 6) & (table.delay > 6), 0.19, 0.025)
    return table.assign(kind=np.where(random.random(rows) < chances, "fraud", "fine"))


@pytest.mark.parametrize(
    "options",
    [{}, {"balanced": True}, {"class_weight": "balanced"}, {"class_weight": {"FRAUD": 9}}],
)
def test_rules_describe_the_rare_class_with_its_true_chance(options):
    rules = learn_rules(claims(), "kind", **QUICK, **options)
    listed = [(rule["if"], rule["then"]) for rule in rules.to_json()["rules"]]
    assert listed == [(["size > 6", "delay > 6"], "fraud"), ([], "fine")]
    chances = rules.predict_proba(pd.DataFrame({"size": [9, 0], "delay": [9, 9]}))
    assert chances[:, rules.classes.index("fraud")] == pytest.approx([0.19, 0.025], rel=0.1)


def test_each_class_has_its_precision_and_recall():
    table, fresh = claims(), claims(3000, seed=1)
    rules = learn_rules(table, "kind", **QUICK)
    fresh.loc[:9, "kind"] = "unheard of"
    for rows, report in [(table, rules.report()), (fresh, rules.report(fresh))]:
        given = np.array(rules.predict(rows))
        for name in rules.classes:
            right = (rows.kind == name) & (given == name)
            count = (rows.kind == name).sum()
            wanted = [count, right.sum() / (given == name).sum(), right.sum() / count]
            assert report.loc[name].tolist() == pytest.approx(wanted)


def test_the_unit_of_the_weights_is_no_matter_and_a_row_of_none_is_left_out():
    table = claims(6000)
    weights = np.where(table.kind == "fraud", 9, 1)
    rules = learn_rules(table, "kind", sample_weight=weights, **QUICK)
    share = np.average(table.kind == "fraud", weights=weights * (rules.deciding(table) == 0))
    assert rules.shares()[0, rules.classes.index("fraud")] == pytest.approx(share, abs=0.01)
    more = pd.concat([table.assign(w=weights / 1024), table.assign(kind="other", w=0)])
    assert learn_rules(more, "kind", sample_weight="w", **QUICK).rules == rules.rules


def test_the_command_reports_classes_and_explains_rows(tmp_path):
    table, saved = str(tmp_path / "claims.csv"), str(tmp_path / "rules.safetensors")
    claims(6000).to_csv(table, index=False)
    arguments = [table, "--target", "kind", "--steps", "30", "--max-rules", "1", "--save", saved]
    result = CliRunner().invoke(rules_command, [*arguments, "--class-weight", "fraud=9", "--json"])
    fraud = json.loads(result.stdout)["classes"]["fraud"]
    lines = CliRunner().invoke(run, [saved, "--examples", table, "--explain"]).stdout.splitlines()
    flagged = next(row for row in map(json.loads, lines) if row["kind"] == "fraud")
    assert flagged["@explain"] == {
        "rule": 0,
        "if": ["size > 6", "delay > 6"],
        "chance": pytest.approx(fraud["precision"], abs=0.001),
    }
    listing = CliRunner().invoke(rules_command, [*arguments, "--no-balanced"]).stdout
    assert listing.splitlines()[-1].split() == [str(fraud["rows"]), "-", "0.0%", "fraud"]


@pytest.mark.parametrize(
    "options", [{"sample_weight": [1000] + [1] * 599}, {"class_weight": {True: 10_000}}]
)
def test_extreme_weights_leave_a_perfect_threshold_where_it_is(options):
    table = pd.DataFrame({"x": np.random.default_rng(0).random(600)}).eval("y = x > 0.7")
    assert learn_rules(table, "y", **QUICK, **options).score(table) == 1
