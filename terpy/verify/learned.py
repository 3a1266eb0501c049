"""A program with its unknowns at one value each, run by the reference interpreter."""

import hashlib
import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Protocol

from numpy.typing import NDArray

from terpy.data.columns import to_examples
from terpy.data.examples import Examples
from terpy.data.raw_columns import RawColumns
from terpy.data.writers import records
from terpy.errors import TerpyError
from terpy.language import grammars
from terpy.language import typed as t
from terpy.language.choices import open_cells, open_counts, open_reals, values_of
from terpy.language.filling import filled_source
from terpy.language.interpreter import Interpreter
from terpy.language.productions import Capacity
from terpy.language.runs import Execute, Fault, World, settled, start
from terpy.language.types import Value, has_list, is_tensor, to_python
from terpy.runtime import costs
from terpy.runtime.budget import Budget, Cause, StoppedError
from terpy.task import Task
from terpy.verify.evidence import Evidence, Failure
from terpy.verify.score import Outputs, Runs, Score, score_runs

CHUNK = 256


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


class LearnedProgram:
    """Call it with its inputs by name. Networks give their arg max."""

    def __init__(
        self, task: Task, candidate: Sequence[float], networks: Perceiver | None = None
    ) -> None:
        self.task = task
        end = sum(open_counts(task.program)) if task.program.real_unknowns else len(candidate)
        self.positions = tuple(map(int, candidate[:end]))
        given = tuple(map(float, candidate[end:]))
        self.reals = given + (0.0,) * (len(open_reals(task.program)) - len(given))
        if not all(map(math.isfinite, self.reals)):
            raise TerpyError("a real unknown of this program is not a finite number")
        self.candidate: tuple[Value, ...] = self.positions + self.reals
        self.networks = networks

    @classmethod
    def given(cls, task: Task) -> "LearnedProgram":
        """A task that has nothing left to learn."""
        program = task.program
        reals = (each.symbol.name for each in program.real_unknowns if None in each.fixed)
        cells = open_cells(program) if any(open_counts(program)) else []
        for name in (*(cell.name for cell in cells[:1]), *reals):
            advice = "solve the task with --save FILE.terpy, and run that"
            raise TerpyError(f"'{name}' is still unknown; {advice}")
        if program.nets:
            raise TerpyError("this program calls networks; run the saved model, not its source")
        return cls(task, ())

    @classmethod
    def plainest(cls, task: Task) -> "LearnedProgram":
        """Each open cell at its first value, and each real at 0."""
        return cls(task, [0] * sum(open_counts(task.program)))

    def __reduce__(self) -> tuple[Any, ...]:
        # An unpickled task has new symbols, so the values are worked out again.
        return LearnedProgram, (self.task, self.candidate, self.networks)

    def carried_to(self, task: Task) -> "LearnedProgram":
        """As a program of the same task at another capacity, with more slots if it needs them."""
        if task is self.task:
            return self
        if any(size > g.levels for size, g in zip(self.sizes, task.program.grammars, strict=True)):
            task = task.resized(Capacity(max(self.sizes)))
        return LearnedProgram(task, self.candidate_for(task), self.networks)

    def candidate_for(self, task: Task) -> list[Value]:
        """Its candidate in the same task at another capacity, which must be able to hold it."""
        return grammars.carried(self.task.program, self.candidate, task.program)

    @cached_property
    def sizes(self) -> list[int]:
        """The size of each grammar's expression."""
        return grammars.sizes(self.task.program, self.candidate)

    @property
    def tensor_count(self) -> int:
        """How many tensors one example has, if there are networks to read them."""
        return len(self.networks.places) if self.networks else 0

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
            positions = array("i", self.positions).tobytes()
        except OverflowError:
            positions = repr(self.positions).encode()
        reals = array("d", self.reals).tobytes()
        return hashlib.sha256(written + positions + reals).hexdigest()[:16]

    @property
    def work(self) -> float:
        """The estimated seconds for one run, at the most."""
        return costs.INTERPRETED_RUN + costs.INTERPRETED_STEP * self.task.program.body.steps

    def unchecked(self) -> Evidence:
        """The evidence that there is before any check."""
        return Evidence(self.fingerprint, self.task.settings, has_reals=self.task.program.has_reals)

    def as_trained(self, evidence: Evidence) -> Evidence:
        """Training claims no fit, and does not minimise the task's cost, but reports it."""
        return replace(evidence, exact=False, cost=self.cost()[0])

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
        handles = program.numbered_tensors()
        blank = start(program, self.values | handles, World())
        varying = [p for p in program.inputs if has_list(p.type) or not is_tensor(p.type)]
        for chunk in examples.chunks(CHUNK):
            columns = [(port, chunk.values(port, handles.get(port))) for port in varying]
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
        program, budget = self.task.program, budget or Budget()
        tensors = {port.name for port in program.inputs if is_tensor(port.type)}
        cut_short: Cause | None = None

        def parts() -> Iterator[Runs]:
            """Without their tensors, since scoring may keep them all."""
            nonlocal cut_short
            done, results = 0, list[Outputs | Fault]()
            try:
                for chunk in (chunk for examples in batches for chunk in examples.chunks(CHUNK)):
                    kept = {k: column for k, column in chunk.columns.items() if k not in tensors}
                    for result in self.run(chunk):
                        budget.check()
                        results.append(result)
                    yield Examples(kept, len(chunk)), results
                    done, results = done + len(chunk), []
                    budget.report(f"checking: {done:,} examples so far")
            except StoppedError:
                cut_short = budget.cause
                if results:
                    yield Examples(kept, len(chunk))[: len(results)], results

        score = score_runs(program.outputs, parts(), self._failure)
        return replace(score, cut_short=cut_short)

    def _failure(self, example: Examples, result: Outputs | Fault) -> Failure:
        program = self.task.program
        inputs, expected = (next(records(example, p)) for p in (program.inputs, program.outputs))
        return {"inputs": inputs, "expected": expected, **self._outcome(result)}

    def _outcome(self, result: Outputs | Fault) -> dict[str, Any]:
        if isinstance(result, Fault):
            return {"got": None, "fault": str(result), "line": result.span.line}
        return {"got": self.named(result)}
