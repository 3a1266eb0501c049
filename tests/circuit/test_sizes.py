"""How small lowering makes a circuit, and that sharing work changes no chance."""

import itertools

import numpy as np
import pytest

import terpy
from terpy.circuit.derivative import with_gradient
from terpy.circuit.lowering.program import lower_as
from terpy.circuit.representation import ONE_HOT
from terpy.circuit.tape import Tape
from terpy.language import limits
from terpy.language.diagnostics import LimitError


def choice_among(expressions, size):
    expressions = expressions.split(";")
    cases = "".join(
        f"    case {at}: y = ({each}) % {size}\n" for at, each in enumerate(expressions)
    )
    ports = f"input op: int({len(expressions)})\ninput a, b: int({size})\noutput y: int({size})\n"
    return terpy.parse(f"{ports}match op:\n{cases}").lowered().circuit


@pytest.mark.parametrize(
    "expressions",
    [
        "a + b; a - b; a + 1; a; 0",
        "a - b; b - a; b + 2; b; a * b",
        "a + b; a + 1; b + 1; a < b; a + b + 1",
        "a < b; a >= b; a == b; a != b",
        "min(a, b); max(a, b); a // (b + 1); a & b",
        "(a + b) // 3; a + b",
    ],
)
def test_a_choice_among_operators_has_the_true_chances(expressions):
    functions = [eval(f"lambda a, b: {each}") for each in expressions.split(";")]
    rng = np.random.default_rng(0)
    op, a, b = (rng.dirichlet(np.ones(size)) for size in (len(functions), 7, 7))
    expected = np.zeros(7)
    for at, x, y in itertools.product(range(len(functions)), range(7), range(7)):
        expected[functions[at](x, y) % 7] += op[at] * a[x] * b[y]
    roots = Tape.of(choice_among(expressions, 7))(np.concatenate([op, a, b])[:, None])
    assert roots[:, 0] == pytest.approx(expected)


def test_a_choice_among_sums_and_differences_is_one_convolution():
    assert choice_among("a + b; a - b; b + a + 3; a + 1; a", 20).terms < 1.2 * 20**2


@pytest.mark.parametrize("expression", ["a < b", "a == b", "min(a, b)"])
def test_a_comparison_is_linear(expression):
    text = f"input a, b: int(100)\noutput y: int(100)\ny = {expression}"
    assert terpy.parse(text).lowered().circuit.terms < 10 * 100


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("turing_decrement", 4_100),
        ("block_decrement", 21_500),
        ("assembly_list_k", 41_000),
        ("list_sum_squares", 12_500),
        ("stack_polynomial", 7_500),
        ("math", 37_000),
    ],
)
def test_the_gradients_circuit_stays_small(name, most):
    assert with_gradient(terpy.load(name).lowered().circuit, True).terms < most


@pytest.mark.parametrize("step", ["y + (x[i] < x[i + 1])", "y + (min(x[i], x[i + 1]) > 5)"])
def test_the_work_of_comparing_counts_towards_the_limit(step, monkeypatch):
    task = terpy.parse(
        f"input x: int(100)[9]\noutput y: int(9)\ny = 0\nfor i in range(8): y = {step}"
    )
    assert lower_as(ONE_HOT, task.program, lambda: None).circuit.terms < 10_000
    monkeypatch.setattr(limits, "TERMS", 30_000)
    with pytest.raises(LimitError):
        lower_as(ONE_HOT, task.program, lambda: None)
