"""A program with its unknowns at one value each, run by the reference interpreter."""

import hashlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

from numpy.typing import NDArray

from terpy.data.columns import RawColumns, to_examples
from terpy.data.examples import Examples
from terpy.data.writers import records
from terpy.errors import TerpyError
from terpy.language import grammars
from terpy.language import typed as t
from terpy.language.choices import open_cells, open_counts, values_of
from terpy.language.filling import filled_source
from terpy.language.interpreter import Execute, Fault, Interpreter, World, settled, start
from terpy.language.productions import Capacity
from terpy.language.types import (
    Int,
    Value,
    flatten,
    is_discrete,
    to_python,
)
from terpy.runtime import costs
from terpy.runtime.budget import Budget, Cause, StoppedError
from terpy.task import Task
from terpy.verify.evidence import Evidence, Failure

Outputs = tuple[Value, ...]
MOST_FAILURES = 3
CHUNK = 256
LARGEST_FLOAT = 2**1023


class Perceiver(Protocol):
    """A program's networks, as far as those who only run them need to know."""

    places: list[tuple[str, int]]
    """The input and the cell of each input tensor."""
    custom: list[str]
    """The networks that are a user's own modules."""

    def reader(self, examples: Examples) -> Callable[..., Value]:
        """`World.perceive`, with an example's row before the other arguments."""

    def classify(self, net: t.Net, images: NDArray[Any]) -> NDArray[Any]: ...

    def arrays(self) -> dict[str, NDArray[Any]]: ...


@dataclass(frozen=True)
class Score:
    examples: int
    rows: tuple[int, ...]
    """Those that were wrong."""
    failures: tuple[Failure, ...]
    mean_absolute_error: float | None
    """If the only output is a number."""
    cut_short: Cause | None

    @property
    def wrong(self) -> int:
        return len(self.rows)

    @property
    def accuracy(self) -> float:
        return (self.examples - self.wrong) / max(1, self.examples)


