"""What is decided about a card, checked with stand-ins so that it needs none."""

import gc
import sys
import warnings
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import numpy as np
import pytest
import torch
from torch.torch_version import TorchVersion

import terpy
from terpy.circuit import autograd, cards
from terpy.circuit.layers import TorchEvaluator
from terpy.estimators import ESTIMATORS, as_estimator
from terpy.optim import RunwiseAdam
from terpy.runtime import hardware
from terpy.runtime.ranks import Distributed
from terpy.search import gradient, step_sizes
from terpy.search.cuda_graph import WARM_UP_STEPS, captured
from terpy.search.searcher import Setup
from terpy.training import global_generators, state
from tests.relaxed.test_descent import copying
from tests.training.small_task import train, weights

CARD = torch.device("cuda", 1)
GIGABYTE = 2**30


@pytest.fixture
def cuda(monkeypatch):
    """A large, idle card in the place of `torch.cuda`'s functions."""
    card = MagicMock()
    card.get_device_capability.return_value = 9, 0
    card.get_device_properties.return_value = SimpleNamespace(multi_processor_count=132)
    card.mem_get_info.return_value = 80 * GIGABYTE, 80 * GIGABYTE
    card.memory_reserved.return_value = card.memory_allocated.return_value = 0
    card.graph.return_value = card.stream.return_value = card.device.return_value = nullcontext()
    names = "get_device_capability get_device_properties mem_get_info memory_reserved init graph"
    names += " memory_allocated device stream Stream current_stream CUDAGraph synchronize"
    for name in names.split():
        monkeypatch.setattr(torch.cuda, name, getattr(card, name))
    yield card
    cards.runs_triton.cache_clear()


@pytest.mark.parametrize("method", [name for name, kind in ESTIMATORS.items() if not kind.unbiased])
def test_no_step_that_is_captured_would_wait_for_the_card(method):
    problem = copying(3)
    searcher = gradient.Gradient(Setup(problem.space, method, np.random.default_rng(0), 2))
    searcher.advance(problem, 0.001, 1)
    with torch.profiler.profile() as profile:
        searcher.descent.step()
    names = {event.name for event in profile.events()}
    assert "aten::mul" in names and not names & {"aten::item", "aten::nonzero"}


@pytest.mark.parametrize("method", ESTIMATORS)
def test_a_step_makes_no_tensor_on_torchs_default_device(method):
    """On a card that would be the CPU. Here the step is on the CPU, and the default elsewhere."""
    problem = copying(3)
    searcher = gradient.Gradient(Setup(problem.space, method, np.random.default_rng(0), 1024))
    searcher.advance(problem, 0.001, 1)
    with torch.device("meta"):
        searcher.descent.step()
    assert all(parameter.grad.is_cpu for parameter in searcher.descent.parameters)


def test_a_capture_is_on_a_stream_of_its_own_card_with_no_garbage_collection(cuda):
    current, collecting = [], []

    @contextmanager
    def on(device):
        current.append(device)
        yield
        current.pop()

    cuda.device.side_effect = on
    cuda.Stream.side_effect = lambda: Mock(device=current[-1])
    captured(lambda: collecting.append(gc.isenabled()), Mock(device=CARD))
    assert cuda.graph.call_args.kwargs["stream"].device == CARD
    assert collecting == [True] * WARM_UP_STEPS + [False]
    assert gc.isenabled()


@pytest.mark.parametrize(("version", "calls"), [("2.11.0+cu130", 1), ("2.14.0", 0), ("3.0.0", 0)])
def test_the_generator_is_registered_only_where_torch_needs_that(version, calls, cuda, monkeypatch):
    monkeypatch.setattr(torch, "__version__", TorchVersion(version))
    captured(Mock(), Mock())
    assert cuda.CUDAGraph().register_generator_state.call_count == calls


@pytest.mark.parametrize(
    ("capability", "module", "reason"),
    [
        ((6, 1), Mock(), "too old"),
        ((9, 0), None, "import"),
        ((9, 0), Mock(TritonEvaluator=Mock(side_effect=OSError("no C compiler"))), "no C compiler"),
    ],
)
def test_where_triton_cannot_run_torch_does(capability, module, reason, cuda, monkeypatch):
    cuda.get_device_capability.return_value = capability
    monkeypatch.setitem(sys.modules, "terpy.circuit.gpu", module)
    monkeypatch.setattr(autograd, "TorchEvaluator", plain := Mock(TorchEvaluator))
    with pytest.warns(RuntimeWarning, match=f"plain torch.*{reason}"):
        assert autograd.evaluator_for(Mock(), CARD, torch.float32) is plain.return_value
    with warnings.catch_warnings(action="error"):
        assert not cards.runs_triton(CARD)


