"""Why a run gave its answer: what the networks read, and how likely that makes the answer."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import torch

from terpy.data.examples import Examples, unobserved
from terpy.errors import TerpyError
from terpy.language import typed as t
from terpy.language.runs import Execute, Fault, Variables, World
from terpy.language.types import Value, is_discrete, is_tensor, to_python
from terpy.relaxed.module import TaskModule
from terpy.relaxed.networks import Call, Networks, Reader
from terpy.result import predictions
from terpy.runtime.options import InferenceOptions
from terpy.verify.learned import LearnedProgram
from terpy.verify.score import Outputs, as_examples

Facts = dict[str, Any]
NO_CHANCE: Facts = {"chance": None, "inference": None, "why": "a real output has no probability"}


def explained_runs(
    program: LearnedProgram,
    examples: Examples,
    options: InferenceOptions,
    seed: int,
    body: Execute | None = None,
) -> Iterator[tuple[Outputs | Fault, Facts]]:
    """As `program.run`, with the facts about each run that docs/commands.md lists."""
    if not isinstance(program.networks, Networks):
        for end in program.run(examples, body):
            yield end, {"calls": [], **_chance(None if isinstance(end, Fault) else 1.0)}
        return
    model = None
    if not program.task.program.has_real_output:
        model = predictions.module_of(
            program, inference=options.name, samples=options.samples, seed=seed
        ).eval()
    for chunk in predictions.chunks(program, examples):
        reader = program.networks.reader(chunk)
        ends, calls = _recorded_runs(program, chunk, reader, body or program.task.interpreted)
        answered = [(row, end) for row, end in enumerate(ends) if not isinstance(end, Fault)]
        answers = _with_answers(program, chunk, answered)
        chances = repeat(NO_CHANCE) if model is None else _chances(model, answers)
        for row, end in enumerate(ends):
            read = [_call(reader, row, *call) for call in calls[row]]
            chance = _chance(None) if isinstance(end, Fault) else next(chances)
            yield end, {"calls": read, **chance}


def _recorded_runs(
    program: LearnedProgram, examples: Examples, reader: Reader, body: Execute
) -> tuple[list[Outputs | Fault], list[dict[Call, None]]]:
    """And each run's calls, in order, with a repeated one only once."""
    calls: list[dict[Call, None]] = []

    def perceive(net: t.Net, *numbers: int) -> Value:
        calls[-1][net, numbers] = None
        return reader(len(calls) - 1, net, *numbers)

    def recorded(now: Variables) -> None:
        calls.append({})
        now[World] = World(perceive=perceive)
        body(now)

    return list(program.run(examples, recorded)), calls


def _call(reader: Reader, row: int, net: t.Net, numbers: tuple[int, ...]) -> Facts:
    call: Facts = {"network": net.name, "input": reader.names(numbers)}
    symbol = None if is_tensor(net.gives) else to_python(reader(row, net, *numbers), net.gives)
    confidence = None
    if is_discrete(net.gives):
        confidence = reader.outputs[net, numbers][row].double().softmax(-1).amax(-1).tolist()
    return call | {"symbol": symbol, "confidence": confidence}


def _with_answers(
    program: LearnedProgram, examples: Examples, answered: list[tuple[int, Outputs]]
) -> Examples:
    """Those rows, with the program's own outputs as what is observed."""
    inputs = examples[np.array([row for row, _ in answered], np.intp)]
    answers = as_examples(program.task.program.outputs, [outputs for _, outputs in answered])
    return replace(inputs, columns=inputs.columns | answers.columns)


def _chances(model: TaskModule, answers: Examples) -> Iterator[Facts]:
    blanks = unobserved(model.task.program.outputs, len(answers))
    # The chance of the answer and no fault, over that of no fault.
    events = [answers, replace(answers, columns=answers.columns | blanks)]
    events = events[: 1 + bool(model.layout.root_counts.faultless)]
    sampled = [_is_sampled(model, event) for event in events]
    if not any(sampled):
        name = "exact" if model.probabilities.in_use else "independent"
        logs = [_log_chances(model, event) for event in events]
        for row in range(len(answers)):
            yield _chance(_ratio([each[row] for each in logs]), name)
        return
    samples = model.probabilities.options.samples
    for row in range(len(answers)):
        try:
            both = [_log_chances(model, event[[row]])[0] for event in events]
        except TerpyError as too_rare:
            yield _chance(None) | {"why": str(too_rare)}
            continue
        # The delta method: the estimates are independent, so their relative variances add.
        spread = sum(math.expm1(-log) for log, is_so in zip(both, sampled, strict=True) if is_so)
        chance = _ratio(both)
        yield _chance(chance, "sampled") | {"standard_error": chance * (spread / samples) ** 0.5}


def _is_sampled(model: TaskModule, event: Examples) -> bool:
    """Left to `auto`, a loss uses the true probabilities just where they are exact."""
    return model.probabilities.in_use and model.inference_of_loss(event[:1]) != "exact"


def _log_chances(model: TaskModule, event: Examples) -> list[float]:
    with torch.no_grad():
        return model.joint(model.batch(event), soft=True)[0].tolist()


def _ratio(logs: list[float]) -> float:
    return math.exp(min(0, logs[0] - sum(logs[1:])))


def _chance(chance: float | None, inference: str = "exact") -> Facts:
    return {"chance": chance, "inference": None if chance is None else inference}
