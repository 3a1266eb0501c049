"""A grammar's slots, its circuit and its printed function all mean the same."""

import pickle

import numpy as np
import pytest

import terpy
from terpy.language import grammars
from terpy.language.choices import open_sizes, values_of
from terpy.language.productions import Capacity
from terpy.verify.learned import LearnedProgram
from tests import agreement
from tests.circuit.test_lowering import over_generated
from tests.grammars import tasks

INPUTS = [{"a": a, "b": b} for a in range(4) for b in range(-2, 3)]


def outcomes(program):
    def outcome(inputs):
        try:
            return program(**inputs)["y"]
        except terpy.Fault:
            return None

    return [outcome(inputs) for inputs in INPUTS]


def random_programs(task, count):
    """Pointers lean towards the later slots, or most expressions would be a bare term."""
    rng, sizes = np.random.default_rng(0), open_sizes(task.program)
    drawn = rng.integers(sizes, size=(count, 2, len(sizes)))
    return [LearnedProgram(task, pair[: 1 + row % 2].max(0)) for row, pair in enumerate(drawn)]


def test_the_printed_function_does_what_the_slots_do():
    def agree(task):
        seen = []
        for program in random_programs(task, 6):
            printed = LearnedProgram.given(terpy.parse(program.source))
            seen += (expected := outcomes(program))
            assert outcomes(printed) == expected, program.source
        return np.mean([value is not None for value in seen])

    assert 0.3 < np.mean(over_generated(tasks(), 60, agree)) < 0.95


def test_the_circuit_and_the_clauses_agree_with_the_interpreter():
    def agree(task):
        agreement.check_search_encodings(task, np.random.default_rng(0))
        return agreement.check_evaluators(task, np.random.default_rng(0))

    assert 0.3 < np.mean(over_generated(tasks(), 40, agree)) < 0.95


def test_an_expression_means_the_same_at_another_capacity():
    def carry(task):
        small, count = task.resized(Capacity(2, most_gates=8)), 0
        for program in random_programs(small, 6):
            if grammars.derivation(*small.program.grammars, program.values):
                candidate = grammars.carried(small.program, program.candidate, task.program)
                assert outcomes(LearnedProgram(task, candidate)) == outcomes(program)
                count += 1
        return count

    assert sum(over_generated(tasks(), 30, carry)) > 60


def test_a_task_prints_and_pickles_with_its_grammar():
    def same(task):
        assert terpy.parse(task.source).program.syntax == task.program.syntax
        small = task.resized(Capacity(1))
        assert open_sizes(pickle.loads(pickle.dumps(small)).program) == open_sizes(small.program)

    over_generated(tasks(), 10, same)


def every_listing(lines, limit, more=""):
    """Of each allowed expression of a grammar of `x`, the body of its function and its size."""
    task = terpy.parse(
        f"input a: int(4)\noutput y: int(16)\ngrammar f(x: int(4)) -> int(16) limit {limit}:\n"
        f"{lines}\ny = f(a)\n{more}"
    )
    found = {}
    for candidate in np.ndindex(*open_sizes(task.program)):
        whole = grammars.derivation(*task.program.grammars, values_of(task.program, candidate))
        if whole and (source := LearnedProgram(task, candidate).source):
            body = source.split("def f(x):\n")[1].split("\n\n")[0]
            found["; ".join(line.strip() for line in body.splitlines())] = whole.size
    return found


def test_a_shared_part_counts_once_and_becomes_a_let():
    found = every_listing("    e: int(16) = choose(x, e + e)", 2)
    assert found == {
        "return x": 0,
        "return x + x": 1,
        "return x + x + x": 2,
        "return x + (x + x)": 2,
        "let e1 = x + x; return e1 + e1": 2,
    }


def test_a_shared_part_that_may_fault_and_may_not_run_stays_where_it_is():
    found = every_listing("    e: int(16) = choose(x, 3 // e, 0 if x == 0 else e & e)", 2)
    assert "return 0 if x == 0 else 3 // x & 3 // x" in found
    assert "let e1 = 0 if x == 0 else x & x; return 0 if x == 0 else e1 & e1" in found


def test_a_type_is_checked_only_where_a_value_may_not_fit_it():
    found = every_listing("    e: int(16) = choose(x, e * 3)", 2)
    assert found == {"return x": 0, "return x * 3": 1, "return as_e(x * 3 * 3)": 2}


def test_nonterminals_of_one_type_keep_their_own_productions():
    lines = (
        "    s: int(16) = choose(s | p, p)\n    p: int(16) = choose(x, q & q)\n    q: int(16) = 1"
    )
    assert set(every_listing(lines, 2)) == {
        *("return x", "return 1 & 1", "return x | x", "return x | x | x"),
        *("return x | 1 & 1", "return 1 & 1 | x", "let s1 = 1 & 1; return s1 | s1"),
    }


def test_each_choose_in_a_production_is_its_own():
    lines = "    e: int(16) = choose(x, e ^ choose(1, 2))"
    assert {"return x ^ 1 ^ 2", "return x ^ 2 ^ 2"} < set(every_listing(lines, 2))
    assert "return x ^ 0 ^ 1" in every_listing("    e: int(16) = choose(x, e ^ choose(int(2)))", 2)


def test_the_limit_counts_the_productions_of_every_type():
    lines = "    e: int(16) = choose(x, e if c else 0)\n    c: bool = choose(e < 2, not c)"
    found = every_listing(lines, 2)
    assert found == {"return x": 0, "return x if x < 2 else 0": 2}


