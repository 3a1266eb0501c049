"""Searching, and what each status promises."""

import json
from itertools import product

import numpy as np
import pytest

import terpy
from terpy.estimators import ESTIMATORS
from terpy.search.methods import WITHOUT_GRADIENT

METHODS = ["auto", *ESTIMATORS, *WITHOUT_GRADIENT]
ARITHMETIC = """
enum Op: ADD, SUB, MUL
input a, b: int(7)
output y: int(7)
param op: Op

match op:
    case ADD: y = (a + b) % 7
    case SUB: y = (a - b) % 7
    case MUL: y = (a * b + choose(int(7))) % 7

example a = 2, b = 3 -> y = 0
example a = 3, b = 3 -> y = 3
"""
IMPOSSIBLE = terpy.load("full_adder", GATES=2)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_solves_a_small_task(method):
    result = terpy.solve("turing_prepend", method, steps=3000, timeout=None)
    assert result.status == "verified"
    assert result.method == method or method == "auto"
    assert result.checked == 30
    assert result.program(initial_tape=[1, 0, 2, 2, 2]) == {"final_tape": [0, 1, 0, 2, 2]}


@pytest.mark.parametrize("method", ["auto", "anneal", "evolve", "gumbel", "bop-noise", "sat"])
def test_a_seed_and_a_step_budget_fix_the_answer(method):
    runs = [terpy.solve("two_bit_adder", method, seed=seed, steps=30) for seed in (1, 1, 2)]
    assert runs[0].params == runs[1].params
    assert runs[0].steps == 30
    assert method == "sat" or runs[0].params != runs[2].params


