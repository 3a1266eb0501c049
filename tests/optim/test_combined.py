import copy
import io

import pytest
import torch
from torch import nn
from torch.optim import lr_scheduler as schedulers
from torch.optim.lr_scheduler import CosineAnnealingLR, ExponentialLR, LambdaLR
from torch.testing import assert_close

import terpy
from terpy.errors import TerpyError
from terpy.nn import BinaryLinear
from terpy.nn.training import optimizer
from terpy.optim import Bop, Combined, RunwiseAdam
from terpy.optim.adam import Adam

INPUTS = torch.randn(16, 6, generator=torch.Generator().manual_seed(0))


def mixed_model(seed=0):
    generator = torch.Generator().manual_seed(seed)
    return nn.Sequential(
        BinaryLinear(6, 5, "surrogate", generator=generator),
        BinaryLinear(5, 2, "bop", generator=generator),
    )


def train(model, optimiser, steps):
    def closure():
        optimiser.zero_grad()
        loss = (model(INPUTS) - INPUTS[:, :2]).square().mean()
        loss.backward()
        return loss

    return [optimiser.step(closure).item() for _ in range(steps)]


def test_each_parameter_goes_to_the_optimiser_that_it_needs():
    model = mixed_model()
    model[0].choice.settings["lr"] = 0.7
    model[0].bias.requires_grad_(False)
    relaxed, flipped, floats = optimizer(model, lr=0.02).parts
    assert (type(relaxed), type(flipped), type(floats)) == (RunwiseAdam, Bop, Adam)
    assert (relaxed.param_groups[0]["lr"], floats.param_groups[0]["lr"]) == (0.7, 0.02)
    assert set(flipped.param_groups[0]["params"]) == {model[1].choice.weight}
    assert set(floats.param_groups[0]["params"]) == {model[0].scale, model[1].scale, model[1].bias}


def test_a_frozen_model_is_refused():
    with pytest.raises(TerpyError, match="nothing to learn"):
        optimizer(mixed_model().requires_grad_(False))


def test_a_checkpoint_continues_exactly():
    model, other, file = mixed_model(), mixed_model(seed=1), io.BytesIO()
    optimiser, resumed = optimizer(model, lr=0.05), optimizer(other)
    train(model, optimiser, 5)
    torch.save([model.state_dict(), optimiser.state_dict()], file)
    weights, state = torch.load(io.BytesIO(file.getvalue()))
    other.load_state_dict(weights)
    resumed.load_state_dict(state)
    assert train(other, resumed, 5) == train(model, optimiser, 5)


@pytest.mark.parametrize("reloaded", [False, True])
@pytest.mark.parametrize(
    "halving",
    [
        lambda optimiser: ExponentialLR(optimiser, 0.5),
        lambda optimiser: LambdaLR(optimiser, lambda step: 0.5**step),
        lambda optimiser: CosineAnnealingLR(optimiser, 2),
    ],
)
def test_a_scheduler_reaches_every_part(halving, reloaded):
    model = mixed_model()
    model[0].choice.settings["lr"] = 0.4
    optimiser = optimizer(model, lr=0.02)
    scheduler = halving(optimiser)
    if reloaded:
        optimiser.load_state_dict(optimiser.state_dict())
    train(model, optimiser, 1)
    scheduler.step()
    relaxed, _, floats = (part.param_groups[0]["lr"] for part in optimiser.parts)
    assert (relaxed, floats) == pytest.approx((0.2, 0.01))


TASK = terpy.parse("input x: int(4)\noutput y: int(4)\ny = (x + choose(int(4))) % 4")
SCHEDULERS = {
    "step": lambda o: schedulers.StepLR(o, 2, 0.5),
    "multi-step": lambda o: schedulers.MultiStepLR(o, [1, 3]),
    "exponential": lambda o: ExponentialLR(o, 0.5),
    "cosine": lambda o: CosineAnnealingLR(o, 4),
    "warm restarts": lambda o: schedulers.CosineAnnealingWarmRestarts(o, 3),
    "lambda": lambda o: LambdaLR(o, lambda step: 1 / (1 + step)),
    "linear": schedulers.LinearLR,
    "polynomial": schedulers.PolynomialLR,
    "one cycle": lambda o: schedulers.OneCycleLR(o, 0.3, total_steps=10),
    "cyclic": lambda o: schedulers.CyclicLR(o, 0.01, 0.3, step_size_up=2),
    "plateau": lambda o: schedulers.ReduceLROnPlateau(o, patience=0),
    "sequential": lambda o: schedulers.SequentialLR(
        o, [schedulers.LinearLR(o), ExponentialLR(o, 0.5)], [2]
    ),
}


