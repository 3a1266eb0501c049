"""Cells side by side, with a row for each value of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from terpy.circuit import bits
from terpy.circuit.bits import Bits
from terpy.circuit.ir import FIRST_LEAF, Circuit, Nodes
from terpy.circuit.pruning import needed
from terpy.language.types import Type, cell_count, discrete_cell, is_discrete


class OneHot:
    """The rows are leaves or roots. A negative position sets no row.

    >>> OneHot([2, 3]).encode([[1, 0], [-1, 2]]).astype(int).T.tolist()
    [[0, 1, 1, 0, 0], [0, 0, 0, 0, 1]]
    """

    def __init__(self, sizes: ArrayLike) -> None:
        self.sizes = np.asarray(sizes, np.int32)
        self.offsets = np.append(0, np.cumsum(self.sizes, dtype=np.int64))
        """The first row of each cell, and then the end of the last."""

    @staticmethod
    def of(kinds: Sequence[Type]) -> "OneHot":
        """For every cell of the discrete ones among these types."""
        discrete = [kind for kind in kinds if is_discrete(kind)]
        sizes = np.array([discrete_cell(kind).size for kind in discrete], np.int32)
        return OneHot(sizes.repeat([cell_count(kind) for kind in discrete]))

    @property
    def cells(self) -> int:
        return len(self.sizes)

    @property
    def rows(self) -> int:
        return int(self.offsets[-1])

    def pack(self, positions: ArrayLike) -> Bits:
        """`[lanes, cells]` positions to `[rows, words]`, with a bit for each lane."""
        return bits.pack(np.asarray(positions).T, self.offsets)

    def unpack(self, rows: Bits, lanes: int) -> NDArray[np.int32]:
        """The inverse of `pack`, where each cell has one row set in each lane."""
        return bits.unpack(rows, self.offsets, lanes).T

    def encode(self, positions: ArrayLike) -> NDArray[np.bool_]:
        """`[lanes, cells]` positions to `[rows, lanes]` flags."""
        return bits.as_flags(self.pack(positions), np.shape(positions)[0]).view(np.bool_)

    def encode_one(self, positions: ArrayLike) -> NDArray[np.bool_]:
        """`[cells]` positions to `[rows]` flags."""
        return self.encode(np.asarray(positions)[None])[:, 0]

    def for_each_row(self, per_cell: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_cell, self.sizes, axis=0)

    def needed_by(self, circuit: Circuit, roots: Nodes) -> NDArray[np.bool_]:
        """For each cell, whether these roots depend on it. The cells are the first leaves."""
        before = np.append(0, np.cumsum(needed(circuit, roots)[FIRST_LEAF:][: self.rows]))
        return np.asarray(np.diff(before[self.offsets]), np.bool_)
