"""The CPU evaluator: a circuit as one stream of instructions over rows of lanes."""

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.functions import apply
from terpy.circuit.ir import (
    COMPLEMENT,
    FIRST_FUNCTION,
    FIRST_LEAF,
    ONE,
    RECIPROCAL_SLOPE,
    Circuit,
    Nodes,
)
from terpy.circuit.kernels import borrowing_kernel, kernel
from terpy.circuit.tile_instruction import run_tile
from terpy.circuit.vectors import (
    FLOAT_LANES,
    FLUSH_DENORMALS,
    aligned_rows,
    complement,
    copy_lanes,
    load,
    plus,
    reciprocal,
    store,
    swap_float_mode,
    times,
)


@dataclass(frozen=True, eq=False)
class Tape:
    """For each node, `code` has its count of terms, its row, and two rows for each term.

    A row is used again once its node is dead, which keeps the work in the nearest caches. The
    constants and the leaves keep the first rows. Floats may also have tiles, from `tiles.py`.
    """

    code: Nodes
    rows: int
    roots: Nodes
    has_functions: bool
    has_tiles: bool = False

    @classmethod
    def of(cls, circuit: Circuit, in_order: bool = False) -> "Tape":
        """With `in_order`, a node takes the lowest free row, and not the one freed last.

        A gradient keeps too many rows for the nearest cache, and rows in order are prefetched.
        """
        last_use = np.zeros(circuit.nodes, np.int32)
        for side in (circuit.left, circuit.right):
            np.maximum.at(last_use, np.maximum(side, 0), circuit.owners())
        last_use[: circuit.first_inner] = last_use[circuit.roots] = -1
        code = np.empty(2 * (len(circuit.starts) - 1 + circuit.terms), np.int32)
        rows, lowest_first = np.arange(circuit.nodes, dtype=np.int32), in_order or None
        body = circuit.starts, circuit.left, circuit.right
        used = _allocate(*body, last_use, rows, code, lowest_first)
        return cls(code, used, rows[circuit.roots], circuit.has_functions)

    def workspace(
        self, dtype: type[np.floating] | type[np.uint64], double: bool = False
    ) -> NDArray[Any]:
        """A tape with tiles may have `double` rows, and then reads its code half as often."""
        rows = aligned_rows(self.rows, dtype, double and self.has_tiles)
        rows[ONE] = np.iinfo(np.uint64).max if dtype is np.uint64 else 1
        return rows

    def __call__(self, leaves: NDArray[Any]) -> NDArray[Any]:
        """`[leaves, lanes]` to `[roots, lanes]`, for float32, float64 or bits packed in uint64."""
        roots = np.empty((len(self.roots), leaves.shape[1]), leaves.dtype)
        rows = self.workspace(leaves.dtype.type)
        self.fill(rows, np.ascontiguousarray(leaves), roots, 0, leaves.shape[1])
        return roots

    def fill(
        self, rows: NDArray[Any], leaves: NDArray[Any], roots: NDArray[Any], first: int, stop: int
    ) -> None:
        """Work out `roots[:, first:stop]` in this workspace. In bits, every function is true."""
        reals = rows if self.has_functions and rows.dtype != np.uint64 else None
        tiled = rows if self.has_tiles else None
        if rows.shape[1] > FLOAT_LANES:
            tiled = rows.reshape(-1, 2, FLOAT_LANES)
        _evaluate(self.code, self.roots, rows, reals, tiled, leaves, roots, first, stop)


@kernel
def _allocate(
    starts: Nodes,
    left: Nodes,
    right: Nodes,
    last_use: Nodes,
    rows: Nodes,
    code: Nodes,
    in_order: bool | None,
) -> int:
    first_inner = len(rows) - len(starts) + 1
    used, at = first_inner, 0
    free = [rows[0]][:0]  # Empty, but with a type that Numba can see.
    for inner in range(len(starts) - 1):
        node, head = first_inner + inner, at
        at += 2
        for term in range(starts[inner], starts[inner + 1]):
            for operand in (left[term], right[term]):
                code[at] = rows[operand] if operand >= 0 else operand
                at += 1
                if operand >= 0 and last_use[operand] == node:
                    last_use[operand] = -1
                    if in_order is None:
                        free.append(rows[operand])
                    else:
                        heapq.heappush(free, rows[operand])
        if free:
            rows[node] = free.pop() if in_order is None else heapq.heappop(free)
        else:
            rows[node] = used
            used += 1
        code[head], code[head + 1] = starts[inner + 1] - starts[inner], rows[node]
    return used


@kernel
def run(
    code: Nodes, rows: NDArray[Any], reals: NDArray[Any] | None = None, tiles: bool | None = None
) -> None:
    """Evaluate one block of lanes whose leaves are in place.

    A tape with functions needs `rows` again as `reals`, and one with tiles needs `tiles`. Without
    them, Numba compiles neither.
    """
    # Unsigned positions spare each load Numba's test for a negative index.
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    at, length = np.uint64(0), np.uint64(len(code))
    while at < length:
        if tiles is not None and code[at] < 0:
            at = run_tile(code, at, rows)
            continue
        target, end = code[at + one], at + two + two * np.uint64(code[at])
        first, second = load(rows, code[at + two]), code[at + three]
        at += four
        if second < 0:
            if second == COMPLEMENT:
                store(rows, target, complement(first))
            elif reals is not None and second <= FIRST_FUNCTION:
                apply(second, reals[code[at - two]], reals[target])
            else:
                store(rows, target, reciprocal(first, second == RECIPROCAL_SLOPE))
            continue
        total = times(first, load(rows, second))
        while at < end:
            total = plus(total, times(load(rows, code[at]), load(rows, code[at + one])))
            at += two
        store(rows, target, total)


@borrowing_kernel
def _evaluate(
    code: Nodes,
    root_rows: Nodes,
    rows: NDArray[Any],
    reals: NDArray[Any] | None,
    tiled: NDArray[Any] | None,
    leaves: NDArray[Any],
    roots: NDArray[Any],
    first: int,
    stop: int,
) -> None:
    mode = swap_float_mode(FLUSH_DENORMALS, True)
    for start in range(first, stop, rows.shape[1]):
        width = min(rows.shape[1], stop - start)
        for leaf in range(len(leaves)):
            copy_lanes(rows[FIRST_LEAF + leaf], leaves[leaf, start:], width)
        if tiled is not None:
            run(code, tiled, None, True)
        elif reals is None:
            run(code, rows)
        else:
            run(code, rows, reals)
        for root in range(len(roots)):
            copy_lanes(roots[root, start:], rows[root_rows[root]], width)
    swap_float_mode(mode, False)
