"""`solve` on a task with reals: fit every example within the tolerance, and then the spec."""

from contextlib import suppress
from dataclasses import replace

from terpy.data.examples import Examples
from terpy.runtime.budget import Budget, StoppedError
from terpy.runtime.signals import deferred_interrupt
from terpy.search.fitting.fit import Fit, FitOptions
from terpy.verify.evidence import Evidence
from terpy.verify.learned import LearnedProgram
from terpy.verify.verifier import Verifier, scored

TRIAL_DRAWS = 4096
GRACE = 0.5
"""Seconds for refuting the best program, once the time is out."""


def fitted(verifier: Verifier, options: FitOptions) -> tuple[LearnedProgram, Evidence]:
    task, data, budget = verifier.task, verifier.data, verifier.budget
    fit = None
    with suppress(StoppedError):
        fit = Fit(task, verifier.first_examples, options, budget)
        while not budget.spent:
            fit.advance()
            budget.report(f"anneal: loss {fit.best.loss:.3g} on {len(fit.examples):,} examples")
            if not fit.has_unknowns:
                if not (evidence := verifier.verify(program := fit.program())).cut_short:
                    return program, evidence
            elif fit.is_finished and fit.may_fit:
                evidence = verifier.verify(program := fit.program())
                # With no spec, a program that fits has just been run on every known example.
                is_settled = evidence.fits and not data.has_spec
                if not is_settled and (wrong := _counterexamples(verifier, program, fit.examples)):
                    fit.add(wrong)
                elif evidence.fits and not evidence.cut_short:
                    return program, evidence
    if fit is None:
        program = LearnedProgram.plainest(task)
        return program, replace(program.unchecked(), cut_short=budget.cause)
    program, ports = fit.program(), task.program.inputs + task.program.outputs
    evidence = _last_check(verifier, program, fit.examples.distinct(ports))
    if data.has_spec or evidence.wrong:
        evidence = replace(evidence, cut_short=budget.cause)
    return program, evidence


def _last_check(verifier: Verifier, program: LearnedProgram, examples: Examples) -> Evidence:
    """Some of the examples can refute a program, but it takes all of them to say that it fits."""
    score = program.score([examples], Budget(GRACE))
    if score.cut_short and not score.wrong and not verifier.budget.interrupted:
        with deferred_interrupt(whole := Budget()):
            score = program.score([examples], whole)
        verifier.budget.interrupted = whole.interrupted
    if score.cut_short and not score.wrong:
        return replace(program.unchecked(), cut_short=verifier.budget.cause)
    return scored(program, score, verifier.data, exact=True)


def _counterexamples(verifier: Verifier, program: LearnedProgram, known: Examples) -> Examples:
    """Among the known examples, or else among new draws."""
    data = verifier.data
    if not (score := program.score([known], verifier.budget)).wrong and data.has_spec:
        known = data.spec.trial(TRIAL_DRAWS, verifier.rng)
        score = program.score([known], verifier.budget)
    return known[list(score.rows)]
