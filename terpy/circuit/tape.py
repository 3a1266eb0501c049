"""The CPU evaluator: a circuit as one stream of instructions over rows of lanes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import COMPLEMENT, FIRST_LEAF, ONE, RECIPROCAL_SLOPE, Circuit, Nodes
from terpy.circuit.kernels import kernel
from terpy.circuit.vectors import (
    FLUSH_DENORMALS,
    aligned_rows,
    complement,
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
    constants and the leaves keep the first rows.
    """

    code: Nodes
    rows: int
    roots: Nodes

    @classmethod
    def of(cls, circuit: Circuit) -> "Tape":
        last_use = np.zeros(circuit.nodes, np.int32)
        for side in (circuit.left, circuit.right):
            np.maximum.at(last_use, np.maximum(side, 0), circuit.owners())
        last_use[: circuit.first_inner] = last_use[circuit.roots] = -1
        code = np.empty(2 * (len(circuit.starts) - 1 + circuit.terms), np.int32)
        rows, free = np.arange(circuit.nodes, dtype=np.int32), np.empty(circuit.nodes, np.int32)
        used = _allocate(circuit.starts, circuit.left, circuit.right, last_use, rows, free, code)
        return cls(code, used, rows[circuit.roots])

    def workspace(self, dtype: type[np.float32] | type[np.uint64]) -> NDArray[Any]:
        rows = aligned_rows(self.rows, dtype)
        rows[ONE] = 1 if dtype is np.float32 else np.iinfo(np.uint64).max
        return rows

    def __call__(self, leaves: NDArray[Any]) -> NDArray[Any]:
        """`[leaves, lanes]` to `[roots, lanes]`, for float32 or for bits packed in uint64."""
        roots = np.empty((len(self.roots), leaves.shape[1]), leaves.dtype)
        rows = self.workspace(leaves.dtype.type)
        evaluate(
            self.code, self.roots, rows, np.ascontiguousarray(leaves), roots, 0, leaves.shape[1]
        )
        return roots


@kernel
def _allocate(
    starts: Nodes, left: Nodes, right: Nodes, last_use: Nodes, rows: Nodes, free: Nodes, code: Nodes
) -> int:
    first_inner = len(rows) - len(starts) + 1
    used, spare, at = first_inner, 0, 0
    for inner in range(len(starts) - 1):
        node, head = first_inner + inner, at
        at += 2
        for term in range(starts[inner], starts[inner + 1]):
            for operand in (left[term], right[term]):
                code[at] = rows[operand] if operand >= 0 else operand
                at += 1
                if operand >= 0 and last_use[operand] == node:
                    last_use[operand], free[spare] = -1, rows[operand]
                    spare += 1
        if spare:
            spare -= 1
            rows[node] = free[spare]
        else:
            rows[node] = used
            used += 1
        code[head], code[head + 1] = starts[inner + 1] - starts[inner], rows[node]
    return used


@kernel
def run(code: Nodes, rows: NDArray[Any]) -> None:
    """Evaluate one block of lanes whose leaves are in place."""
    # Unsigned positions spare each load Numba's test for a negative index.
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    at, length = np.uint64(0), np.uint64(len(code))
    while at < length:
        target, end = code[at + one], at + two + two * np.uint64(code[at])
        first, second = load(rows, code[at + two]), code[at + three]
        at += four
        if second < 0:
            if second == COMPLEMENT:
                store(rows, target, complement(first))
            else:
                store(rows, target, reciprocal(first, second == RECIPROCAL_SLOPE))
            continue
        total = times(first, load(rows, second))
        while at < end:
            total = plus(total, times(load(rows, code[at]), load(rows, code[at + one])))
            at += two
        store(rows, target, total)


@kernel
def evaluate(
    code: Nodes,
    root_rows: Nodes,
    rows: NDArray[Any],
    leaves: NDArray[Any],
    roots: NDArray[Any],
    first: int,
    stop: int,
) -> None:
    """Fill `roots[:, first:stop]`, a block of lanes at a time."""
    mode = swap_float_mode(FLUSH_DENORMALS, True)
    for start in range(first, stop, rows.shape[1]):
        offset, width = np.uint64(start), np.uint64(min(rows.shape[1], stop - start))
        for leaf in range(len(leaves)):
            for lane in range(width):
                rows[FIRST_LEAF + leaf, lane] = leaves[leaf, offset + lane]
        run(code, rows)
        for root in range(len(roots)):
            row = root_rows[root]
            for lane in range(width):
                roots[root, offset + lane] = rows[row, lane]
    swap_float_mode(mode, False)
