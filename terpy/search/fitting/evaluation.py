"""Running a specialised circuit on blocks of examples, and the loss that it comes to."""

import math

from terpy.circuit.ir import Floats
from terpy.circuit.kernels import subroutine
from terpy.circuit.tape import run
from terpy.circuit.vectors import FLOAT_LANES, lane_sum, load, store, times
from terpy.search.fitting.blocks import Blocks
from terpy.search.fitting.loss_circuit import FAULTLESS, FIRST_RESIDUAL, HITS, Graph
from terpy.search.fitting.specialising import HITS_END, LOADS, REALS, SLOW_ROWS, WORK, Specialised

SLOW_ROW = 180
"""A function such as `exp` takes as long, with its slope, as so many numbers of other code."""
DOUBT = 3.0
"""A candidate is given up once its misses so far are so many standard errors too many."""
USELESS = 2.0**40
"""A factor on the misses of a candidate that always faults, whose residuals may well be small."""


@subroutine
def set_reals(small: Specialised, reals: Floats) -> None:
    for row in small.reals[: small.counts[REALS]]:
        small.rows[row] = reals[small.source[row]]


@subroutine
def run_code(small: Specialised, start: int, end: int) -> None:
    run(small.code[start:end], small.rows, small.rows)
    small.counts[WORK] += end - start


@subroutine
def run_block(graph: Graph, small: Specialised, blocks: Blocks, block: int, end: int) -> None:
    """Up to this end of the code."""
    columns = blocks.columns[block]
    for row in small.loads[: small.counts[LOADS]]:
        store(small.rows, row, load(columns, small.leaf[row] - graph.first_column))
    run_code(small, 0, end)
    small.counts[WORK] += SLOW_ROW * small.counts[SLOW_ROWS]


@subroutine
def dot(rows: Floats, first: int, second: int) -> float:
    return lane_sum(times(load(rows, first), load(rows, second)))  # type: ignore[no-any-return]


@subroutine
def count_faultless(small: Specialised) -> float:
    """Among the lanes of the block that has just been run."""
    return lane_sum(load(small.rows, small.roots[FAULTLESS]))  # type: ignore[no-any-return]


@subroutine
def find_errors(small: Specialised, blocks: Blocks, block: int, errors: Floats) -> None:
    """The loss on each example of the block that has just been run."""
    wanted, hits = blocks.hits[block], small.rows[small.roots[HITS]]
    for lane in range(FLOAT_LANES):
        errors[lane] = wanted[lane] - hits[lane]
    for root in small.roots[FIRST_RESIDUAL:]:
        for lane in range(FLOAT_LANES):
            errors[lane] += small.rows[root, lane] ** 2


@subroutine
def loss_of(
    graph: Graph, small: Specialised, blocks: Blocks, bound: float, errors: Floats
) -> tuple[float, float]:
    """The mean squared residual and the misses, for each example.

    Both are infinite if their sum looks set to pass `bound`. `errors` is empty, or else it gets
    each example's loss.
    """
    squares = misses = faultless = 0.0
    for block in range(len(blocks.hits)):
        run_block(graph, small, blocks, block, small.counts[HITS_END])
        misses += lane_sum(load(blocks.hits, block)) - lane_sum(load(small.rows, small.roots[HITS]))
        faultless += count_faultless(small)
        for root in small.roots[FIRST_RESIDUAL:]:
            squares += dot(small.rows, root, root)
        if len(errors):
            find_errors(small, blocks, block, errors[block])
        allowed = bound * FLOAT_LANES * (block + 1)
        is_late = misses > allowed + DOUBT * math.sqrt(allowed + 1)
        if is_late or not squares + misses <= bound * blocks.examples:
            return math.inf, math.inf
    if not faultless and len(small.roots) > FIRST_RESIDUAL:
        misses *= USELESS
    return squares / blocks.examples, misses / blocks.examples
