"""Gradient search on very many unknowns."""

import numpy as np
import pytest
import torch

import terpy
from terpy.circuit.autograd import Differentiable
from terpy.circuit.space import Space
from terpy.estimators import ESTIMATORS
from terpy.runtime.budget import StoppedError
from terpy.search.gradient import Gradient
from terpy.search.problem import Problem
from terpy.search.searcher import Setup
from terpy.search.step_sizes import MOST_FLOATS
from terpy.spec.dataset import Dataset


def copying(cells):
    task = terpy.parse(f"param t: bool[{cells}]\noutput y: bool[{cells}]\ny = t")
    examples = Dataset(task.program, {"y": np.ones((1, cells), bool)}).examples
    return Problem(Space.of(task.lowered()), examples)


@pytest.mark.parametrize("method", ESTIMATORS)
@pytest.mark.parametrize("allowed", [1, 3])
def test_no_method_runs_the_circuit_twice_without_a_look_at_the_budget(
    method, allowed, monkeypatch
):
    problem, runs, run = copying(300), [], Differentiable.run

    def counted(self, which, *leaves):
        runs.extend([which] * (which != "backward"))
        return run(self, which, *leaves)

    def interrupt():
        if len(runs) >= allowed:
            raise StoppedError

    monkeypatch.setattr(Differentiable, "run", counted)
    setup = Setup(problem.space, method, np.random.default_rng(0), 2, interrupt=interrupt)
    with pytest.raises(StoppedError):
        Gradient(setup).advance(problem, 9, 100)
    assert len(runs) == allowed


def test_the_linearised_costs_have_the_gradient_of_the_costs():
    problem = copying(3)
    searcher = Gradient(Setup(problem.space, "gumbel", np.random.default_rng(0), 2))
    searcher.advance(problem, 0.001, 1)
    objective = searcher.descent.minibatches[0].objective
    leaves = searcher.descent.choices.blocks()
    others = torch.arange(6.0).view(3, 2), torch.tensor([0.1, 0.2])
    both = objective.linearised(leaves, *others), objective.costs(leaves, *others)
    torch.testing.assert_close(*((torch.autograd.grad(c.sum(), leaves), r) for c, r in both))


@pytest.mark.parametrize("method", ["surrogate", "ste"])
def test_a_descent_feeds_each_leaf_from_its_own_choice(method):
    task = terpy.load("block_decrement")
    examples = Dataset(task.program).spec.sample(1, np.random.default_rng(0))
    problem = Problem(Space.of(task.lowered()), examples)
    searcher = Gradient(Setup(problem.space, method, np.random.default_rng(0), 2))
    searcher.advance(problem, 0.001, 1)
    choices, objective = searcher.descent.choices, searcher.descent.minibatches[0].objective
    roots = objective.circuit(torch.cat(choices.blocks()))
    torch.testing.assert_close(roots, Differentiable(problem.circuit)(choices()))


def test_memory_does_not_grow_with_cells_times_observations():
    problem = copying(60_000)
    searcher = Gradient(Setup(problem.space, "reinforce", np.random.default_rng(0)))
    assert searcher.advance(problem, 0.01, 1).steps == 1
    assert searcher.descent.minibatches[0].objective.reach.nbytes < 100e6
    assert searcher.descent.tuning.restarts * 3 * 60_000 <= MOST_FLOATS


def descent_on(name, method, examples):
    task = terpy.load(name)
    drawn = Dataset(task.program).spec.sample(examples, np.random.default_rng(0))
    problem = Problem(Space.of(task.lowered()), drawn)
    searcher = Gradient(Setup(problem.space, method, np.random.default_rng(0), 4))
    searcher.advance(problem, 0.001, 3)
    return searcher.descent


def test_minibatches_share_out_the_observations():
    descent = descent_on("block_decrement", "gumbel", 16)
    leaves = descent.choices.chances()
    blocks = leaves[descent.choices.rows.argsort()]
    parts = torch.cat([batch.objective.circuit(blocks) for batch in descent.minibatches])
    whole = Differentiable(descent.problem.circuit)(leaves)
    assert len(descent.minibatches) > 1
    assert torch.isclose(whole[:, None], parts).all(-1).any(1).all()
    assert torch.isclose(parts[:, None], whole).all(-1).any(1).all()


@pytest.mark.parametrize("method", ["gumbel", "ste-noise", "bop-noise"])
def test_a_copy_has_all_that_its_source_has_learned(method):
    descent = descent_on("two_bit_adder", method, 8)
    states = [s for part in descent.optimizer.parts for s in part.state.values()]
    learned = [descent.weights.T, *descent.parameters, *(t for s in states for t in s.values())]
    before = [tensor.clone() for tensor in learned]
    descent.copy(np.array([0, 1]), np.array([1, 3]))
    for old, new in zip(before, learned, strict=True):
        assert torch.equal(new, old[[1, 3, 2, 3]])


@pytest.mark.parametrize("method", ["ste-noise", "bop-noise"])
def test_learned_noise_never_dies_away(method):
    descent = descent_on("two_bit_adder", method, 8)
    for choice in descent.choices.parts:
        choice.noise.data.zero_()
    assert descent.choices().min() > 0


@pytest.mark.parametrize("method", ["gumbel", "ste-noise", "bop-noise"])
def test_a_method_learns_a_circuit_that_chance_would_not_find(method):
    result = terpy.solve(terpy.load("two_bit_adder"), method=method, threads=1, steps=20_000)
    assert (result.status, result.method) == ("verified", method)
