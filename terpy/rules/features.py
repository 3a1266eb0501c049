"""A table's columns as small whole numbers, which is all that the learner sees of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.rules.columns import Column
from terpy.rules.histograms import Binning

COARSE_CUTS = 15
"""Enough to see that a column matters. A rule's own thresholds are then tried at every value."""
FEW = 8
"""So few distinct numbers may be codes, and so few categories are all worth asking about."""


@dataclass(frozen=True, eq=False)
class Feature:
    """Code `c` stands for `levels[c - 1]`.

    In an ordered feature, 0 is a missing number. In another, it is any value too rare to name.
    """

    column: Column
    ordered: bool
    levels: Sequence[str | float | None] | NDArray[np.float64]
    codes: NDArray[np.unsignedinteger]

    @cached_property
    def has_zero(self) -> bool:
        return not self.codes.all()

    @property
    def is_bit(self) -> bool:
        return not self.ordered and len(self.levels) == 2 and not self.has_zero

    @cached_property
    def bin_starts(self) -> NDArray[np.intp]:
        """The first code of each coarse bin, and then the count of codes."""
        last = len(self.levels)
        if not self.ordered or last <= COARSE_CUTS + 1:
            return np.arange(last + 2)
        below = np.bincount(self.codes)[1:].cumsum()
        # Closer together in the tails, where rare classes live.
        shares = np.sin(np.linspace(0, np.pi / 2, COARSE_CUTS + 2)[1:-1]) ** 2
        inner = np.searchsorted(below, shares * below[-1]).clip(max=last - 2) + 2
        return np.unique([0, 1, *inner, last + 1])


class Features:
    def __init__(self, frame: pd.DataFrame) -> None:
        found: list[Feature] = []
        identifiers = []
        for name in frame:
            column, values = Column.infer(frame[name])
            if isinstance(values, np.ndarray):
                found += _of_numbers(column, values)
                identifiers += [column] * _is_identifier(column, values)
            else:
                found += _of_categories(column, values, column.names(frame[name]))
        others = [feature for feature in found if feature.column not in identifiers]
        self.identifiers = identifiers if others else []
        self.all = others or found
        self.coarse = Binning.of(
            [feature.ordered for feature in self.all],
            [len(feature.bin_starts) - 1 for feature in self.all],
            len({feature.column for feature in self.all}),
        )
        self.shortest = float(self.coarse.nats[self.coarse.offsets[:-1] + 1].min(initial=np.inf))
        """The nats of the shortest literal."""
        self.bins = np.empty((len(frame), len(self.all)), self.coarse.dtype)
        """Row by row, since a histogram goes through some rows and all features."""
        for position, feature in enumerate(self.all):
            sizes = np.diff(feature.bin_starts)
            self.bins[:, position] = np.arange(len(sizes)).repeat(sizes)[feature.codes]


def _of_categories(
    column: Column, values: pd.Categorical, names: dict[str, str]
) -> Iterator[Feature]:
    counts = np.bincount(values.codes, minlength=len(values.categories))
    distinct = np.count_nonzero(counts)
    # A category that is seen once can only memorise its row.
    named = counts > (distinct > FEW)
    if distinct > 1 and named.any():
        levels = [names[key] or None for key in values.categories[named]]
        yield Feature(column, False, levels, _narrow(named.cumsum() * named)[values.codes])


def _of_numbers(column: Column, values: NDArray[np.float64]) -> Iterator[Feature]:
    places, levels = pd.factorize(values, sort=True)
    codes, missing = _narrow(places + 1), bool((places < 0).any())
    if len(levels) + missing < 2:
        return
    are_finite = np.isfinite(levels).all()
    is_bit = len(levels) == 2 and not missing and are_finite and not (levels % 1).any()
    if not is_bit:
        yield Feature(column, True, levels, codes)
    if is_bit or (2 < len(levels) <= FEW and are_finite):
        yield Feature(column, False, levels.tolist(), codes)


def _narrow(codes: NDArray[np.intp]) -> NDArray[np.unsignedinteger]:
    return codes.astype(np.min_scalar_type(codes.max()))


def _is_identifier(column: Column, values: NDArray[np.float64]) -> bool:
    """Whether a column numbers the rows. In a sorted table it would give the class away."""
    if column.is_time or column.form.unit or not np.isfinite(values).all() or (values % 1).any():
        return False
    if len(pd.unique(values)) < len(values):
        return False
    # By the birthday bound, measurements this dense would have repeated.
    too_dense = len(values) ** 2 > 16 * (np.ptp(values) + 1)
    return bool(too_dense or re.search(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$", column.name))
