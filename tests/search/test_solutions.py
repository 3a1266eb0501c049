"""`solutions` lists each behaviour once, and claims no more than brute force confirms."""

import random
import signal
from itertools import islice, product
from types import SimpleNamespace

import pytest

import terpy
from terpy.data.examples import examples_of
from terpy.language.choices import open_sizes
from terpy.verify.learned import LearnedProgram
from tests.programs import random_program, random_program_with_cost
from tests.verify.cutting import looks_of, stopping_after

INPUTS = list(product(range(4), range(-1, 2), product([0, 1], repeat=3)))
SHIFT = "input x: int(4)\noutput y: int(4)\nparam p, q: int(4)\ny = (x * q + p) % 4\n"
WORDS = """input x: int(2 ** 32)
output y: int(2 ** 32)
grammar f(a: int(2 ** 32)) -> int(2 ** 32){}:
    e: int(2 ** 32) = choose(a, e & e, e | e, (e - 1) % 2 ** 32)
y = f(x)
example x = 6 -> y = 4
"""


def solutions(source, **options):
    return terpy.solutions(terpy.parse(source), threads=1, **options)


def behaviour(program):
    ends = program.run(examples_of(program.task.program.inputs, INPUTS))
    return tuple(None if isinstance(end, terpy.Fault) else end for end in ends)


def outputs(result, inputs):
    try:
        return result.program(**inputs)
    except terpy.Fault:
        return None


def assert_told_apart(results):
    for result in results[1:]:
        told = result.difference
        assert outputs(result, told["inputs"]) == told["got"] != told["first"]
        assert outputs(results[0], told["inputs"]) == told["first"]


def small_tasks():
    """Each with a few examples of one of its programs, and the behaviours that fit those."""
    for rng in map(random.Random, range(1000)):
        task = terpy.parse(rng.choice([random_program, random_program_with_cost])(rng))
        sizes = list(open_sizes(task.program))
        if len(sizes) > 6:
            continue
        programs = [LearnedProgram(task, each) for each in product(*map(range, sizes))]
        wanted = behaviour(rng.choice(programs))
        rows = [row for row, end in enumerate(wanted) if end]
        rows = rng.sample(rows, min(len(rows), rng.choice([1, 2, 6])))
        if not rows or len(programs) > 1200:
            continue
        names = ("n", "k", "bits", "y", "z")
        examples = [dict(zip(names, INPUTS[row] + wanted[row], strict=True)) for row in rows]
        right = (p for p in programs if not p.cost()[1])
        fitting = {b for b in map(behaviour, right) if all(b[r] == wanted[r] for r in rows)}
        yield task, examples, fitting


@pytest.fixture(scope="module")
def tasks():
    return list(islice(small_tasks(), 10))


@pytest.mark.parametrize("probes", [2048, 3, 0])
def test_the_behaviours_are_those_of_brute_force(monkeypatch, tasks, probes):
    """With few probes, the solver must find what they cannot tell apart."""
    monkeypatch.setattr("terpy.search.behaviours.open_inputs.MOST_PROBES", probes)
    counts = set()
    for task, examples, fitting in tasks:
        found = terpy.solutions(task, examples=examples, threads=1, timeout=None)
        listed = [behaviour(result.program) for result in found]
        assert found.complete and len(listed) == len(fitting) and set(listed) == fitting
        assert ("pin the program down" in found.conclusion) == (len(fitting) == 1)
        assert_told_apart(found.found)
        counts.add(len(fitting))
    assert 1 in counts and max(counts) > 2


def test_an_early_end_claims_nothing():
    source = SHIFT + "example x = 0 -> y = 1"
    total = looks_of(lambda: list(solutions(source)))
    for looks in range(0, total, total // 12):
        with stopping_after(looks):
            found = solutions(source)
            assert len(list(found)) <= 4
        assert (found.ending, found.complete) == ("timeout", False)


def test_time_between_requests_does_not_count(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("terpy.runtime.budget.time", clock)
    found = solutions(SHIFT + "example x = 0 -> y = 1", timeout=60)
    for _ in found:
        clock.now += 100
    assert len(found.found) == 4 and found.complete


def test_ctrl_c_ends_the_list():
    def interrupt(progress):
        if progress.note.startswith("found 2"):
            signal.raise_signal(signal.SIGINT)

    found = solutions(SHIFT + "example x = 0 -> y = 1", progress=interrupt)
    assert (len(list(found)), found.ending) == (2, "interrupt")


@pytest.mark.parametrize(
    ("block", "function", "count"),
    [
        ("y = x", lambda x: {"y": x}, 1),
        ("if x % 2 == 0:\n        y = x", lambda x: {} if x % 2 else {"y": x}, 2),
        ("require x % 2 == 0\n    y = x", lambda x: None if x % 2 else {"y": x}, 1),
        ("y = x // 2", lambda x: {"y": x // 2}, 0),
    ],
)
def test_with_a_spec_only_its_accepted_draws_count(block, function, count):
    for found in (solutions(f"{SHIFT}spec:\n    {block}"), solutions(SHIFT, spec=function)):
        assert [result.status for result in found] == ["verified"] * count and found.complete
        assert (found.nearest is None) == bool(count)
        assert_told_apart(found.found)


def test_a_function_that_is_only_sampled_proves_nothing():
    found = solutions(WORDS.format(" limit 2"), spec=lambda x: {"y": x & (x - 1) % 2**32})
    assert (len(list(found)), found.ending) == (1, "unproved")


def test_a_puzzle_gives_each_value_of_the_unknowns_that_matter():
    found = solutions("param a, b, idle: int(5)\nrequire a + b == 3\nminimize a")
    pairs = [(result.params["a"], result.params["b"]) for result in found]
    assert pairs[0] == (0, 3) and sorted(pairs) == [(0, 3), (1, 2), (2, 1), (3, 0)]
    assert found.complete and [result.optimal for result in found.found] == [True] + [False] * 3


def test_a_difference_on_one_wide_input_is_found():
    found = solutions(
        "input x: int(10 ** 12)\noutput y: bool\nparam p: int(3)\n"
        "y = [false, x == 123456789012, x >= 10 ** 12][p]\nexample x = 1 -> y = false"
    )
    assert [result.difference["inputs"] for result in list(found)[1:]] == [{"x": 123456789012}]
    assert found.complete


def test_a_grammar_is_exhausted_only_by_a_limit_or_a_whole_spec():
    found = solutions(WORDS.format(" limit 2"))
    # Of two operations, only these give 4: x & (x - 1), and x - 1 - 1.
    assert sorted(result.program(x=8)["y"] for result in found) == [0, 6] and found.complete
    found = solutions(WORDS.format(""))
    assert len(list(islice(found, 5))) == 5 and found.ending is None
    assert_told_apart(found.found)
    found = solutions(WORDS.format("") + "spec: y = x & (x - 1) % 2 ** 32")
    assert (len(list(found)), found.ending) == (1, "complete")
