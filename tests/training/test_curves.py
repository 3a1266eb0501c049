"""Learning rates and epochs, and what a run reports as it goes."""

import csv

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

import terpy
from terpy.training.held_out_loss import HeldOutLoss
from tests.training.small_task import RISING, TASK, drawn, rising, train, weights


def on_examples(**options):
    """Of 100 examples, 90 are trained on, in batches of 20."""
    return terpy.train(TASK, drawn(100), **{"restarts": 4, "batch_size": 20} | options)


def rows_of(path):
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return [{name: float(cell) if cell else None for name, cell in row.items()} for row in rows]


def as_rows(history):
    return [{name: x for name, x in record.items() if name != "watched"} for record in history]


@pytest.mark.parametrize("lr", [None, 0.1, np.float32(0.5)])
def test_the_first_step_is_as_long_as_the_reported_learning_rate(lr):
    network, seen = nn.Linear(3, 3), []
    before = network.weight.detach().clone()
    train(nets={"read": network}, lr=lr, steps=1, progress=seen.append)
    assert seen[0].lr == pytest.approx((lr or 0.003) / 20)
    # Adam's first step moves each weight by the rate.
    assert (network.weight - before).abs().max().item() == pytest.approx(seen[0].lr, rel=1e-2)


def test_epochs_are_passes_through_the_examples():
    seen = []
    assert on_examples(epochs=4, progress=seen.append).steps == 18
    assert [seen[8].epoch, seen[17].epoch] == [2, 4]
    assert "epoch 2.0" in seen[8].note
    assert on_examples(epochs=1).steps == 5
    assert on_examples(epochs=4, steps=7).steps == 7


