"""A circuit, read in (or, and), as clauses: the Tseitin encoding. Leaf `n` is variable `n + 1`."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from terpy.circuit.ir import COMPLEMENT, FIRST_LEAF, ONE, ZERO, Circuit, Nodes, as_nodes
from terpy.circuit.one_hot import OneHot

Clauses = list[list[int]]
Literals = NDArray[np.int64]

FALSE, TRUE = ZERO + 1, ONE + 1
MOST_PAIRWISE = 16
"""Up to so many values, a clause for each pair propagates best. Past it, they are too many."""
BATCH = 50_000
"""Terms or leaves in one batch of clauses, so that a caller can stop between two."""


class Encoder:
    """Encodes circuits over the same leaves, which are one-hot for each of `cells`."""

    def __init__(self, cells: OneHot) -> None:
        self.cells = cells
        self.variables = FIRST_LEAF
        self.leaves = self.fresh(cells.rows)

    def fresh(self, count: int) -> Literals:
        self.variables += count
        return np.arange(self.variables - count + 1, self.variables + 1, dtype=np.int64)

    def one_value_each(self, cells: OneHot, leaves: Literals) -> Iterator[Clauses]:
        yield [[-FALSE], [TRUE]]
        for size in np.unique(cells.sizes).tolist():
            firsts, step = cells.offsets[:-1][cells.sizes == size], BATCH // size + 1
            for start in range(0, len(firsts), step):
                values = leaves[firsts[start : start + step, None] + np.arange(size)]
                yield values.tolist()
                yield from self._at_most_one(values)

    def _at_most_one(self, values: Literals) -> Iterator[Clauses]:
        """Of each row."""
        if values.shape[1] <= MOST_PAIRWISE:
            yield from (clauses_of(-a, -b) for a, b in combinations(values.T, 2))
            return
        # A ladder: each rung says that the value is this one or an earlier one.
        rungs = self.fresh(values.size).reshape(values.shape)
        yield clauses_of(-values, rungs)
        yield clauses_of(-rungs[:, :-1], rungs[:, 1:])
        yield clauses_of(-rungs[:, :-1], -values[:, 1:])

    def define(self, circuit: Circuit, more: ArrayLike = ()) -> tuple[Literals, Iterator[Clauses]]:
        """A literal for each root of a Boolean circuit, and the clauses that give its value.

        `more` are the literals of any leaves that it has after those of `cells`.
        """
        inner = self.fresh(circuit.nodes - circuit.first_inner)
        names = np.append(1 + np.arange(circuit.first_inner), inner)
        names[FIRST_LEAF + self.cells.rows : circuit.first_inner] = more
        # A complement is a negative literal. What it reads is never another complement.
        negations = circuit.right == COMPLEMENT
        names[circuit.owners()[negations]] = -names[circuit.left[negations]]
        cuts = np.searchsorted(circuit.starts, np.arange(0, circuit.terms, BATCH))
        parts = pairwise(np.unique([*cuts, len(inner)]).tolist())
        clauses = (batch for part in parts for batch in self._nodes(circuit, names, *part))
        return names[circuit.roots], clauses

    def _nodes(self, circuit: Circuit, names: Literals, first: int, end: int) -> Iterator[Clauses]:
        starts, nodes = circuit.starts[first : end + 1], names[circuit.first_inner :][first:end]
        span, counts = slice(starts[0], starts[-1]), np.diff(starts)
        # A complement's one term is its own literal, times 1, and needs no clause.
        negations = circuit.right[span] == COMPLEMENT
        left = np.where(negations, -1, 1) * names[circuit.left[span]]
        right = names[np.where(negations, ONE, circuit.right[span])]
        owners, alone = nodes.repeat(counts), (counts == 1).repeat(counts)
        # A term is its left side if the right is 1, its node if it is alone, or else a new name.
        terms, plain = left.copy(), right == TRUE
        terms[alone & ~plain] = owners[alone & ~plain]
        named = ~alone & ~plain
        pairs, shared = np.unique((left[named] << 32) + right[named], return_inverse=True)
        terms[named] = self.fresh(len(pairs))[shared]

        products, earliest = np.unique(terms[~plain], return_index=True)
        a, b = left[~plain][earliest], right[~plain][earliest]
        for columns in ((-products, a), (-products, b), (products, -a, -b)):
            yield clauses_of(*columns)
        yield clauses_of(-terms[terms != owners], owners[terms != owners])
        listed, ends = terms.tolist(), pairwise((starts - starts[0]).tolist())
        sums = zip(nodes.tolist(), ends, strict=True)
        yield [
            [-node, *listed[start:stop]] for node, (start, stop) in sums if listed[start] != node
        ]

    def literals(self, positions: ArrayLike) -> Literals:
        """Every leaf, true or negated, when the cells have these values."""
        return np.where(self.cells.encode_one(positions), 1, -1) * self.leaves

    def positions(self, model: list[int]) -> Nodes:
        held = np.array(model[FIRST_LEAF : FIRST_LEAF + self.cells.rows]) > 0
        return as_nodes(np.flatnonzero(held) - self.cells.offsets[:-1])


def clauses_of(*columns: ArrayLike) -> Clauses:
    """A clause for each position of these arrays."""
    clauses: Clauses = (
        np.stack(np.broadcast_arrays(*columns), -1).reshape(-1, len(columns)).tolist()
    )
    return clauses
