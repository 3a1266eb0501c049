import io

import pytest
import torch
from torch import nn
from torch.optim.lr_scheduler import CosineAnnealingLR, ExponentialLR, LambdaLR

from terpy.errors import TerpyError
from terpy.nn import BinaryLinear
from terpy.nn.training import optimizer
from terpy.optim import Bop, RunwiseAdam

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
    assert (type(relaxed), type(flipped), type(floats)) == (RunwiseAdam, Bop, torch.optim.Adam)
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
