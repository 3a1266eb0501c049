"""Numba pieces that the searches without gradients share: a candidate in each bit of a row."""

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import Bits, random_word
from terpy.circuit.ir import FIRST_LEAF, Nodes
from terpy.circuit.kernels import inlined, kernel
from terpy.circuit.layout import OpenCells
from terpy.circuit.tape import run
from terpy.circuit.vectors import BIT_LANES, WORDS
from terpy.runtime import costs
from terpy.search.problem import Problem

COUNTER_BITS = 24
RESOLUTION = 2**30
"""Of a random chance."""
MOST_CELLS = 2**22
"""In all of one searcher's candidates, unless the user asks for more. Each slice lays them out."""


def step_work(problem: Problem) -> float:
    """Of evaluating one block of lanes, and counting its misses."""
    circuit = problem.boolean
    counting = costs.COUNTED_ROOT * len(circuit.roots) * len(circuit.roots).bit_length()
    return costs.BIT_TERM * circuit.terms + counting + costs.MUTATION * BIT_LANES


def affordable(wanted: int, cells: OpenCells) -> int:
    return max(4, min(wanted, MOST_CELLS // len(cells)))


def random_candidates(cells: OpenCells, count: int, rng: np.random.Generator) -> Nodes:
    candidates = rng.integers(cells.one_hot.sizes, size=(count, len(cells)), dtype=np.int32)
    for unknown, positions in cells.by_unknown():
        if prior := unknown.prior:
            candidates[:, positions] = rng.choice(len(prior), (len(positions), count), p=prior).T
    return candidates


def leaf_priors(cells: OpenCells) -> NDArray[np.float64]:
    """How likely each value of each cell is beside the cell's others; empty if all are uniform."""
    priors = np.ones(cells.one_hot.rows)
    for unknown, positions in cells.by_unknown():
        if prior := unknown.prior:
            priors[cells.one_hot.offsets[positions, None] + np.arange(len(prior))] = prior
    return priors if (priors != 1).any() else priors[:0]


@inlined
def random_below(state: Bits, bound: int) -> int:
    high = random_word(state) >> np.uint64(32)
    return np.int64(high * np.uint64(bound) >> np.uint64(32))  # type: ignore[return-value]


@inlined
def other_value(state: Bits, offsets: NDArray[np.int64], cell: int, value: int) -> int:
    size: int = offsets[cell + 1] - offsets[cell]
    other = value + 1 + random_below(state, size - 1)
    return other if other < size else other - size


@inlined
def toggle(rows: Bits, offsets: NDArray[np.int64], lane: int, cell: int, value: int) -> None:
    rows[FIRST_LEAF + offsets[cell] + value, lane >> 6] ^= np.uint64(1) << np.uint64(lane & 63)


@inlined
def swap(rows: Bits, offsets: NDArray[np.int64], lane: int, cell: int, old: int, new: int) -> None:
    toggle(rows, offsets, lane, cell, old)
    toggle(rows, offsets, lane, cell, new)


@kernel
def lay_out(rows: Bits, offsets: NDArray[np.int64], candidates: Nodes) -> None:
    rows[FIRST_LEAF : FIRST_LEAF + offsets[-1]] = 0
    for lane in range(len(candidates)):
        for cell in range(len(offsets) - 1):
            toggle(rows, offsets, lane, cell, candidates[lane, cell])


@kernel
def count_misses(code: Nodes, roots: Nodes, rows: Bits, counters: Bits, misses: Nodes) -> None:
    """Evaluate every lane, and count its roots that are 0 in bit-sliced binary counters."""
    run(code, rows)
    digits = 1
    while len(roots) >> digits:
        digits += 1
    counters[:] = 0
    for root in roots:
        for word in range(WORDS):
            counters[digits, word] = ~rows[root, word]
        for digit in range(digits):
            for word in range(WORDS):
                carry = counters[digits, word]
                counters[digits, word] = counters[digit, word] & carry
                counters[digit, word] ^= carry
    misses[:] = 0
    halves = counters.view(np.uint32)
    for digit in range(digits):
        for half in range(2 * WORDS):
            flags = halves[digit, half]
            for bit in range(32):
                misses[32 * half + bit] += np.int32((flags >> np.uint32(bit)) & 1) << digit