def test_a_full_card_is_not_taken_for_one_without_triton(cuda, monkeypatch):
    full = Mock(TritonEvaluator=Mock(side_effect=torch.OutOfMemoryError))
    monkeypatch.setitem(sys.modules, "terpy.circuit.gpu", full)
    with pytest.raises(torch.OutOfMemoryError):
        cards.runs_triton(CARD)


def test_compare_gives_each_rank_its_own_card(monkeypatch):
    found = []
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(hardware, "current_group", lambda: Distributed.__new__(Distributed))
    monkeypatch.setattr(hardware, "_find_device", lambda name: found.append(name) or "cpu")
    terpy.compare(["turing_invert"], ["gumbel"], seeds=[0], device="cuda", steps=1, threads=1)
    assert set(found) == {"cuda:1"}


def test_a_job_makes_its_card_the_current_one_and_its_convolutions_repeatable(cuda):
    with hardware.Hardware("cuda:1", 1).in_torch():
        cuda.device.assert_called_once_with("cuda:1")
        assert torch.backends.cudnn.deterministic
    assert not torch.backends.cudnn.deterministic


def test_a_search_takes_only_memory_that_is_free(cuda, monkeypatch):
    gpu = pytest.importorskip("terpy.circuit.gpu")
    monkeypatch.setattr(step_sizes, "runs_triton", lambda device: True)
    problem, gumbel = copying(1000), as_estimator("gumbel")
    assert step_sizes.default_restarts(problem, gumbel, CARD) > 10_000
    cuda.mem_get_info.return_value = GIGABYTE, 80 * GIGABYTE
    restarts = step_sizes.default_restarts(problem, gumbel, CARD)
    assert 32 <= restarts < GIGABYTE / (4 * step_sizes.COPIES * 3000)
    assert 1 < gpu.programs_for(10**5, CARD) < GIGABYTE / (4 * gpu.LANES * 10**5)


def test_memory_that_torch_keeps_for_later_counts_as_free(cuda):
    gpu = pytest.importorskip("terpy.circuit.gpu")
    cuda.mem_get_info.return_value = 1, 80
    cuda.memory_reserved.return_value, cuda.memory_allocated.return_value = 70, 20
    assert gpu.free_bytes(CARD) == 51


def test_a_round_on_a_card_has_many_steps_between_waits(monkeypatch):
    def steps_in_a_round():
        problem = copying(100)
        searcher = gradient.Gradient(Setup(problem.space, "gumbel", np.random.default_rng(0), 8000))
        with monkeypatch.context() as patch:
            patch.setattr(gradient.Descent, "step", Mock())
            return searcher.advance(problem, 0.05, 1000).steps

    assert steps_in_a_round() <= gradient.CHECK_EVERY
    monkeypatch.setattr(step_sizes, "runs_triton", lambda device: True)
    assert steps_in_a_round() > gradient.CHECK_EVERY


def test_the_cards_global_generator_is_seeded_and_put_back(cuda, monkeypatch):
    others, own = (torch.Generator().manual_seed(1) for _ in range(2))
    monkeypatch.setattr(torch.cuda, "default_generators", (others, own))
    with global_generators.forked(CARD, 7):
        assert (others.initial_seed(), own.initial_seed(), torch.initial_seed()) == (1, 7, 7)
        torch.rand(1, generator=own)
    assert torch.equal(own.get_state(), others.get_state())


def test_a_run_that_draws_from_the_cards_global_generator_resumes_exactly(tmp_path, monkeypatch):
    own = torch.Generator()

    class Noisy(torch.nn.Linear):
        def reset_parameters(self):
            torch.nn.init.eye_(self.weight)

        def forward(self, x):
            return super().forward(x + torch.rand(x.shape, generator=own) * self.training)

    def run(**options):
        own.seed()
        return weights(train(nets={"read": Noisy(3, 3, bias=False)}, **options))

    on_a_card = {"global_generator": torch.default_generator, "card_generator": own}
    for module in (global_generators, state):
        monkeypatch.setattr(module, "global_generators", lambda device: on_a_card)
    run(steps=5, save=tmp_path / "model")
    assert (run(steps=10, resume=tmp_path / "model") == run(steps=10)).all()


def test_an_optimisers_settings_go_to_its_weights_once():
    rates = torch.tensor([0.1, 0.5])
    optimizer = RunwiseAdam([torch.zeros(2, device="meta")], rates, beta1=rates, shrink=rates)
    (group,) = optimizer.param_groups
    assert group["run_lrs"].is_meta and group["betas"][0].is_meta and group["shrink"].is_meta
