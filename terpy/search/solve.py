"""`solve`: find a program that fits exactly, check it, and report."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from os import PathLike

import numpy as np

from terpy.data.examples import Examples
from terpy.data.readers import ExampleSource, read_examples
from terpy.data.writers import records
from terpy.errors import TerpyError
from terpy.language import grammars
from terpy.language.admission import check_sizes
from terpy.loading import Task, as_task
from terpy.result.held_out import HeldOut, score_held_out
from terpy.result.result import Result
from terpy.runtime.budget import Budget, Reporter, StoppedError
from terpy.runtime.hardware import Hardware, reporting_memory
from terpy.runtime.options import as_seed, check_counts
from terpy.runtime.overhead import uncharged
from terpy.runtime.ranks import ProcessGroup, current_group
from terpy.runtime.signals import deferred_interrupt
from terpy.search.advice import advice
from terpy.search.cegis import Cegis
from terpy.search.exchange import Exchange
from terpy.search.growth import Growth
from terpy.search.methods import WITHOUT_GRADIENT, check_method
from terpy.search.portfolio import Portfolio
from terpy.search.searcher import Setup
from terpy.search.tidy import fits_slots
from terpy.spec.dataset import Dataset, PoolSources
from terpy.spec.function_draws import SpecFunction
from terpy.verify.evidence import Evidence
from terpy.verify.learned import LearnedProgram
from terpy.verify.verifier import Verifier

MOST_STATED = 20
"""The given examples that a learned source repeats. More would bury the program."""
MOST_STATED_CHARACTERS = 50_000
"""Large examples are fewer, or none. They would take a source past the limits on its size."""


@dataclass(frozen=True)
class Options:
    method: str
    restarts: int | None
    hardware: Hardware
    ranks: ProcessGroup

    def __post_init__(self) -> None:
        check_counts(restarts=self.restarts)
        check_method(self.method)
        if self.hardware.device != "cpu" and self.method in WITHOUT_GRADIENT:
            advice = "drop --device, or use a gradient"
            raise TerpyError(f"'{self.method}' runs on the CPU only; {advice}")


def solve(
    task: Task | str | PathLike[str],
    method: str = "auto",
    *,
    spec: SpecFunction | None = None,
    seed: int | None = 0,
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
    ranks: ProcessGroup | None = None,
) -> Result:
    """Search for values of the unknowns that are right on every example and on the spec.

    `spec` replaces the task's own: a function that takes the inputs by name, and returns a dict of
    outputs, or None to reject them. A timeout or Ctrl-C gives the best program so far.

    >>> solve("turing_invert").status
    'verified'
    """
    budget, task, seed = Budget(timeout, steps, progress), as_task(task), as_seed(seed)
    options = Options(method, restarts, Hardware.of(device, threads), ranks or current_group())
    task, examples, test = restated(admitted(task, spec), examples, test, rename)
    data = Dataset(task.program, examples, test, rename, pools, budget.check, spec)
    return solved(Verifier(task, data, seed, budget), options)[0]


def admitted(task: Task, spec: SpecFunction | None) -> Task:
    """The task to search, if it can be."""
    if task.program.nets:
        raise TerpyError("this task has networks, which 'train' learns; 'solve' is for exact fits")
    check_sizes(task.program)
    return task if spec is None else task.without_spec()


def restated(
    task: Task,
    examples: ExampleSource | None,
    test: ExampleSource | None,
    rename: Mapping[str, str] | None,
) -> tuple[Task, ExampleSource | None, ExampleSource | None]:
    """As `stating` has it; and the examples, which some sources give only once."""
    if examples is None or not task.program.examples:
        return task, examples, test
    given, held_out = read_examples(examples, task.program, rename)
    return stating(task, given), given, (held_out or None) if test is None else test


def stating(task: Task, given: Examples) -> Task:
    """With some of the given examples as its `example` lines, if they replace any.

    The learned source keeps those lines, and is checked on them when it is restored.
    """
    program = task.program
    if not program.examples:
        return task
    stated = (given[given.observing(program.outputs)] or given)[:MOST_STATED]
    rows = list(records(stated, program.inputs + program.outputs))
    lengths = accumulate(len(str(row)) for row in rows)
    return task.with_examples(rows[: sum(total <= MOST_STATED_CHARACTERS for total in lengths)])


def solved(verifier: Verifier, options: Options) -> tuple[Result, Cegis | None]:
    """The result, and the search as it ended."""
    if verifier.task.program.has_reals:
        return _with_reals(verifier, options), None
    with deferred_interrupt(verifier.budget), reporting_memory():
        search = run_search(verifier, options)
        program, evidence, method = _conclude(verifier, search, options.method)
        evidence = replace(evidence, function=verifier.data.function_name)
        tips = advice(evidence, options.method, search)
    result = reported(search.verifier if search else verifier, program, evidence, method)
    return replace(result, advice=tips), search


def _with_reals(verifier: Verifier, options: Options) -> Result:
    if options.method not in ("auto", "anneal") or options.hardware.device != "cpu":
        raise TerpyError(
            "'solve' anneals a task with reals, on the CPU; drop --method and --device, "
            "or give a gradient method to 'train'"
        )
    with uncharged():
        from terpy.search.fitting.exact import fitted
        from terpy.search.fitting.fit import FitOptions

    wanted = FitOptions(verifier.seed, options.hardware.threads, options.restarts, exact=True)
    with deferred_interrupt(verifier.budget), reporting_memory():
        program, evidence = fitted(verifier, wanted)
    evidence = replace(evidence, function=verifier.data.function_name)
    tip = "" if evidence.fits else "if the examples are noisy, use 'train', which finds the nearest"
    return replace(reported(verifier, program, evidence, "anneal"), advice=tip)


def reported(
    verifier: Verifier, program: LearnedProgram, evidence: Evidence, method: str
) -> Result:
    """With its score on any held-out examples."""
    budget, data, seed = verifier.budget, verifier.data, verifier.seed
    # The timeout is for the search, so a long file of held-out examples is still scored whole.
    held_out, scoring = HeldOut(), Budget()
    if data.test:
        with deferred_interrupt(scoring):
            held_out, _ = score_held_out(program, data, seed, budget=scoring)
    return Result(
        program,
        evidence,
        # The plainest program is tried before "auto" has picked any method.
        "" if method == "auto" else method,
        budget.seconds,
        budget.steps,
        held_out,
        interrupted=budget.interrupted or scoring.interrupted,
        sample=verifier.sample,
        domain=verifier.domain,
    )


def run_search(verifier: Verifier, options: Options) -> Cegis | None:
    """The search as it stood when it ended or was stopped; None if it had not begun."""
    ranks, exchange = options.ranks, Exchange(options.ranks)
    rng = np.random.default_rng([verifier.seed, 1, ranks.rank])
    restarts = options.restarts and max(1, (int(options.restarts) + ranks.rank) // ranks.size)

    def new_portfolio(search: Cegis) -> Portfolio:
        space, hardware = search.known.space, options.hardware
        setup = Setup(space, options.method, rng, restarts, hardware.device, verifier.budget.check)
        return Portfolio(setup, hardware.threads, exits)

    growth = Growth(verifier, options.method, new_portfolio, exchange)
    with suppress(StoppedError), ExitStack() as exits:
        growth.run()
    exchange.leave()
    return growth.best


def _conclude(
    verifier: Verifier, search: Cegis | None, method: str
) -> tuple[LearnedProgram, Evidence, str]:
    """The best program, what is known of it, and the method that found that out."""
    budget, task = verifier.budget, verifier.task
    # One that is refused only for want of slots would be another program with more of them.
    if not (
        search
        and search.best
        and (search.is_unsatisfiable or fits_slots(search.known.space, search.best.check.values))
    ):
        program = LearnedProgram.plainest(task)
        return program, replace(program.unchecked(), cut_short=budget.cause), method
    check = search.best.check
    if not check.mistakes and check.how == "sampled" and not search.incumbent:
        check = replace(check, cut_short=budget.cause)
    program = search.verifier.program(check).carried_to(task)
    evidence = search.verifier.evidence(program, check, search.observations.rows)
    part, infeasible = search.known.space.program, search.is_unsatisfiable
    least_cost = search.least_cost if grammars.holds_the_cheapest(part) else None
    evidence = replace(evidence, infeasible=infeasible, least_cost=least_cost)
    return program, evidence, "sat" if infeasible else search.best.method
