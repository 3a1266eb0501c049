"""Polishing one candidate's constants by Levenberg and Marquardt's method."""

import math
from typing import NamedTuple

import numpy as np

from terpy.circuit.bits import Bits
from terpy.circuit.ir import ZERO, Floats, Nodes
from terpy.circuit.kernels import subroutine
from terpy.search.fitting.blocks import Blocks
from terpy.search.fitting.derivatives import differentiate, forget_derivatives
from terpy.search.fitting.evaluation import count_faultless, dot, run_block, run_code, set_reals
from terpy.search.fitting.loss_circuit import FIRST_RESIDUAL, Graph
from terpy.search.fitting.specialising import (
    CODE_END,
    COMPARISONS,
    HITS_END,
    MOST_POLISHED,
    REALS,
    RESIDUALS_END,
    SMOOTHLY,
    WORK,
    Specialised,
)
from terpy.search.lanes import random_below

FIRST_DAMPING, LEAST_DAMPING = 1e-6, 1e-14
"""So low that a constant which enters linearly is right after one step."""
AFTER_FAILURE = 0.01
"""The least damping once a step has overshot."""
ALL = -1


class Effort(NamedTuple):
    steps: int
    failures: int
    least_gain: float
    """A step that promises a smaller share of the loss is not taken."""
    is_wary: bool = False
    """Whether a step that adds faults fails. With a comparison, as in `require`, it always does."""


class Equations(NamedTuple):
    sources: Nodes
    """Of the constants that are polished, their places among the chain's reals."""
    jacobian: Nodes
    """`[constants, residuals]`: the row of each derivative."""
    normal: Floats
    """The lower triangle of JᵀJ, and then a row of Jᵀr."""
    factor: Floats
    step: Floats
    before: Floats


def new_equations(graph: Graph) -> Equations:
    most, residuals = MOST_POLISHED, len(graph.roots) - FIRST_RESIDUAL
    places = np.zeros(most, np.int32), np.zeros((most, residuals), np.int32)
    return Equations(*places, *np.zeros((2, most + 1, most)), *np.zeros((2, most)))


@subroutine
def _pick_constants(small: Specialised, equations: Equations, state: Bits) -> int:
    """Write the code of their derivatives. Of too many, it takes a run from a random one on."""
    forget_derivatives(small)
    count, reals = 0, small.counts[REALS]
    first = random_below(state, reals)
    for at in range(reals):
        row = small.reals[(first + at) % reals]
        if small.uses[row] & SMOOTHLY and count < MOST_POLISHED:
            if not differentiate(small, row, SMOOTHLY):
                break
            for residual, root in enumerate(small.roots[FIRST_RESIDUAL:]):
                equations.jacobian[count, residual] = small.derivative[root]
            equations.sources[count], count = small.source[row], count + 1
    return count


@subroutine
def _linearise(
    graph: Graph,
    small: Specialised,
    blocks: Blocks,
    equations: Equations,
    count: int,
    most: float,
    is_wary: bool,
) -> tuple[float, float]:
    """The sum of squares, or infinity once past `most`; and, if wary, the faultless runs."""
    jacobian, normal, rows = equations.jacobian, equations.factor, small.rows
    squares = faultless = 0.0
    normal[: count + 1, :count] = 0
    for block in range(len(blocks.hits)):
        run_block(graph, small, blocks, block, small.counts[HITS_END if is_wary else RESIDUALS_END])
        faultless += count_faultless(small) if is_wary else 0.0
        for root in small.roots[FIRST_RESIDUAL:]:
            squares += dot(rows, root, root)
        if not squares < most:
            return math.inf, math.inf
        run_code(small, small.counts[HITS_END], small.counts[CODE_END])
        for residual, root in enumerate(small.roots[FIRST_RESIDUAL:]):
            for first in range(count):
                row = jacobian[first, residual]
                if row != ZERO:
                    normal[count, first] += dot(rows, row, root)
                    for second in range(first + 1):
                        normal[first, second] += dot(rows, row, jacobian[second, residual])
                    small.counts[WORK] += 4 * (first + 2)
    return squares, faultless


@subroutine
def _keep(equations: Equations, count: int, reals: Floats) -> None:
    """Further steps start from the point that has just been linearised."""
    for column in range(count):
        equations.before[column] = reals[equations.sources[column]]
        for row in range(count + 1):
            equations.normal[row, column] = equations.factor[row, column]


@subroutine
def _solve(equations: Equations, count: int, damping: float, only: int) -> float:
    """Find the step by Cholesky's method. Gives about how much it should take off the squares.

    Unless `only` is ALL, the other constants are held.
    """
    normal, factor, step, gain = equations.normal, equations.factor, equations.step, 0.0
    for row in range(count + 1):
        for column in range(min(row + 1, count)):
            rest = normal[row, column] * (1 + damping * (row == column))
            for at in range(column):
                rest -= factor[row, at] * factor[column, at]
            if row == column:
                # A constant that is held, or has no effect of its own, stays where it is.
                factor[row, row] = math.sqrt(rest) if rest > 0 and only in (ALL, row) else math.inf
            else:
                factor[row, column] = rest / factor[column, column]
    for row in range(count - 1, -1, -1):
        rest = factor[count, row]
        gain += rest * rest
        for at in range(row + 1, count):
            rest -= factor[at, row] * step[at]
        step[row] = rest / factor[row, row]
    return gain


@subroutine
def polish(
    graph: Graph,
    small: Specialised,
    blocks: Blocks,
    equations: Equations,
    reals: Floats,
    bound: float,
    effort: Effort,
    state: Bits,
) -> float:
    """Gives the mean squared residual, or 0 if there is nothing to polish.

    It gives up early on a candidate that gains slowly and will stay above `bound`.
    """
    count = _pick_constants(small, equations, state)
    sources, before = equations.sources, equations.before
    least, most_faultless, damping, failures = math.inf, 0.0, FIRST_DAMPING, 0
    is_wary, only = effort.is_wary or small.counts[COMPARISONS] > 0, ALL
    for _ in range(effort.steps if count else 0):
        set_reals(small, reals)
        squares, faultless = _linearise(graph, small, blocks, equations, count, least, is_wary)
        adds_faults = faultless < most_faultless
        if squares < least and not adds_faults:
            least, most_faultless, damping = squares, faultless, max(LEAST_DAMPING, damping / 10)
            _keep(equations, count, reals)
        elif only == ALL:
            damping, failures = max(AFTER_FAILURE, 10 * damping), failures + 1
        if least == math.inf or failures > effort.failures:
            break
        # Some constants may be at their bounds, and another can still move alone.
        only = random_below(state, count) if adds_faults and count > 1 and only == ALL else ALL
        gain = _solve(equations, count, damping, only)
        is_hopeless = least - gain > max(bound * blocks.examples, least / 2)
        if only == ALL and (is_hopeless or not effort.least_gain * least < gain < math.inf):
            break
        for at in range(count):
            moved = before[at] - equations.step[at]
            reals[sources[at]] = moved if abs(moved) < math.inf else before[at]
    for at in range(count if least < math.inf else 0):
        reals[sources[at]] = before[at]
    return least / blocks.examples if count else 0.0
