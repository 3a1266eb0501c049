"""The circuit against the reference interpreter, on generated programs."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings

import terpy
from terpy.circuit.autograd import Differentiable
from tests import agreement
from tests.programs import programs, programs_with_costs, specs, without_hints


def random_leaves(task, lanes, seed=0):
    generator = torch.Generator().manual_seed(seed)
    sizes = [*task.lowered().layout.choices.sizes, *task.lowered().layout.inputs.sizes.tolist()]
    logits = [torch.randn(size, lanes, generator=generator, dtype=torch.float64) for size in sizes]
    return torch.cat([each.softmax(0) for each in logits])


def over_generated(texts, count, check):
    """What `check` gives for each of so many generated tasks."""
    results = []

    @settings(max_examples=count)
    @given(texts)
    def run(text):
        results.append(check(terpy.parse(text)))

    run()
    return results


def evaluators_agree(task):
    return agreement.check_evaluators(task, np.random.default_rng(0))


def test_at_one_hot_points_every_evaluator_agrees_with_the_interpreter():
    faultless = np.mean(over_generated(programs, 100, evaluators_agree))
    # A run that faults has no outputs to compare, but some must fault.
    assert 0.5 < faultless < 0.95


def test_the_bounds_of_a_cost_agree_with_the_interpreter():
    def faulting_costs(task):
        evaluators_agree(task)
        candidates, _, _ = agreement.random_runs(task, np.random.default_rng(0))
        return [agreement.cost_of(task.program, candidate) is None for candidate in candidates]

    assert 0.05 < np.mean(over_generated(programs_with_costs, 40, faulting_costs)) < 0.5


@settings(max_examples=40)
@given(programs)
def test_constants_and_clauses_agree_with_the_interpreter(text):
    agreement.check_search_encodings(terpy.parse(text), np.random.default_rng(0))


def test_a_spec_has_one_domain_in_the_circuit_and_the_interpreter():
    assert 0.7 < np.mean(over_generated(specs, 40, agreement.check_spec)) < 1


@settings(max_examples=30)
@given(programs)
def test_hints_never_change_the_discrete_meaning(text):
    hinted, plain = terpy.parse(text), terpy.parse(without_hints(text))
    sizes = [*plain.lowered().layout.choices.sizes, *plain.lowered().layout.inputs.sizes.tolist()]
    positions = np.random.default_rng(0).integers(sizes, size=(64, len(sizes)))
    leaves = torch.tensor(agreement.one_hot_cells(positions, sizes).T).float()
    values = sum(plain.lowered().layout.outputs.sizes.tolist())
    first, second = (Differentiable(task.lowered().circuit)(leaves) for task in (hinted, plain))
    fine = first[values:].prod(0)
    assert torch.equal(fine, second[values:].prod(0))
    assert torch.equal(first[:values] * fine, second[:values] * fine)


@settings(max_examples=40)
@given(programs)
def test_distributions_sum_to_one(text):
    task = terpy.parse(text)
    roots = Differentiable(task.lowered().circuit)(random_leaves(task, 4).float())
    assert ((roots >= 0) & (roots <= 1.001)).all()
    sizes = task.lowered().layout.outputs.sizes.tolist()
    for cell in roots[: sum(sizes)].split(sizes):
        torch.testing.assert_close(cell.sum(0), torch.ones(4), atol=1e-4, rtol=0)


def assert_gradients_match(task):
    circuit, leaves = Differentiable(task.lowered().circuit), random_leaves(task, 3)
    weights = torch.rand(len(circuit.circuit.roots), 3, generator=torch.Generator().manual_seed(0))
    sizes = [
        int(size)
        for size in (
            *task.lowered().layout.choices.sizes,
            *task.lowered().layout.inputs.sizes.tolist(),
        )
    ]
    gradients = []
    for dtype in (torch.float32, torch.float64):
        logits = leaves.log().to(dtype).requires_grad_()
        chances = torch.cat([part.softmax(0) for part in logits.split(sizes)])
        epsilon = torch.full((3,), 1e-4, dtype=dtype)
        circuit.log_loss([chances], weights.to(dtype), epsilon)[0].sum().backward()
        gradients.append(logits.grad.double())
    assert (gradients[0] - gradients[1]).norm() <= 1e-3 * gradients[1].norm() + 1e-4


@settings(max_examples=25)
@given(programs)
def test_float32_gradients_match_float64(text):
    assert_gradients_match(terpy.parse(text))


@pytest.mark.parametrize("steps", [27, 120])
def test_gradients_survive_the_longest_loops(steps):
    assert_gradients_match(terpy.load("assembly_decrement", STEPS=steps))


def output_chances(body):
    model = terpy.parse("input x, w: int(3)\noutput y: int(-2, 3)\n" + body).module(restarts=1)
    x, w = torch.tensor([[0.2, 0.3, 0.5]]), torch.tensor([[0.6, 0.1, 0.3]])
    return model(x=x, w=w)["y"][0, 0].tolist(), model.faultless(x=x, w=w).item()


@pytest.mark.parametrize(
    ("body", "exact"),
    [
        ("y = x - x", [0, 0, 1, 0, 0]),
        ("y = (x + w) - x", [0, 0, 0.6, 0.1, 0.3]),
        ("let twice = 2 * x\ny = twice - x", [0, 0, 0.2, 0.3, 0.5]),
        ("y = 0\nif x != 2: y = [1, 2][x]", [0, 0, 0.5, 0.2, 0.3]),
        ("y = 0\nif x > 0 and w > 0: y = 1 // x // w", [0, 0, 0.97, 0.03, 0]),
        ("y = x\nwhile y > 0 limit 2: y -= 1", [0, 0, 1, 0, 0]),
        ("with x:\n    let s = x + w\n    y = s - x", [0, 0, 0.6, 0.1, 0.3]),
        ("var s: int(5) = w\njoint s, x\ns += x\ny = s - x", [0, 0, 0.6, 0.1, 0.3]),
    ],
)
def test_the_relaxation_is_exact_where_it_narrows_or_is_hinted(body, exact):
    chances, faultless = output_chances(body)
    assert chances == pytest.approx(exact, abs=1e-6)
    assert faultless == pytest.approx(1)


def test_a_long_chain_of_values_that_nothing_reads_on_the_way():
    body = "y = 0\nfor i in range(3000):\n    if x > 0: y = (y + 1) % 3"
    assert sum(output_chances(body)[0]) == pytest.approx(1)


def test_a_write_at_an_unknown_index_is_linear():
    text = "const N = 9\ninput i, j: int(N)\noutput y: bool\nvar a: bool[N] = 0\na[i] = 1\ny = a[j]"
    small, large = (terpy.parse(text, N=n).lowered().circuit.terms for n in (50, 500))
    assert large < 11 * small


@pytest.mark.parametrize("cost", ["6 // b", "[6, 3][b - 1]", "checked(b)"])
def test_no_bound_holds_where_the_cost_faults(cost):
    checked = "def checked(v):\n    require v > 0\n    return 9 - 3 * v\n"
    lowered = terpy.parse(f"param b: int(3)\n{checked}minimize {cost}").lowered()
    layout = lowered.layout
    roots = layout.split_roots(Differentiable(lowered.circuit)(torch.eye(3)))
    held = [
        [b for b, root in zip(layout.bounds, lane, strict=True) if root] for lane in roots.bounds.T
    ]
    assert [min(bounds, default=None) for bounds in held] == [None, 6, 3]
    assert layout.faults == 0
