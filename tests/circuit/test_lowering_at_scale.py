"""Lowering programs that are huge or deep: it can be interrupted, and it leaves nothing behind."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest

import terpy
from terpy.circuit.lowering import lower
from terpy.circuit.lowering.deferred import Distribution
from terpy.circuit.lowering.spec import lower_spec
from terpy.circuit.representation import ONE_HOT
from terpy.language import limits
from terpy.runtime.budget import StoppedError
from tests import agreement

MOST_CALLS = 40_000
"""Of Python and C functions between two interrupts. Each program here makes over twice that."""

LONG_STEPS = {
    "one operator": "input a, b: int(400)\ny = a & b == 1",
    "unknowns": "param t: int(4)[200000]\ny = t[0] == 1",
    "inputs": "input t: bool[400, 400]\ny = t[0, 0]",
    "a comprehension": "y = len([i * i for i in range(20000)]) > 0",
    "a reduction": "y = sum(range(40000)) > 0",
    "comparing arrays": "var a: bool[20000] = 0\ny = a == a",
    "checking an array": "var a: int(3)[50000] = 0\nvar b: bool[50000] = a\ny = b[0]",
    "a join": "var a: bool[60000] = 0\nif choose(bool): a[0] = 1\ny = a[0]",
    "a row": "var a: bool[2, 30000] = 0\nlet row = a[choose(bool)]\ny = row[0]",
    "a write": "var a: bool[2, 20000] = 0\na[choose(bool)] = 1\ny = 1",
    "a loop in a call": (
        "def f(n):\n    var s: bool = 0\n    for i in range(n): s = not s\n    return s\n"
        "y = f(50000)"
    ),
    "a while loop in a call": (
        "def f(n):\n    var i: int(20001) = 0\n    while i < n limit 20000: i += 1\n    return i\n"
        "y = f(20000) > 0"
    ),
    "a comprehension in a call": (
        "def f(n):\n    return len([-i for i in range(n)])\ny = f(80000) > 0"
    ),
    "a deferred mixture": (
        "param t: int(300)[300]\noutput z: int(300)\nz = t[choose(int(300))]\ny = 1"
    ),
    "a wide product": "input a, b: int(2 ** 71)\ny = a * b > 5",
    "a very wide sum": "input a, b: int(2 ** 1001)\ny = a + b > 5",
    "wide inputs": "input t: int(2 ** 20)[3000]\noutput z: int(2 ** 20)[3000]\nz = t\ny = 1",
    "output roots": "output z: bool[60000]\nz = choose(bool)\ny = 1",
}


def calls_between_interrupts(lowering, text):
    """Work is counted in function calls, which unlike seconds are the same on every run."""
    program, counts = terpy.parse("output y: bool\n" + text).program, [0]
    lower(terpy.parse("output y: bool\ny = choose(bool)").program)  # Compiles the kernels.

    def count(_, event, __):
        counts[-1] += event in ("call", "c_call")

    sys.setprofile(count)
    try:
        lowering(program, lambda: counts.append(0))
    finally:
        sys.setprofile(None)
    return counts


@pytest.mark.parametrize("text", LONG_STEPS.values(), ids=LONG_STEPS)
def test_no_long_step_goes_uninterrupted(text):
    counts = calls_between_interrupts(lower, text)
    assert max(counts) < MOST_CALLS < sum(counts) / 2


def test_no_long_step_of_a_spec_goes_uninterrupted():
    def lowering(program, interrupt):
        lower_spec(program, ONE_HOT, interrupt)

    counts = calls_between_interrupts(lowering, "input t: bool[20000]\ny = 1\nspec: y = t[0]")
    assert max(counts) < MOST_CALLS < sum(counts) / 2


def test_an_interrupt_at_any_point_leaves_nothing_behind():
    text = (
        "input x: int(3)[40]\noutput y: int(3)\nvar a: int(3)[3] = 0\n"
        "def f(v):\n    if v > 1: return 0\n    return v + 1\n"
        "for v in x:\n    with v: a[v] = f(a[0])\ny = a[1]"
    )
    program, calls = terpy.parse(text).program, []
    lower(program, lambda: calls.append(None))
    gc.collect()
    errors = []
    for allowed in range(0, len(calls), len(calls) // 20):
        left = iter(range(allowed))

        def interrupt(left=left):
            if next(left, None) is None:
                raise StoppedError

        with pytest.raises(StoppedError) as caught:
            lower(program, interrupt)
        assert gc.isenabled()
        errors.append(caught.value)
    # The errors' tracebacks may hold the few operands of the step that each cut short.
    alive = sum(issubclass(type(each), Distribution) for each in gc.get_objects())
    assert alive < 10 * len(errors)


def test_unknowns_that_nothing_reads_take_little_memory():
    cells = 100_000
    text = f"input x: int(4)\noutput y: int(4)\nparam t: int(4)[{cells}]\ny = t[x]"
    program = terpy.parse(text).program
    assert lower(program).circuit.leaves == 4 * cells + 4
    tracemalloc.start()
    try:
        lower(program)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 300 * cells


def nested(headers, last):
    lines = [*headers, last]
    return "".join(" " * depth + line + "\n" for depth, line in enumerate(lines))


LEVELS = range(limits.NESTING - 1)
LONG_SUM = "y = (" + " + ".join(f"x[{i % 3}]" for i in LEVELS[1:]) + ") % 3"
DEEP = {
    "if": nested([f"if x[{i}]:" for i in LEVELS], LONG_SUM),
    "with": "joint y, w\n" + nested(["with y, w:" for _ in LEVELS], LONG_SUM),
    "match": "joint y, w\n" + nested(["match w:", "case _:"] * len(LEVELS), LONG_SUM),
    "conditions": "if " + " and ".join(f"x[{i}]" for i in LEVELS) + ": y = 1",
    "choices": "y = " + "".join(f"{i % 3} if x[{i}] else " for i in LEVELS) + "w",
}


@pytest.mark.parametrize("body", DEEP.values(), ids=DEEP)
def test_a_program_may_be_as_deep_as_the_language_allows(body):
    task = terpy.parse("input x: bool[100]\ninput w: int(3)\noutput y: int(3)\ny = w\n" + body)
    assert agreement.check_evaluators(task, np.random.default_rng(0)) == 1
