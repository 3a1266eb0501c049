"""A task at the sizes that annealing gives its grammars, each with the examples in bit lanes."""

from collections.abc import Callable
from dataclasses import dataclass

from terpy.circuit.ir import Nodes
from terpy.circuit.space import Space
from terpy.data.examples import Examples
from terpy.language import grammars, limits
from terpy.language.diagnostics import LimitError
from terpy.language.productions import Capacity
from terpy.task import Task
from terpy.verify.known import KnownExamples
from terpy.verify.learned import LearnedProgram

LEVELS = {0: 8, 4: 12, 10: 16}
"""A grammar's slots, from each of these attempts on."""
MORE_LEVELS, FEWEST_FREE = 4, 2
"""It gets so many more whenever its best expression leaves fewer than so many free."""


@dataclass(frozen=True)
class SizedTask:
    task: Task
    known: KnownExamples

    def values(self, program: LearnedProgram) -> Nodes:
        """Of a program of the same task, at any size that this one can hold."""
        candidate = program.candidate_for(self.task)
        return self.known.space.values(candidate)

    def program(self, values: Nodes) -> LearnedProgram:
        return LearnedProgram(self.task, self.known.space.candidate(values))


class SizedTasks:
    """Each is built once."""

    def __init__(self, task: Task, examples: Examples, interrupt: Callable[[], None]) -> None:
        self.task, self.examples, self.interrupt = task, examples, interrupt
        self.built: dict[Capacity, SizedTask | LimitError] = {}

    def for_attempt(self, number: int, held: LearnedProgram | None) -> SizedTask:
        """With slots for the `held` program, and as many more as the limits allow."""
        needed = max(held.sizes, default=0) if held else 0
        wanted = max(levels for first, levels in LEVELS.items() if first <= number)
        while wanted < needed + FEWEST_FREE:
            wanted += MORE_LEVELS
        for levels in range(min(wanted, limits.GRAMMAR_SIZE), needed, -MORE_LEVELS):
            if isinstance(sized := self._at(levels), SizedTask):
                return sized
        if isinstance(sized := self._at(max(1, needed)), LimitError):
            raise sized
        return sized

    def _at(self, levels: int) -> SizedTask | LimitError:
        capacity = Capacity(grammars.levels_within(self.task.program, levels))
        if capacity not in self.built:
            try:
                task = self.task.resized(capacity)
                space = Space.of(task.lowered_for_search(self.interrupt))
                self.built[capacity] = SizedTask(
                    task, KnownExamples(space, self.examples, self.interrupt)
                )
            except LimitError as error:
                self.built[capacity] = error
        return self.built[capacity]
