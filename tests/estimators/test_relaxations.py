"""The equations of the biased methods, their schedules and their noise."""

import math

import pytest
import torch
from torch.testing import assert_close

from terpy.errors import TerpyError
from terpy.estimators import STE, Gumbel, NoisyBop, NoisySTE, Schedule, Surrogate
from terpy.estimators.categorical import hardmax
from terpy.nn import Choice

LOGITS = torch.tensor([0.5, -1.0, 1.5])


def seeded():
    return torch.Generator().manual_seed(0)


def test_a_schedule_is_geometric_and_then_flat():
    schedule = Schedule(8.0, 1.0, steps=3)
    assert_close(schedule(torch.arange(6.0)), torch.tensor([8.0, 4, 2, 1, 1, 1]))


def test_each_loss_advances_the_schedule():
    method = Surrogate(Schedule(4.0, 1.0, steps=2))
    for temperature in (4, 2, 1, 1):
        assert_close(method.sample(LOGITS), (LOGITS / temperature).softmax(0))
        method.loss(lambda: torch.zeros(()))


def test_each_run_has_its_own_temperature():
    seen = Surrogate(torch.tensor([1.0, 3.0])).sample(LOGITS.expand(2, 3), runs=True)
    assert_close(seen, torch.stack([LOGITS, LOGITS / 3]).softmax(-1))


@pytest.mark.parametrize("settings", [(0.0,), (1.0, -1.0), (math.nan,), (2.0, 1.0, 0)])
def test_a_schedule_that_would_give_nan_is_refused(settings):
    with pytest.raises(TerpyError, match="above 0"):
        Schedule(*settings)


@pytest.mark.parametrize(
    ("squash", "expected"),
    [("sigmoid", 1 / (1 + math.exp(-2))), ("softsign", 5 / 6), ("tanh", (1 + math.tanh(2)) / 2)],
)
def test_a_squash_applies_to_bits_alone(squash, expected):
    method = Surrogate(0.5, squash)
    assert_close(method.sample(torch.tensor([1.0, 2.0])), torch.tensor([1 - expected, expected]))
    assert_close(method.sample(LOGITS), (2 * LOGITS).softmax(0))


def test_an_unknown_squash_is_refused():
    with pytest.raises(TerpyError, match="softsign"):
        Surrogate(squash="softsine")


@pytest.mark.parametrize("method", [Gumbel(hard=True, generator=seeded()), STE(generator=seeded())])
def test_hard_samples_follow_the_softmax(method):
    samples = method.sample(LOGITS.expand(20_000, 3))
    assert samples.unique().tolist() == [0, 1]
    assert_close(samples.mean(0), LOGITS.softmax(0), atol=0.015, rtol=0)


def test_hard_gumbel_has_the_soft_gradient():
    logits = LOGITS.clone().requires_grad_()
    hard, soft = (
        torch.autograd.grad(Gumbel(0.7, hard, generator=seeded()).sample(logits)[0], logits)[0]
        for hard in (True, False)
    )
    assert hard.any()
    assert_close(hard, soft)


def test_ste_clips_its_latent_and_passes_the_centred_gradient():
    latent = torch.tensor([1.7, -0.2, 0.4], requires_grad=True)
    (STE().relax({"weight": latent}) @ torch.tensor([1.0, 2.0, 6.0])).backward()
    assert_close(latent.data, torch.tensor([1.0, 0.0, 0.4]))
    assert_close(latent.grad, torch.tensor([-2.0, -1.0, 3.0]))


@pytest.mark.parametrize("kind", [NoisySTE, NoisyBop])
@pytest.mark.parametrize(("noise", "most"), [(0.2, 0.2), (3.0, 0.5), (-1.0, 0.0)])
def test_the_chosen_value_lends_up_to_the_clipped_noise(kind, noise, most):
    method = kind(noise, generator=seeded())
    parameters = method.start(LOGITS.repeat(5000, 1))
    seen = method.relax(parameters | {"noise": parameters["noise"].requires_grad_()})
    lent = 1 - seen[:, 2]
    assert (lent.mean().item(), lent.max().item()) == pytest.approx((most / 2, most), abs=0.01)
    assert_close(seen[:, 0], lent / 2)
    lent.sum().backward()
    assert parameters["noise"].grad.mean().item() == pytest.approx(0.5, abs=0.02)


def test_a_tie_goes_to_the_first_value():
    assert hardmax(torch.tensor([[1.0, 3, 3], [0, 0, 0]])).tolist() == [[0, 1, 0], [1, 0, 0]]


def test_an_ensemble_under_vmap_keeps_each_members_temperature():
    members = [Choice(3, (4,), Surrogate(temperature)) for temperature in (1.0, 0.5)]
    mapped = torch.vmap(lambda state: torch.func.functional_call(members[0], state, ()))
    found = mapped(torch.func.stack_module_state(members))
    assert torch.allclose(found, torch.stack([member() for member in members]))
