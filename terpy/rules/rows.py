"""Sets of rows, packed 64 to a word along the last axis."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from terpy.formulas import Rule

Rows: TypeAlias = NDArray[np.uint64]


def pack(members: NDArray[np.bool_]) -> Rows:
    padding = [(0, 0)] * (members.ndim - 1) + [(0, -members.shape[-1] % 64)]
    return np.ascontiguousarray(np.packbits(np.pad(members, padding), axis=-1)).view(np.uint64)


def unpack(rows: Rows, total: int) -> NDArray[np.bool_]:
    return np.unpackbits(rows.view(np.uint8), -1, total).view(bool)


def count(rows: Rows) -> NDArray[np.int32]:
    return np.bitwise_count(rows).sum(-1, dtype=np.int32)  # type: ignore[no-any-return]


def literal_rows(truth: Rows, rules: Sequence[Rule]) -> Rows:
    """`[literals, rules, words]` for rules of one length, with their literals sorted.

    `truth[bit, value]` holds the rows on which a bit has that value.
    """
    positions = np.array([[2 * bit + value for bit, value in sorted(rule)] for rule in rules])
    return truth.reshape(-1, truth.shape[-1]).take(positions.T, 0)


def covered(truth: Rows, rule: Rule) -> Rows:
    rows: Rows = reduce(and_, [truth[bit, int(value)] for bit, value in rule])
    return rows


def leave_one_out(literals: Rows) -> Rows:
    """The intersection along the first axis, with each of its members left out in turn."""
    result = np.full_like(literals, ~np.uint64(0))
    for position in range(1, len(literals)):
        np.bitwise_and(result[position - 1], literals[position - 1], out=result[position])
    later = literals[-1].copy()
    for position in range(len(literals) - 2, -1, -1):
        result[position] &= later
        later &= literals[position]
    return result
