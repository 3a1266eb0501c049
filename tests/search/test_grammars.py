"""Solving tasks with grammars."""

import numpy as np
import pytest

import terpy
from terpy.circuit.space import Space
from terpy.language import grammars
from terpy.language.choices import open_sizes
from terpy.search.expressions.rewrite import Rewrite
from terpy.search.problem import Problem
from terpy.search.searcher import Setup
from terpy.search.tidy import compacted
from terpy.verify.learned import LearnedProgram
from tests import agreement
from tests.circuit.test_lowering import over_generated
from tests.grammars import tasks
from tests.language.test_grammars import outcomes, random_programs


def task_of(productions, spec, limit="", more="", size=16):
    return terpy.parse(
        f"const M = {size}\ninput a: int(M)\noutput y: int(M)\n"
        f"grammar f(x: int(M)) -> int(M){limit}:\n    e: int(M) = choose({productions})\n"
        f"y = f(a)\n{more}\nspec: y = {spec}\n"
    )


def size_of(result):
    return grammars.sizes(result.program.task.program, result.program.candidate)[0]


@pytest.mark.parametrize("method", ["auto", "anneal", "evolve", "sat", "gumbel"])
def test_every_kind_of_method_solves_a_grammar(method, tmp_path):
    task = task_of("x, 1, (e - e) % M, e & e, e | e", "a & a - 1", " limit 3")
    result = terpy.solve(task, method)
    assert (result.status, size_of(result)) == ("verified", 2)
    assert result.program.task is task
    assert terpy.restore(result.save(tmp_path / "learned.terpy")).status == "verified"


@pytest.mark.parametrize(
    "name",
    [
        "clear_lowest_bit",
        "mean_without_overflow",
        "branchless_abs",
        "deobfuscate",
        "factor_quartic",
    ],
)
def test_the_shipped_tasks_on_wide_words_are_proved(name):
    assert terpy.solve(name).status == "verified"


@pytest.mark.parametrize("method", ["auto", "sat"])
def test_with_no_limit_the_size_grows_until_something_fits(method):
    result = terpy.solve(task_of("x, (e + 1) % M", "(a + 13) % M"), method)
    assert (result.status, size_of(result)) == ("verified", 13)


def test_only_a_limit_makes_a_grammar_unsatisfiable():
    parts = "x, (e + 1) % M", "(a + 6) % M"
    assert terpy.solve(task_of(*parts, " limit 5")).status == "unsatisfiable"
    assert terpy.solve(task_of(*parts, " limit 6")).status == "verified"
    assert terpy.solve(task_of("x, e & e", "1"), "sat", timeout=20).status == "unsolved"


def test_a_search_without_the_dear_productions_proves_nothing():
    task = task_of("x, e & e, e * e % M", "a * a % M", " limit 1", size=2**32)
    assert terpy.solve(task, "sat").listing == "def f(x):\n    return x * x % M"


@pytest.mark.parametrize("limit", ["", " limit 9"])
def test_the_least_size_is_found_and_proved(limit):
    task = task_of("x, (e + e) % M", "6 * a % M", limit, "minimize size(f)")
    result = terpy.solve(task)
    assert (result.cost, size_of(result), result.optimal) == (3, 3, True)


def test_with_no_limit_no_other_cost_is_said_to_be_the_least():
    result = terpy.solve(task_of("x, (e + 0) % M", "a", more="minimize 100 - size(f)"), steps=300)
    assert result.cost == 100 - size_of(result) < 100
    assert result.optimal is False
    assert terpy.score(result).optimal is False


def test_constants_and_params_are_learned_with_the_expression():
    task = terpy.parse("""
const M = 2 ** 32
input a: int(M)
output y, z: int(M)
param k: int(8)
grammar f(x: int(M)) -> int(M):
    e: int(M) = choose(x, choose(int(M)), e & e, e ^ e)
grammar g(x: int(M)) -> int(M) limit 2:
    e: int(M) = choose(x, f(e), e | choose(int(M)))
y = f(a) >> k
z = g(a)
spec:
    y = (a ^ 0xDEADBEEF) >> 3
    z = a ^ 0xDEADBEEF | 0xFF00
""")
    result = terpy.solve(task)
    assert (result.status, result.params) == ("verified", {"k": 3})


def test_a_mistake_in_only_the_top_bit_is_found():
    task = task_of("x, e ^ (M // 2), (e + e) % M, e * e % M", "(a * a + M // 2) % M", size=2**64)
    result = terpy.solve(task)
    assert result.solved
    assert result.program(a=3) == {"y": 2**63 + 9}


def test_a_seed_fixes_the_expression():
    first, second = (terpy.solve("mean_without_overflow", seed=3) for _ in range(2))
    assert (first.source, first.steps) == (second.source, second.steps)


def test_the_annealer_shows_the_circuit_what_its_chains_hold():
    """Its own count of misses is that of the candidate, and an adopted one comes back the same."""

    def agree(task):
        space, rng = Space.of(task.lowered_for_search()), np.random.default_rng(0)
        if not len(space.cells):
            return 0
        problem = Problem(space, agreement.random_examples(task.program, 6, rng))
        rewrite = Rewrite(Setup(space, "anneal", rng, restarts=70))
        found = rewrite.advance(problem, 1.0, 12)
        assert problem.misses(found.candidates).tolist() == [found.misses]
        for program in random_programs(task, 3):
            values = compacted(space, space.values(program.candidate))
            back = rewrite.shrunk(problem, values, steps=0)
            before, after = (LearnedProgram(task, space.candidate(v)) for v in (values, back))
            assert outcomes(before) == outcomes(after)
        return 1

    assert sum(over_generated(tasks(), 25, agree)) > 15


