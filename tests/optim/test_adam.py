import torch
from torch.testing import assert_close

from terpy.optim import RunwiseAdam
from terpy.optim.adam import Adam

GRADIENTS = torch.randn(12, 2, 5, generator=torch.Generator().manual_seed(0))


def descend(make, gradients):
    weight = torch.nn.Parameter(torch.ones_like(gradients[0]))
    optimiser = make([weight])
    for weight.grad in gradients:
        optimiser.step()
    return weight, optimiser


def test_floats_train_exactly_as_with_torchs_adam():
    assert torch.equal(descend(Adam, GRADIENTS)[0], descend(torch.optim.Adam, GRADIENTS)[0])


def test_each_run_is_torchs_adam_with_its_own_settings():
    rates, betas = torch.tensor([0.1, 0.5]), torch.tensor([0.9, 0.6])
    weight, _ = descend(lambda p: RunwiseAdam(p, rates, betas), GRADIENTS)
    first, _ = descend(lambda p: torch.optim.Adam(p, 0.1, (0.9, 0.99)), GRADIENTS[:, 0])
    second, _ = descend(lambda p: torch.optim.Adam(p, 0.5, (0.6, 0.99)), GRADIENTS[:, 1])
    assert_close(weight, torch.stack([first, second]))


def test_weights_shrink_by_their_share():
    weight, _ = descend(lambda p: RunwiseAdam(p, shrink=0.5), torch.zeros(3, 2))
    assert weight.tolist() == [0.125, 0.125]


def test_a_forgotten_run_starts_again_alone():
    weight, optimiser = descend(RunwiseAdam, GRADIENTS[:6])
    optimiser.forget(torch.tensor([1]))
    weight.data[1] = 1
    for weight.grad in GRADIENTS[6:]:
        optimiser.step()
    assert_close(weight[0], descend(RunwiseAdam, GRADIENTS)[0][0])
    assert_close(weight[1], descend(RunwiseAdam, GRADIENTS[6:])[0][1])
