"""Ctrl-C while rules are selected. A timeout takes the same path."""

import signal

import numpy as np
import pandas as pd
import pytest

from terpy.rules import learn_rules, stages


@pytest.mark.parametrize("stage", ["best_strictness", "_lifted"])
def test_rules_are_kept_when_a_rare_class_has_none_yet(stage, monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.integers(10, size=1200)})
    table["kind"] = np.where(table["size"] > 6, "large", "small")
    table.loc[:19, "kind"] = "odd"
    original = getattr(stages, stage)

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return original(*arguments)

    monkeypatch.setattr(stages, stage, interrupted)
    assert learn_rules(table, "kind", steps=0).score(table) == 1180 / 1200
