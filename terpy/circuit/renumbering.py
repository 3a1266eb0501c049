"""Giving a circuit's nodes new numbers, to reorder them or to drop some."""

import numpy as np
from numpy.typing import ArrayLike

from terpy.circuit.ir import FIRST_LEAF, Circuit, Nodes, as_nodes
from terpy.circuit.kernels import kernel


def renumbered(circuit: Circuit, inner: ArrayLike, leaves: ArrayLike | None = None) -> Circuit:
    """A circuit whose inner nodes are these nodes of `circuit`, in this order.

    Its leaves are likewise `leaves`, by default the same as before. The roots, and all that a kept
    node reads, must be kept too, and a node must still come after those that it reads.

    >>> three = Circuit(1, *map(as_nodes, ([0, 1, 2, 3], [2, 2, 4], [2, -1, 2], [5])))
    >>> print(renumbered(three, [4, 5]))
    n0 = 0, n1 = 1, and 1 leaves
    n3 = 1/n2
    n4 = n3·n2
    roots: n4
    """
    inner = as_nodes(inner)
    leaves = as_nodes(np.arange(FIRST_LEAF, circuit.first_inner) if leaves is None else leaves)
    order = np.concatenate([np.arange(FIRST_LEAF, dtype=np.int32), leaves, inner])
    numbers = np.zeros(circuit.nodes, np.int32)
    numbers[order] = np.arange(len(order), dtype=np.int32)
    positions = inner - np.int32(circuit.first_inner)
    starts = np.zeros(len(inner) + 1, np.int32)
    np.cumsum(np.diff(circuit.starts)[positions], out=starts[1:])
    left, right = np.empty((2, starts[-1]), np.int32)
    _move_terms(circuit.starts, circuit.left, circuit.right, positions, numbers, left, right)
    opposites = numbers[circuit.opposites]
    opposites = opposites[opposites.all(1)]
    return Circuit(len(leaves), starts, left, right, numbers[circuit.roots], opposites)


@kernel
def _move_terms(
    old_starts: Nodes,
    old_left: Nodes,
    old_right: Nodes,
    positions: Nodes,
    numbers: Nodes,
    left: Nodes,
    right: Nodes,
) -> None:
    at = 0
    for position in positions:
        for term in range(old_starts[position], old_starts[position + 1]):
            left[at] = numbers[old_left[term]]
            # A negative right side marks a node with one operand, and is not a node.
            right[at] = numbers[old_right[term]] if old_right[term] >= 0 else old_right[term]
            at += 1
