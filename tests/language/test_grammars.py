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
        (":\n    e: int(4) = choose(x, f(e))", "'f' is not declared"),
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
