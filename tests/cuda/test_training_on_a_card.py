"""`train` on a real CUDA device."""

import numpy as np
import pytest
import torch
from torch import nn

import terpy
from terpy.estimators import ESTIMATORS
from tests.training.small_task import drawn, rising, train, weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def with_dropout(**options):
    with torch.random.fork_rng([0]):
        torch.manual_seed(0)
        net = nn.Sequential(nn.Linear(3, 16), nn.Dropout(0.3), nn.Linear(16, 3))
    return train(nets={"read": net}, device="cuda", **options)


@pytest.mark.parametrize("method", ESTIMATORS)
def test_every_method_trains(method):
    first, last = (weights(train(method=method, steps=steps, device="cuda")) for steps in (1, 110))
    assert np.isfinite(last).all()
    assert (first != last).any()


@pytest.mark.parametrize("inference", ["exact", "sampled", "independent"])
def test_every_kind_of_inference_trains(inference):
    result, note = rising(inference=inference, device="cuda", steps=100)
    assert inference in note
    assert result.history[-1]["held_out_loss"] < result.history[0]["held_out_loss"]


def test_the_maze_is_learned():
    assert terpy.train("maze", device="cuda", timeout=90).test["accuracy"] > 0.9


@pytest.mark.parametrize("task", ["add2x2", "digit_addition"])
def test_resuming_a_cnn_is_exact(task, tmp_path):
    options = {"task": task, "batch_size": 8, "restarts": 2, "device": "cuda"}
    terpy.train(save=tmp_path / "model", steps=55, **options)
    resumed = terpy.train(resume=tmp_path / "model", steps=70, **options)
    assert (weights(resumed) == weights(terpy.train(steps=70, **options))).all()


def test_the_seed_fixes_dropout_and_the_cards_generator_is_put_back(tmp_path):
    whole = with_dropout(steps=120)
    torch.cuda.manual_seed(5)
    before = torch.cuda.get_rng_state()
    with_dropout(steps=70, save=tmp_path / "model")
    resumed = with_dropout(steps=120, resume=tmp_path / "model")
    assert (weights(resumed) == weights(whole)).all()
    assert torch.equal(torch.cuda.get_rng_state(), before)


@pytest.mark.parametrize("method", ["gumbel", "bop-noise", "reinforce"])
@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_run_resumes_on_the_other_device(first, second, method, tmp_path):
    train(method=method, steps=60, device=first, save=tmp_path / "model")
    one, other = (train(steps=400, device=second, resume=tmp_path / "model") for _ in range(2))
    assert one.test["accuracy"] > 0.9
    assert (weights(one) == weights(other)).all()


def test_a_result_predicts_as_its_save_does_on_the_cpu(tmp_path):
    result, examples = train(steps=200, device="cuda", save=tmp_path / "model"), drawn(30)
    restored = terpy.restore(tmp_path / "model")
    assert (result.predict(examples)["y"] == restored.predict(examples)["y"]).all()
    card, cpu = (each.predict_proba(examples)["y"] for each in (result, restored))
    np.testing.assert_allclose(card, cpu, atol=1e-4)
    assert result.module().log_prob(examples).is_cuda
    assert train(steps=1, nets={"read": result}, watch=[result]).steps == 1
