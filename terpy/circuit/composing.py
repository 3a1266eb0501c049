"""Adding to a circuit: more leaves or nodes, or another circuit that is fed from it."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from terpy.circuit.ir import FIRST_LEAF, Circuit, Nodes, as_nodes


def composed(outer: Circuit, inner: Circuit, feeds: ArrayLike, fed: Nodes | None = None) -> Circuit:
    """A circuit on `inner`'s leaves, in which `outer`'s leaves are these nodes of `inner`.

    Given `fed`, those nodes of `outer` are fed instead, and the two share their leaves.
    Its roots are `inner`'s, and then `outer`'s.
    """
    names = np.arange(outer.nodes, dtype=np.int32)
    names[outer.first_inner :] += inner.nodes - outer.first_inner
    names[slice(FIRST_LEAF, outer.first_inner) if fed is None else fed] = feeds
    left, right = renamed_terms(outer, names)
    return Circuit(
        inner.leaves,
        np.append(inner.starts, inner.terms + outer.starts[1:]),
        np.append(inner.left, left),
        np.append(inner.right, right),
        np.append(inner.roots, names[outer.roots]),
    )


def with_more_leaves(circuit: Circuit, count: int) -> tuple[Circuit, Nodes]:
    """The circuit with so many unread leaves after its own, and each node's new number."""
    names = np.arange(circuit.nodes, dtype=np.int32)
    names[circuit.first_inner :] += count
    left, right = renamed_terms(circuit, names)
    return Circuit(circuit.leaves + count, circuit.starts, left, right, names[circuit.roots]), names


def renamed_terms(circuit: Circuit, names: Nodes) -> tuple[Nodes, Nodes]:
    """`left` and `right`, with node `n` as `names[n]`. A function's mark stays as it is."""
    right = circuit.right
    return names[circuit.left], np.where(right < 0, right, names[right.clip(0)])


def extended(
    circuit: Circuit, left: ArrayLike, right: ArrayLike, counts: ArrayLike | None = None
) -> tuple[Circuit, Nodes]:
    """With more nodes, and their numbers. Each has one of these terms, or `counts` of them."""
    left, right = map(as_nodes, np.broadcast_arrays(left, right))
    ends = circuit.terms + np.cumsum(np.ones_like(left) if counts is None else counts)
    longer = replace(
        circuit,
        starts=np.append(circuit.starts, as_nodes(ends)),
        left=np.append(circuit.left, left),
        right=np.append(circuit.right, right),
    )
    return longer, as_nodes(np.arange(circuit.nodes, longer.nodes))
