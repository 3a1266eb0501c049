"""A Python function as a task's spec. It has no circuit, and each draw may be slow."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from terpy.circuit.representation import Representation
from terpy.data.examples import Examples, concatenated
from terpy.errors import DataError, TerpyError
from terpy.language.admission import has_require
from terpy.runtime.budget import StoppedError
from terpy.spec.function_draws import FunctionDrawer
from terpy.spec.spec import CORNERS, Spec


class FunctionSpec(Spec):
    drawer: FunctionDrawer

    def __init__(self, drawer: FunctionDrawer) -> None:
        self.program, self.drawer = drawer.program, drawer
        self.lowered = None

    def packed(self, ports: Representation) -> None:
        return None

    @property
    def size(self) -> float:
        return self.drawer.size

    @property
    def function_seconds(self) -> float:
        asked = len(self.drawer.answers)
        return (self.size - asked) * self.drawer.seconds / max(1, asked)

    def every_draw(self) -> Iterator[Examples] | None:
        return self.drawer.every_draw()

    def trial(self, count: int, rng: np.random.Generator) -> Examples:
        return self.drawer.mixed(count, rng)

    def held(self, most: int, rng: np.random.Generator) -> tuple[Examples, bool]:
        """Only a batch or two: the rest is asked about when a program has passed these."""
        drawer = self.drawer
        if self.size <= drawer.batch:
            drawn = next(self._batches(rng))
        else:
            drawn = concatenated([drawer.corners(CORNERS, rng), drawer.random(CORNERS, rng)])
        # A slow function's first batch may have ended early, even at the last input not asked.
        if is_whole := self.size <= drawer.batch and len(drawer.answers) == self.size:
            drawn = concatenated(self._batches(rng))
        if not self._can_refute(drawn):
            drawn, is_whole = concatenated([self._observation(rng), drawn]), False
        drawer.check_repeatable(rng)
        return drawn, is_whole

    def recalled(self, count: int, rng: np.random.Generator) -> Examples:
        """The latest answers. It is an error if a few, asked again, come out differently."""
        with suppress(StoppedError):
            self.drawer.check_repeatable(rng)
        return self.drawer.examples(islice(reversed(self.drawer.answers), count))

    def rejection_error(self, how_many: str) -> TerpyError:
        hint = "it must return a dict of outputs for the inputs that it accepts"
        return DataError(f"the spec function {self.drawer.name} gave None for {how_many}; {hint}")

    def _batches(self, rng: np.random.Generator) -> Iterator[Examples]:
        """The whole domain; or else samples, up to the limit on rejections."""
        drawer = self.drawer
        yield from (every := drawer.every_draw()) or ()
        while every is None and len(drawer.answers) < drawer.most_rejections:
            yield drawer.mixed(drawer.batch, rng)

    def _can_refute(self, examples: Examples) -> bool:
        """Whether some program could be wrong on these."""
        program = self.program
        if not program.outputs or has_require(program):
            return bool(examples)
        return bool(len(examples.observing(program.outputs)))

    def _observation(self, rng: np.random.Generator) -> Examples:
        if found := next(filter(self._can_refute, self._batches(rng)), None):
            return found
        answers = self.drawer.answers
        tried = "every input" if len(answers) == self.size else f"all {len(answers):,} inputs tried"
        if all(answer is None for answer in answers.values()):
            raise self.rejection_error(tried)
        hint = f"return {{'{self.program.outputs[0].name}': ...}}, or use 'require' in the program"
        raise DataError(f"the spec function {self.drawer.name} gave no output for {tried}; {hint}")
