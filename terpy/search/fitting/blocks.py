"""Examples as the columns of a loss circuit, in blocks of lanes."""

from typing import NamedTuple

import numpy as np

from terpy.circuit.ir import Floats
from terpy.circuit.vectors import FLOAT_LANES, aligned_rows
from terpy.data.examples import Examples
from terpy.search.fitting.loss_circuit import Columns, LossCircuit

LEAST_SPREAD = 1e-300
"""Its inverse is finite."""


class Blocks(NamedTuple):
    columns: Floats
    """`[blocks, columns, lanes]`."""
    hits: Floats
    """`[blocks, lanes]`: as many as a right program has."""
    examples: int


def column_count(circuit: LossCircuit) -> int:
    graph = circuit.graph
    return len(graph.gates) - len(graph.starts) + 1 - graph.first_column


def output_scales(wanted: Floats) -> Floats:
    """From `[examples, cells]`: factors that make the mean of each cell cost a loss of 1 in all."""
    seen = np.ma.masked_invalid(wanted)
    # Dividing first keeps the squares of large values finite.
    sizes = np.ma.masked_equal(abs(seen).max(0), 0).filled(1)
    spreads = sizes * np.ma.masked_less((seen / sizes).std(0), 1e-9).filled(1)
    spreads = np.maximum(spreads, LEAST_SPREAD)
    return np.asarray(1 / spreads / np.sqrt(max(1, seen.count()) / len(wanted)))


def blocks_of(circuit: LossCircuit, examples: Examples, scales: Floats) -> Blocks:
    layout, program, count = circuit.space.layout, circuit.space.program, len(examples)
    inputs, targets = (
        digits.encode(digits.split(examples.cells(ports)))
        for digits, ports in ((layout.inputs, program.inputs), (layout.outputs, program.outputs))
    )
    wanted = examples.reals(program.outputs)
    parts = Columns(
        inputs,
        examples.reals(program.inputs).T,
        targets,
        np.ones((1, count)),
        (~np.isnan(wanted) * scales).T,
        (-np.nan_to_num(wanted) * scales).T,
    )
    table = np.concatenate([*parts, [circuit.sites + targets.sum(0)]])
    table = np.pad(table, [(0, 0), (0, -count % FLOAT_LANES)])
    # The filling repeats the last example's inputs, so that it adds no new kind of value.
    given = table[: len(inputs) + len(parts.real_inputs)]
    given[:, count:] = given[:, count - 1, None]
    table = table.reshape(len(table), -1, FLOAT_LANES).swapaxes(0, 1)
    assert table.shape[1] == column_count(circuit) + 1, "the kernels check no bounds"
    return Blocks(_aligned(table[:, :-1]), _aligned(table[:, -1]), count)


def _aligned(lanes: Floats) -> Floats:
    copy = aligned_rows(lanes.size // FLOAT_LANES, np.float64).reshape(lanes.shape)
    copy[:] = lanes
    return copy
