"""`solve`: find a program that fits exactly, check it, and report."""

from collections.abc import Mapping
from contextlib import closing
from os import PathLike

import numpy as np

from terpy.data.readers import ExampleSource
from terpy.errors import TerpyError
from terpy.language.choices import open_cells
from terpy.model.dataset import Dataset, PoolSources
from terpy.model.judge import Judge
from terpy.model.learned import LearnedProgram
from terpy.model.result import Result
from terpy.model.scoring import score_held_out
from terpy.model.task import Task, as_task
from terpy.model.verdict import verdict
from terpy.search.advice import advice
from terpy.search.budget import (
    Budget,
    OutOfTimeError,
    Reporter,
    check_counts,
    check_seed,
    default_threads,
)
from terpy.search.methods import WITHOUT_GRADIENT, check_method, has_sat
from terpy.search.portfolio import Portfolio
from terpy.search.refinement import Refinement
from terpy.search.searcher import Finding, Setup
from terpy.search.team import Team, current_team


def solve(
    task: Task | str | PathLike[str],
    method: str = "auto",
    *,
    seed: int = 0,
    timeout: float | None = 60,
    steps: int | None = None,
    restarts: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    examples: ExampleSource | None = None,
    test: ExampleSource | None = None,
    rename: Mapping[str, str] | None = None,
    pools: PoolSources | None = None,
    progress: Reporter | None = None,
    team: Team | None = None,
) -> Result:
    """Search for values of the unknowns that are right on every example and on the spec.

    A timeout or Ctrl-C gives the best program so far.

    >>> solve("turing_invert").status
    'verified'
    """
    budget = Budget(timeout, steps, progress)
    task, team = as_task(task), team or current_team()
    check_counts(restarts=restarts, threads=threads)
    check_seed(seed)
    check_method(method)
    if device != "cpu":
        from terpy.model.devices import find_device

        device = str(find_device(team.device(device)))
        if method in WITHOUT_GRADIENT:
            raise TerpyError(f"'{method}' runs on the CPU only; drop --device, or use a gradient")
    if task.program.nets:
        raise TerpyError("this task has networks, which 'train' learns; 'solve' is for exact fits")
    interrupt = team.interrupt(budget)
    data = Dataset(task.program, examples, test, rename, pools, interrupt)
    data.require_examples()

    search = None
    try:
        judge = Judge(task.lowered(interrupt), data, np.random.default_rng([seed, 0]))
        search = Refinement(judge, budget, team)
        own = restarts and max(1, (restarts + team.rank) // team.size)
        setup = Setup(
            judge.lowered, method, np.random.default_rng([seed, 1, team.rank]), own, device
        )
        _search(search, setup, threads or default_threads())
    except KeyboardInterrupt:
        budget.interrupted = True
    except OutOfTimeError:
        pass

    if search and search.best:
        result = verdict(task, search.judge, search.best, search.rows)
    else:
        blank = LearnedProgram(task, [0] * len(open_cells(task.program)))
        result = Result("unsolved", blank, method, 0, 0)
    if search and search.impossible and not result.solved:
        result.status, result.method = "unsatisfiable", "sat"
    if data.test:
        score_held_out(result, data, seed)
    result.advice = advice(result, method, budget, search)
    result.seconds, result.steps = budget.seconds, budget.steps
    result.interrupted = budget.interrupted
    return result


def _search(search: Refinement, setup: Setup, threads: int) -> None:
    problem, sizes = search.problem, setup.lowered.sizes
    # Trying the plainest candidate first also settles a task with nothing to choose.
    plainest = np.zeros((1, len(sizes)), np.int32)
    search.consider([Finding(setup.method, plainest, int(problem.misses(plainest)[0]), 0, 0)])
    if (sizes == 1).all():
        search.impossible = setup.method in ("auto", "sat") and has_sat()
        return
    with closing(Portfolio(setup, threads)) as portfolio:
        search.run(portfolio)