def moves(weight, optimiser, scheduler=None):
    """How far a weight at 0 goes in each step, under a constant gradient."""
    found = []
    for _ in range(5):
        weight.data.zero_()
        weight.grad = -torch.ones_like(weight)
        optimiser.step()
        found.append(weight.detach().clone())
        if scheduler:
            scheduler.step(*[1.0] * isinstance(scheduler, schedulers.ReduceLROnPlateau))
    return torch.stack(found)


@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_scheduler_scales_each_restarts_own_rate(name):
    model = TASK.module(restarts=3)
    (choice,) = model.params.parts
    choice.settings["shrink"] = 0.0
    rates, plain = choice.settings["lr"].clone(), nn.Parameter(torch.zeros(()))
    # Under this gradient, SGD with no momentum moves by exactly its rate.
    optimiser, reference = optimizer(model), torch.optim.SGD([plain], rates.mean().item())
    scheduler = SCHEDULERS[name](reference)
    reference.register_step_pre_hook(lambda *_: reference.param_groups[0].update(momentum=0))
    expected = moves(plain, reference, scheduler)
    found = moves(choice.weight, optimiser, SCHEDULERS[name](optimiser))
    assert len(rates.unique()) == 3
    assert_close(found, (expected.view(-1, 1, 1) * rates / rates.mean()).expand_as(found))
    assert torch.equal(choice.settings["lr"], rates)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_scheduler_leaves_bop_as_it_is(name):
    scheduled, plain = mixed_model(), mixed_model()
    optimiser = optimizer(scheduled)
    found = moves(scheduled[1].choice.weight, optimiser, SCHEDULERS[name](optimiser))
    assert torch.equal(found, moves(plain[1].choice.weight, optimizer(plain)))


def test_at_a_rate_of_0_nothing_shrinks_or_jitters():
    weight = nn.Parameter(torch.ones(2))
    optimiser = RunwiseAdam([weight], torch.tensor([0.1, 0.2]), shrink=0.5, jitter=1.0)
    LambdaLR(optimiser, lambda _: 0)
    weight.grad = torch.ones(2)
    optimiser.step()
    assert weight.tolist() == [1, 1]


@pytest.mark.parametrize("copied", [False, True])
def test_an_added_group_trains_as_if_it_had_been_there(copied):
    whole, grown = mixed_model(), mixed_model()
    optimiser = optimizer(nn.Linear(1, 1), lr=0.05)
    if copied:
        grown, optimiser = copy.deepcopy((grown, optimiser))
    optimiser.add_param_group({"params": grown.parameters()})
    losses = train(grown, optimiser, 5)
    assert losses == train(whole, optimizer(whole, lr=0.05), 5)
    assert losses[-1] < losses[0]
    with pytest.raises(ValueError, match="more than one"):
        optimiser.add_param_group({"params": grown[0].scale})


@pytest.mark.parametrize(
    "make",
    [
        lambda: optimizer(TASK.module()),
        lambda: Combined([RunwiseAdam(nn.Linear(1, 1).parameters())]),
    ],
)
def test_an_added_group_keeps_its_options_and_is_scheduled(make):
    optimiser, extra = make(), nn.Parameter(torch.zeros(()))
    optimiser.add_param_group({"params": extra, "lr": 0.25})
    found = moves(extra, optimiser, ExponentialLR(optimiser, 0.5))
    assert_close(found, 0.25 * 0.5 ** torch.arange(5))


def test_state_from_format_1_goes_on_with_its_own_settings():
    rates, betas = torch.tensor([0.1, 0.5]), torch.tensor([0.9, 0.6])
    weights = [nn.Parameter(torch.zeros(2)) for _ in range(2)]
    given, loaded = RunwiseAdam(weights[:1], rates, betas, 0.8), RunwiseAdam(weights[1:])
    group = {"lr": rates, "beta1": betas, "beta2": 0.8, "shrink": 0.0, "jitter": None}
    loaded.load_state_dict({"state": {}, "param_groups": [group | {"params": [0]}]})
    ExponentialLR(loaded, 0.5)
    for gradient in INPUTS[:, :2]:
        for weight, optimiser in zip(weights, (given, loaded), strict=True):
            weight.grad = gradient
            optimiser.step()
    assert torch.equal(*weights)
