"""Preferring a frozen network to a trained one, where the examples are too few to tell them apart.

A network that was trained on a few examples knows them by heart, so its mistakes on them flatter
it. A frozen one's do not. Left to those mistakes alone, one misread tensor would lose the frozen
network its place to one that is far worse on new examples.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from terpy.data.examples import Examples
from terpy.language import grammars
from terpy.language.choices import by_name, candidate_of
from terpy.relaxed.networks import Networks
from terpy.runtime.budget import Budget
from terpy.training.pruning import EXAMPLES, FIRST_EXAMPLES
from terpy.verify.learned import LearnedProgram


def reusing(
    program: LearnedProgram,
    rivals: Sequence[Sequence[float]],
    frozen: set[str],
    examples: Examples,
    budget: Budget,
) -> LearnedProgram:
    """Of the programs that do nearly as well on `examples`, one that calls the fewest trained nets.

    Those tried are the program with one production changed, and then `rivals`.
    """
    if not frozen or program.task.program.has_real_output or not 0 < len(examples) <= EXAMPLES:
        return program
    first, must_stop = examples[:FIRST_EXAMPLES], budget.grace()
    trained, wrong = len(_called(program, first) - frozen), program.score([examples]).wrong
    best, bar = (trained, wrong), wrong + _allowance(program, examples)
    chosen, tried = program, {program.source}
    for candidate in chain(_swaps(program), rivals) if trained else ():
        if must_stop():
            break
        other = LearnedProgram(program.task, candidate, program.networks)
        if other.source in tried:
            continue
        tried.add(other.source)
        if (own := len(_called(other, first) - frozen)) < trained:
            wrong = other.score([examples]).wrong
            if wrong <= bar and (own, wrong) < best:
                best, chosen = (own, wrong), other
    return chosen


def _allowance(program: LearnedProgram, examples: Examples) -> int:
    """The largest standard error of a count of mistakes, among the examples that need a network.

    Those with the commonest answer do not, or a rare class could be given up for nothing.
    """
    columns = [examples.values(port) for port in program.task.program.outputs]
    commonest = max(Counter(zip(*columns, strict=True)).values(), default=len(examples))
    return round(math.sqrt(len(examples) - commonest) / 2)


def _called(program: LearnedProgram, examples: Examples) -> set[str]:
    """The names of the networks that run on these examples."""
    assert isinstance(program.networks, Networks)
    names = set[str]()
    with program.networks.register_forward_pre_hook(lambda _, given: names.add(given[0].name)):
        program.score([examples])
    return names


def _swaps(program: LearnedProgram) -> Iterator[list[float]]:
    """Each puts another production in one slot."""
    typed, values = program.task.program, by_name(program.values)
    for grammar in typed.grammars:
        for slot in grammars.Decoding(grammar, values).in_use:
            for position in range(len(slot.productions)):
                yield candidate_of(typed, values | {slot.choice: position})