def test_asking_for_the_size_rules_no_expression_out():
    lines = (
        "    s: int(16) = u * v\n    u: int(16) = x + p\n    v: int(16) = x + q\n"
        "    p: int(16) = 1\n    q: int(16) = 2 // 2\n"
    )
    task = terpy.parse(
        f"input a: int(3)\noutput y: int(16)\ngrammar f(x: int(3)) -> int(16) limit 3:\n{lines}"
        "y = f(a)\nminimize size(f)\nspec: y = (a + 1) ** 2"
    )
    result = terpy.solve(task, "sat")
    assert (result.status, result.cost) == ("verified", 3)
    assert result.listing == "def f(x):\n    return (x + 1) * (x + 2 // 2)"


@pytest.mark.parametrize("limit", ["", " limit 10"])
@pytest.mark.parametrize("use", ["require size(f) >= 6", "var s: int(6, 11) = size(f)"])
def test_a_size_may_be_larger_than_the_first_slots_hold(limit, use):
    task = terpy.parse(
        f"input a: int(4)\noutput y: int(16)\ngrammar f(x: int(4)) -> int(16){limit}:\n"
        f"    e: int(16) = choose(x, e + 1)\ny = f(a)\n{use}\nspec: y = a + 6"
    )
    assert terpy.solve(task).status == "verified"


def test_a_size_is_within_the_limit_though_the_slots_are_more():
    lines = "    e: int(16) = choose(x, e if c else 0)\n    c: bool = choose(true, e < 2)"
    assert every_listing(lines, 2, "match size(f):\n    case 0, 1, 2: pass")


def test_a_size_that_is_chosen_counts_equal_parts_once():
    more = "grammar g() -> int(4):\n    e: int(4) = size(choose(f))"
    task = terpy.parse(f"grammar f() -> bool:\n    e: bool = choose(true, not e)\n{more}")
    assert [grammar.is_sized for grammar in task.program.grammars] == [True, False]


def test_dear_productions_are_kept_if_the_cheap_ones_pass_the_limit():
    task = terpy.parse("""
input a: int(2 ** 32)
output y: int(2 ** 32)
grammar f(x: int(2 ** 32)) -> int(2 ** 32) limit 1:
    e: int(2 ** 32) = choose(x * x % 2 ** 32, x if c else 0)
    c: bool = x > 1
y = f(a)
""")
    (slot, *_) = task.resized(Capacity(most_gates=200)).program.grammars[0].slots
    assert max(production.gates for production in slot.productions) > 200


def test_the_limit_on_productions_counts_those_that_are_written_out():
    terpy.parse(
        "grammar f(x: bool) -> bool limit 1:\n    e: bool = " + " ^ ".join(["choose(x, 1)"] * 9)
    )


def test_a_grammar_too_large_to_check_is_told_to_shrink(monkeypatch):
    monkeypatch.setattr("terpy.language.limits.CHECKED_EXPRESSIONS", 100)
    with pytest.raises(terpy.TaskError, match="a lower limit"):
        terpy.parse("grammar f(x: bool) -> bool limit 64:\n    e: bool = choose(x, not e)")


def test_a_parameter_with_no_name_is_still_checked():
    task = terpy.parse(
        "input a: int(4)\ninput b: int(-2, 3)\noutput y: int(4)\n"
        "grammar f(_: int(3), x: int(4)) -> int(4) limit 0:\n    e: int(4) = x\ny = f(b, a)"
    )
    (program,) = random_programs(task, 1)
    assert outcomes(LearnedProgram.given(terpy.parse(program.source))) == outcomes(program)
    assert None in outcomes(program)


def test_the_new_words_are_not_reserved():
    task = terpy.parse(
        "input grammar: int(4)\noutput y: int(4)\ndef size(limit): return limit\ny = size(grammar)"
    )
    assert LearnedProgram.given(task)(grammar=3) == {"y": 3}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (":\n    e: int(4) = e + e", "no expression of 'e' ever ends"),
        (":\n    x: int(4) = 1", "'x' is already declared"),
        (":\n    e: int(4) = choose(x, e(x))", "'e' is a nonterminal"),
        (":\n    e: int(4) = choose(x, f(e))", "'f' calls itself"),
        (":\n    e: int(4) = choose(x, max([e for max in [0]]))", "would hide another name"),
        (" limit 1:\n    e: int(4) = d // 2\n    d: int(4) = x // 2", "raise the limit"),
        (":\n    e: int(4) = x // 2\nconst K = size(f)", r"(?s):5:11: .*depends on 'f'"),
        (":\n    e: int(4) = choose(x, [e, e])", "the shapes must match"),
        (":\n    e: int(4) = choose(x, dnf([e > 0], rules=1))", "'dnf' cannot be part"),
        (":\n    e: int(4) = choose(x, sum([e for x in range(1)]))", "would hide another name"),
        (":\n    e: int(4) = " + " & ".join(["choose(x, 1, 2)"] * 12), "at most 1,000 productions"),
        (" limit 65:\n    e: int(4) = x", "at most 64"),
        (" limit 0:\n    e: int(4) = x // 2", "raise the limit"),
        (":\n    e: int(4) = x\nspec: y = f(a)", "calling a grammar belongs in the program"),
        (":\n    e: int(4) = x\nspec: y = size(f)", "cannot see the size of 'f'"),
        (":\n    e: int(4) = x\ny = size(a)", "takes the name of a grammar"),
        (":\n    e: int(4) = x\ny = f", "'f' is not a value"),
    ],
)
def test_a_mistake_in_a_grammar_is_named(lines, message):
    with pytest.raises(terpy.TaskError, match=message) as caught:
        terpy.parse(
            f"input a: int(4)\noutput y: int(4)\ngrammar f(x: int(4)) -> int(4){lines}\ny = f(a)"
        )
    assert len(caught.value.diagnostics) == 1
