"""Making a trained grammar's expression smaller, where that costs no accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from typing import NamedTuple

from terpy.data.examples import Examples, concatenated, unobserved
from terpy.language import grammars
from terpy.language.choices import by_name, candidate_of
from terpy.language.types import is_real
from terpy.runtime.budget import Budget
from terpy.training.trainer import RANKING_FROM, Trainer
from terpy.verify.learned import LearnedProgram

EXAMPLES = 1024
"""A part that matters to one example in 200 is then kept 99 times in 100."""
MOST_TENSORS = 8192
"""In those examples, which are all held at once."""
FIRST_EXAMPLES = 32
"""Most smaller programs are far worse, and so few examples show it."""
SLACK, LEAST_UNEXPLAINED = 1.05, 1e-8
"""A smaller program may leave so many times as much of the reals' variance, or so little."""


def pruning_examples(trainer: Trainer) -> Examples:
    """Training examples, from steps that no run reaches."""
    batches = map(trainer.source.batch, count(RANKING_FROM))
    size, tensors = len(trainer.ranking_batches[0]), max(1, len(trainer.model.nets.places))
    wanted = min(EXAMPLES, MOST_TENSORS // tensors)
    return concatenated(list(islice(batches, max(1, wanted // size))))


def pruned(
    program: LearnedProgram, rivals: Sequence[Sequence[float]], examples: Examples, budget: Budget
) -> LearnedProgram:
    """Take smaller programs that do as well: among `rivals`, and then by edits."""
    samples, must_stop = (examples[:FIRST_EXAMPLES], examples), budget.grace()
    tried, bars = {program.source}, [_flaws(program, sample) for sample in samples]
    while True:
        size = sum(program.sizes)
        for candidate in chain(rivals, _edits(program)):
            if must_stop():
                return program
            other = LearnedProgram(program.task, candidate, program.networks)
            if sum(other.sizes) >= size or other.source in tried:
                continue
            tried.add(other.source)
            if all(_flaws(other, s).within(bar) for s, bar in zip(samples, bars, strict=True)):
                program = other
                bars = [bar.lowered(_flaws(other, s)) for s, bar in zip(samples, bars, strict=True)]
                break
        else:
            return program


class Flaws(NamedTuple):
    wrong: int
    """The examples with a fault, or with a mistake in what is discrete."""
    unexplained: float
    """1 - R², of the real outputs."""

    def within(self, bar: "Flaws") -> bool:
        allowed = max(SLACK * bar.unexplained, LEAST_UNEXPLAINED)
        return self.wrong <= bar.wrong and self.unexplained <= allowed

    def lowered(self, other: "Flaws") -> "Flaws":
        """The lesser of each, so that the slack of many edits does not add up."""
        return Flaws(min(self.wrong, other.wrong), min(self.unexplained, other.unexplained))


def _flaws(program: LearnedProgram, examples: Examples) -> Flaws:
    score, outputs = program.score([examples]), program.task.program.outputs
    if score.r2 is None:
        return Flaws(score.wrong, 0)
    blanks = unobserved(outputs, len(examples))
    reals = {port.name: blanks[port.name] for port in outputs if is_real(port.type)}
    discrete = program.score([replace(examples, columns=examples.columns | reals)])
    return Flaws(discrete.wrong, 1 - score.r2)


def _edits(program: LearnedProgram) -> Iterator[list[float]]:
    """Each puts a term, or another part of the expression, in the place of one operand."""
    typed = program.task.program
    values = by_name(program.values)
    for grammar in typed.grammars:
        in_use = grammars.Decoding(grammar, values).in_use
        operands = [pointer for slot in in_use for pointer in slot.operands.values()]
        for pointer in (grammar.root, *operands):
            slots = (pointer.position(slot) for slot in pointer.slots if slot in in_use)
            for position in (*range(len(pointer.terms)), *slots):
                yield candidate_of(typed, values | {pointer.choice: position})