def test_the_adder_is_right_on_every_input():
    program = terpy.solve("two_bit_adder").program
    for a, b in product(range(4), repeat=2):
        bits = program(x=[a // 2, a % 2, b // 2, b % 2])["y"]
        assert 4 * bits[0] + 2 * bits[1] + bits[2] == a + b


def test_examples_alone_can_only_fit():
    result = terpy.solve(terpy.parse(ARITHMETIC))
    assert (result.status, result.params) == ("fits", {"op": "MUL"})
    assert "(a * b + 1) % 7" in result.source
    assert result.listing == "op = MUL\nline 10: choose(int(7)) is 1"


def test_a_puzzle_needs_no_examples():
    queens = terpy.parse(
        "param at: int(12)[12]\nfor i in range(12):\n    for j in range(i):\n"
        "        require at[i] != at[j] and abs(at[i] - at[j]) != i - j"
    )
    at = terpy.solve(queens, "anneal", steps=5000).params["at"]
    assert [len({a + slope * i for i, a in enumerate(at)}) for slope in (-1, 0, 1)] == [12] * 3


def test_given_examples_replace_the_spec():
    result = terpy.solve(
        "full_adder", examples=[{"x": [1, 1, 1], "y": [0, 0]}], test=[{"x": [1, 1, 1], "y": [1, 1]}]
    )
    assert (result.status, result.checked) == ("fits", 1)
    assert result.test == {"examples": 1, "accuracy": 0.0}


NEEDLE = """
const BITS = 18
input x: bool[BITS]
output y: bool
y = choose(false, x[0] and all(x))
spec: y = all(x)
"""


def test_one_counterexample_in_a_large_domain_is_found():
    result = terpy.solve(terpy.parse(NEEDLE))
    assert (result.status, result.checked) == ("verified", 2**18)
    assert result.program(x=[1] * 18) == {"y": True}


def test_only_sat_may_say_that_nothing_fits():
    assert terpy.solve(IMPOSSIBLE, "sat").status == "unsatisfiable"
    assert terpy.solve(IMPOSSIBLE).status == "unsatisfiable"
    result = terpy.solve(IMPOSSIBLE, "anneal", steps=200)
    assert result.status == "unsolved"
    assert "--method sat" in result.advice
    failure = result.failures[0]
    assert result.program(**failure["inputs"]) == failure["got"] != failure["expected"]


def test_a_failure_names_the_faulting_line():
    task = terpy.parse("input a: int(3)\noutput y: int(3)\ny = choose(2, 1) // a\nspec: y = 1")
    faults = [f for f in terpy.solve(task, "anneal", steps=5).failures if "fault" in f]
    assert [(fault["inputs"], fault["line"]) for fault in faults] == [({"a": 0}, 3)]


def test_auto_gives_every_method_a_turn(monkeypatch):
    monkeypatch.setattr("terpy.runtime.costs.TORCH_IMPORT", 0.01)
    seen = set()

    def note(progress):
        seen.add(progress.note.split(":")[0])
        if {"sat", "gumbel"} <= seen:
            raise KeyboardInterrupt

    terpy.solve(terpy.load("two_bit_adder", GATES=6), progress=note, threads=1, steps=10**6)
    assert {"anneal", "sat", "gumbel"} <= seen


def test_ctrl_c_gives_the_best_so_far():
    def interrupt(progress):
        if progress.steps:
            raise KeyboardInterrupt

    result = terpy.solve(IMPOSSIBLE, "anneal", progress=interrupt)
    assert (result.status, result.interrupted) == ("unsolved", True)
    assert terpy.score(result).test["accuracy"] > 0.4


def test_lowering_counts_against_the_timeout():
    result = terpy.solve(terpy.load("block_list_k", STEPS=2000), timeout=0.01)
    assert result.status == "unsolved"
    assert "being built" in result.advice
    assert terpy.parse(result.source)


@pytest.mark.parametrize("method", ["auto", "anneal", "sat", "gumbel"])
def test_minimize_finds_the_cheapest(method, monkeypatch):
    monkeypatch.setattr("terpy.search.cegis.LEAST_PATIENCE", 0.3)
    task = terpy.parse(
        "output y: int(200)\nparam count: int(8)[3]\ny = count[0] + 7 * count[1] + 10 * count[2]\n"
        "example -> y = 24\nminimize sum(count)"
    )
    result = terpy.solve(task, method)
    assert (result.params, result.cost) == ({"count": [0, 2, 1]}, 3)


@pytest.mark.parametrize("method", ["auto", "gumbel", "bop-noise", "sat"])
def test_a_learned_formula_is_simplified(method):
    result = terpy.solve("multiplexer", method, timeout=None, steps=10**5)
    assert result.status == "verified"
    assert 4 <= result.listing.count("\n    ") <= 6
    assert terpy.solve(terpy.parse(result.source)).status == "verified"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "gumble"}, "did you mean 'gumbel'"),
        ({"restarts": 0}, "restarts must be"),
        ({"timeout": -1}, "timeout must be"),
        ({"seed": -1}, "seed must be"),
        ({"device": "abacus"}, "no device"),
        ({"task": "maze"}, "'train' learns"),
        ({"task": terpy.parse("input x: bool")}, "no examples and no spec"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(terpy.TerpyError, match=words):
        terpy.solve(**{"task": "full_adder"} | options)


@pytest.mark.parametrize("method", ["auto", "sat", "evolve"])
def test_a_large_table_costs_only_the_cells_that_can_be_read(method):
    task = "input x: int(9)\noutput y: int(4)\nparam t: int(4)[200000]\ny = t[x]\nspec: y = x % 4"
    result = terpy.solve(terpy.parse(task), method)
    assert (result.status, result.params["t"][:11]) == ("verified", [0, 1, 2, 3] * 2 + [0] * 3)


def test_compare_takes_a_generator_and_numpy_seeds():
    examples = ({"x": [1, 1, 1], "y": [1, 1]} for _ in range(2))
    found = terpy.compare(["full_adder"], ["anneal"], seeds=np.arange(2), examples=examples)
    assert [run["status"] for run in json.loads(json.dumps(found.to_json()))["runs"]] == [
        "fits"
    ] * 2


def test_no_method_is_named_if_the_plainest_program_is_right():
    result = terpy.solve(terpy.parse("output y: bool\ny = choose(bool)\nspec: y = false"))
    assert (result.method, repr(result)) == ("", "<Result verified: task>")
