"""The small circuit that is left when one candidate's gates are put in as constants.

Its nodes are *rows*, each of a block of lanes, and it is written out as code for the tape. A slot
of a grammar has some hundred terms, and about five are left.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import Bits
from terpy.circuit.ir import (
    EXP,
    FIRST_LEAF,
    IS_FINITE,
    ONE,
    POSITIVE,
    SIGMOID,
    SQRT,
    ZERO,
    Floats,
    Nodes,
)
from terpy.circuit.kernels import subroutine
from terpy.circuit.vectors import aligned_rows
from terpy.search.fitting.loss_circuit import FIRST_RESIDUAL, NO_GATE, Graph

MOST_POLISHED = 48
"""Constants that are polished together. A step costs the square of that for each example."""
SPARE_ROWS = 2**18
"""For derivatives, beyond those of one constant. Only the rows that are written take memory."""

FOR_RESIDUALS, FOR_HITS, SMOOTHLY = 1, 2, 4
"""What a row is needed for. The last is a path to a residual with no test on it."""
ROWS, LOADS, REALS, COMPARISONS, RESIDUALS_END, HITS_END, TOP_ROW, CODE_END = range(8)
SLOW_ROWS, WORK = 8, 9
"""Positions in `Specialised.counts`."""


class Specialised(NamedTuple):
    counts: NDArray[np.int64]
    # For each node of the whole circuit.
    is_needed: NDArray[np.bool_]
    row_of: Nodes
    order: Nodes
    open_terms: Nodes
    """Those that no gate closes, node after node from the last."""
    # For each row.
    starts: Nodes
    left: Nodes
    right: Nodes
    leaf: Nodes
    """The node that a row with no terms stands for."""
    uses: NDArray[np.uint8]
    source: Nodes
    """-1 if no real unknown moves it smoothly; a leaf's place among a chain's reals; or 0."""
    derivative: Nodes
    slope: Nodes
    code_ends: Nodes
    # Lists of rows.
    roots: Nodes
    loads: Nodes
    reals: Nodes
    comparisons: Nodes

    code: Nodes
    rows: Floats


def new_specialised(graph: Graph) -> Specialised:
    nodes, terms = len(graph.gates), len(graph.left)
    spare = min(SPARE_ROWS, 2 * nodes * MOST_POLISHED)
    rows = aligned_rows(3 * nodes + spare, np.float64)
    rows[ONE] = 1

    by_node = ("row_of", "order", "starts", "leaf", "source", "derivative", "slope", "code_ends")
    lengths = dict.fromkeys((*by_node, "loads", "reals", "comparisons"), nodes + 1)
    lengths |= dict.fromkeys(("open_terms", "left", "right"), terms)
    lengths |= {"roots": len(graph.roots), "code": 8 * (nodes + terms + spare)}
    numbers: dict[str, Any] = {name: np.zeros(size, np.int32) for name, size in lengths.items()}
    return Specialised(
        counts=np.zeros(WORK + 1, np.int64),
        is_needed=np.zeros(nodes, np.bool_),
        uses=np.zeros(nodes, np.uint8),
        rows=rows,
        **numbers,
    )


@subroutine
def _row(graph: Graph, bits: Bits, lane: int, row_of: Nodes, node: int) -> int:
    gate = graph.gates[node]
    if gate == NO_GATE:
        return row_of[node]  # type: ignore[no-any-return]
    return np.int32(bits[gate, lane >> 6] >> np.uint64(lane & 63) & np.uint64(1))  # type: ignore[return-value]


@subroutine
def _find_needed(graph: Graph, bits: Bits, lane: int, small: Specialised) -> int:
    """List the nodes that the roots reach through open gates, last first. Gives their count."""
    starts, left, right, gates = graph.starts, graph.left, graph.right, graph.gates
    is_needed, first_inner = small.is_needed, len(gates) - len(starts) + 1
    word, bit, count, kept = lane >> 6, np.uint64(1) << np.uint64(lane & 63), 0, 0
    for root in graph.roots:
        is_needed[root] = gates[root] == NO_GATE
    for node in range(len(gates) - 1, graph.first_real - 1, -1):
        if not is_needed[node]:
            continue
        is_needed[node], small.order[count], count = False, node, count + 1
        before = kept
        if node >= first_inner:
            for term in range(starts[node - first_inner], starts[node - first_inner + 1]):
                a, b = np.uint32(left[term]), np.uint32(max(right[term], ONE))
                if gates[b] != NO_GATE and not bits[np.uint32(gates[b]), word] & bit:
                    continue
                is_shut = gates[a] != NO_GATE and not bits[np.uint32(gates[a]), word] & bit
                if not is_shut or right[term] < 0:
                    is_needed[a], is_needed[b] = gates[a] == NO_GATE, gates[b] == NO_GATE
                    small.open_terms[kept], kept = term, kept + 1
        small.row_of[node] = kept - before
    small.counts[TOP_ROW] = kept
    return count


@subroutine
def _fold(
    graph: Graph, bits: Bits, lane: int, sources: Nodes, small: Specialised, count: int
) -> None:
    """Give each needed node a row: a new one, or an earlier one that it equals."""
    row_of, starts, left, right = small.row_of, small.starts, small.left, small.right
    made, reals, kept = FIRST_LEAF, 0, small.counts[TOP_ROW]
    small.source[ZERO] = small.source[ONE] = -1
    for position in range(count - 1, -1, -1):
        node = small.order[position]
        start = end = starts[made]
        same, source = -1, -1
        kept -= row_of[node]
        for term in small.open_terms[kept : kept + row_of[node]]:
            a, b = _row(graph, bits, lane, row_of, graph.left[term]), graph.right[term]
            if b >= 0:
                b = _row(graph, bits, lane, row_of, b)
                a, b = max(a, b), min(a, b)
            if b != ZERO:
                left[end], right[end], end = a, b, end + 1
                if b > IS_FINITE and max(small.source[a], small.source[max(b, ZERO)]) >= 0:
                    source = 0
        if node < graph.first_constant:
            # Two unknowns that a chain ties to one value are one leaf.
            source = sources[node - graph.first_real]
            for row in small.reals[:reals]:
                same = row if small.source[row] == source else same
            small.reals[reals], reals = made, reals + (same < 0)
        elif node >= len(graph.gates) - len(graph.starts) + 1:
            if end == start:
                same = ZERO
            elif end == start + 1 and right[start] == ONE:
                same = left[start]
        if same < 0:
            small.leaf[made], small.source[made], small.uses[made] = node, source, 0
            same, made = made, made + 1
            starts[made] = end
        row_of[node] = same
    for at, root in enumerate(graph.roots):
        small.roots[at] = _row(graph, bits, lane, row_of, root)
    small.counts[ROWS], small.counts[REALS] = made, reals


@subroutine
def _find_uses(graph: Graph, small: Specialised) -> None:
    """Also list the rows to load and the comparisons to move, and fill in the constants."""
    uses, starts, left, right = small.uses, small.starts, small.left, small.right
    for at, root in enumerate(small.roots):
        uses[root] |= FOR_HITS if at < FIRST_RESIDUAL else FOR_RESIDUALS | SMOOTHLY
    loads = comparisons = slow = 0
    for row in range(small.counts[ROWS] - 1, ONE, -1):
        use, node = uses[row], small.leaf[row]
        if not use:
            continue
        for term in range(starts[row], starts[row + 1]):
            uses[left[term]] |= use if right[term] > IS_FINITE else use & ~SMOOTHLY
            uses[max(right[term], ZERO)] |= use
            slow += SIGMOID <= right[term] <= EXP and right[term] != SQRT
            if right[term] == POSITIVE and small.source[left[term]] >= 0:
                small.comparisons[comparisons], comparisons = left[term], comparisons + 1
        if graph.first_constant <= node < graph.first_column:
            small.rows[row] = graph.constants[node - graph.first_constant]
        elif node >= graph.first_column and starts[row] == starts[row + 1]:
            small.loads[loads], loads = row, loads + 1
    small.counts[LOADS], small.counts[COMPARISONS], small.counts[SLOW_ROWS] = (
        loads,
        comparisons,
        slow,
    )


@subroutine
def _write(small: Specialised, use: int, at: int) -> int:
    """The code of the rows for this use and no earlier one. Gives where it ends."""
    code, starts = small.code, small.starts
    for row in range(FIRST_LEAF, small.counts[ROWS]):
        if small.uses[row] & (2 * use - 1) == use and starts[row] < starts[row + 1]:
            code[at], code[at + 1], at = starts[row + 1] - starts[row], row, at + 2
            for term in range(starts[row], starts[row + 1]):
                code[at], code[at + 1], at = small.left[term], small.right[term], at + 2
            small.code_ends[row] = at
    return at


@subroutine
def specialise(graph: Graph, bits: Bits, lane: int, sources: Nodes, small: Specialised) -> None:
    """`sources` has, for each real unknown, its place among the chain's reals."""
    _fold(graph, bits, lane, sources, small, _find_needed(graph, bits, lane, small))
    _find_uses(graph, small)
    small.counts[RESIDUALS_END] = _write(small, FOR_RESIDUALS, 0)
    small.counts[HITS_END] = _write(small, FOR_HITS, small.counts[RESIDUALS_END])
