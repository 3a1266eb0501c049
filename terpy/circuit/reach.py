"""Which roots each open cell can affect, so that an unbiased estimator scores it by those alone."""

import numpy as np
from numpy.typing import NDArray

from terpy.circuit import bits
from terpy.circuit.ir import FIRST_LEAF, Circuit
from terpy.circuit.one_hot import OneHot
from terpy.circuit.pruning import spread

MOST_ENTRIES = 2**24
"""Entries of the dense matrix: 64 MB, which each step multiplies by each restart's costs."""
MOST_VISITS = 2**28
"""Visits to the circuit's nodes and terms, to build the matrix: about half a second."""
WORD = 64


def roots_per_column(cells: OneHot, circuit: Circuit) -> int:
    """Where a column for each root is too costly, neighbouring roots share one.

    That raises the gradient's variance, and leaves its mean as it is.
    """
    passes = max(1, MOST_VISITS // (circuit.nodes + circuit.terms))
    columns = max(1, min(MOST_ENTRIES // max(1, cells.cells), WORD * passes))
    return max(1, -(-len(circuit.roots) // columns))


def reach_of(cells: OneHot, circuit: Circuit, width: int) -> NDArray[np.uint8]:
    """`[cells, columns]`: 1 where a cell can affect any of a column's `width` roots.

    The cells are the first leaves. One pass back through the circuit does a word of columns.
    """
    columns = -(-len(circuit.roots) // width)
    words = np.zeros((cells.cells, -(-columns // WORD)), np.uint64)
    for word in range(words.shape[1]):
        roots = circuit.roots[word * WORD * width :][: WORD * width]
        masks, own = np.zeros(circuit.nodes, np.uint64), np.arange(len(roots)) // width
        np.bitwise_or.at(masks, roots, np.uint64(1) << own.astype(np.uint64))
        spread(circuit.starts, circuit.left, circuit.right, masks)
        words[:, word] = np.bitwise_or.reduceat(
            masks[FIRST_LEAF:][: cells.rows], cells.offsets[:-1]
        )
    return bits.as_flags(words, columns)
