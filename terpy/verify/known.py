"""The examples that every candidate is checked on first, a bit for each."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from terpy.circuit import bits
from terpy.circuit.copying import simplified
from terpy.circuit.ir import Circuit
from terpy.circuit.layout import Leaves, Roots
from terpy.circuit.pruning import pruned
from terpy.circuit.space import Space
from terpy.circuit.tape import Tape
from terpy.circuit.vectors import BIT_LANES
from terpy.data.examples import NO_EXAMPLES, UNOBSERVED, Examples, concatenated
from terpy.runtime import costs

CHUNK_BITS = 2**27
"""Bits in one chunk's leaves and roots: enough to hide NumPy's calls, and quick to stop after."""


def block_work(circuit: Circuit) -> float:
    """The estimated seconds to evaluate one block of bit lanes."""
    return costs.BIT_TERM * circuit.terms + costs.BIT_ROW * (circuit.leaves + len(circuit.roots))


class Packed:
    """Examples as rows of bits: the inputs' values, and the outputs' values that are wrong."""

    def __init__(self, space: Space, examples: Examples) -> None:
        layout, program = space.layout, space.program
        wanted = layout.outputs.split(examples.cells(program.outputs))
        self.count = len(examples)
        self.at_stake = (wanted[:, layout.outputs.firsts[:-1]] != UNOBSERVED).sum(1).clip(1)
        """The mistakes that a fault is in each example: one for each cell that it observes."""
        self.inputs = layout.inputs.pack(layout.inputs.split(examples.cells(program.inputs)))
        observed = bits.pack(
            np.where(wanted == UNOBSERVED, -1, 0).T, np.arange(wanted.shape[1] + 1)
        )
        self.forbidden = layout.outputs.for_each_row(observed) & ~layout.outputs.pack(wanted)


class KnownExamples:
    """Candidates are values for the cells of `space`. `interrupt` may raise to give up."""

    def __init__(self, space: Space, examples: Examples, interrupt: Callable[[], None]) -> None:
        self.space = space
        self.interrupt = interrupt
        self.circuit = circuit = simplified(space.circuit, boolean=True)
        interrupt()
        self.tape = Tape.of(circuit)
        interrupt()
        self.cost_tape = Tape.of(pruned(circuit, space.layout.split_roots(circuit.roots).bounds))
        self.chunk = max(
            64, CHUNK_BITS // max(space.size // 32, circuit.leaves + len(circuit.roots), 1)
        )
        self.examples, self.packed = NO_EXAMPLES, list[Packed]()
        self.add(examples, interrupt)

    def add(self, examples: Examples, interrupt: Callable[[], None] = lambda: None) -> None:
        for chunk in examples.chunks(self.chunk):
            interrupt()
            self.packed.append(Packed(self.space, chunk))
        self.examples = concatenated([self.examples, examples])

    @property
    def work(self) -> float:
        """The estimated seconds for one call of `wrong`."""
        block = block_work(self.circuit)
        return sum(costs.NUMPY_CALLS + block * -(-part.count // BIT_LANES) for part in self.packed)

    def wrong(self, values: ArrayLike) -> NDArray[np.intp]:
        """The rows of the examples that a candidate gets wrong."""
        flags, missed = self._flags(values), []
        for packed in self.packed:
            self.interrupt()
            missed.append(self._missed(flags, packed))
        return np.flatnonzero(np.concatenate(missed))

    def mistakes(self, values: ArrayLike) -> NDArray[np.intp]:
        """For each example, how many of the cells that it observes a candidate gets wrong."""
        flags, outputs, counts = self._flags(values), self.space.layout.outputs, []
        for packed in self.packed:
            self.interrupt()
            rows, faults = np.split(self._misses(flags, packed), [outputs.rows])
            cells = np.bitwise_or.reduceat(rows, outputs.offsets[outputs.firsts[:-1]])
            has_fault = bits.as_flags(np.bitwise_or.reduce(faults), packed.count)
            wrong = bits.as_flags(cells, packed.count).sum(0, np.intp)
            counts.append(np.where(has_fault, packed.at_stake, wrong))
        return np.concatenate(counts)

    @property
    def most_mistakes(self) -> int:
        return sum(int(packed.at_stake.sum()) for packed in self.packed)

    def wrong_among(self, values: ArrayLike, examples: Examples) -> NDArray[np.intp]:
        """As `wrong`, for other examples. This is never interrupted."""
        flags, chunks = self._flags(values), examples.chunks(self.chunk)
        missed = [self._missed(flags, Packed(self.space, chunk)) for chunk in chunks]
        return np.flatnonzero(np.concatenate([np.zeros(0, np.uint8), *missed]))

    def wrong_bits(self, values: ArrayLike, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """`[roots, rows]`: 1 + the significance of each bit that is wrong, and 0 for the others."""
        layout, packed = self.space.layout, Packed(self.space, self.examples[rows])
        misses = bits.as_flags(self._misses(self._flags(values), packed), len(rows))
        return np.asarray(misses * (1 + layout.significance[: len(misses), None]))

    def cost(self, values: ArrayLike) -> int | None:
        """The value of the task's `minimize`; None if it has none, or if that faults."""
        layout = self.space.layout
        if layout.least_cost is None:
            return None
        no_inputs = np.zeros((layout.inputs.rows, 1), np.uint64)
        holds = self.cost_tape(self._leaves(self._flags(values), no_inputs))[:, 0] & 1
        if layout.wide_cost:
            return layout.wide_cost.value(holds)
        return layout.bounds[int(holds.argmax())] if holds.any() else None

    def roots(self, values: ArrayLike, packed: Packed) -> Roots[bits.Bits]:
        """What a candidate gives on some other examples."""
        return self._roots(self._flags(values), packed)

    def _roots(self, flags: NDArray[np.bool_], packed: Packed) -> Roots[bits.Bits]:
        return self.space.layout.split_roots(self.tape(self._leaves(flags, packed.inputs)))

    def _flags(self, values: ArrayLike) -> NDArray[np.bool_]:
        return self.space.layout.choices.encode_one(values)

    def _leaves(self, flags: NDArray[np.bool_], inputs: bits.Bits) -> bits.Bits:
        choices = bits.every_lane(flags, inputs.shape[1])
        return self.space.layout.join_leaves(Leaves(choices, inputs, inputs[:0]))

    def _missed(self, flags: NDArray[np.bool_], packed: Packed) -> NDArray[np.uint8]:
        return bits.as_flags(np.bitwise_or.reduce(self._misses(flags, packed)), packed.count)

    def _misses(self, flags: NDArray[np.bool_], packed: Packed) -> bits.Bits:
        """A row for each root of the outputs and the faults."""
        roots = self._roots(flags, packed)
        return np.concatenate([roots.outputs & packed.forbidden, ~roots.faultless])
