"""Selection among the restarts of a gradient search."""

import numpy as np

from terpy.search.islands import PATIENCE, SIZE, Islands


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
