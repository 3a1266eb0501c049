"""Derivatives, threads, layers and the Triton kernel."""

import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch

import terpy
from terpy.circuit.autograd import Differentiable
from terpy.circuit.derivative import with_gradient
from terpy.circuit.layers import Layered, TorchEvaluator
from terpy.circuit.threaded import ThreadedEvaluator
from terpy.runtime.hardware import Hardware
from tests.circuit.test_functions import check_functions_in_triton  # noqa: F401
from tests.circuit.test_lowering import random_leaves


@pytest.fixture(scope="module")
def task():
    return terpy.load("turing_invert", CELLS=3, STEPS=3)


def test_both_derivatives_match_finite_differences(task):
    circuit = Differentiable(task.lowered().circuit)
    leaves = random_leaves(task, 1).requires_grad_()
    weights = torch.linspace(0, 1, len(circuit.circuit.roots), dtype=torch.float64)[:, None]
    epsilon = torch.tensor([1e-2], dtype=torch.float64)
    assert torch.autograd.gradcheck(circuit, leaves)
    assert torch.autograd.gradcheck(lambda x: circuit.log_loss([x], weights, epsilon)[0], leaves)


@pytest.mark.parametrize("lanes", [(2, 3), (3, 2)])
def test_leaves_in_parts_and_lanes_on_two_axes_change_no_loss_or_gradient(task, lanes):
    circuit, leaves = Differentiable(task.lowered().circuit), random_leaves(task, 6)
    weights = torch.linspace(0, 1, 6 * len(circuit.circuit.roots)).view(-1, *lanes).double()
    epsilon, scale = torch.linspace(0.01, 1, 12).view(2, *lanes).double()
    first, fixed, last = leaves.unflatten(1, lanes).tensor_split([3, 8])

    def outcome(losses):
        return losses, *torch.autograd.grad((losses * scale).sum(), [first, last])

    parts = first.requires_grad_(), fixed, last.requires_grad_()
    wanted = outcome(-(weights * (circuit(torch.cat(parts)) + epsilon).log()).sum(0))
    torch.testing.assert_close(outcome(circuit.log_loss(parts, weights, epsilon)[0]), wanted)


@pytest.mark.parametrize("lanes", [1, 33, 2001])
def test_threads_and_odd_lane_counts_change_nothing(lanes):
    task = terpy.load("block_decrement")
    circuit, leaves = task.lowered().circuit, random_leaves(task, lanes)
    with Hardware("cpu", 3).in_torch():
        roots = ThreadedEvaluator(circuit)(leaves.float())
    exact = TorchEvaluator(circuit, leaves.device)(leaves)
    torch.testing.assert_close(roots, exact.float(), atol=1e-4, rtol=0)


def test_the_callers_floating_point_mode_is_put_back(task):
    Differentiable(task.lowered().circuit)(random_leaves(task, 1).float())
    assert np.float32(1e-30) * np.float32(1e-10) > 0


def test_a_layer_reads_only_earlier_layers(task):
    layered = Layered.of(with_gradient(task.lowered().circuit, logarithmic=True))
    circuit = layered.circuit
    circuit.verify()
    assert layered.bounds[-1] == circuit.nodes - circuit.first_inner
    for first, end in pairwise(layered.bounds):
        terms = slice(circuit.starts[first], circuit.starts[end])
        assert (
            max(circuit.left[terms].max(), circuit.right[terms].max()) < circuit.first_inner + first
        )
        assert (np.diff(circuit.starts[first : end + 1], 2) <= 0).all()


def test_a_circuit_prints():
    task = terpy.parse("input a, b: bool\noutput y: bool\ny = a != b")
    assert str(task.lowered().circuit).split("\n")[1:] == [
        "n6 = n4·n2 + n5·n3",
        "n7 = n5·n2 + n4·n3",
        "roots: n6 n7",
    ]


def with_weights(task, circuit, lanes):
    """Leaves for the circuit of its gradient."""
    leaves = random_leaves(task, lanes)
    weights = torch.linspace(1, 0.1, circuit.leaves - len(leaves))
    return torch.cat([leaves, weights[:, None].expand(-1, lanes)])


def check_triton(device, lanes=70, task=None):
    from terpy.circuit.gpu import TritonEvaluator

    task = task or terpy.load("turing_invert", CELLS=3, STEPS=3)
    circuit = with_gradient(task.lowered().circuit, logarithmic=True)
    leaves = with_weights(task, circuit, lanes).to(device)
    roots = TritonEvaluator(circuit, leaves.device)(leaves.float())
    exact = TorchEvaluator(circuit, leaves.device)(leaves)
    torch.testing.assert_close(roots, exact.float(), atol=1e-3, rtol=1e-3)


def test_the_triton_kernel_under_its_interpreter():
    pytest.importorskip("triton")
    code = (
        f"from {__name__} import check_triton, check_functions_in_triton\n"
        "check_triton('cpu'), check_functions_in_triton('cpu')"
    )
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True
    )


@pytest.mark.parametrize("has_functions", [False, True])
def test_the_triton_kernel_compiles_for_a_card(tmp_path, monkeypatch, has_functions):
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    from terpy.circuit import gpu

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    kinds = ["*fp32"] * 3 + ["*i32"] * 5 + ["i32"] * 5 + ["constexpr"] * 3
    source = triton.compiler.ASTSource(
        gpu.evaluate,
        dict(zip(gpu.evaluate.arg_names, kinds, strict=True)),
        {"width": gpu.LANES, "height": gpu.TILE, "has_functions": has_functions},
    )
    code = triton.compile(source, GPUTarget("cuda", 90, 32), gpu.OPTIONS).asm["ptx"]
    assert "bar.sync" in code
    # That kind of load could miss what another thread has just stored. The sine uses it, but only
    # for a constant table.
    assert ("ld.global.nc" in code) == ("__cudart_i2opi_f" in code) == has_functions
