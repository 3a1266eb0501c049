"""Bop with few flips a step."""

import pytest
import torch

from terpy.optim.informed_bop import InformedBop

RUNS = 2000


def flipped(gradients, **settings):
    """Which cells leave their first value in one step. Each gradient is `[cells, values]`."""
    weights = [torch.eye(each.shape[1])[0].repeat(RUNS, len(each), 1) for each in gradients]
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient.expand_as(weight)
    InformedBop(weights, generator=torch.Generator().manual_seed(0), **settings).step()
    assert all(torch.equal(weight.sort().values[..., -1], weight.sum(-1)) for weight in weights)
    return torch.cat([1 - weight[..., 0] for weight in weights], 1)


@pytest.mark.parametrize("flips", [1.0, 3.0])
def test_a_run_takes_about_so_many_flips_in_all_its_tensors(flips):
    gradients = [torch.tensor([[1.0, -1.0]] * 20), torch.tensor([[2.0, -1.0, -1.0]] * 10)]
    assert flipped(gradients, flips=flips).sum(1).mean() == pytest.approx(flips, rel=0.1)


def test_no_cell_flips_against_its_gradient_or_without_one():
    shares = flipped([torch.tensor([[-1.0, 1.0], [0.0, 0.0], [1.0, -1.0]])]).mean(0)
    assert shares.tolist() == pytest.approx([0, 0, 1], abs=0.01)


def test_a_gain_below_the_threshold_is_not_taken():
    assert not flipped([torch.tensor([[1.0, -1.0]])], threshold=2.5).any()
