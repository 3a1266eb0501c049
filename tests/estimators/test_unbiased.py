"""The unbiased methods against the exact gradient, found by enumeration."""

from itertools import product

import pytest
import torch

from terpy.errors import TerpyError
from terpy.estimators import ESTIMATORS, RLOO, Reinforce, as_estimator

UNBIASED = [name for name, method in ESTIMATORS.items() if method.unbiased]

LOGITS = torch.tensor([[0.3, -0.4, 0.6], [-0.5, 0.2, 0.0], [0.1, 0.7, -0.3]])
"""Two sibling choices, then the bias of a third choice that hangs on the first."""
LINK = torch.tensor([[2.0, -1.0, 0.0], [0.0, 1.5, -1.0], [-2.0, 0.0, 1.0]])
WORTH = torch.tensor([-1.0, 0.5, 2.0])
SIBLINGS_REACH = torch.tensor([[1.0, 1.0, 0.0], [1.0, 0.0, 1.0]])
CHILD_REACH = torch.tensor([0.0, 1.0, 0.0])


def child_logits(logits, siblings):
    return logits[..., 2, :] + siblings[..., 0, :] @ LINK


def costs(siblings, child):
    """Three observations, none of them linear in a choice."""
    first, second = (siblings @ WORTH).unbind(-1)
    return torch.stack([(first - second) ** 2, (child @ WORTH) ** 3, (2 * second).cos()], -1)


def exact_gradient():
    logits = LOGITS.clone().requires_grad_()
    for values in product(range(3), repeat=3):
        chosen = torch.eye(3)[list(values)]
        siblings, child = chosen[:2], chosen[2]
        chance = (logits[:2].softmax(-1) * siblings).sum(-1).prod()
        chance = chance * (child_logits(logits, siblings).softmax(-1) @ child)
        (chance * costs(siblings, child).sum()).backward()
    return logits.grad


def make(method):
    generator = torch.Generator().manual_seed(0)
    if method == "reinforce":
        return Reinforce(normalise=False, generator=generator)
    return as_estimator(method, generator)


def estimate(estimator, runs=None, reach=False):
    logits = (LOGITS.clone() if runs is None else LOGITS.repeat(runs, 1, 1)).requires_grad_()

    def sample(logits, cells):
        return estimator.sample(logits, runs=runs is not None, reach=cells if reach else None)

    def objective():
        siblings = sample(logits[..., :2, :], SIBLINGS_REACH)
        child = sample(child_logits(logits, siblings), CHILD_REACH)
        return costs(siblings, child).view(-1, 3)

    estimator.loss(objective).backward()
    return logits.grad


def standard_errors_from_exact(gradients):
    error = gradients.std(0) / len(gradients) ** 0.5
    return ((gradients.mean(0) - exact_gradient()).abs() / error).max()


@pytest.mark.parametrize("reach", [False, True])
@pytest.mark.parametrize("method", UNBIASED)
def test_the_mean_over_runs_is_the_exact_gradient(method, reach):
    estimator = make(method)
    estimate(estimator, 30_000, reach)  # so that a running baseline is in use
    gradients = estimate(estimator, 30_000, reach)
    assert standard_errors_from_exact(gradients) < 4
    torch.testing.assert_close(gradients.mean(0), exact_gradient(), atol=0.06, rtol=0)


@pytest.mark.parametrize("reach", [False, True])
@pytest.mark.parametrize("method", UNBIASED)
def test_the_mean_over_steps_is_the_exact_gradient(method, reach):
    estimator = make(method)
    gradients = torch.stack([estimate(estimator, reach=reach) for _ in range(300)])
    assert standard_errors_from_exact(gradients) < 4


@pytest.mark.parametrize("method", ["gumbel", "ste"])
def test_the_same_check_catches_a_biased_method(method):
    assert standard_errors_from_exact(estimate(make(method), 30_000)) > 10


@pytest.mark.parametrize("method", ["reinforce", "rloo", "muprop"])
def test_reach_lowers_the_variance(method):
    without, within = (estimate(make(method), 5000, reach).var(0).sum() for reach in (False, True))
    assert within < 0.9 * without


@pytest.mark.parametrize("method", ["reinforce", "rloo", "muprop"])
def test_reach_need_not_have_the_type_of_the_costs(method):
    def gradient(reach):
        estimator, logits = make(method), torch.zeros(2, 3, dtype=torch.float64, requires_grad=True)
        estimator.loss(lambda: 1 + estimator.sample(logits, reach=reach)[None, :, 0]).backward()
        return logits.grad

    wanted = gradient(torch.eye(2).double())
    assert all(torch.equal(gradient(each), wanted) for each in (torch.eye(2), torch.eye(2).bool()))


def test_baselines_and_summing_lower_the_variance():
    plain, rloo, local = (
        estimate(make(method), 5000).var(0).sum()
        for method in ("reinforce", "rloo", "local-expectation")
    )
    assert max(rloo, local) < plain / 3


def test_reinforce_learns_its_baseline_and_keeps_it_for_another_batch_size():
    estimator = Reinforce(generator=torch.Generator().manual_seed(0))
    for runs in [4] * 60 + [3]:
        logits = torch.zeros(runs, 2, requires_grad=True)
        estimator.loss(lambda x=logits: 100 * estimator.sample(x, runs=True).sum(-1)).backward()
    assert logits.grad.abs().max() < 1e-3


def test_reinforce_normalises_large_costs():
    estimator = Reinforce(generator=torch.Generator().manual_seed(0))
    logits = torch.zeros(200, 2, requires_grad=True)
    for _ in range(30):
        logits.grad = None
        estimator.loss(lambda: 1e4 * estimator.sample(logits, runs=True)[:, 0]).backward()
    assert 0.2 < logits.grad.abs().mean() < 1


@pytest.mark.parametrize("method", UNBIASED)
def test_a_cost_with_no_gradient_of_its_own_still_teaches(method):
    estimator, logits = make(method), torch.zeros(4000, 3, requires_grad=True)
    estimator.loss(lambda: WORTH[estimator.sample(logits, runs=True).argmax(-1)]).backward()
    torch.testing.assert_close(logits.grad.mean(0), (WORTH - 0.5) / 3, atol=0.05, rtol=0)


@pytest.mark.parametrize("method", UNBIASED)
def test_sampling_outside_the_loss_is_refused(method):
    with pytest.raises(TerpyError, match=r"estimator\.loss"):
        make(method).sample(torch.zeros(2, requires_grad=True))


def test_rloo_needs_two_samples():
    with pytest.raises(TerpyError, match="at least 2"):
        RLOO(samples=1)
