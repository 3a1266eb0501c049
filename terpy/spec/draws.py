"""Drawing from a spec with the reference interpreter."""

import math
import random
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import count, cycle, islice
from typing import Protocol

import numpy as np

from terpy.circuit.lowering.spec import drawn_tensor
from terpy.data.examples import Examples, examples_of
from terpy.language import limits
from terpy.language import typed as t
from terpy.language.diagnostics import TaskError, mistake, too_large
from terpy.language.interpreter import Interpreter
from terpy.language.runs import RANDOM, Fault, Unmet, World, settled, start
from terpy.language.types import Discrete, Real, Value, to_text, unassigned
from terpy.runtime import costs
from terpy.spec.corners import corner, corner_kinds
from terpy.spec.reals import FRACTIONS, NO_RANGE, real_at

MOST_STEPS = 50_000_000
"""The interpreter's steps for enumerating a domain, or for rejected draws in a row."""
PROBES = 20
OVERRUN = 4
"""How many times MOST_STEPS an enumeration may take, since its size is only an estimate."""

Choose = Callable[[Discrete | Real, str], int]
"""Gives a position below the `_size` of a type. The text says what it is for."""


class Drawer(Protocol):
    """Makes the accepted draws of a spec. Tensors are handles: see `drawn_tensor`."""

    batch: int
    """The most attempts that one call should make."""
    most_rejections: int

    def random(self, attempts: int, rng: np.random.Generator) -> Examples: ...

    @property
    def size(self) -> float:
        """About how many draws there are, rejected ones too."""

    def corners(self, attempts: int, rng: np.random.Generator) -> Examples:
        """Draws in which each random value is at or beside an end of its range, or its middle."""

    def every_draw(self) -> Iterator[Examples] | None: ...


class TooManyDrawsError(Exception):
    """Going through a domain has shown it to be far larger than its estimate."""


def rejection_error(program: t.Program, how_many: str) -> TaskError:
    assert program.spec
    hint = "loosen its 'require', or build valid inputs directly"
    return too_large(program.spec.span, f"this spec rejects {how_many}", hint)


class InterpretedDrawer:
    def __init__(self, program: t.Program, interrupt: Callable[[], None]) -> None:
        assert program.spec
        self.program = program
        self.interrupt = interrupt
        self.run = Interpreter(in_spec=True).statement(program.spec)
        self.most_draws = max(1, MOST_STEPS // (program.spec.steps + 50))
        self.most_rejections = min(limits.REJECTIONS, self.most_draws)
        self.batch = min(4096, self.most_draws)
        self.draw_work = 4 * costs.INTERPRETED_RUN + costs.INTERPRETED_STEP * program.spec.steps

    def random(self, attempts: int, rng: np.random.Generator) -> Examples:
        below = random.Random(int(rng.integers(2**63))).randrange
        return self._examples([self._draw(lambda k, _: below(_size(k))) for _ in range(attempts)])

    def corners(self, attempts: int, rng: np.random.Generator) -> Examples:
        """A real stays uniform: `log(x)` is a fair spec on `real(0, 1)`, and faults at a corner."""

        def draw(kinds: Iterator[int]) -> list[Value] | None:
            def choose(kind: Discrete | Real, _: str) -> int:
                is_real = isinstance(kind, Real)
                return int(rng.integers(FRACTIONS) if is_real else corner(_size(kind), next(kinds)))

            return self._draw(choose)

        rows = corner_kinds(attempts, attempts // 4 + 1, rng).tolist()
        return self._examples([draw(cycle(kinds)) for kinds in rows])

    def twins(self, pairs: int) -> Examples:
        """Pairs of draws that start from the same inputs, and differ only in each `random`."""
        shared = random.Random(0)

        def choose(seed: int, kind: Discrete | Real, purpose: str) -> int:
            rng = shared if purpose.startswith(RANDOM) else random.Random(f"{seed}{purpose}")
            return rng.randrange(_size(kind))

        return self._examples([self._draw(partial(choose, at // 2)) for at in range(2 * pairs)])

    @cached_property
    def size(self) -> float:
        """The product of the sizes along a random path is an unbiased estimate (Knuth's)."""
        rng, logs = random.Random(0), list[float]()

        def choose(kind: Discrete | Real, _: str) -> int:
            logs[-1] += math.inf if isinstance(kind, Real) else math.log(kind.size)
            return rng.randrange(_size(kind))

        for _ in range(PROBES):
            logs.append(0.0)
            self._draw(choose)
        return math.inf if max(logs) > 100 else round(sum(map(math.exp, logs)) / PROBES)

    def every_draw(self) -> Iterator[Examples] | None:
        return self._chunks() if self.size <= self.most_draws else None

    def _chunks(self) -> Iterator[Examples]:
        draws, made = self._odometer(), 0
        while chunk := list(islice(draws, self.batch)):
            if (made := made + len(chunk)) > OVERRUN * self.most_draws:
                raise TooManyDrawsError
            yield self._examples(chunk)

    def _odometer(self) -> Iterator[list[Value] | None]:
        """Run the spec down every path of random choices, by replaying all but the last."""
        path: list[list[int]] = []
        while True:
            depth = count()

            def replay(kind: Discrete | Real, _: str, depth: Iterator[int] = depth) -> int:
                if isinstance(kind, Real):
                    raise TooManyDrawsError
                if (position := next(depth)) == len(path):
                    path.append([0, kind.size])
                return path[position][0]

            yield self._draw(replay)
            while path and path[-1][0] + 1 == path[-1][1]:
                path.pop()
            if not path:
                return
            path[-1][0] += 1

    def _draw(self, choose: Choose) -> list[Value] | None:
        self.interrupt()
        program, serials, drawn = self.program, count(), list[tuple[str, Value, Discrete | Real]]()

        def pick(kind: Discrete | Real, purpose: str) -> Value:
            if not isinstance(kind, Real):
                value = kind.low + choose(kind, purpose)
            elif kind.range:
                value = real_at(choose(kind, purpose), kind.range)
            else:
                raise _range_error(program, purpose)
            drawn.append((purpose, value, kind))
            return value

        def draw(pool: t.Pool, label: int) -> int:
            return drawn_tensor(program, pool, next(serials), label)

        blank = {port: unassigned(port.type) for port in program.inputs}
        now = start(program, blank, World(random=pick, draw=draw))
        try:
            self.run(now)
            inputs = [settled(now, port, (), port.span) for port in program.inputs]
        except Unmet:
            return None
        except Fault as fault:
            values = [f"{purpose} = {to_text(value, kind)}" for purpose, value, kind in drawn[:30]]
            hint = f"it drew {', '.join(values)}" if values else ""
            raise mistake(fault.span, f"the spec faults: {fault.reason}", hint) from None
        return inputs + [now[port] for port in program.outputs]

    def _examples(self, draws: list[list[Value] | None]) -> Examples:
        ports = self.program.inputs + self.program.outputs
        return examples_of(ports, [draw for draw in draws if draw is not None])


def _size(kind: Discrete | Real) -> int:
    return FRACTIONS if isinstance(kind, Real) else kind.size


def _range_error(program: t.Program, purpose: str) -> TaskError:
    assert program.spec
    for port in program.inputs:
        if port.name == purpose.partition("[")[0]:
            hint = "declare it as real(LO, HI), or assign it in the spec"
            return mistake(port.span, NO_RANGE.format(f"the input '{port.name}'"), hint)
    hint = "write random(real(LO, HI))"
    return mistake(program.spec.span, NO_RANGE.format(f"the {purpose}"), hint)
