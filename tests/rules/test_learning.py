import signal
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

from terpy.data.tables import read_table
from terpy.errors import DataError, TerpyError
from terpy.estimators import ESTIMATORS
from terpy.rules import learn_rules

QUICK = {"steps": 60, "restarts": 2}


def plants(rows=300, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "colour": random.choice(["red", "green", "blue"], rows),
            "height": random.integers(40, size=rows) / 2,
        }
    )
    return table.assign(kind=np.where((table.colour == "red") & (table.height > 6), "rose", "weed"))


def words(rules):
    return [(rule["if"], rule["then"]) for rule in rules.to_json()["rules"]]


ROSES = [(["colour = red", "height > 6.2"], "rose"), ([], "weed")]


def test_rules_read_in_the_tables_words_and_leave_torch_alone():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    assert words(learn_rules(plants(), "KIND", threads=threads + 1, steps=30)) == ROSES
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


def test_a_messy_file_gives_the_same_rules(tmp_path):
    table, path = plants(), tmp_path / "plants.csv"
    table.loc[::5, "colour"] = table.colour.str.upper()
    table.loc[::7, "kind"] = table.kind.str.title()
    table.loc[3, "kind"] = ""
    path.write_text("My plants\n\n" + table.to_csv(sep=";", decimal=",", index=False))
    rules = learn_rules(path, "kind", **QUICK)
    assert words(rules) == ROSES
    assert rules.test(path) == {"examples": 299, "accuracy": 1.0}


def test_ids_and_constants_do_no_harm_even_in_a_sorted_table():
    table = plants().sort_values("kind")
    table = table.assign(row=range(300), name=[f"p{at}" for at in range(300)], site=1, note=None)
    rules = learn_rules(table, "kind", **QUICK)
    assert words(rules) == ROSES
    assert rules.ignored == ("row",)


def test_short_codes_keep_their_case_and_missing_numbers_can_decide():
    table = pd.DataFrame(
        product(["AA", "Aa", "aa"], ["1", "2.5", "7", "NA"] * 5), columns=["g", "x"]
    )
    table["y"] = np.where((table.g == "aa") & (table.x == "NA"), "yes", "no")
    assert words(learn_rules(table, "y", **QUICK))[0] == (["g = aa", "x is missing"], "yes")


def test_the_gradient_stage_finds_what_pruning_alone_cannot():
    table = pd.DataFrame(product([0, 1], repeat=10))
    table["odd"] = table[[1, 3, 5, 7]].sum(axis=1) % 2
    trained = learn_rules(table, "odd", restarts=1)
    assert (trained.score(table), trained.literals) == (1, 32)
    assert learn_rules(table, "odd", restarts=1, steps=0).score(table) < 0.9


def test_noisy_labels_get_few_rules():
    table = plants(1500)
    flipped = np.random.default_rng(1).random(1500) < 0.2
    noisy = table.assign(kind=np.where(flipped ^ (table.kind == "rose"), "rose", "weed"))
    rules = learn_rules(noisy, "kind", steps=60)
    assert rules.literals <= 3
    assert rules.score(table) > 0.98


def test_a_rare_class_among_many_columns():
    table = pd.DataFrame(np.random.default_rng(0).integers(10, size=(3000, 40)))
    table["y"] = (table[7] == 9) & (table[31] == 0)
    assert words(learn_rules(table, "y", **QUICK))[0] == (["7 > 8", "31 <= 0"], "True")


def test_balancing_finds_a_class_that_is_never_the_likelier():
    table = pd.DataFrame({"x": [1] * 100 + [0] * 400, "y": ["ill"] * 30 + ["well"] * 470})
    assert learn_rules(table, "y", balanced=False, **QUICK).predict(table[:1]) == ["well"]
    assert learn_rules(table, "y", balanced=True, **QUICK).predict(table[:1]) == ["ill"]


@pytest.mark.parametrize("method", ESTIMATORS)
def test_every_method_runs_within_its_timeout(method):
    rules = learn_rules(plants(), "kind", method=method, restarts=1, steps=10**9, timeout=0.15)
    assert rules.to_json()["method"] == method
    assert rules.seconds < 5


def test_ctrl_c_gives_the_best_so_far():
    def interrupt(done, total):
        assert total == 10**9
        if done == 40:
            raise KeyboardInterrupt

    assert words(learn_rules(plants(), "kind", steps=10**9, progress=interrupt)) == ROSES


def test_a_real_ctrl_c_lets_the_step_finish():
    finished, handler = [], signal.getsignal(signal.SIGINT)

    def interrupt(done, _):
        if done == 40:
            signal.raise_signal(signal.SIGINT)
        finished.append(done)

    assert words(learn_rules(plants(), "kind", steps=10**9, progress=interrupt)) == ROSES
    assert finished[-1] == 40
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_learns_where_gradients_are_off(mode):
    with mode():
        assert words(learn_rules(plants(), "kind", **QUICK)) == ROSES
        assert not torch.is_grad_enabled()


@pytest.mark.parametrize("seed", [np.int64(1), None])
def test_numpys_integers_and_no_seed_are_taken(seed):
    table = pd.DataFrame({"x": [0, 1] * 20, "y": ["a", "b"] * 20})
    rules = learn_rules(table, "y", seed=seed, steps=np.int64(20), threads=np.int64(1))
    assert rules.score(table) == 1


@pytest.mark.parametrize(
    ("table", "target", "message"),
    [
        (plants(), "kinf", "did you mean 'kind'"),
        (plants()[:0], "kind", "no rows"),
        (plants().assign(kind="weed"), "kind", "only one class, 'weed'"),
        (plants().assign(kind=range(300)), "kind", "300 classes"),
        (plants()[["kind"]], "kind", "no column but"),
        (plants().assign(height=["tall", *range(299)]), "kind", "'tall' in column 'height'"),
    ],
)
def test_bad_tables_name_the_cause(table, target, message):
    with pytest.raises(DataError, match=message):
        learn_rules(table, target)


@pytest.mark.parametrize(
    "option",
    [
        {"method": "sat"},
        {"restarts": 0},
        {"timeout": 0},
        {"device": "tpu"},
        {"seed": -1},
        {"threads": 0},
        {"steps": None},
        {"restarts": None},
        {"max_rules": 0},
        {"class_weight": "even"},
        {"class_weight": {"tulip": 2}},
        {"class_weight": {"rose": 0}},
        {"class_weight": {"rose": 2}, "balanced": True},
        {"sample_weight": [1, 2]},
        {"sample_weight": [-1] * 300},
        {"sample_weight": [0] * 300},
        {"sample_weight": ["heavy"] * 300},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(TerpyError, match=next(iter(option))):
        learn_rules(plants(), "kind", **option)


def test_tic_tac_toe_is_three_in_a_row(real_data):
    table = read_table(real_data / "tables" / "tic_tac_toe.csv").sample(frac=1, random_state=0)
    rules = learn_rules(table[:760], "class")
    assert (rules.score(table[760:]), rules.literals) == (1, 24)


def test_percentages_are_no_row_numbers():
    table = pd.DataFrame({"share": [f"{n}%" for n in range(100)], "other": [0, 1] * 50})
    rules = learn_rules(table.assign(y=np.arange(100) > 70), "y", **QUICK)
    assert words(rules)[0] == (["share > 70%"], "True")
