"""A result's answers on many examples, their probabilities, and its module."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import terpy
from terpy.result import predictions
from tests.training.small_task import TASK, drawn, train, weights

KINDS = """
enum Size: SMALL, LARGE
input x: int(-2, 3)
output size: Size
output signs: bool[2]
output ratio: int(-6, 7)
param top: int(5, 7)
size = LARGE if x > 0 else SMALL
signs = [x < 0, x > 1]
ratio = top // x
example x = 1 -> ratio = 6
"""
PAIR = terpy.parse("""
input a, b: tensor(3)
output y: int(5)
net left: tensor(3) -> int(3)
net right: tensor(3) -> int(3)
require left(a) <= right(b)
y = left(a) + right(b)
""")
LOGITS = {name: np.random.default_rng(ord(name)).normal(size=(9, 3)) for name in "ab"}


@pytest.fixture(scope="module")
def kinds():
    return terpy.solve(terpy.parse(KINDS))


@pytest.fixture(scope="module")
def trained():
    return train(steps=100)


def pair_result(network):
    return PAIR.module(restarts=1, nets={"left": network, "right": network}).result()


def test_each_kind_of_output_is_as_the_program_gives_it(kinds):
    found = kinds.predict({"x": [-2, 1, 2]})
    assert {name: (column.dtype.kind, column.tolist()) for name, column in found.items()} == {
        "size": ("U", ["SMALL", "LARGE", "LARGE"]),
        "signs": ("b", [[True, False], [False, False], [False, True]]),
        "ratio": ("i", [-3, 6, 3]),
    }
    assert not any(map(np.ma.isMaskedArray, found.values()))


@pytest.mark.parametrize("inference", ["auto", "sampled", "independent"])
def test_probabilities_are_by_position_in_the_type(kinds, inference):
    found = kinds.predict_proba({"x": [-2, 2]}, inference=inference)
    assert found["size"].tolist() == [[1, 0], [0, 1]]
    assert found["signs"].tolist() == [[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
    assert found["ratio"].tolist() == np.eye(13)[[3, 9]].tolist()


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_the_rows_of_runs_that_fault_are_masked(kinds, method):
    for column in getattr(kinds, method)({"x": [1, 0, 2]}).values():
        assert [set(row) for row in column.mask.reshape(3, -1)] == [{False}, {True}, {False}]
    assert getattr(kinds, method)({"x": [0]})["signs"].mask.all()


@pytest.mark.parametrize("low", [0, -(2**63), 2**70])
def test_wide_integers_are_exact(low, tmp_path):
    kind = f"int({low}, {low + 2**64})"
    (tmp_path / "p.terpy").write_text(f"input x: {kind}\noutput y: {kind}\ny = x + 1")
    found = terpy.restore(tmp_path / "p.terpy").predict({"x": [low + 2**64 - n for n in (2, 1)]})
    assert found["y"].tolist() == [low + 2**64 - 1, None]


def test_outputs_are_optional_and_change_nothing(trained):
    given = drawn(20, seed=5)
    frame = pd.DataFrame({"codes": list(given["seen"]), "y": 0})
    for source, rename in [({"seen": given["seen"]}, None), (frame, {"codes": "seen"})]:
        assert (trained.predict(source, rename)["y"] == given["y"]).all()
        assert (
            trained.predict_proba(source, rename)["y"] == trained.predict_proba(given)["y"]
        ).all()
    with pytest.raises(terpy.DataError, match="no values for the input 'seen'"):
        trained.predict({"y": [1]})


def test_a_restored_model_predicts_the_same(trained, tmp_path):
    restored, given = terpy.restore(trained.save(tmp_path / "model")), drawn(20)
    for method in ("predict", "predict_proba"):
        assert (getattr(restored, method)(given)["y"] == getattr(trained, method)(given)["y"]).all()
    longer = terpy.restore(tmp_path / "model", N=3)
    assert longer.predict_proba({"seen": [4 * np.eye(3)]})["y"].argmax() == 6


@pytest.mark.parametrize(("inference", "error"), [("auto", 1e-5), ("sampled", 0.05)])
def test_probabilities_are_true_given_no_fault(inference, error, monkeypatch):
    monkeypatch.setattr(predictions, "MOST_TENSORS", 8)
    a, b = (torch.tensor(logits).softmax(-1).numpy() for logits in LOGITS.values())
    wanted = np.zeros((9, 5))
    for i, j in product(range(3), repeat=2):
        wanted[:, i + j] += a[:, i] * b[:, j] * (i <= j)
    # Dropout must be off, and one module serves as both networks.
    found = pair_result(nn.Dropout(0.5)).predict_proba(LOGITS, inference=inference)["y"]
    assert found == pytest.approx(wanted / wanted.sum(1, keepdims=True), abs=error)


def test_images_are_not_augmented():
    result = terpy.load("digit_addition").module(seed=0).result()
    inputs = result.program.task.program.inputs
    shapes = {port.name: terpy.language.types.full_shape(port.type) for port in inputs}
    twins = {
        name: np.random.default_rng(0).random((1, *shape)).repeat(8, 0)
        for name, shape in shapes.items()
    }
    for column in result.predict_proba(twins).values():
        assert np.ptp(column, axis=0).max() < 1e-6


def test_the_module_trains_a_copy_of_the_networks(trained):
    networks, given = trained.program.networks, drawn(20)
    before = weights(trained), [part.training for part in networks.modules()]
    trained.predict_proba(given)
    model = trained.module()
    assert (model.inference, model.training, model.restarts) == ("exact", True, 1)
    assert model(seen=given["seen"])["y"][0].detach() == pytest.approx(
        trained.predict_proba(given)["y"]
    )
    optimizer = terpy.optimizer(model)
    model.loss(given).backward()
    optimizer.step()
    assert (weights(model.result()) != before[0]).any()
    assert (weights(trained) == before[0]).all()
    assert [part.training for part in networks.modules()] == before[1]
    assert all(parameter.requires_grad for parameter in networks.parameters())


def test_the_module_remembers_which_networks_are_your_own(trained, tmp_path):
    assert terpy.restore(trained.module().result().save(tmp_path / "built-in"))
    pair_result(nn.Linear(3, 3)).module().result().save(tmp_path / "own")
    with pytest.raises(terpy.TerpyError, match="your own module"):
        terpy.restore(tmp_path / "own")


def test_a_module_starts_from_saved_networks(trained, tmp_path):
    path, renamed = (
        trained.save(tmp_path / "model"),
        terpy.parse(TASK.source.replace("read", "look")),
    )
    models = [TASK.module(nets={"read": source}) for source in (path, str(path), trained)]
    models += [renamed.module(nets={"look": (source, "read")}) for source in (path, trained)]
    for model in models:
        assert (weights(model.result()) == weights(trained)).all()
        assert model.nets.custom == []
    for source, words in [
        (path, "no network is named 'look'"),
        ("none", "cannot read"),
        (3, "a saved model"),
    ]:
        with pytest.raises(terpy.TerpyError, match=words):
            renamed.module(nets={"look": source})


def test_the_module_of_a_result_compares_as_at_the_end_of_training():
    task = terpy.parse("input x: real\noutput y: bool\ny = x > 0")
    model = task.module(restarts=1).result().module()
    x = torch.tensor([-1.0, 1.0, 0.01], requires_grad=True)
    assert model(x=x)["y"][0, :, 1].tolist() == pytest.approx([0, 1, 0.58], abs=0.01)
    assert model.eval()(x=x)["y"][0, :, 1].tolist() == [0, 1, 1]
