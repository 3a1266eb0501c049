"""Drawing from a spec that is a Python function: terpy picks the inputs, and asks it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.digits import Digits
from terpy.circuit.representation import COMPACT
from terpy.data.examples import Examples, column_of
from terpy.errors import DataError, TerpyError, unknown_name
from terpy.language import limits
from terpy.language import typed as t
from terpy.language.types import (
    Value,
    cell_count,
    discrete_cell,
    is_discrete,
    nest,
    shape,
    to_python,
)
from terpy.language.values import from_python
from terpy.spec.corners import corner_digits

SpecFunction = Callable[..., Mapping[str, Any] | None]
Input = tuple[int, ...]
"""The position of each cell of the inputs."""
Answer = tuple[Value, ...] | None

MOST_LISTED = 2**20
"""Inputs of a domain that may be gone through. Every answer is kept, at some 200 bytes."""
SLICE = 0.3
"""Seconds in the function, after which a batch ends early. No estimate can say what it costs."""
REPEATED = 16
LONGEST_TEXT = 400


class FunctionDrawer:
    """Each input is asked about once, but for the few that `check_repeatable` asks again."""

    batch = 1024
    most_rejections = limits.REJECTIONS

    def __init__(
        self, program: t.Program, function: SpecFunction, interrupt: Callable[[], None]
    ) -> None:
        if not callable(function):
            raise TerpyError(f"spec must be a function, not {_brief(function)}")
        for port in program.inputs + program.outputs:
            if not is_discrete(port.type):
                advice = "write a 'spec' block that draws it from a pool, or give examples"
                raise TerpyError(f"a spec function cannot take the tensor '{port.name}'; {advice}")
        self.program, self.function, self.interrupt = program, function, interrupt
        self.name = str(getattr(function, "__name__", type(function).__name__))
        self.digits = Digits.of_types([port.type for port in program.inputs], COMPACT)
        self.sizes: list[int] = self.digits.cell_sizes().tolist()
        self.live = np.ones(len(self.sizes), np.bool_)
        self.size = math.prod(self.sizes) if sum(map(math.log2, self.sizes)) < 100 else math.inf
        self.answers: dict[Input, Answer] = {}
        self.seconds = 0.0
        """Spent in the function."""

    def random(self, attempts: int, rng: np.random.Generator) -> Examples:
        return self._asked(self._inputs(self.digits.random(attempts, rng, self.live)))

    def corners(self, attempts: int, rng: np.random.Generator) -> Examples:
        return self._asked(self._inputs(corner_digits(self.digits, self.live, attempts, rng)))

    def mixed(self, attempts: int, rng: np.random.Generator) -> Examples:
        """With no proof to follow, samples must go on trying what a uniform one never is."""
        corners = corner_digits(self.digits, self.live, attempts // 8, rng)
        both = np.concatenate([corners, self.digits.random(attempts // 2 + 1, rng, self.live)])
        return self._asked(iter(dict.fromkeys(self._inputs(rng.permutation(both)))))

    def every_draw(self) -> Iterator[Examples] | None:
        return self._chunks() if self.size <= MOST_LISTED else None

    def _chunks(self) -> Iterator[Examples]:
        """In a shuffled order, so that a wrong program is refuted early."""
        order = np.random.default_rng(0).permutation(int(self.size))
        sizes, strides = np.array(self.sizes, np.int64), np.cumprod([1, *self.sizes])[:-1]
        for start in range(0, len(order), self.batch):
            positions = order[start : start + self.batch, None] // strides % sizes
            waiting = list(map(tuple, positions.tolist()))
            while waiting:
                yield self._asked(rest := iter(waiting))
                waiting = list(rest)

    def check_repeatable(self, rng: np.random.Generator) -> None:
        """Ask about a few inputs again, since no program can fit two answers."""
        asked, end = list(self.answers), self.seconds + SLICE
        for row in rng.permutation(len(asked))[:REPEATED]:
            self.interrupt()
            if (again := self._call(asked[row])) != (first := self.answers[asked[row]]):
                both = " and then ".join(map(self._shown, (first, again)))
                hint = "it must depend on its arguments alone; give None for an output that is free"
                raise DataError(f"{self._place(asked[row])} gave two answers, {both}; {hint}")
            if self.seconds > end:
                break

    def examples(self, inputs: Iterable[Input]) -> Examples:
        """The accepted ones among these, which have all been asked about."""
        pairs = [(key, answer) for key in inputs if (answer := self.answers[key]) is not None]
        given = [self._values(key) for key, _ in pairs]
        sides = (self.program.inputs, given), (self.program.outputs, [pair[1] for pair in pairs])
        columns = {
            port.name: column_of(port, [row[position] for row in rows])
            for ports, rows in sides
            for position, port in enumerate(ports)
        }
        return Examples(columns, len(pairs))

    def _inputs(self, digits: NDArray[Any]) -> Iterator[Input]:
        return map(tuple, self.digits.join(digits).tolist())

    def _asked(self, inputs: Iterator[Input]) -> Examples:
        """As many of these as one slice has time for."""
        taken, end = [], self.seconds + SLICE
        for key in inputs:
            self.interrupt()
            if key not in self.answers:
                self.answers[key] = self._call(key)
            taken.append(key)
            if self.seconds > end:
                break
        return self.examples(taken)

    def _call(self, key: Input) -> Answer:
        arguments, began = self._arguments(key), time.monotonic()
        try:
            returned = self.function(**arguments)
        except Exception as error:
            raise TerpyError(f"{self._place(key)} raised {_brief(error)}") from error
        self.seconds += time.monotonic() - began
        try:
            return None if returned is None else self._outputs(returned)
        except DataError as error:
            raise DataError(f"{self._place(key)}: {error}") from None

    def _outputs(self, returned: object) -> Answer:
        ports = self.program.outputs
        names = [port.name for port in ports]
        if not isinstance(returned, Mapping):
            form = "{" + ", ".join(f"'{name}': ..." for name in names) + "}"
            raise DataError(f"it gave {_brief(returned)}; return {form}, or None to reject")
        for name in returned.keys() - names:
            raise DataError(unknown_name("output", str(name), names))
        return tuple(from_python(returned.get(p.name), p.type, p.name, blanks=True) for p in ports)

    def _values(self, key: Input) -> list[Value]:
        values, start = [], 0
        for port in self.program.inputs:
            low, end = discrete_cell(port.type).low, start + cell_count(port.type)
            values.append(nest([low + position for position in key[start:end]], shape(port.type)))
            start = end
        return values

    def _arguments(self, key: Input) -> dict[str, Any]:
        """New lists each time, which the function may change."""
        return _named(self.program.inputs, self._values(key))

    def _place(self, key: Input) -> str:
        given = ", ".join(f"{name}={_brief(value)}" for name, value in self._arguments(key).items())
        return f"the spec function {self.name}({given})"

    def _shown(self, answer: Answer) -> str:
        return _brief(None if answer is None else _named(self.program.outputs, answer))


def _named(ports: Iterable[t.Symbol], values: Iterable[Value]) -> dict[str, Any]:
    return {p.name: to_python(value, p.type) for p, value in zip(ports, values, strict=True)}


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}..."
