"""Training networks and programs together."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

import terpy
from terpy.estimators import ESTIMATORS
from terpy.runtime.ranks import ProcessGroup
from terpy.training.lifelong import train_in_turn
from tests.training.small_task import TASK, codes, drawn, train, weights


@pytest.fixture(scope="module")
def trained():
    return train()


def test_it_learns_both_and_stops_by_itself(trained):
    assert (trained.status, trained.params) == ("trained", {"weight": 2})
    assert trained.test == {"examples": 2000, "accuracy": 1.0}
    assert trained.nets["read"]["confusion"] == (20 * np.eye(3)).tolist()
    assert trained.history[0]["accuracy"] < trained.history[-1]["accuracy"]


@pytest.mark.parametrize("method", ESTIMATORS)
def test_every_gradient_method_trains(method):
    assert train(method=method, steps=300).test["accuracy"] > 0.9


def test_the_learner_sees_neither_labels_nor_held_out_images():
    pool, seen = codes(), set()

    class Spy(nn.Linear):
        def forward(self, tensors):
            if self.training:
                seen.update(row.tobytes() for row in tensors.numpy())
            return super().forward(tensors)

    train(nets={"read": Spy(3, 3)}, steps=60)
    assert seen == {row.tobytes() for row in pool.images[~pool.is_test]}

    # If labels leaked, the networks would learn something even when no output is observed.
    blind = terpy.parse(TASK.source.replace("y = 2 * sum(d)", "if d[0] > d[0]: y = 0"))
    runs = [terpy.train(blind, pools={"codes": pool}, steps=steps, restarts=1) for steps in (1, 40)]
    assert (weights(runs[0]) == weights(runs[1])).all()


def test_held_out_labels_change_nothing_that_is_learned():
    pool = codes()
    scrambled = replace(pool, labels=np.where(pool.is_test, (pool.labels + 1) % 3, pool.labels))
    first, second = (train(pools={"codes": p}, steps=200) for p in (pool, scrambled))
    assert (weights(first) == weights(second)).all()
    assert second.nets["read"]["accuracy"] == 0
    assert second.nets["read"]["relabelled_accuracy"] == 1


def test_a_tenth_of_a_file_is_held_out(tmp_path):
    np.savez(tmp_path / "examples.npz", **drawn(500))
    result = terpy.train(TASK, tmp_path / "examples.npz", restarts=8, steps=300)
    assert result.test == {"examples": 50, "accuracy": 1.0}


def test_a_loader_feeds_it():
    columns = drawn(200)
    rows = [{name: column[i] for name, column in columns.items()} for i in range(200)]
    result = terpy.train(TASK, DataLoader(rows, 32), test=drawn(50), restarts=8, steps=300)
    assert result.test["accuracy"] == 1


def test_noisy_examples_without_networks():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(600, 6))
    y = (x[:, 0] & x[:, 3]) ^ (rng.random(600) < 0.05)
    result = terpy.train(
        terpy.parse("input x: bool[6]\noutput y: bool\ny = dnf(x, 1)"), {"x": x, "y": y}
    )
    assert result.listing.split("\n")[-1].strip() == "x[0] and x[3]"


def test_a_frozen_network_stays_as_it_was(trained, tmp_path):
    trained.save(tmp_path / "model")
    renamed = terpy.parse(TASK.source.replace("read", "look"))
    options = {"pools": {"codes": codes()}, "nets": {"look": (tmp_path / "model", "read")}}
    result = terpy.train(renamed, freeze=["look"], steps=60, **options)
    assert (weights(result) == weights(trained)).all()
    assert result.test["accuracy"] == 1
    assert (weights(terpy.train(renamed, steps=5, **options)) != weights(trained)).any()


def test_earlier_tasks_are_watched_as_later_ones_train():
    second = terpy.parse(TASK.source.replace("2 * sum(d)", "max(d)"))
    second.name = "second"
    results = train_in_turn([TASK, second], {"codes": codes()}, restarts=8, steps=200)
    assert [record["watched"] for record in results[1].history][-1] == {"task": 1.0}
    assert results[1].test["accuracy"] == 1


def test_nan_is_named_and_the_last_good_save_survives(tmp_path):
    class Fragile(nn.Linear):
        calls = 0

        def forward(self, tensors):
            self.calls += self.training
            return super().forward(tensors) * (torch.nan if self.calls > 60 else 1)

    with pytest.raises(terpy.TerpyError, match=r"NaN at step 61: a network \('read'\)"):
        train(nets={"read": Fragile(3, 3)}, save=tmp_path / "model")
    restored = terpy.restore(tmp_path / "model", nets={"read": nn.Linear(3, 3)})
    assert np.isfinite(weights(restored)).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"pools": {}}, "pass --pool codes=PATH"),
        ({"pools": {"code": "x"}}, "did you mean 'codes'"),
        ({"freeze": ["reed"]}, "did you mean 'read'"),
        ({"method": "sat"}, "no training method"),
        ({"save": "model.terpy"}, "cannot hold a network"),
        ({"save": "no/such/folder/model"}, "cannot write"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(terpy.TerpyError, match=words):
        train(**options)


def test_seeds_and_counts_may_be_numpy_integers_or_none(tmp_path):
    counts = {"seed": 1, "restarts": 3, "batch_size": 5, "steps": 2}
    given = train(save=tmp_path / "model", **{name: np.int64(n) for name, n in counts.items()})
    assert (weights(given) == weights(train(**counts))).all()
    assert (weights(train(seed=None, steps=1)) != weights(train(seed=None, steps=1))).any()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_learns_the_same_where_gradients_are_turned_off(mode):
    with mode():
        inside = train(steps=55)
    assert (weights(inside) == weights(train(steps=55))).all()


def test_a_network_that_is_too_large_is_refused_unless_it_is_replaced(monkeypatch):
    task = terpy.parse(TASK.source.replace("mlp(8)", "mlp(8192, 8192, 8192)"))
    options = {"pools": {"codes": codes()}, "steps": 1}
    assert terpy.train(task, nets={"read": nn.Linear(3, 3)}, **options).steps == 1
    monkeypatch.setattr(task, "lowered", None)
    with pytest.raises(terpy.TaskError, match="at most 100,000,000 weights"):
        terpy.train(task, **options)


def test_running_out_of_memory_in_a_step_is_a_plain_error():
    network = nn.Linear(3, 3)
    network.weight.register_hook(lambda _: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(terpy.TerpyError, match=r"^out of memory"):
        train(nets={"read": network})


@pytest.mark.parametrize(("timeout", "other_done"), [(1e-9, True), (None, False)])
def test_every_rank_gives_up_if_one_runs_out_of_time_in_lowering(timeout, other_done, monkeypatch):
    told = []

    class Pair(ProcessGroup):
        size = 2

        def gather(self, item):
            told.append(item)
            return [item, other_done]

    monkeypatch.setattr("terpy.training.train.current_group", Pair)
    with pytest.raises(terpy.TerpyError, match="time ran out while building"):
        terpy.train("block_decrement", timeout=timeout, steps=1)
    assert told == [not other_done]


def test_once_the_time_is_out_the_spec_still_gives_held_out_examples():
    task = terpy.parse(TASK.source.replace("y = 2 * sum(d)", "y = 2 * sum(d) * 2 ** 70 // 2 ** 70"))

    def interrupt(_):
        raise KeyboardInterrupt

    result = terpy.train(task, pools={"codes": codes()}, progress=interrupt)
    assert result.interrupted and result.test["examples"] == 2000


def test_two_runs_on_one_path_both_keep_their_models(tmp_path):
    def other_job(progress):
        if progress.steps == 60:
            train(steps=20, seed=7, save=tmp_path / "model")

    train(steps=70, save=tmp_path / "model", progress=other_job)
    assert {20, 70} <= {terpy.restore(path).steps for path in tmp_path.iterdir()}


def test_a_run_with_nothing_held_out_says_how_it_did_and_notes_each_step_once():
    task = terpy.parse("input x: int(4)\noutput y: int(4)\ny = choose(x, 0)")
    result = terpy.train(task, {"x": [0, 1, 2, 3], "y": [0, 1, 2, 0]}, method="gumbel", steps=50)
    assert "75.00% of 4 training examples" in result.describe()
    assert [(r["step"], r["loss"] is None) for r in result.history] == [(0, True), (50, False)]


def test_a_save_that_is_only_touched_is_still_the_runs_own(tmp_path):
    def touch(_):
        for path in tmp_path.iterdir():
            path.touch()

    train(steps=60, save=tmp_path / "model", progress=touch)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("option", [{"progress": True}, {"lr": True}])
def test_a_flag_is_no_function_and_no_rate(option):
    with pytest.raises(terpy.TerpyError, match=f"{next(iter(option))} must be"):
        train(**option)
