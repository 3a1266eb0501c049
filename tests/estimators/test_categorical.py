import warnings

import pytest
import torch
from torch.testing import assert_close

from terpy.estimators.categorical import (
    argmax,
    by_value,
    draw,
    gumbel_noise,
    hardmax,
    softmax,
    uniform,
)

LARGE = by_value(torch.empty(5000, 10, 4))


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def test_noise_is_uniform_in_the_layout_given_and_independent():
    generator = seeded()
    first, second = uniform(LARGE, generator), uniform(LARGE, generator)
    assert first.stride() == LARGE.stride() and 0 < first.min() < first.max() < 1
    assert_close(first.flatten().sort().values, torch.linspace(0, 1, 200_000), atol=4e-3, rtol=0)
    samples = torch.stack([first, second, first.roll(1, 0), first.roll(1, 2)]).flatten(1)
    assert_close(samples.corrcoef(), torch.eye(4), atol=0.01, rtol=0)


def test_the_generators_state_alone_decides_the_noise():
    generator = seeded()
    first, state = uniform(LARGE, generator), generator.get_state()
    assert torch.equal(uniform(LARGE, generator), uniform(LARGE, seeded(1).set_state(state)))
    assert torch.equal(first, uniform(LARGE, seeded()))


def test_gumbel_noise_is_minus_log_minus_log_of_uniform_noise():
    wanted = -(-uniform(LARGE, seeded()).double().log()).log()
    assert_close(gumbel_noise(LARGE, seeded()).double(), wanted, atol=2e-6, rtol=0)


def test_torchs_function_transforms_pass_through():
    slopes = torch.func.grad(lambda x: (x * uniform(x, seeded())).sum())(LARGE.clone().zero_())
    assert torch.equal(slopes, uniform(LARGE, seeded()))
    with warnings.catch_warnings(action="ignore"):  # Of a loop in place of a batched comparison.
        assert torch.equal(torch.vmap(hardmax)(slopes[:3]), hardmax(slopes[:3]))


def test_draws_have_the_chances_of_the_softmax():
    logits = torch.tensor([0.0, 1.0, -3.0, 2.0])
    shares = draw(logits.expand(LARGE.shape), seeded()).mean((0, 1))
    assert_close(shares, softmax(logits), atol=6e-3, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_the_arg_max_is_one_value_whatever_the_scores(dtype):
    scores = [[0, 2, 2], [-torch.inf] * 3, [1, 0, torch.inf], [0, torch.nan, 1]]
    scores = torch.tensor(scores, dtype=dtype)
    assert argmax(scores).tolist() == [1, 0, 2, 0]
    assert_close(hardmax(scores), torch.eye(3, dtype=dtype)[[1, 0, 2, 0]])


@pytest.mark.parametrize("randomness", ["same", "different"])
@pytest.mark.parametrize("axis", [0, 1])
def test_much_noise_can_be_drawn_inside_vmap(randomness, axis):
    noise = torch.vmap(lambda row: uniform(row, seeded()) + row, axis, randomness=randomness)
    first, second = noise(torch.stack([torch.zeros(LARGE.shape)] * 2, axis))
    assert torch.equal(first, second) == (randomness == "same")
