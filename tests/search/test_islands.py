"""Selection among the restarts of a gradient search."""

import numpy as np
import pytest

import terpy
from terpy.circuit.space import Space
from terpy.search import observations
from terpy.search.gradient import Gradient
from terpy.search.islands import PATIENCE, SIZE, Islands
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Setup
from terpy.spec.dataset import Dataset


def islands(restarts):
    return Islands(restarts, np.random.default_rng(0))


def test_a_restart_copies_only_a_better_one_of_its_own_island():
    misses = np.random.default_rng(1).integers(9, size=3 * SIZE)
    losers, winners = islands(len(misses)).tournament(misses, steps=5)
    assert len(losers) > 20
    assert (misses[winners] < misses[losers]).all()
    assert (winners // SIZE == losers // SIZE).all()


def test_a_lone_restart_copies_none():
    assert not len(islands(1).tournament(np.array([3]), steps=1000)[0])


def test_only_an_island_that_makes_no_progress_starts_again_and_then_waits_longer():
    two, problem, restarted = islands(2 * SIZE), object(), {}
    for step in range(1, 3 * int(PATIENCE)):
        misses = np.full(2 * SIZE, 10_000)
        misses[7] -= step
        if len(stuck := two.stuck(problem, misses, steps=1)):
            restarted[step] = stuck.tolist()
    first, second = restarted
    assert list(restarted.values()) == [list(range(SIZE, 2 * SIZE))] * 2
    assert first == PATIENCE and second - first > 1.2 * PATIENCE


def problems_put(task, monkeypatch, steps, stalled=True):
    """To a search that never leaves the plainest candidate."""
    problems = []

    def stay(self, problem, work, most_steps):
        problems.append(problem)
        plainest = np.zeros((1, len(problem.space.cells)), np.int32)
        return Finding(
            "gumbel", plainest, int(problem.misses(plainest)[0]), 1, work, False, stalled
        )

    monkeypatch.setattr(Gradient, "advance", stay)
    terpy.solve(task, method="gumbel", threads=1, steps=steps)
    return problems


def growth(problems):
    return np.diff([len(problem.examples) for problem in problems]).tolist()


@pytest.mark.parametrize("stalled", [False, True])
def test_a_stalled_search_is_given_examples_against_its_near_miss(stalled, monkeypatch):
    problems = problems_put(terpy.load("block_list_k"), monkeypatch, 3, stalled)
    assert growth(problems) == [stalled] * 2


def test_stalls_add_examples_one_by_one_and_stop_when_the_circuit_is_large(monkeypatch):
    task = terpy.parse(
        "input a, b: int(16)\noutput y: int(2)\nparam t: int(2)[16, 16]\n"
        "y = t[a, b]\nspec: y = (a + b) % 2"
    )
    largest = 10 * Space.of(task.lowered()).size
    monkeypatch.setattr(observations, "FIRST_TERMS", (0, largest))
    problems = problems_put(task, monkeypatch, 5)
    assert growth(problems) == [1, 1, 0, 0] and problems[-1] is problems[-3]


def test_every_stall_on_a_wide_output_adds_an_example(monkeypatch):
    task = terpy.parse(
        "input a, b: int(2 ** 32)\noutput y: int(2 ** 32)\ny = choose(a, b)\n"
        "spec: y = a ^ (b & 255)"
    )
    assert min(growth(problems_put(task, monkeypatch, 40))) > 0


def test_a_search_reports_a_stall_when_an_island_starts_again():
    task = terpy.parse("output y: int(3)\ny = choose(0, 1)\nexample -> y = 2")
    problem = Problem(Space.of(task.lowered()), Dataset(task.program).examples)
    searcher = Gradient(Setup(problem.space, "gumbel", np.random.default_rng(0), 2))
    slices = [searcher.advance(problem, 9, int(0.6 * PATIENCE)) for _ in range(2)]
    assert [finding.stalled for finding in slices] == [False, True]
