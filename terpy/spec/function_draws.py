"""Drawing from a spec that is a Python function: terpy picks the inputs, and asks it."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.digits import Digits
from terpy.circuit.representation import COMPACT
from terpy.data.examples import Examples, examples_of, fields_of
from terpy.errors import DataError, TerpyError, unknown_name
from terpy.language import limits
from terpy.language import typed as t
from terpy.language.types import Real, Value, cell_count, cell_type, is_tensor, shape, to_python
from terpy.language.values import from_python
from terpy.spec.corners import corner_digits
from terpy.spec.numbering import Numbering
from terpy.spec.reals import FRACTIONS, NO_RANGE, real_at

SpecFunction = Callable[..., Mapping[str, Any] | None]
Input = tuple[Value, ...]
"""The value of each input."""
Answer = tuple[Value, ...] | None

MOST_LISTED = 2**20
"""Inputs of a domain that may be gone through. Every answer is kept, at some 200 bytes."""
SLICE = 0.3
"""Seconds in the function, after which a batch ends early. No estimate can say what it costs."""
REPEATED = 16
"""Inputs that `check_repeatable` asks about again."""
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
            if is_tensor(port.type):
                advice = "write a 'spec' block that draws it from a pool, or give examples"
                raise TerpyError(f"a spec function cannot take the tensor '{port.name}'; {advice}")
            if port in program.inputs and cell_type(port.type) == Real():
                what = NO_RANGE.format(f"the input '{port.name}'")
                raise TerpyError(f"{what}; declare it as real(LO, HI), or give examples")
        self.program, self.function, self.interrupt = program, function, interrupt
        self.name = str(getattr(function, "__name__", type(function).__name__))
        kinds = [port.type for port in program.inputs]
        self.digits = Digits.of_types(kinds, COMPACT)
        self.numbering = Numbering(kinds, sizes := self.digits.cell_sizes())
        self.size, self.live = self.numbering.size, np.ones(len(sizes), np.bool_)
        self.answers: dict[Input, Answer] = {}
        self.seconds = 0.0
        """Spent in the function."""

    def random(self, attempts: int, rng: np.random.Generator) -> Examples:
        return self._asked(self._inputs(self.digits.random(attempts, rng, self.live), rng))

    def corners(self, attempts: int, rng: np.random.Generator) -> Examples:
        return self._asked(self._inputs(corner_digits(self.digits, self.live, attempts, rng), rng))

    def mixed(self, attempts: int, rng: np.random.Generator) -> Examples:
        """Corners and uniform draws, shuffled. No proof follows, so every sample needs corners."""
        corners = corner_digits(self.digits, self.live, attempts // 8, rng)
        both = np.concatenate([corners, self.digits.random(attempts // 2 + 1, rng, self.live)])
        return self._asked(iter(dict.fromkeys(self._inputs(rng.permutation(both), rng))))

    def every_draw(self) -> Iterator[Examples] | None:
        return self._chunks() if self.size <= MOST_LISTED else None

    def _chunks(self) -> Iterator[Examples]:
        """In a shuffled order, so that a wrong program is refuted early."""
        order = (rng := np.random.default_rng(0)).permutation(int(self.size))
        for start in range(0, len(order), self.batch):
            positions = self.numbering.positions(order[start : start + self.batch])
            waiting = list(self._inputs(self.digits.split(positions), rng))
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
        rows = [key + answer for key in inputs if (answer := self.answers[key]) is not None]
        return examples_of(self.program.inputs + self.program.outputs, rows)

    def _inputs(self, digits: NDArray[Any], rng: np.random.Generator) -> Iterator[Input]:
        """With these `[draws, digits]`, and with each real drawn uniformly."""
        cells, count, columns = self.digits.join(digits), len(digits), {}
        for name, kind in fields_of(self.program.inputs):
            if isinstance(cell := cell_type(kind), Real) and cell.range:
                column = real_at(rng.integers(FRACTIONS, size=count * cell_count(kind)), cell.range)
            else:
                column, cells = np.hsplit(cells, [cell_count(kind)])
            columns[name] = column.reshape(count, *shape(kind))
        values = [Examples(columns, count).values(port) for port in self.program.inputs]
        return zip(*values, strict=True) if values else iter([()] * count)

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

    def _arguments(self, key: Input) -> dict[str, Any]:
        """New lists each time, which the function may change."""
        return _named(self.program.inputs, key)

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
