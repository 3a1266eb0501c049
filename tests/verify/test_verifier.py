"""What each status promises, and the evidence for it."""

import dataclasses
import signal
from unittest.mock import patch

import numpy as np
import pytest

import terpy
from terpy.circuit.one_hot import OneHot
from terpy.runtime.budget import StoppedError
from terpy.spec import packed_draws
from terpy.verify import domain
from terpy.verify.solver import Solver
from tests.verify.cutting import looks_of, stopping_after, stopping_when

SHIFT = "input x: int(8)\noutput y: int(8)\ny = (x + choose(int(8))) % 8\n"
PATTERN = [(n * n + n // 3) % 2 for n in range(40)]
NEEDLE = f"""
const KEY = {PATTERN}
input x: bool[40]
output y: bool
y = choose(false, all([x[39 - i] == KEY[39 - i] for i in range(40)]))
spec: y = x == KEY
"""


@pytest.mark.parametrize("program", [SHIFT, SHIFT + "require x < 8\n"])
@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("let y = (x + 3) % 8", "hides the output"),
        ("require x > 1", "assigns no output"),
        ("if x > 5 and x < 3: y = 1", "found no draw"),
    ],
)
def test_a_spec_that_observes_nothing_is_an_error(program, spec, words):
    with pytest.raises(terpy.TaskError, match=words):
        terpy.solve(terpy.parse(f"{program}spec:\n    {spec}"))


def test_an_observation_is_found_however_rare_and_missed_only_if_there_is_none():
    rare = NEEDLE.replace("spec: y = x == KEY", "spec:\n    if x == KEY: y = true")
    result = terpy.solve(terpy.parse(rare))
    assert (result.status, result.program(x=PATTERN)) == ("verified", {"y": True})
    with pytest.raises(terpy.TaskError, match="no draw of this spec that observes"):
        terpy.solve(terpy.parse(rare.replace("if x == KEY", "if x == KEY and sum(x) == 1")))


def test_a_relation_is_checked_by_require():
    task = terpy.parse(f"{SHIFT}require y % 2 != x % 2\nspec: pass")
    result = terpy.solve(task)
    assert (result.status, result.program(x=2)["y"] % 2) == ("verified", 1)
    assert terpy.solve(task, examples=[{"x": 2}]).status == "fits"


def test_a_needle_in_a_trillion_inputs_is_found_and_the_program_proved():
    result = terpy.solve(terpy.parse(NEEDLE))
    assert (result.status, result.evidence.how) == ("verified", "proved")
    assert result.program(x=PATTERN) == {"y": True}
    assert "proved by SAT" in result.describe()
    assert terpy.score(result).status == "verified"


@pytest.mark.parametrize(
    ("inputs", "right", "corner"),
    [
        ("x: bool[32]", "any(x)", {"x": [0] * 32}),
        ("a, b: int(8192)", "a < 8191 or b < 8191", {"a": 8191, "b": 8191}),
        ("a, b: int(-900, 900)", "a != 0 or b != 0", {"a": 0, "b": 0}),
    ],
)
def test_corner_values_go_first(inputs, right, corner):
    task = terpy.parse(
        f"input {inputs}\noutput y: bool\ny = choose(true, {right})\nspec: y = {right}"
    )
    assert terpy.solve(task).status == "verified"
    # Even with no time for more than the first examples.
    with patch.object(domain.DomainSearch, "run"):
        assert terpy.solve(task).program(**corner) == {"y": False}


def cut_in_the_check(stop):
    """Calls `stop` as the search of the domain begins."""
    run = domain.DomainSearch.run
    return patch.object(domain.DomainSearch, "run", lambda *given: (stop(), run(*given)))


def test_a_check_that_a_timeout_cuts_short_says_so():
    begun = []
    with cut_in_the_check(lambda: begun.append(1)), stopping_when(lambda: begun):
        result = terpy.solve(terpy.parse(NEEDLE))
    assert (result.status, result.evidence.cut_short) == ("fits", "timeout")
    assert "cut short: the time ran out" in result.describe()
    assert result.to_json()["evidence"]["cut_short"] == "timeout"


def test_a_check_that_ctrl_c_cuts_short_says_so():
    with cut_in_the_check(lambda: signal.raise_signal(signal.SIGINT)):
        result = terpy.solve(terpy.parse(NEEDLE))
    assert (result.status, result.evidence.cut_short) == ("fits", "interrupt")
    assert result.interrupted


def test_a_program_that_was_never_checked_is_not_called_wrong():
    with stopping_after(0):
        result = terpy.solve(terpy.parse(f"{SHIFT}spec: y = x"))
    assert (result.status, result.evidence.how, result.checked) == ("unsolved", "unchecked", 0)
    assert "has not been checked" in result.describe()
    assert "not right" not in result.describe()


