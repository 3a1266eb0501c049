"""One circuit made of many copies of another, each with its own constants put in."""

import numpy as np

from terpy.circuit.ir import COMPLEMENT, FIRST_LEAF, ONE, RECIPROCAL, ZERO, Circuit, Nodes, as_nodes
from terpy.circuit.kernels import inlined, kernel
from terpy.circuit.pruning import pruned


def copies(template: Circuit, leaves: int, bindings: Nodes, boolean: bool = False) -> Circuit:
    """A copy of `template` for each row of `bindings`, in a circuit with `leaves` leaves.

    A row gives the node that stands for each of the template's leaves: a constant or a new leaf.
    Constants are folded and equal nodes are shared. The roots are each copy's, one after another.
    With `boolean`, the result is only good for reading in (or, and), and of each two
    `opposites` the later becomes the complement of the earlier.
    """
    count, inner = len(bindings), len(template.starts) - 1
    starts = np.zeros(count * inner + 1, np.int32)
    left, right = np.empty((2, count * template.terms), np.int32)
    table = np.zeros(1 << (2 * count * inner).bit_length(), np.int32)
    renamed = np.arange(template.nodes, dtype=np.int32)
    old_opposites, opposites = np.zeros(inner, np.int32), np.zeros(count * inner, np.int32)
    old_opposites[template.opposites[:, 0] - template.first_inner] = template.opposites[:, 1]
    # Only circuits on bits gain from it, where it makes `a ^ b` and `b ^ a` one node.
    sorts = bool(len(template.opposites) or (template.right == COMPLEMENT).any())
    source = template.starts, template.left, template.right, old_opposites
    target = starts, left, right, opposites
    roots, made = [as_nodes([])], 0
    for row in bindings:
        renamed[FIRST_LEAF : template.first_inner] = row
        made = _copy(*source, renamed, boolean, sorts, FIRST_LEAF + leaves, made, *target, table)
        roots.append(renamed[template.roots])
    terms, rails = starts[made], np.flatnonzero(opposites[: 0 if boolean else made])
    pairs = as_nodes(np.column_stack([FIRST_LEAF + leaves + rails, opposites[rails]]))
    body = starts[: made + 1], left[:terms], right[:terms]
    return Circuit(leaves, *body, np.concatenate(roots), pairs)


def simplified(circuit: Circuit, boolean: bool = False) -> Circuit:
    unchanged = as_nodes([FIRST_LEAF + np.arange(circuit.leaves)])
    return pruned(copies(circuit, circuit.leaves, unchanged, boolean))


@inlined
def _hashed(digest: int, left: int, right: int) -> int:
    return ((digest + left) * 1_000_003 + right) * 998_244_353


@kernel
def _copy(
    old_starts: Nodes,
    old_left: Nodes,
    old_right: Nodes,
    old_opposites: Nodes,
    renamed: Nodes,
    boolean: bool,
    sorts: bool,
    first_inner: int,
    made: int,
    starts: Nodes,
    left: Nodes,
    right: Nodes,
    opposites: Nodes,
    table: Nodes,
) -> int:
    """Append one copy after the `made` nodes so far. `table` hashes those nodes by their terms.

    The opposites are one for each inner node, and ZERO where it has none.
    """
    old_first = len(renamed) - len(old_starts) + 1
    for inner in range(len(old_starts) - 1):
        start = end = starts[made]
        same, digest = -1, 0
        opposite = renamed[old_opposites[inner]] if old_opposites[inner] else -1
        for term in range(old_starts[inner], old_starts[inner + 1]):
            a, b = renamed[old_left[term]], old_right[term]
            if b >= 0:
                a, b = max(a, renamed[b]), min(a, renamed[b])
                if boolean and a == b != ZERO:
                    b = ONE
                if boolean and a == b == ONE:
                    same = ONE
            elif b == RECIPROCAL and (boolean or a == ONE):
                same = ONE
            elif b == COMPLEMENT:
                opposite = a
            if b != ZERO:
                left[end], right[end] = a, b
                end += 1
                digest = _hashed(digest, a, b)
        if sorts and end == start + 2:
            if left[start] > left[start + 1]:
                left[start], left[start + 1] = left[start + 1], left[start]
                right[start], right[start + 1] = right[start + 1], right[start]
            digest = _hashed(_hashed(0, left[start], right[start]), left[end - 1], right[end - 1])
        if same < 0 and end == start:
            same = ZERO
        elif same < 0 and end == start + 1 and right[start] == ONE:
            same = left[start]
        if ZERO <= opposite <= ONE:
            same = ONE - opposite
        elif boolean and opposite > ONE and same < 0:
            left[start], right[start], end = opposite, COMPLEMENT, start + 1
            digest = _hashed(0, opposite, COMPLEMENT)
            if opposite >= first_inner and opposites[opposite - first_inner]:
                same = opposites[opposite - first_inner]
        opposite = max(opposite, ZERO)

        slot = (digest >> 20) & (len(table) - 1)
        while same < 0 and table[slot]:
            other = table[slot] - 1
            shift, equal = starts[other] - start, starts[other + 1] - starts[other] == end - start
            equal = equal and opposites[other] == opposite
            for term in range(start, end):
                equal = equal and left[term] == left[term + shift]
                equal = equal and right[term] == right[term + shift]
            if equal:
                same = first_inner + other
            slot = (slot + 1) & (len(table) - 1)
        if same < 0:
            same, opposites[made] = first_inner + made, opposite
            made += 1
            table[slot], starts[made] = made, end
        renamed[old_first + inner] = same
    return made
