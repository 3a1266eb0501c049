"""Moves for the constants in comparisons, where the loss is flat and has no gradient to follow.

The margin of a comparison has one. A Newton step on it takes the boundary just past an example.
"""

import math
from typing import NamedTuple

import numpy as np

from terpy.circuit.bits import Bits
from terpy.circuit.ir import ZERO, Floats
from terpy.circuit.kernels import subroutine
from terpy.circuit.vectors import FLOAT_LANES
from terpy.search.fitting.blocks import Blocks
from terpy.search.fitting.derivatives import differentiate, forget_derivatives
from terpy.search.fitting.evaluation import find_errors, run_block, run_code, set_reals
from terpy.search.fitting.loss_circuit import Graph
from terpy.search.fitting.specialising import (
    CODE_END,
    COMPARISONS,
    FOR_HITS,
    FOR_RESIDUALS,
    HITS_END,
    WORK,
    Specialised,
)
from terpy.search.lanes import random_below

PAST = 1e-9
"""How far beyond the example the boundary goes, as a share of the constant and of its step."""
CANCELLED = 1e-6
"""A step that leaves so small a share of a constant may have lost the example in rounding."""
MOST_DOUBLINGS = 7
"""A random move takes the nearest of 1, 2, 4, ... crossings, so its steps are of every length."""
SWEPT_BLOCKS = 32
"""A line search looks at so many. The loss on all of them then decides."""


class Sweep(NamedTuple):
    steps: Floats
    """For each example that matters: the change in the constant that takes it across."""
    changes: Floats
    """And what that does to its loss."""
    lanes: Floats
    """Three rows to work in."""


def new_sweep() -> Sweep:
    steps, changes = np.zeros((2, SWEPT_BLOCKS * FLOAT_LANES + 1))
    return Sweep(steps, changes, np.zeros((3, FLOAT_LANES)))


@subroutine
def _constant_under(small: Specialised, row: int, state: Bits) -> int:
    """A random one of the real unknowns that move this row."""
    while small.starts[row] < small.starts[row + 1]:
        found, seen = row, 0
        for term in range(small.starts[row], small.starts[row + 1]):
            for operand in (small.left[term], small.right[term]):
                if operand >= 0 and small.source[operand] >= 0:
                    seen += 1
                    found = found if random_below(state, seen) else operand
        row = found
    return row


@subroutine
def _best_step(
    graph: Graph, small: Specialised, blocks: Blocks, margin: int, sweep: Sweep, state: Bits
) -> float:
    """A line search, for a constant that is in one comparison. Each example is run both ways."""
    steps, changes, rows, count = sweep.steps, sweep.changes, small.rows, 0
    before, after, needed = sweep.lanes[0], sweep.lanes[1], sweep.lanes[2]
    first = random_below(state, len(blocks.hits))
    for at in range(min(SWEPT_BLOCKS, len(blocks.hits))):
        block = (first + at) % len(blocks.hits)
        run_block(graph, small, blocks, block, small.counts[CODE_END])
        find_errors(small, blocks, block, before)
        margins, slopes = rows[margin], rows[small.derivative[margin]]
        for lane in range(FLOAT_LANES):
            needed[lane] = -margins[lane] / slopes[lane]
            margins[lane] = -1.0 if margins[lane] > 0 else 1.0
        run_code(small, small.code_ends[margin], small.counts[HITS_END])
        find_errors(small, blocks, block, after)
        for lane in range(FLOAT_LANES):
            steps[count], changes[count] = needed[lane], after[lane] - before[lane]
            count += (after[lane] != before[lane]) & (abs(needed[lane]) < math.inf)
    if not count:
        return 0.0
    tried, totals = sweep.lanes[0], sweep.lanes[1]
    for lane in range(FLOAT_LANES):
        # The best step ends at an example that gains, so those are preferred.
        one, other = random_below(state, count), random_below(state, count)
        tried[lane], totals[lane] = steps[one if changes[one] < 0 else other], 0.0
    for example in range(count):
        step, change = steps[example], changes[example]
        for lane in range(FLOAT_LANES):
            is_passed = tried[lane] >= step if step >= 0 else tried[lane] <= step
            totals[lane] += change * is_passed
    small.counts[WORK] += 8 * count
    best = 0
    for lane in range(FLOAT_LANES):
        best = lane if totals[lane] < totals[best] else best
    return tried[best]  # type: ignore[no-any-return]


@subroutine
def _random_step(
    graph: Graph, small: Specialised, blocks: Blocks, count: int, sweep: Sweep, state: Bits
) -> float:
    """To an example's crossing of one of the first `count` margins in `small.order`."""
    block, errors, step = random_below(state, len(blocks.hits)), sweep.lanes[0], math.inf
    run_block(graph, small, blocks, block, small.counts[CODE_END])
    find_errors(small, blocks, block, errors)
    crossings, only_wrong = 1 << random_below(state, MOST_DOUBLINGS), random_below(state, 2)
    for _ in range(4 * crossings):
        margin, lane = small.order[random_below(state, count)], random_below(state, FLOAT_LANES)
        if crossings and (errors[lane] > 0 or not only_wrong):
            needed = -small.rows[margin, lane] / small.rows[small.derivative[margin], lane]
            step, crossings = needed if abs(needed) < abs(step) else step, crossings - 1
    return step


@subroutine
def move_boundary(
    graph: Graph,
    small: Specialised,
    blocks: Blocks,
    reals: Floats,
    stale: int,
    sweep: Sweep,
    state: Bits,
) -> None:
    """Move a constant of the `stale` margin, which has just changed; or, with ZERO, of any."""
    margins, count = small.comparisons[: small.counts[COMPARISONS]], 0
    chosen = stale if stale != ZERO else margins[random_below(state, len(margins))]
    constant = _constant_under(small, chosen, state)
    set_reals(small, reals)
    forget_derivatives(small)
    differentiate(small, constant, FOR_RESIDUALS | FOR_HITS)
    for margin in margins:
        if small.derivative[margin] != ZERO:
            small.order[count], count = margin, count + 1
    sweeps = count == 1 and chosen != constant and (stale != ZERO or random_below(state, 4) > 0)
    if not sweeps and not (count and (stale == ZERO or random_below(state, 2))):
        return
    # From 0, a second step finds an example however small it is.
    for start in (reals[small.source[constant]], 0.0):
        small.rows[constant] = start
        if sweeps:
            step = _best_step(graph, small, blocks, chosen, sweep, state)
        else:
            step = _random_step(graph, small, blocks, count, sweep, state)
        value = start + step
        moved = value + math.copysign(PAST * (abs(value) + abs(step)), step)
        if 0 < abs(moved) < math.inf:
            reals[small.source[constant]] = moved
        if not abs(value) < CANCELLED * abs(step):
            return
