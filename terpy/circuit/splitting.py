"""Cutting a gradient's long sums into running totals, so that their operands die young.

A leaf's adjoint has a term for each step of each example. As one node, it would keep all their
operands alive until the last is known.
"""

import numpy as np

from terpy.circuit.ir import ONE, Circuit, as_nodes
from terpy.circuit.pruning import needed
from terpy.circuit.scheduling import levels_of

PIECE = 16
"""Terms added to a running total at once. Fewer free their rows sooner, but need more stores."""


def with_running_totals(circuit: Circuit, outputs: int | None) -> Circuit:
    """Each long sum that the first `outputs` roots do not need becomes a chain of nodes."""
    first, counts = circuit.first_inner, np.diff(circuit.starts)
    long = (counts > 2 * PIECE) & ~needed(circuit, circuit.roots[:outputs])[first:]
    if not long.any():
        return circuit
    terms = np.flatnonzero(np.repeat(long, counts))
    owners = np.repeat(np.flatnonzero(long), counts[long])
    levels = np.pad(levels_of(circuit, outputs), (first, 0))
    ready = np.maximum(levels[circuit.left[terms]], levels[circuit.right[terms]])
    earliest_first = terms[np.lexsort((ready, owners))]

    places = terms - circuit.starts[owners]
    cut = (places > 0) & (places % PIECE == 0)
    cuts, cut_nodes = terms[cut], first + owners[cut]
    numbers = as_nodes(1 + np.bincount(cut_nodes, minlength=circuit.nodes)).cumsum() - 1
    left = numbers[circuit.left]
    right = np.where(circuit.right < 0, circuit.right, numbers[circuit.right.clip(0)])
    left[terms], right[terms] = left[earliest_first], right[earliest_first]

    # A piece that begins at a cut begins with the total so far, which is the node before it.
    totals = cut_nodes + np.arange(len(cuts))
    starts = np.insert(circuit.starts, owners[cut] + 1, cuts)
    starts += np.searchsorted(cuts, starts)
    body = starts, np.insert(left, cuts, totals), np.insert(right, cuts, ONE)
    return Circuit(circuit.leaves, *map(as_nodes, (*body, numbers[circuit.roots])))
