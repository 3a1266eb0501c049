"""The weight of wanted and unwanted rows in each bin, and the best test of each feature."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import Floats
from terpy.circuit.kernels import inlined, kernel

Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]
"""Positions in the table."""

UNWANTED, WANTED = range(2)
"""The last axis of a histogram."""


class Criterion(NamedTuple):
    """A test earns `reward` for each wanted row that it keeps, and pays `fine` for each unwanted
    one and `price` for each nat of its length.

    With `splitting`, it scores how significantly it raises the share of wanted rows, in nats.
    """

    price: float
    splitting: bool = False
    fine: float = 0.0
    reward: float = 0.0


class BestTests(NamedTuple):
    scores: Floats
    kept: Floats
    """`[features, 2]`: the unwanted and the wanted weight that each test keeps."""
    passing: Flags
    """For each bin."""


@dataclass(frozen=True)
class Binning:
    """The bins of feature `f` are at `offsets[f]:offsets[f + 1]`."""

    offsets: NDArray[np.intp]
    ordered: Flags
    nats: Floats
    """At a feature's bin `k`: the length of a threshold on it, or of a set of `k` of its values."""

    @classmethod
    def of(cls, ordered: Sequence[bool], sizes: Sequence[int], columns: int) -> "Binning":
        nats = [
            math.log(columns) + _log_tests(is_ordered, size - 1, members)
            for is_ordered, size in zip(ordered, sizes, strict=True)
            for members in range(size)
        ]
        return cls(np.cumsum([0, *sizes]), np.array(ordered, bool), np.array(nats))

    @property
    def dtype(self) -> np.dtype[np.unsignedinteger]:
        return np.dtype(np.uint16 if np.diff(self.offsets).max(initial=0) <= 2**16 else np.uint32)

    def histogram(
        self, bins: NDArray[np.unsignedinteger], rows: Rows, wanted: Flags, weights: Floats
    ) -> Floats:
        counts = np.zeros((2, self.offsets[-1]))
        _count(bins, self.offsets.astype(np.uint32), rows, wanted, weights, counts)
        return counts.T

    def best_tests(self, histogram: Floats, criterion: Criterion) -> BestTests:
        count = len(self.ordered)
        best = BestTests(
            np.full(count, -np.inf), np.zeros((count, 2)), np.zeros(len(histogram), bool)
        )
        _scan(histogram, self.offsets, self.ordered, self.nats, criterion, best)
        return best


def _log_tests(ordered: bool, levels: int, members: int) -> float:
    """The logarithm of how many such tests there are. Of two values, each negates the other."""
    if ordered:
        return math.log(2 * max(1, levels - 1))
    sets = math.lgamma(levels + 1) - math.lgamma(members + 1) - math.lgamma(levels - members + 1)
    return sets + math.log(2) * (levels != 2)


@kernel
def _count(
    bins: NDArray[np.unsignedinteger],
    offsets: NDArray[np.uint32],
    rows: Rows,
    wanted: Flags,
    weights: Floats,
    counts: Floats,
) -> None:
    for row in rows:
        side, own, weight = counts[int(wanted[row])], bins[row], weights[row]
        for feature in range(len(own)):
            side[offsets[feature] + own[feature]] += weight


@inlined
def _score(bad: float, good: float, all_bad: float, all_good: float, by: Criterion) -> float:
    if not by.splitting:
        return by.reward * good - by.fine * bad
    kept, whole = good + bad, all_good + all_bad
    if kept <= 0 or whole - kept <= 1e-9 * whole:
        return -np.inf
    after, before = good / kept, all_good / whole
    if after <= before:
        return -np.inf
    # With the variance taken a third of the way, this is near the likelihood ratio, with no `log`.
    between = (2 * before + after) / 3
    spread = 2 * between * (1 - between) * (whole - kept)
    return (after - before) ** 2 * kept * whole / spread if spread > 0 else -np.inf


@kernel
def _scan(
    histogram: Floats,
    offsets: NDArray[np.intp],
    ordered: Flags,
    nats: Floats,
    by: Criterion,
    best: BestTests,
) -> None:
    all_bad, all_good = (
        histogram[: offsets[1], UNWANTED].sum(),
        histogram[: offsets[1], WANTED].sum(),
    )
    rate = all_good / max(all_good + all_bad, 1e-300)
    order, keys = np.empty(np.diff(offsets).max(), np.intp), np.empty(np.diff(offsets).max())
    for feature in range(len(ordered)):
        first, levels = offsets[feature], offsets[feature + 1] - offsets[feature] - 1
        for at in range(levels):
            bad, good = histogram[first + 1 + at, UNWANTED], histogram[first + 1 + at, WANTED]
            order[at], keys[at] = at, by.reward * good - by.fine * bad
            if by.splitting:
                keys[at] = (good - rate * (good + bad)) / math.sqrt(good + bad + 1e-300)
        if not ordered[feature]:
            _sort_descending(order[:levels], keys[:levels])
        # A test keeps the first few bins in this order, or all but the last few.
        has_zero = ordered[feature] and histogram[first, UNWANTED] + histogram[first, WANTED] > 0
        most = levels if ordered[feature] else max(1, levels // 2)
        choice = (0, 0, 0)
        for negated in range(2):
            for with_zero in range(1 + has_zero):
                bad = good = 0.0
                # Bin 0 joins the bins that are named if it is to differ from the others.
                if ordered[feature] and with_zero != negated:
                    bad, good = histogram[first, UNWANTED], histogram[first, WANTED]
                for count in range(most + 1):
                    if count:
                        place = levels - count if negated and not ordered[feature] else count - 1
                        at = first + 1 + order[place]
                        bad, good = bad + histogram[at, UNWANTED], good + histogram[at, WANTED]
                    names_nothing = count == 0 and not (has_zero and with_zero != negated)
                    if names_nothing or (count == levels and ordered[feature]):
                        continue
                    kept = (all_bad - bad, all_good - good) if negated else (bad, good)
                    score = _score(kept[0], kept[1], all_bad, all_good, by)
                    score -= by.price * nats[first + count]
                    if score > best.scores[feature] + 1e-9:
                        best.scores[feature], choice = score, (negated, with_zero, count)
                        best.kept[feature, UNWANTED], best.kept[feature, WANTED] = kept
        negated, with_zero, count = choice
        best.passing[first] = with_zero if ordered[feature] else negated
        for place in range(levels):
            from_end = negated and not ordered[feature]
            is_named = place >= levels - count if from_end else place < count
            best.passing[first + 1 + order[place]] = is_named != bool(negated)


@inlined
def _sort_descending(order: NDArray[np.intp], keys: Floats) -> None:
    if len(order) == 2:  # Bits are the commonest, and need no scratch arrays.
        order[0], order[1] = keys[1] > keys[0], keys[1] <= keys[0]
    else:
        order[:] = np.argsort(-keys, kind="mergesort")