def test_a_loader_with_a_length_has_epochs():
    columns = drawn(50)
    rows = [{name: column[i] for name, column in columns.items()} for i in range(50)]
    assert terpy.train(TASK, DataLoader(rows, 16), epochs=3, restarts=2).steps == 12
    with pytest.raises(terpy.TerpyError, match="this loader has no length; use steps"):
        terpy.train(TASK, iter([columns]), epochs=3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"epochs": 2}, "a spec draws fresh ones; use steps"),
        ({"epochs": 0}, "epochs must be a whole number"),
        *(({"lr": lr}, "lr must be a number above 0") for lr in (0, -1, np.nan, np.inf, "1")),
        ({"lr": 0.1, "freeze": ["read"]}, "no network to train"),
        ({"inference": "exakt"}, "did you mean 'exact'"),
        ({"save": "m", "log": "./m"}, "cannot both"),
        ({"log": "no/such/folder.csv"}, "cannot write"),
        *(
            ({name: path}, f"{name} must be a file's path, not")
            for name in ("save", "log", "resume")
            for path in (True, False, b"m", "a\0b")
        ),
        ({"nets": "m"}, "nets must be a dict"),
    ],
)
def test_options_that_mean_nothing_are_refused(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(terpy.TerpyError, match=words):
        train(**options)


def test_lr_and_epochs_are_resumed_and_epochs_can_be_raised(tmp_path):
    path = tmp_path / "model"
    on_examples(lr=0.02, epochs=4, steps=5, save=path)
    resumed, whole = on_examples(resume=path), on_examples(lr=0.02, epochs=4)
    assert (weights(resumed) == weights(whole)).all()
    assert resumed.history[-1] == whole.history[-1]
    assert on_examples(resume=path, epochs=6).steps == 27


def test_progress_has_the_numbers_of_the_history():
    seen = []
    result = train(steps=100, progress=seen.append)
    assert [record["step"] for record in result.history] == [0, 50, 100]
    for record in as_rows(result.history)[1:]:
        now = seen[record.pop("step") - 1]
        assert {name: getattr(now, name) for name in record} == record
        assert f"held-out loss {record['held_out_loss']:.3f}" in now.note
    assert seen[0].loss > seen[99].loss > 0
    assert seen[0].held_out_loss > seen[99].held_out_loss > 0
    assert (seen[0].epoch, seen[0].inference) == (None, "independent")


def test_the_held_out_loss_is_the_mean_negative_log_probability():
    seen = np.random.default_rng(0).normal(size=(30, 3, 3)).astype(np.float32)
    test = {"seen": seen, "y": np.arange(30) % 2}
    result, _ = rising(test=test, steps=40)
    wanted = -result.module().log_prob(test).mean().item()
    assert result.history[-1]["held_out_loss"] == pytest.approx(wanted, rel=1e-5)


def test_the_held_out_loss_is_of_the_best_program():
    test = drawn(30, seed=3)
    result = train(test=test, steps=150)
    wanted = -result.module(inference="independent").log_prob(test).mean().item()
    assert result.history[-1]["held_out_loss"] == pytest.approx(wanted, abs=0.02)


class Noisy(nn.Sequential):
    def __init__(self):
        torch.manual_seed(0)
        super().__init__(nn.Linear(3, 3), nn.BatchNorm1d(3))

    def forward(self, tensors):
        return super().forward(tensors) + torch.rand(len(tensors), 3)


@pytest.mark.parametrize(
    "run",
    [
        lambda: train(steps=60),
        lambda: train(steps=60, nets={"read": Noisy()}),
        lambda: rising(steps=55, inference="sampled", samples=512)[0],
        lambda: terpy.train("digit_addition", steps=2, batch_size=2),
    ],
)
def test_the_held_out_loss_changes_nothing_that_is_learned(run, monkeypatch):
    watched = run()
    assert watched.history[-1]["held_out_loss"] > 0
    monkeypatch.setattr(HeldOutLoss, "__init__", lambda *_: None)
    monkeypatch.setattr(HeldOutLoss, "__call__", lambda *_: None)
    assert weights(watched).tobytes() == weights(run()).tobytes()


def test_a_held_out_example_too_rare_to_sample_does_not_end_the_run():
    task = terpy.parse(RISING.source.replace("y: bool", "y: int(3)"))
    examples = {"seen": np.ones((9, 3, 3)), "y": [0] * 9}
    result = terpy.train(
        task, examples, test=examples | {"y": [2] * 9}, inference="sampled", steps=2
    )
    assert result.steps == 2
    assert result.history[-1]["held_out_loss"] > 10


def test_the_log_is_the_history_and_grows_during_the_run(tmp_path):
    path, lengths = tmp_path / "curves.csv", {}
    result = on_examples(
        steps=70, log=path, progress=lambda now: lengths.update({now.steps: len(rows_of(path))})
    )
    assert (lengths[49], lengths[50]) == (1, 2)
    assert rows_of(path) == as_rows(result.history)
    assert None not in rows_of(path)[-1].values()


def test_the_log_has_a_column_for_each_watched_program(tmp_path):
    result = train(steps=1, watch=[train(steps=1)], log=tmp_path / "c.csv")
    share = result.history[-1]["watched"]["task"]
    assert rows_of(tmp_path / "c.csv")[-1]["accuracy of task"] == share


@pytest.mark.parametrize("killed_at", [None, 105])
def test_a_resumed_run_continues_its_log(killed_at, tmp_path):
    def die(progress):
        if progress.steps == killed_at:
            raise SystemExit

    files = {"save": tmp_path / "model", "log": tmp_path / "curves.csv"}
    try:
        on_examples(steps=110, progress=die, **files)
    except SystemExit:
        assert rows_of(files["log"])[-1]["step"] == 100
    result = on_examples(steps=160, resume=files["save"], **files)
    assert rows_of(files["log"]) == as_rows(result.history)
    # Only a kill leaves rows beyond the save.
    copies = {tmp_path / "curves.old1.csv"} if killed_at else set()
    assert set(tmp_path.iterdir()) == {*files.values(), *copies}


def test_another_run_keeps_the_earlier_log(tmp_path):
    first = on_examples(steps=3, log=tmp_path / "c.csv", save=tmp_path / "model")
    second = on_examples(steps=4, log=tmp_path / "c.csv", lr=0.1)
    on_examples(steps=5, log=tmp_path / "c.csv", resume=tmp_path / "model")
    assert rows_of(tmp_path / "c.old1.csv") == as_rows(first.history)
    assert rows_of(tmp_path / "c.old2.csv") == as_rows(second.history)


def test_a_log_that_is_edited_during_the_run_stays(tmp_path):
    path, edited = tmp_path / "c.csv", "step,epoch,lr,loss,held_out_loss,accuracy\n1,2,3,4,5,6\n"
    result = on_examples(steps=2, log=path, progress=lambda _: path.write_text(edited))
    assert path.read_text() == edited
    assert rows_of(tmp_path / "c.new1.csv") == as_rows(result.history)


def test_a_log_replaces_neither_another_file_nor_an_input(tmp_path):
    notes, model = tmp_path / "notes.csv", tmp_path / "model"
    notes.write_text("step,loss\n1,2\n")
    with pytest.raises(terpy.DataError, match="is another file"):
        train(steps=1, log=notes)
    train(steps=1, log=notes, force=True, save=model)
    assert len(rows_of(notes)) == 2
    for reads in ({"resume": model}, {"nets": {"read": model}}):
        with pytest.raises(terpy.DataError, match="overwrite an input"):
            train(steps=2, log=model, force=True, **reads)


def test_resuming_an_earlier_save_keeps_the_longer_log(tmp_path):
    log, model = tmp_path / "c.csv", tmp_path / "model"
    on_examples(steps=50, log=log, save=model)
    longer = on_examples(steps=150, log=log, resume=model)
    on_examples(steps=60, log=log, resume=model)
    assert rows_of(tmp_path / "c.old1.csv") == as_rows(longer.history)


def test_saving_and_restoring_need_a_path():
    for job in (train(steps=1).save, terpy.restore):
        with pytest.raises(terpy.TerpyError, match="must be a file's path, not None"):
            job(None)
