"""Lowering by reachable states, which takes over where mean-field lowering is too large."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest
import torch

import terpy
from terpy.circuit.autograd import Differentiable
from terpy.circuit.lowering import lower
from terpy.circuit.lowering.program import lower_with
from terpy.circuit.lowering.states import lower_by_states, splitting
from terpy.circuit.one_hot import OneHot
from terpy.circuit.pruning import pruned
from terpy.language import limits
from terpy.language.diagnostics import LimitError
from tests import agreement
from tests.circuit.test_lowering import over_generated
from tests.circuit.test_lowering_at_scale import DEEP, MOST_CALLS, calls_between_interrupts
from tests.programs import programs, programs_with_costs


def by_states(program, interrupt=lambda: None):
    return lower_with(lower_by_states, program, interrupt, blending=True)


def forced(task):
    lowered = by_states(task.program)
    task.lowered = lambda *_, **__: lowered
    return task


def agrees(task):
    return agreement.check_evaluators(forced(task), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("texts", "count"), [(programs, 150), (programs_with_costs, 30)], ids=["plain", "costs"]
)
def test_at_one_hot_points_it_agrees_with_the_interpreter(texts, count, monkeypatch):
    def faultless_share(task):
        with suppress(LimitError):
            share = agrees(task)
            check_endings(task.lowered())
            return share

    # Some programs have too many states, and need not take long to say so.
    monkeypatch.setattr(splitting, "MOST_STEPS", 500_000)
    shares = [share for share in over_generated(texts, count, faultless_share) if share is not None]
    assert len(shares) > count / 2
    assert 0.5 < np.mean(shares) < 0.95


def check_endings(lowered):
    """A run with no fault reaches one ending, which has its outputs."""
    layout, endings = lowered.layout, lowered.endings
    cells = OneHot([*layout.choices.sizes, *layout.inputs.sizes])
    positions = np.random.default_rng(0).integers(cells.sizes, size=(32, cells.cells))
    leaves = torch.tensor(cells.encode(positions)).float()
    outputs, faultless, *_ = layout.split_roots(Differentiable(lowered.circuit)(leaves))
    fine = faultless.prod(0)
    if endings is None:
        assert not fine.any()
        return
    reached = Differentiable(pruned(lowered.circuit, endings.chances))(leaves)
    assert reached.sum(0).equal(fine)
    rows = torch.tensor(layout.outputs.encode(endings.positions)).float()
    assert (rows @ reached).equal(outputs * fine)


CALLS = {
    "an early return keeps what a later line overwrites": (
        "var s: int(4) = x[0]\ndef f():\n    if x[1] > 1: return\n    s = 0\nf()\ny = s"
    ),
    "a call among its own arguments": (
        "def f(a, b): return (a + 2 * b + x[0]) % 4\ny = f(x[1], f(x[2], 1))"
    ),
    "a return from loops, or none": (
        "def f(a):\n    for v in a:\n        while v > n limit 1: return v\ny = f(x)"
    ),
    "a call that is returned": (
        "def f(a): return a[n]\ndef g(a): return f([a[2], a[0], n, 1])\ny = g(x)"
    ),
    "a call stored at an index": (
        "def f(a): return a[0] + a[1]\nvar b: int(4)[3] = x\nb[n] = f(x)\ny = max(b)"
    ),
    "a loop over items that differ": "y = 0\nfor v in [n + 0, x[1], y]: y = (2 * y + v) % 4",
    "a loop that passes its limit": "y = n\nwhile y != x[0] limit 2: y = (y + 1) % 4",
    "whole arrays": "let a = [x[1], n, x[0]]\nvar b: int(3)[3] = a\ny = (a == x) + (b[0] in x)",
    "an output left unassigned": "if n > 0: y = x[0]",
}


@pytest.mark.parametrize("body", CALLS.values(), ids=CALLS)
def test_calls_and_loops_agree_with_the_interpreter(body):
    task = forced(terpy.parse("input x: int(4)[3]\ninput n: int(4)\noutput y: int(4)\n" + body))
    rng = np.random.default_rng(0)
    assert max(agreement.check_evaluators(task, rng) for _ in range(10)) > 0


@pytest.mark.parametrize("name", ["if", "match"])
def test_a_program_may_be_as_deep_as_the_language_allows(name):
    header = "input x: bool[100]\ninput w: int(3)\noutput y: int(3)\ny = w\n"
    assert agrees(terpy.parse(header + DEEP[name])) == 1


def test_a_program_that_is_too_large_for_mean_field_gets_its_true_distribution():
    text = (
        "input x: int(4)[5]\noutput y: bool\nvar a: int(1024) = 0\nvar b: int(1024) = 0\n"
        "for v in x:\n    a = 4 * a + v\n    b = 4 * b + 3 - v\n"
        "y = (a * 1024 + b) % 7 == 0"
    )
    lowered = lower(terpy.parse(text).program)
    assert lowered.endings is not None
    chances = torch.rand(5, 4, generator=torch.Generator().manual_seed(0)).double().softmax(1)
    expected = sum(
        chances[range(5), digits].prod()
        for a, digits in enumerate(product(range(4), repeat=5))
        if (a * 1024 + 1023 - a) % 7 == 0
    )
    assert Differentiable(lowered.circuit)(chances.reshape(-1, 1))[1, 0] == pytest.approx(expected)


def test_states_merge_once_a_variable_is_dead():
    def terms(length):
        text = (
            f"input x: int(4)[{length}]\noutput y: bool\n"
            "def odd(a):\n    var s: bool = 0\n    for v in a:\n        let d = v\n"
            "        s = (s + d) % 2\n    return s\ny = odd([v for v in x])"
        )
        return by_states(terpy.parse(text).program).circuit.terms

    assert terms(400) - terms(200) <= 200 * 2 * 4


def test_a_program_that_mean_field_lowers_is_left_to_it():
    assert terpy.load("full_adder").lowered().endings is None


WIDE = "input x: int(300)[3]\noutput y: bool\nlet a = x[0] * 300 + x[1]\ny = (a + x[2]) % 7 == 0"


def test_where_both_are_too_large_the_arithmetic_is_in_binary():
    lowered = lower(terpy.parse(WIDE).program)
    assert lowered.representation.binary and lowered.endings is None


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (limits, "VALUES", "1,000 values"),
        (limits, "TERMS", "1,000 terms"),
        (splitting, "MOST_STEPS", "1,000 steps"),
    ],
)
def test_each_limit_holds(module, limit, message, monkeypatch):
    program = terpy.parse(WIDE.replace("300", "40")).program
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(LimitError, match=f":[34]:.*{message}"):
        by_states(program)


LONG_STEPS = {
    "one statement": "input a: int(150)[2]\ny = a[0] & a[1] == 1",
    "many states": "input a, b: int(100)\nlet c = a * 100 + b\nlet d = c + 1\ny = d > 7",
    "many endings": "input a, b: int(60)\noutput z: int(3600)\nz = a * 60 + b\ny = 1",
    "a comprehension": "y = len([i * i for i in range(20000)]) > 0",
    "a loop in a call": (
        "def f(n):\n    var s: bool = 0\n    for i in range(n): s = not s\n    return s\n"
        "y = f(50000)"
    ),
}


@pytest.mark.parametrize("text", LONG_STEPS.values(), ids=LONG_STEPS)
def test_no_long_step_goes_uninterrupted(text):
    counts = calls_between_interrupts(by_states, text)
    assert max(counts) < MOST_CALLS < sum(counts) / 2
