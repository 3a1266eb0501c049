"""Ordered multi-valued decision diagrams, hash-consed, for the nodes of a Boolean circuit.

A diagram tests one variable, and has a child for each of its values. Variables have levels, the
highest on top. Diagrams are numbered like the circuit's nodes: the constants, the leaves, the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import FIRST_LEAF, ONE, ZERO, Circuit, Nodes, as_nodes
from terpy.circuit.kernels import borrowing_kernel, inlined
from terpy.circuit.one_hot import OneHot
from terpy.circuit.pruning import needed

MOST_STEPS = 40_000_000
"""About a second's work. A step finds one child."""
LOOK_UP = 7
"""The steps that a look in a hash table counts as, since it misses the processor's caches."""
MOST_CHILDREN = 20_000_000
MOST_DIAGRAMS = 2_000_000
MEMO_BITS = 21
UNKNOWN = FULL = -1
MADE, CHILDREN, STEPS = range(3)
"""The counters."""


class TooLargeError(Exception):
    def __init__(self, node: int) -> None:
        self.node = node
        """The circuit's node at which the budget ran out."""


class Store(NamedTuple):
    levels: Nodes
    firsts: Nodes
    """Where each diagram's children start."""
    children: Nodes
    sizes: Nodes
    leaves: Nodes
    """For each level, its variable's count of values and its first leaf."""
    unique: Nodes
    """The hash-consing table."""
    memo: NDArray[np.int64]
    """Recent operations and their results. One that is overwritten is only worked out again."""
    stack: Nodes
    pending: Nodes
    """The children of the diagram being made at each level, at the places of its leaves."""
    counters: NDArray[np.int64]


def as_diagrams(circuit: Circuit, variables: OneHot, levels: Nodes, wanted: Nodes) -> Circuit:
    """A circuit on the same leaves whose roots are the `wanted` nodes, each as `Σ leaf × child`."""
    store, made = _new_store(variables, levels), np.arange(circuit.nodes, dtype=np.int32)
    inner = np.flatnonzero(needed(circuit, wanted)[circuit.first_inner :])
    failed = _build(store, circuit.starts, circuit.left, circuit.right, inner, made)
    if failed >= 0:
        raise TooLargeError(failed)
    count = store.counters[MADE] - circuit.first_inner
    starts = np.zeros(count + 1, np.int32)
    left, right = np.empty((2, store.counters[CHILDREN]), np.int32)
    _as_terms(store, circuit.first_inner, starts, left, right)
    return Circuit(circuit.leaves, starts, left[: starts[-1]], right[: starts[-1]], made[wanted])


def _new_store(variables: OneHot, levels: Nodes) -> Store:
    first_inner, order = FIRST_LEAF + variables.rows, np.argsort(levels)
    store = Store(
        np.zeros(first_inner + MOST_DIAGRAMS, np.int32),
        np.zeros(first_inner + MOST_DIAGRAMS, np.int32),
        np.zeros(2 * variables.rows + MOST_CHILDREN, np.int32),
        variables.sizes[order],
        as_nodes(FIRST_LEAF + variables.offsets[:-1][order]),
        np.zeros(1 << (2 * MOST_DIAGRAMS).bit_length(), np.int32),
        np.zeros((1 << MEMO_BITS, 2), np.int64),
        np.zeros((variables.cells, 4), np.int32),
        np.zeros(first_inner, np.int32),
        np.array([first_inner, 2 * variables.rows, 0]),
    )
    store.levels[:first_inner] = np.append([-1] * FIRST_LEAF, variables.for_each_row(levels))
    # A variable's leaves share one run of zeros around a 1, each seeing it from another start.
    ones = 2 * variables.offsets[:-1] + variables.sizes
    values = np.arange(variables.rows) - variables.for_each_row(variables.offsets[:-1])
    store.children[ones] = ONE
    store.firsts[FIRST_LEAF:first_inner] = variables.for_each_row(ones) - values
    return store


@inlined
def _child(store: Store, diagram: int, level: int, value: int) -> int:
    tested = store.levels[diagram] == level
    child: int = store.children[store.firsts[diagram] + value] if tested else diagram
    return child


@inlined
def _shortcut(absorbing: int, a: int, b: int) -> int:
    """`a and b` if ZERO absorbs, or `a or b` if ONE does, where that takes no work."""
    if min(a, b) < FIRST_LEAF:
        return absorbing if min(a, b) == absorbing or max(a, b) == absorbing else max(a, b)
    return a if a == b else UNKNOWN