PRICED = """
const C = [5, 1, 9]
input x: bool[28]
output y: bool
param p: int(3)
y = p == 2 and all([x[i] == i % 2 for i in range(20)])
spec: y = all([x[i] == i % 2 for i in range(20)])
minimize C[p]
"""


@pytest.mark.parametrize("seed", range(7))
def test_the_only_right_program_is_found_though_it_is_the_dearest(seed):
    result = terpy.solve(terpy.parse(PRICED), seed=seed)
    assert (result.status, result.params, result.optimal) == ("verified", {"p": 2}, True)


def test_a_refuted_incumbent_loses_its_place_and_its_bound():
    """The first program gets by unproved. The next one's counterexample refutes both."""
    run, checks = domain.DomainSearch.run, []

    def lax_at_first(search, *given):
        checks.append(search)
        return run(search, *given) if checks[1:] else setattr(search, "cut_short", "effort")

    with patch.object(domain.DomainSearch, "run", lax_at_first):
        result = terpy.solve(terpy.parse(PRICED), "sat")
    assert (result.status, result.params, result.cost) == ("verified", {"p": 2}, 9)


def test_a_cheaper_program_replaces_a_verified_one_only_after_its_check():
    checks = []
    with cut_in_the_check(lambda: checks.append(1)), stopping_when(lambda: checks[1:]):
        result = terpy.solve(terpy.parse(PRICED.replace("p == 2", "p == 0")))
    assert len(checks) == 2
    assert (result.status, result.params, result.optimal) == ("verified", {"p": 0}, False)
    assert "cost: 5, not proved to be the least" in result.describe()


@pytest.mark.parametrize("method", ["auto", "anneal", "sat", "gumbel"])
def test_a_cost_that_faults_does_not_fit(method):
    result = terpy.solve(terpy.parse("param b: int(3)\nminimize 6 // b"), method)
    assert (result.params, result.cost, result.optimal) == ({"b": 2}, 3, True)
    assert result.to_json()["optimal"] is True


def test_a_fixed_program_whose_cost_faults_is_wrong():
    result = terpy.solve(terpy.parse("allow faults\nparam b: int(3) = 0\nminimize 6 // b"))
    assert (result.solved, result.cost, result.optimal) == (False, None, None)
    assert "division by zero" in result.failures[0]["fault"]


def test_a_value_with_no_case_is_a_fault():
    match = "allow faults\ninput x: int(3)\noutput y: bool\nmatch x:\n    case 0, 1: y = 1\n"
    result = terpy.solve(terpy.parse(f"{match}spec: y = 1"))
    assert (result.solved, result.failures[0]["inputs"]) == (False, {"x": 2})


def learned(tmp_path, text):
    (tmp_path / "learned.terpy").write_text(text)
    return terpy.restore(tmp_path / "learned.terpy")


WIDE = "input x: int(70000)\noutput y: int(70000)\ny = x\nspec: y = x\n"


@pytest.mark.parametrize("count", [None, 10])
def test_score_checks_the_examples_of_a_program_too_wide_to_lower(tmp_path, count):
    result = terpy.score(learned(tmp_path, WIDE + "example x = 1 -> y = 2"), count=count)
    assert (result.status, result.failures[0]["inputs"]) == ("unsolved", {"x": 1})


def test_a_program_too_wide_to_lower_is_gone_through_by_the_interpreter(tmp_path):
    assert learned(tmp_path, WIDE).status == "verified"
    wrong = learned(tmp_path, WIDE.replace("y = x\nspec", "y = x - (x == 61234)\nspec"))
    assert (wrong.status, wrong.failures[0]["inputs"]) == ("unsolved", {"x": 61234})


def test_a_count_bounds_the_check_and_the_claim():
    result, notes = terpy.solve(terpy.parse(NEEDLE)), []
    scored = terpy.score(result, count=10, progress=notes.append)
    assert (scored.status, scored.checked, scored.evidence.how) == ("fits", 10, "sampled")
    assert notes
    assert terpy.score(terpy.solve("full_adder"), count=10).status == "verified"


