"""A spec as a source of examples: random draws, or every draw."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.representation import Representation, for_search
from terpy.data.examples import UNOBSERVED, Examples, concatenated
from terpy.data.images import to_float
from terpy.data.pools import Pool
from terpy.errors import TerpyError
from terpy.language import limits
from terpy.language import typed as t
from terpy.language.diagnostics import LimitError
from terpy.language.types import full_shape, is_tensor
from terpy.spec.draws import Drawer, InterpretedDrawer, TooManyDrawsError, rejection_error
from terpy.spec.packed_draws import MOST_DRAWS, PackedDrawer

CORNERS = 256
"""Draws at the ends of the ranges, among the first examples of a large domain."""
PADDING = -1
"""In place of the number of a pool."""


class Spec:
    def __init__(
        self, program: t.Program, pools: Mapping[str, Pool], interrupt: Callable[[], None]
    ) -> None:
        self.program = program
        self.pools = pools
        self.interpreted = InterpretedDrawer(program, interrupt)
        self.interrupt = interrupt
        self._drawers: dict[Representation, PackedDrawer | None] = {}
        self.representations = [] if program.has_reals else list(for_search(program))
        # A spec with reals, or whose circuit is too large, is left to the interpreter.
        self.lowered = self._first_lowered(self.representations)
        self.drawer: Drawer = self.lowered or self.interpreted

    def packed(self, ports: Representation) -> PackedDrawer | None:
        """The spec's circuit, with such ports, if its draws are the whole domain.

        A pool's images are not, and nor are reals.
        """
        if self.program.pools or self.program.has_reals:
            return None
        alike = [each for each in self.representations if each.widest == ports.widest]
        return self._first_lowered([*alike, ports])

    def _first_lowered(self, representations: list[Representation]) -> PackedDrawer | None:
        for each in representations:
            if each not in self._drawers:
                try:
                    drawer = PackedDrawer(self.program, each, self.interpreted, self.interrupt)
                except LimitError:
                    drawer = None
                self._drawers[each] = drawer
            if self._drawers[each]:
                return self._drawers[each]
        return None

    @property
    def size(self) -> float:
        """About how many draws going through the domain would take."""
        if self.program.pools:
            return math.inf
        return self.drawer.size if self.drawer.size <= MOST_DRAWS else self.interpreted.size

    @property
    def function_seconds(self) -> float:
        """The seconds that going through the domain would spend in a spec function."""
        return 0.0

    def rejection_error(self, how_many: str) -> TerpyError:
        return rejection_error(self.program, how_many)

    def trial(self, count: int, rng: np.random.Generator) -> Examples:
        """About so many draws, among which to look for a counterexample."""
        return self.sample(count, rng)

    def sample(self, count: int, rng: np.random.Generator, held_out: bool = False) -> Examples:
        return self.with_tensors(self.draw(count, rng), rng, held_out)

    def held_out(self, count: int, seed: int, chunk: int = 200) -> Iterator[Examples]:
        """So many draws with held-out images, in chunks."""
        rng = np.random.default_rng([seed, 1])
        for start in range(0, count, chunk):
            yield self.sample(min(chunk, count - start), rng, held_out=True)

    def held(self, most: int, rng: np.random.Generator) -> tuple[Examples, bool]:
        """The whole domain and True, if it has at most so many draws; or a part and False."""
        parts, count = [], 0
        with suppress(TooManyDrawsError):
            for chunk in (every := self.every_draw()) or ():
                parts.append(chunk)
                if (count := count + len(chunk)) > most:
                    break
            if every is not None and not count:
                raise self.rejection_error("every draw")
            if every is not None and count <= most:
                return concatenated(parts), True
        # A program that is nearly right is most often wrong at the ends of a range.
        corners = self.with_tensors(self.drawer.corners(min(CORNERS, self.drawer.batch), rng), rng)
        return concatenated([corners, self.sample(min(most, self.drawer.batch), rng)]), False

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        """Accepted draws, with a handle in place of each tensor."""
        parts, found, tried, rejected = [], 0, 0, 0
        while found < count:
            wanted = (count - found) * (tried + 1) // (found + 1)
            attempts = min(self.drawer.batch, wanted + wanted // 8)
            parts.append(self.drawer.random(attempts, rng))
            found, tried = found + len(parts[-1]), tried + attempts
            rejected = 0 if parts[-1] else rejected + attempts
            if rejected >= min(limits.REJECTIONS, self.drawer.most_rejections):
                raise self.rejection_error(f"{rejected:,} draws in a row")
        return concatenated(parts)[:count]

    def every_draw(self) -> Iterator[Examples] | None:
        """The whole domain, a chunk at a time; or None if it is too large to go through."""
        if self.program.pools:
            return None
        return self.drawer.every_draw() or self.interpreted.every_draw()

    def with_tensors(
        self, drawn: Examples, rng: np.random.Generator, held_out: bool = False
    ) -> Examples:
        """Swap each tensor's handle for an image. The labels in the handles go no further."""
        inputs = [port for port in self.program.inputs if is_tensor(port.type)]
        if not inputs or not drawn:
            return drawn
        handles = np.hstack([drawn.columns[port.name].reshape(len(drawn), -1) for port in inputs])
        # Cells that hold the same draw get the same image.
        stride, is_drawn = max(0, int(handles.max())) + 1, handles != UNOBSERVED
        keys = handles + stride * np.arange(len(drawn))[:, None]
        distinct, inverse = np.unique(keys[is_drawn], return_inverse=True)
        serials, labels = np.divmod(distinct % stride, limits.VALUES)
        sources = serials % len(self.program.pools)
        pools = [self.pools[pool.name] for pool in self.program.pools]
        rows = np.zeros(len(distinct), np.int64)
        for number, pool in enumerate(pools):
            rows[sources == number] = pool.draw(labels[sources == number], rng, held_out)

        picked = np.full((2, *handles.shape), PADDING)
        picked[:, is_drawn] = sources[inverse], rows[inverse]
        columns, start = dict(drawn.columns), 0
        for port in inputs:
            end = start + columns[port.name][0].size
            own = picked[..., start:end].reshape(2, *columns[port.name].shape)
            columns[port.name], start = _gather(port, pools, *own), end
        return replace(drawn, columns=columns)


def _gather(
    port: t.Symbol, pools: list[Pool], sources: NDArray[Any], rows: NDArray[Any]
) -> NDArray[Any]:
    """The images at these rows of these pools, and zeros for a list's padding."""
    used = np.setdiff1d(sources, PADDING).tolist()
    parts = {number: pools[number].images[rows[sources == number]] for number in used}
    if len({part.dtype for part in parts.values()}) > 1:
        parts = {number: to_float(part) for number, part in parts.items()}
    dtype = next((part.dtype for part in parts.values()), np.uint8)
    images = np.zeros((len(rows), *full_shape(port.type)), dtype)
    for number, part in parts.items():
        images[sources == number] = part
    return images