@inlined
def _make(store: Store, level: int) -> int:
    """The diagram whose children are pending at this level."""
    start, size = store.leaves[level], store.sizes[level]
    pending, children = store.pending, store.children
    digest, total, alike, last = np.int64(level), 0, True, 0
    for value in range(size):
        child = pending[start + value]
        digest = (digest + child) * 998_244_353_000_003
        total, alike = total + child, alike and child == pending[start]
        last = value if child else last
    if alike or total == ONE:
        same: int = pending[start] if alike else start + last
        return same
    slot = (digest >> 30) & (len(store.unique) - 1)
    while store.unique[slot]:
        other: int = store.unique[slot]
        equal, value = store.levels[other] == level, 0
        while equal and value < size:
            equal, value = (
                children[store.firsts[other] + value] == pending[start + value],
                value + 1,
            )
        if equal:
            return other
        slot = (slot + 1) & (len(store.unique) - 1)
    new: int = store.counters[MADE]
    first = store.counters[CHILDREN]
    if new == len(store.levels) or first + size > len(children):
        return FULL
    store.unique[slot], store.levels[new], store.firsts[new] = new, level, first
    for value in range(size):
        children[first + value] = pending[start + value]
    store.counters[MADE], store.counters[CHILDREN] = new + 1, first + size
    return new


@inlined
def _memo_key(absorbing: int, a: int, b: int) -> tuple[int, int]:
    """The key of an operation, and its slot."""
    key = (max(a, b) << 32) + 2 * min(a, b) + absorbing
    return key, (key * 6_364_136_223_846_793_005 >> 40) & ((1 << MEMO_BITS) - 1)


@borrowing_kernel
def _apply(store: Store, absorbing: int, a: int, b: int) -> int:
    """Bryant's apply, with a stack of its own, since Numba cannot cache a recursive kernel."""
    stack, depth = store.stack, 0
    while store.counters[STEPS] < MOST_STEPS:
        store.counters[STEPS] += 1
        result = _shortcut(absorbing, a, b)
        if result == UNKNOWN:
            store.counters[STEPS] += LOOK_UP
            key, slot = _memo_key(absorbing, a, b)
            result = store.memo[slot, 1] if store.memo[slot, 0] == key else UNKNOWN
        if result == UNKNOWN:
            stack[depth, 0], stack[depth, 1] = a, b
            stack[depth, 2], stack[depth, 3] = max(store.levels[a], store.levels[b]), 0
            depth += 1
        while result != UNKNOWN:
            if depth == 0:
                return result
            level, value = stack[depth - 1, 2], stack[depth - 1, 3]
            store.pending[store.leaves[level] + value], stack[depth - 1, 3] = result, value + 1
            if value + 1 < store.sizes[level]:
                break
            result, depth = _make(store, level), depth - 1
            if result == FULL:
                return FULL
            key, slot = _memo_key(absorbing, stack[depth, 0], stack[depth, 1])
            store.memo[slot, 0], store.memo[slot, 1] = key, result
        level, value = stack[depth - 1, 2], stack[depth - 1, 3]
        a = _child(store, stack[depth - 1, 0], level, value)
        b = _child(store, stack[depth - 1, 1], level, value)
    return FULL


@inlined
def _combined(store: Store, absorbing: int, a: int, b: int) -> int:
    if min(a, b) == FULL:
        return FULL
    result = _shortcut(absorbing, a, b)
    return _apply(store, absorbing, a, b) if result == UNKNOWN else result


@borrowing_kernel
def _build(
    store: Store, starts: Nodes, left: Nodes, right: Nodes, inner: NDArray[np.intp], made: Nodes
) -> int:
    """Give the node at which the budget ran out, or -1. A whole sum is split on its top variable
    at once, which spares a diagram for each term."""
    first_inner = len(made) - len(starts) + 1
    for position in inner:
        node: int = first_inner + position
        level, terms = -1, range(starts[position], starts[position + 1])
        for term in terms:
            level = max(level, store.levels[made[left[term]]], store.levels[made[right[term]]])
        if level < 0:
            made[node] = ZERO
            for term in terms:
                made[node] |= made[left[term]] & made[right[term]]
            continue
        start, size = store.leaves[level], store.sizes[level]
        store.pending[start : start + size] = ZERO
        for term in terms:
            a, b, first, end = made[left[term]], made[right[term]], 0, size
            for side in (a, b):
                if start <= side < start + size:
                    first, end = side - start, side - start + 1
            store.counters[STEPS] += end - first
            for value in range(first, end):
                x, y = _child(store, a, level, value), _child(store, b, level, value)
                both = _combined(store, ZERO, x, y)
                total = _combined(store, ONE, store.pending[start + value], both)
                if total == FULL:
                    return node
                store.pending[start + value] = total
        store.counters[STEPS] += LOOK_UP + size // 8
        made[node] = _make(store, level)
        if made[node] == FULL or store.counters[STEPS] >= MOST_STEPS:
            return node
    return -1


@borrowing_kernel
def _as_terms(store: Store, first_inner: int, starts: Nodes, left: Nodes, right: Nodes) -> None:
    at = 0
    for position in range(len(starts) - 1):
        level, first = store.levels[first_inner + position], store.firsts[first_inner + position]
        for value in range(store.sizes[level]):
            if store.children[first + value] != ZERO:
                left[at], right[at] = store.leaves[level] + value, store.children[first + value]
                at += 1
        starts[position + 1] = at