def test_a_score_that_is_cut_short_claims_only_what_it_ran():
    result = terpy.solve(terpy.parse(NEEDLE))
    looks = looks_of(lambda: terpy.score(result, timeout=9))
    for cut, status in ((0, "unsolved"), (looks // 2, "fits"), (looks - 5, "fits")):
        with stopping_after(cut):
            scored = terpy.score(result, timeout=9)
        assert (scored.status, scored.evidence.cut_short) == (status, "timeout")


def test_a_wrong_oracle_from_lowering_the_spec_is_caught():
    lower_spec, other = packed_draws.lower_spec, terpy.parse(f"{SHIFT}spec: y = x").program
    with (
        patch.object(packed_draws, "lower_spec", lambda _, *rest: lower_spec(other, *rest)),
        pytest.raises(RuntimeError, match="the spec's circuit and the interpreter disagree"),
    ):
        terpy.solve(terpy.parse(f"{SHIFT}spec: y = (x + 3) % 8"))


def test_a_proof_finds_a_rare_fault_in_the_spec():
    with pytest.raises(terpy.TaskError, match="the spec faults"):
        terpy.solve(terpy.parse(NEEDLE.replace("y = x == KEY", "y = 0 // (x != KEY)")))


def test_a_hint_is_the_solvers_first_model_and_a_new_one_replaces_it():
    solver = Solver(OneHot([5] * 60), 0, lambda: None)
    for hint in np.random.default_rng(0).integers(5, size=(3, 60)):
        solver.prefer(hint)
        assert solver.solve(1).satisfiable
        assert solver.positions().tolist() == hint.tolist()


def test_a_result_is_frozen_and_tied_to_its_program():
    result, other = terpy.solve("full_adder"), terpy.solve(terpy.load("full_adder", GATES=6))
    assert other.evidence.settings == {"GATES": "6"}
    for target, name in ((result, "status"), (result, "seconds"), (result.evidence, "how")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(target, name, "verified")
    with pytest.raises(AssertionError, match="another program"):
        dataclasses.replace(result, program=other.program)


def test_a_wide_spec_that_observes_nothing_verifies_nothing(tmp_path):
    blind = learned(tmp_path, WIDE.replace("spec: y = x", "spec:\n    if x > 70000: y = x"))
    with pytest.raises(terpy.TaskError, match="observes an output"):
        terpy.score(blind)
    with pytest.raises(terpy.TaskError, match="observes an output"):
        terpy.score(blind, count=10)
    rare = learned(tmp_path, WIDE.replace("spec: y = x", "spec:\n    if x == 54321: y = 0"))
    assert (blind.status, rare.failures[0]["inputs"]) == ("unsolved", {"x": 54321})


POOLED = """pool digits: int(10) -> tensor(1, 28, 28) = drawn_digits()
input a, b: int(1000)
input image: tensor(1, 28, 28)
output y: int(10)
y = choose(int(10))
spec:
    let digit = random(int(10))
    image = digits(digit)
"""


def test_with_a_pool_a_rare_observation_is_found_and_nothing_is_verified():
    result = terpy.solve(terpy.parse(POOLED + "    if a == 17 and b == 33: y = 3"))
    assert (result.status, result.program.candidate) == ("fits", (3,))
    assert terpy.solve(terpy.parse(POOLED + "    y = digit")).status == "unsatisfiable"


@patch("terpy.circuit.lowering.spec.MOST_TERMS", 10)
def test_a_spec_too_large_for_a_proof_says_so():
    task = "input a, b: int(8192)\noutput y: bool\ny = true\nspec: y = a * 8192 + b != 40960077"
    result = terpy.solve(terpy.parse(task))
    assert (result.status, result.evidence.cut_short) == ("fits", "size")


def test_a_cheaper_program_that_cannot_be_proved_is_tried_once_and_reported():
    run, checks = domain.DomainSearch.run, []

    def only_the_first(search, *given):
        checks.append(search)
        return setattr(search, "cut_short", "effort") if checks[1:] else run(search, *given)

    with patch.object(domain.DomainSearch, "run", only_the_first):
        result = terpy.solve(terpy.parse(PRICED.replace("p == 2", "p < 2")))
    assert (result.status, result.cost, result.optimal, len(checks)) == ("verified", 5, False, 2)
    assert "cost 1 passed every sample" in result.advice


@patch("terpy.circuit.lowering.spec.MOST_TERMS", 10)
def test_examples_stand_in_where_an_observation_cannot_be_looked_for():
    task = "input a, b: int(60000)\noutput y: bool\ny = choose(false, true)\n"
    task += "example a = 1000, b = 234 -> y = true\nspec:\n    if a + b == 1234: y = true"
    result = terpy.solve(terpy.parse(task))
    assert (result.status, result.evidence.cut_short) == ("fits", "size")


def test_a_score_runs_the_tasks_own_examples_before_it_lowers(tmp_path):
    result = learned(
        tmp_path, "input a: bool\noutput y: bool\ny = a\nexample a = 1 -> y = 0\nspec: y = a"
    )
    with patch.object(terpy.Task, "lowered_for_search", side_effect=StoppedError):
        assert terpy.score(result).status == "unsolved"
