"""The order in which a processor works out a circuit's floats soonest, and its tiles.

Loading rows is what takes the time. A *tile* is a few independent nodes with equally many terms.
Where their terms have an operand in common, as in `out[v] = Σ s[j]·x[j, v]`, it is loaded once.
"""

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import Circuit, Nodes, as_nodes
from terpy.circuit.kernels import borrowing_kernel, subroutine
from terpy.circuit.pruning import needed
from terpy.circuit.renumbering import renumbered

Keys = NDArray[np.int64]

BACKWARD_NODES = 2048
"""About so many make a stage. More give fuller levels, but their rows fall out of the L2 cache."""
FORWARD_NODES = 16384
"""A stage also ends after so many of these, which bounds the rows of a forward pass alone."""
NEIGHBOURS = 32
"""A node looks at so many of those after it for its tile. More are slower, and find little."""
COMPARED = 31
"""Nodes are compared by so many terms, for two bits each."""


def scheduled(circuit: Circuit, outputs: int | None, largest: int) -> tuple[Circuit, Nodes]:
    """The circuit in a new order, and how many nodes each of its tiles has, up to `largest`.

    The first `outputs` roots, or else all, are the forward pass. The others are its gradient.
    """
    firsts = circuit.starts[:-1]
    counts = np.where(circuit.right[firsts] < 0, 0, np.diff(circuit.starts))
    levels = levels_of(circuit, outputs)
    order = as_nodes(np.lexsort((-counts, levels)))
    ends = 1 + np.flatnonzero(np.diff(levels[order], append=-1) | np.diff(counts[order], append=0))
    sizes, masks = np.zeros_like(firsts), np.empty(NEIGHBOURS, np.int64)
    _group(circuit.starts, circuit.left, circuit.right, order, ends, largest, sizes, masks)
    return renumbered(circuit, circuit.first_inner + order), sizes[sizes > 0]


def levels_of(circuit: Circuit, outputs: int | None) -> Keys:
    """For each inner node, a stage in the high half and a depth in the low half.

    A backward node joins the stage of its latest operand, so an example's gradient is taken while
    its values are still in the cache. Going by depth lets the work on one node overlap the next.
    """
    forward = needed(circuit, circuit.roots[:outputs])[circuit.first_inner :]
    positions = np.arange(len(forward))
    awaited = _deepened(circuit, positions * forward) >> 32
    unblocked = np.bincount(awaited[~forward], minlength=len(forward))
    stages = (unblocked.cumsum() - unblocked) // BACKWARD_NODES + positions // FORWARD_NODES
    return _deepened(circuit, stages * forward)


def _deepened(circuit: Circuit, stages: Keys) -> Keys:
    levels = np.concatenate([np.zeros(circuit.first_inner, np.int64), stages << 32])
    deepen(circuit.starts, circuit.left, circuit.right, levels)
    return levels[circuit.first_inner :]


@borrowing_kernel
def deepen(starts: Nodes, left: Nodes, right: Nodes, levels: Keys) -> None:
    """Raise each inner node's level to be above those of its operands."""
    first_inner = len(levels) - len(starts) + 1
    for inner in range(len(starts) - 1):
        level = levels[first_inner + inner]
        for term in range(starts[inner], starts[inner + 1]):
            level = max(level, levels[left[term]], levels[max(right[term], 0)])
        levels[first_inner + inner] = level + 1


@borrowing_kernel
def _group(
    starts: Nodes,
    left: Nodes,
    right: Nodes,
    order: Nodes,
    ends: Keys,
    largest: int,
    sizes: Nodes,
    masks: Keys,
) -> None:
    """Up to each of `ends`, move the nodes of a tile together, and set `sizes` at its first.

    A neighbour's mask has a bit for each operand of the first node that its own term has too.
    """
    at = 0
    for end in ends:
        while at < end:
            first, near = starts[order[at]], min(end - at - 1, NEIGHBOURS)
            count = min(starts[order[at] + 1] - first, COMPARED) * (right[first] >= 0)
            for other in range(near):
                mask, start = 0, starts[order[at + 1 + other]]
                for term in range(count):
                    a, b = left[first + term], right[first + term]
                    c, d = left[start + term], right[start + term]
                    mask = 4 * mask + 2 * ((a == c) | (a == d)) + ((b == c) | (b == d))
                masks[other] = mask
            sizes[at] = 1 + _gather(order[at + 1 : at + 1 + near], masks, largest - 1)
            at += sizes[at]


@subroutine
def _gather(neighbours: Nodes, masks: Keys, room: int) -> int:
    """Greedily move the best partners to the front. Gives how many of them save the most loads."""
    common, partners, saved = -1, 0, 0
    for taken in range(min(len(neighbours), room)):
        best, most = taken, 0
        for other in range(taken, len(neighbours)):
            shared = _terms_in(masks[other] & common)
            if shared > most:
                best, most = other, shared
        if most == 0:
            break
        node, common = neighbours[best], masks[best] & common
        for other in range(best, taken, -1):
            neighbours[other], masks[other] = neighbours[other - 1], masks[other - 1]
        neighbours[taken] = node
        if most * (taken + 1) >= saved:
            partners, saved = taken + 1, most * (taken + 1)
    return partners


@subroutine
def _terms_in(mask: int) -> int:
    terms, count = (mask | mask >> 1) & 0x1555_5555_5555_5555, 0
    while terms:
        terms, count = terms & (terms - 1), count + 1
    return count
