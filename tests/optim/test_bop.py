import pytest
import torch

from terpy.errors import TerpyError
from terpy.optim import Bop


def step(optimiser, weight, gradient):
    weight.grad = gradient
    optimiser.step()


def corrected_means(gradients, gamma):
    mean = torch.zeros_like(gradients[0])
    for t, gradient in enumerate(gradients, 1):
        mean = gamma * mean + (1 - gamma) * gradient
        yield gradient, mean / (1 - gamma**t)


@pytest.fixture
def gradients():
    return torch.randn(30, 50, 4, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


@pytest.mark.parametrize(("gamma", "threshold"), [(0.0, 0.5), (0.9, 0.2), (1 - 1e-5, 1e-6)])
def test_bits_follow_the_published_rule(gradients, gamma, threshold):
    expected = gradients[-1] > 0
    bits = torch.nn.Parameter(expected.double())
    optimiser = Bop([bits], gamma, threshold)
    for gradient, mean in corrected_means(gradients, gamma):
        expected = expected ^ torch.where(expected, mean > threshold, mean < -threshold)
        step(optimiser, bits, gradient)
        assert torch.equal(bits, expected.double())


def test_a_choice_moves_to_its_lowest_mean_when_that_wins_by_the_threshold(gradients):
    values = torch.eye(4).double()
    expected = torch.zeros(50, dtype=torch.long)
    weight = torch.nn.Parameter(values[expected])
    optimiser = Bop([weight], 0.8, 0.3, one_hot=True)
    for gradient, mean in corrected_means(gradients, 0.8):
        lowest, best = mean.min(-1)
        expected = torch.where(mean[range(50), expected] - lowest > 0.3, best, expected)
        step(optimiser, weight, gradient)
        assert torch.equal(weight, values[expected])


def test_each_run_takes_its_own_share_of_flips():
    bits = torch.nn.Parameter(torch.ones(3, 4000))
    rates = torch.tensor([0.0, 0.3, 1.0])
    optimiser = Bop([bits], flip_rate=rates, generator=torch.Generator().manual_seed(0))
    step(optimiser, bits, torch.ones(3, 4000))
    torch.testing.assert_close(1 - bits.data.mean(1), rates, atol=0.03, rtol=0)


@pytest.mark.parametrize("settings", [{"gamma": 1.5}, {"flip_rate": -0.1}])
def test_a_setting_out_of_range_is_refused(settings):
    with pytest.raises(TerpyError, match=next(iter(settings))):
        Bop([torch.nn.Parameter(torch.ones(1))], **settings)
