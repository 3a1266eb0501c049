"""Grammars under gradients."""

from itertools import product

import numpy as np
import pytest
import torch

import terpy
from terpy.estimators import ESTIMATORS
from terpy.language.productions import Capacity
from terpy.relaxed.module import TaskModule
from tests.circuit.test_lowering import over_generated
from tests.grammars import tasks

LOWEST_BIT_OFF = """const M = 2 ** 4
type Word = int(M)
input x: Word
output y: Word
grammar f(v: Word) -> Word limit 3:
    e: Word = choose(v, 1, (e + e) % M, (e - e) % M, e & e, e | e)
y = f(x)
spec: y = x & ((x - 1) % M)
"""
FORMULA = """input x: bool[3]
output y: bool
grammar f(p: bool, q: bool, r: bool) -> bool limit 3:
    d: bool = choose(c, d or d)
    c: bool = choose(p, q, r, c and c)
y = f(x[0], x[1], x[2])
spec: y = x[0] and x[1] or x[2]
"""
TASKS = {
    "one-hot": terpy.parse(LOWEST_BIT_OFF),
    "binary": terpy.parse(LOWEST_BIT_OFF, M=2**8),
    "two nonterminals": terpy.parse(FORMULA),
}


@pytest.mark.parametrize("method", ESTIMATORS)
@pytest.mark.parametrize("name", TASKS)
def test_every_gradient_method_solves(name, method):
    result = terpy.solve(TASKS[name], method=method, steps=2000, threads=1, seed=1)
    assert result.status == "verified"


@pytest.mark.parametrize(("bits", "method"), [*product([4, 8], ESTIMATORS), (32, "gumbel")])
def test_every_gradient_method_fits_a_module(bits, method):
    model = terpy.parse(LOWEST_BIT_OFF, M=2**bits).module(method, restarts=64, seed=0)
    x = np.random.default_rng(0).integers(2**bits, size=12)
    batch, optimizer = model.batch({"x": x, "y": x & (x - 1)}), terpy.optimizer(model)
    for _ in range(1000):
        optimizer.zero_grad()
        model.loss(batch).backward()
        optimizer.step()
        if not model.mistakes(batch).all():
            break
    assert (model.result().predict({"x": x})["y"] == x & (x - 1)).all()


def test_a_module_asks_for_a_limit_but_a_result_s_does_not():
    task = terpy.parse(FORMULA.replace(" limit 3", ""))
    with pytest.raises(terpy.TerpyError, match=r"(?s):3:.*the grammar 'f' needs a limit"):
        task.module()
    chances = terpy.solve(task).predict_proba({"x": [[1, 1, 0], [1, 0, 0]]})["y"]
    assert chances.tolist() == [[0, 1], [1, 0]]


def test_gradients_match_finite_differences():
    generator = torch.Generator().manual_seed(0)
    batch = {"a": [0, 1, 2, 3], "b": [2, -1, 0, 1], "y": [1, 2, 3, 0]}

    def agree(task):
        model = TaskModule(task.resized(Capacity(3)), "surrogate", 2, {}, 0).double()
        weights = list(model.parameters())
        slopes = torch.autograd.grad(model.loss(batch), weights, materialize_grads=True)
        ways = [torch.randn(w.shape, dtype=w.dtype, generator=generator) for w in weights]

        @torch.no_grad()
        def loss_after(step):
            for weight, way in zip(weights, ways, strict=True):
                weight += step * way
            return float(model.loss(batch))

        slope = float(sum((own * way).sum() for own, way in zip(slopes, ways, strict=True)))
        assert (loss_after(1e-6) - loss_after(-2e-6)) / 2e-6 == pytest.approx(slope, 1e-5, 1e-6)
        return abs(slope) > 1e-3

    assert np.mean(over_generated(tasks(), 20, agree)) > 0.5
