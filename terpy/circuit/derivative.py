"""The gradient of a circuit is a circuit, so one evaluator serves both passes."""

from typing import Any

import numpy as np

from terpy.circuit.copying import simplified
from terpy.circuit.ir import FIRST_LEAF, ONE, RECIPROCAL, RECIPROCAL_SLOPE, Circuit, as_nodes


def with_gradient(circuit: Circuit, logarithmic: bool) -> Circuit:
    """The circuit followed by its transpose.

    After its own leaves come a weight `w` for each root, and `ε`. After its own roots comes, for
    each of its leaves, the derivative of `Σ w·root`; or, if `logarithmic`, of `Σ w·log(root + ε)`.
    """
    count, added = len(circuit.roots), len(circuit.roots) + 1

    def moved(nodes: np.ndarray) -> np.ndarray:
        return as_nodes(nodes + added * (nodes >= circuit.first_inner))

    owners, left, right, roots = map(
        moved, (circuit.owners(), circuit.left, circuit.right, circuit.roots)
    )
    weights = circuit.first_inner + np.arange(count)
    epsilon = circuit.first_inner + count
    forward, unary = circuit.nodes + added, right < 0
    shifted = forward + np.arange(count)
    inverses = shifted + count
    slopes = forward + 2 * count + np.arange(unary.sum())
    last = forward + 2 * count + len(slopes) + forward - 1

    def adjoint(nodes: np.ndarray) -> np.ndarray:
        return as_nodes(last - nodes)

    others = right.copy()
    others[unary] = slopes
    # Each row is the owners, left sides and right sides of some terms.
    groups: list[tuple[Any, Any, Any]] = [
        (owners, left, right),
        (shifted, roots, ONE),
        (shifted, epsilon, ONE),
        (inverses, shifted, RECIPROCAL),
        (slopes, left[unary], RECIPROCAL_SLOPE),
        (adjoint(roots), weights, inverses if logarithmic else ONE),
        (adjoint(left), adjoint(owners), others),
        (adjoint(right[~unary]), adjoint(owners[~unary]), left[~unary]),
    ]
    all_owners, all_left, all_right = (
        np.concatenate([as_nodes(np.broadcast_to(group[side], len(group[0]))) for group in groups])
        for side in range(3)
    )
    order = np.argsort(all_owners, kind="stable")
    leaves = circuit.leaves + added
    counts = np.bincount(all_owners, minlength=last + 1)[FIRST_LEAF + leaves :]
    whole = Circuit(
        leaves,
        as_nodes(np.append(0, np.cumsum(counts))),
        all_left[order],
        all_right[order],
        as_nodes(np.append(roots, adjoint(FIRST_LEAF + np.arange(circuit.leaves)))),
    )
    return simplified(whole)