class LearnedProgram:
    """Call it with its inputs by name. Networks give their arg max."""

    def __init__(
        self, task: Task, candidate: Sequence[int], networks: Perceiver | None = None
    ) -> None:
        self.task = task
        self.candidate = tuple(map(int, candidate))
        self.networks = networks

    @classmethod
    def given(cls, task: Task) -> "LearnedProgram":
        """A task that has nothing left to learn."""
        if any(open_counts(task.program)):
            cells = open_cells(task.program)
            advice = "solve the task with --save FILE.terpy, and run that"
            raise TerpyError(f"'{cells[0].name}' is still unknown; {advice}")
        if task.program.nets:
            raise TerpyError("this program calls networks; run the saved model, not its source")
        return cls(task, ())

    def __reduce__(self) -> tuple[Any, ...]:
        # An unpickled task has new symbols, so the values are worked out again.
        return LearnedProgram, (self.task, self.candidate, self.networks)

    def carried_to(self, task: Task) -> "LearnedProgram":
        """As a program of the same task at another capacity, with more slots if it needs them."""
        if task is self.task:
            return self
        source, target = self.task.program, task.program
        needed = grammars.sizes(source, self.candidate)
        if any(size > g.levels for size, g in zip(needed, target.grammars, strict=True)):
            task = task.resized(Capacity(max(needed)))
        candidate = grammars.carried(source, self.candidate, task.program)
        return LearnedProgram(task, candidate, self.networks)

    @cached_property
    def values(self) -> dict[t.Symbol, Value]:
        return values_of(self.task.program, self.candidate)

    @cached_property
    def source(self) -> str:
        return filled_source(self.task.program, self.values)

    @cached_property
    def fingerprint(self) -> str:
        written = self.task.source_alone.encode(errors="surrogatepass")
        try:
            positions = array("i", self.candidate).tobytes()
        except OverflowError:
            positions = repr(self.candidate).encode()
        return hashlib.sha256(written + positions).hexdigest()[:16]

    @property
    def work(self) -> float:
        """Of one run, at the most."""
        return costs.INTERPRETED_RUN + costs.INTERPRETED_STEP * self.task.program.body.steps

    def unchecked(self) -> Evidence:
        """The evidence that there is before any check."""
        return Evidence(self.fingerprint, self.task.settings)

    def cost(self) -> tuple[int | None, tuple[Failure, ...]]:
        """The value of the task's `minimize`; or, if that faults, the failure."""
        program = self.task.program
        if program.cost is None:
            return None, ()
        try:
            cost = Interpreter().expression(program.cost)(start(program, self.values, World()))
        except Fault as fault:
            return None, ({"inputs": {}, "expected": {}, **self._outcome(fault)},)
        return int(cost), ()

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        """The outputs by name. Raises `terpy.Fault` if the run faults."""
        raw = RawColumns.of_records([inputs], "the call", lambda _: "its arguments")
        (result,) = self.run(to_examples(raw, self.task.program, {}))
        if isinstance(result, Fault):
            raise result
        return self.named(result)

    def named(self, outputs: Outputs) -> dict[str, Any]:
        pairs = zip(self.task.program.outputs, outputs, strict=True)
        return {port.name: to_python(value, port.type) for port, value in pairs}

    def run(self, examples: Examples, body: Execute | None = None) -> Iterator[Outputs | Fault]:
        """Each example's outputs. `body` may come from another kind of interpreter."""
        program, body = self.task.program, body or self.task.interpreted
        blank = start(program, self.values | program.numbered_tensors(), World())
        discrete = [port for port in program.inputs if is_discrete(port.type)]
        for chunk in examples.chunks(CHUNK):
            columns = [(port, chunk.values(port)) for port in discrete]
            perceive = self.networks.reader(chunk) if self.networks else None
            for row in range(len(chunk)):
                now = blank.copy()
                for port, column in columns:
                    now[port] = column[row]
                if perceive:
                    now[World] = World(perceive=partial(perceive, row))
                try:
                    body(now)
                    yield tuple([settled(now, port, (), port.span) for port in program.outputs])
                except Fault as fault:
                    yield fault

    def score(self, batches: Iterable[Examples], budget: Budget | None = None) -> Score:
        """An example is right when the run does not fault and every observed cell matches."""
        ports, budget = self.task.program.outputs, budget or Budget()
        kind = ports[0].type if len(ports) == 1 else None
        count, rows, failures, distances = 0, list[int](), list[Failure](), list[int]()
        cut_short = None
        try:
            for examples, row, expected, result in self._compared(batches, budget):
                if isinstance(result, Fault) or not _matches(expected, result):
                    rows.append(count)
                    if len(failures) < MOST_FAILURES:
                        failures.append(self._failure(examples[[row]], result))
                count += 1
                if (
                    isinstance(kind, Int)
                    and 2 < kind.size < LARGEST_FLOAT
                    and expected[0] is not None
                ):
                    # A run that faults counts as the worst answer.
                    got = (kind.low, kind.high - 1) if isinstance(result, Fault) else result
                    distances.append(max(abs(value - expected[0]) for value in got))
        except StoppedError:
            cut_short = budget.cause
        error = sum(distances) / len(distances) if distances else None
        return Score(count, tuple(rows), tuple(failures), error, cut_short)

    def _compared(
        self, batches: Iterable[Examples], budget: Budget
    ) -> Iterator[tuple[Examples, int, Outputs, Outputs | Fault]]:
        """Each example's chunk and row, what it expects, and what the run gives."""
        done = 0
        for chunk in (chunk for examples in batches for chunk in examples.chunks(CHUNK)):
            wanted = [chunk.values(port) for port in self.task.program.outputs]
            for row, result in enumerate(self.run(chunk)):
                budget.check()
                yield chunk, row, tuple(column[row] for column in wanted), result
            budget.report(f"checking: {(done := done + len(chunk)):,} examples so far")

    def _failure(self, example: Examples, result: Outputs | Fault) -> Failure:
        program = self.task.program
        inputs, expected = (next(records(example, p)) for p in (program.inputs, program.outputs))
        return {"inputs": inputs, "expected": expected, **self._outcome(result)}

    def _outcome(self, result: Outputs | Fault) -> dict[str, Any]:
        if isinstance(result, Fault):
            return {"got": None, "fault": str(result), "line": result.span.line}
        return {"got": self.named(result)}


def _matches(expected: Outputs, got: Outputs) -> bool:
    return expected == got or all(
        wanted is None or wanted == cell
        for whole, result in zip(expected, got, strict=True)
        for wanted, cell in zip(flatten(whole), flatten(result), strict=True)
    )
