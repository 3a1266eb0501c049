"""`score`: checking a program anew."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from terpy.data.readers import ExampleSource
from terpy.errors import TerpyError
from terpy.result.held_out import DRAWS, score_held_out
from terpy.result.result import Result
from terpy.runtime.budget import Budget, Reporter
from terpy.runtime.options import as_seed, check_counts
from terpy.runtime.signals import deferred_interrupt
from terpy.spec.dataset import Dataset, PoolSources, is_checkable
from terpy.spec.function_draws import SpecFunction
from terpy.task import Task
from terpy.verify.evidence import Evidence
from terpy.verify.learned import LearnedProgram
from terpy.verify.verifier import SMALL_SHARE, Verifier


def score(
    result: Result,
    test: ExampleSource | None = None,
    *,
    spec: SpecFunction | None = None,
    rename: Mapping[str, str] | None = None,
    pools: PoolSources | None = None,
    count: int | None = None,
    seed: int | None = 0,
    timeout: float | None = None,
    progress: Reporter | None = None,
) -> Result:
    """Score a program on `test`, or else on its own examples and spec, with `count` draws of that.

    Without networks, the status says how it did: `verified`, `fits`, or `unsolved` if it is wrong
    anywhere. A timeout or Ctrl-C gives what was found so far. `spec` is as in `solve`.
    """
    if not isinstance(result, Result):
        raise TerpyError("score takes a Result, as solve, train and restore give")
    check_counts(count=count)
    budget, seed, program = Budget(timeout, None, progress), as_seed(seed), result.program
    if spec is not None:
        program = LearnedProgram(program.task.without_spec(), program.candidate, program.networks)
    elif result.evidence.function and test is None and not is_checkable(program.task.program):
        raise TerpyError(
            f"this program's spec was the Python function {result.evidence.function}, which is not "
            "kept with it; pass it again, as terpy.score(result, spec=...), or pass --test FILE"
        )
    with deferred_interrupt(budget):
        data = Dataset(program.task.program, test, None, rename, pools, budget.check, spec)
        verifier, exact = Verifier(program.task, data, seed, budget), not program.networks
        only_examples = not data.has_spec and not data.test
        data.test = data.examples if only_examples else data.test
        # The task's own examples go first, since lowering may take all the time that there is.
        given = verifier.interpreted(
            program, [data.examples] if exact and not only_examples else []
        )
        # A function may be slow, and the verifier will ask it about many more.
        draws = count or (DRAWS[0] if data.function else None)
        held_out, evidence = score_held_out(program, data, seed, draws, budget, exact)
        if given.wrong and not evidence.wrong:
            evidence = given
        elif evidence.fits and not only_examples and not evidence.cut_short:
            further = verifier.verify(program, count)
            # The draws that were scored still count if the circuit was not built in time.
            cut = replace(evidence, cut_short=further.cut_short)
            evidence = cut if further.how == "unchecked" else further
    evidence = replace(evidence, function=data.function_name)
    fresh = _result(program, evidence, result.method, verifier)
    return replace(fresh, held_out=held_out, interrupted=budget.interrupted)


def checked(program: LearnedProgram, timeout: float) -> Result:
    """A program with no networks, checked on its task's own examples and spec."""
    verifier = _own_verifier(program.task, Budget(timeout))
    return _result(program, verifier.verify(program), "", verifier)


def first_fitting(task: Task, candidates: Iterable[Sequence[float]], method: str) -> Result | None:
    """The first of these that fits the task's own examples and spec, if any does."""
    verifier = _own_verifier(task, Budget())
    for candidate in candidates:
        program = LearnedProgram(task, candidate)
        if task.program.has_reals:
            evidence = verifier.verify(program)
        else:
            check = verifier.on_known(verifier.known.space.values(program.positions))
            if (check := verifier.on_domain(check, SMALL_SHARE)).mistakes:
                continue
            evidence = verifier.evidence(program, check)
        if evidence.fits:
            return _result(program, evidence, method, verifier)
    return None


def _own_verifier(task: Task, budget: Budget) -> Verifier:
    return Verifier(task, Dataset(task.program, interrupt=budget.check), 0, budget)


def _result(program: LearnedProgram, evidence: Evidence, method: str, by: Verifier) -> Result:
    return Result(program, evidence, method, by.budget.seconds, sample=by.sample, domain=by.domain)