def test_a_status_and_a_cost_agree_with_brute_force():
    inputs, statuses = range(8), set()
    for wanted in ("a & 3", "(a + 2) % M", "(a ^ 1) * 2 % M", "a // 2"):
        task = task_of("x, 1, (e + e) % M, e ^ e", wanted, " limit 2", "minimize size(f)", size=8)
        target = [eval(wanted, {"a": a, "M": 8}) for a in inputs]
        programs = (LearnedProgram(task, c) for c in np.ndindex(*open_sizes(task.program)))
        right = (p for p in programs if grammars.derivation(*task.program.grammars, p.values))
        right = [p for p in right if all(p(a=a)["y"] == target[a] for a in inputs)]
        sizes = [grammars.sizes(task.program, program.candidate)[0] for program in right]
        result = terpy.solve(task)
        statuses.add(result.status)
        assert result.status == ("verified" if sizes else "unsatisfiable")
        assert not sizes or (result.cost, result.optimal) == (min(sizes), True)
    assert len(statuses) == 2


def test_a_grammar_that_no_example_calls_is_still_kept_to():
    task = terpy.parse("""
input a: int(4)
output y: int(8)
grammar f(x: int(4)) -> int(8) limit 1:
    n: int(8) = m + 1
    m: int(8) = x
y = 0 if a == 0 else f(a)
example a = 0 -> y = 0
""")
    assert terpy.solve(task).listing == "def f(x):\n    return x + 1"


@pytest.mark.parametrize("conditions", ["e <= e", "choose(d and d, not c)\n    d: bool = e <= e"])
def test_annealing_builds_an_operand_whose_nonterminal_has_no_term(conditions):
    task = terpy.parse(f"""
input a, b: int(256)
output y: int(256)
grammar f(x: int(256), z: int(256)) -> int(256):
    e: int(256) = choose(x, z, e if c else e)
    c: bool = {conditions}
y = f(a, b)
spec: y = max(a, b)
""")
    assert terpy.solve(task, "anneal", steps=2000).status == "verified"


def test_examples_that_contradict_each_other_end_an_endless_search():
    task = task_of("x, 1, (e + e) % M", "a", more="example a = 1 -> y = 2")
    result = terpy.solve(task, "anneal", steps=100_000)
    assert result.status == "unsolved" and result.steps < 100_000
    assert "two outputs" in result.advice


def test_the_advice_fits_the_grammar():
    parts = "x, (e + e) % M", "1"
    assert "limit" in terpy.solve(task_of(*parts, " limit 2")).advice
    advice = terpy.solve(task_of(*parts), "anneal", steps=50).advice
    assert "productions" in advice
    assert "--set" not in advice and "--method sat" not in advice


def test_a_constant_is_found_whole_and_not_as_a_sum_of_others():
    productions = "x, choose(int(M)), (e + e) % M, e & e, e ^ e"
    result = terpy.solve(task_of(productions, "(a + 0xDEADBEEF) % M", size=2**32), "anneal")
    assert (result.status, size_of(result)) == ("verified", 1)


def test_a_constant_that_only_one_input_shows_is_taken_from_the_examples():
    productions = "x, choose(int(M)), 0 if e == e else e"
    task = task_of(productions, "0 if a == 123456789 else a", size=2**32)
    assert terpy.solve(task, "anneal", steps=3000).status == "verified"


def test_an_expression_in_several_sorts_is_kept_when_it_outgrows_the_first_slots():
    task = terpy.parse("""
input a: int(8)
output y: int(50)
grammar f(x: int(8)) -> int(50):
    e: int(50) = choose(x, d + g)
    d: int(49) = choose(x, d + 1)
    g: int(48) = choose(x, g + 1)
y = f(a)
spec: y = 2 * a + 6
""")
    assert terpy.solve(task, "sat").status == "verified"


SEVERAL_SORTS = """
input a: int(4)
output y: int(99)
grammar f(x: int(4)) -> int(99){}:
    e: int(99) = choose(p + q + r + s + t, p * 2)
    p: int(11) = x + 1
    q: int(12) = x + 2
    r: int(13) = x + 3
    s: int(14) = x + 4
    t: int(15) = x + 5
y = f(a)
spec: y = {}
"""


def test_a_plainest_expression_that_is_too_large_for_the_slots_is_no_place_to_start():
    assert terpy.solve(terpy.parse(SEVERAL_SORTS.format(" limit 2", "2 * a + 2"))).solved
    task = terpy.parse(SEVERAL_SORTS.format("", "5 * a + 15"))
    assert terpy.solve(task).status == "verified"
    assert terpy.solve(task, "evolve", steps=1).status == "unsolved"


def test_a_slot_on_words_may_choose_among_more_productions_than_a_word_has_bits():
    productions = ", ".join(f"e ^ {number}" for number in range(1, 71))
    task = task_of(f"x, {productions}", "a ^ 69", " limit 1", size=2**32)
    assert terpy.solve(task, "anneal", steps=500).listing == "def f(x):\n    return x ^ 69"
