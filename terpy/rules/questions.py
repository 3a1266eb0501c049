"""The yes-or-no questions whose answers are the bits that a gradient method sees."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from terpy import formulas
from terpy.rules.features import Features
from terpy.rules.histograms import Flags, Rows
from terpy.rules.literals import Literal, Rule
from terpy.rules.sample import Sample


@dataclass(frozen=True)
class Questions:
    """Each asks whether a feature's coarse bin is from `first` to `last`."""

    features: Features
    feature: NDArray[np.intp]
    first: NDArray[np.intp]
    last: NDArray[np.intp]

    @classmethod
    def of(cls, features: Features) -> "Questions":
        """Every threshold and every single value, but none that is another's negation."""
        found = []
        for position, feature in enumerate(features.all):
            bins = len(feature.bin_starts) - 1
            if feature.ordered:
                found += [(position, 0, at) for at in range(not feature.has_zero, bins - 1)]
            else:
                # A threshold already asks for the least and for the greatest of a few numbers.
                ends = feature.column.numeric and not feature.is_bit
                values = range(1 + (feature.is_bit or ends), bins - ends)
                found += [(position, at, at) for at in values]
        return cls(features, *np.array(found).T)

    def __len__(self) -> int:
        return len(self.feature)

    def most_telling(self, sample: Sample, limit: int) -> "Questions":
        """Those whose answers go most with being wanted."""
        below = np.pad(sample.histogram(sample.rows).cumsum(0), [(1, 0), (0, 0)])
        starts = self.features.coarse.offsets[self.feature]
        unwanted, wanted = (below[starts + self.last + 1] - below[starts + self.first]).T
        yes, whole = unwanted + wanted, sum(sample.counts)
        spread = np.sqrt(abs(yes * (whole - yes)) + 1)
        scores = abs(wanted * whole - yes * sample.counts.wanted) / spread
        # A feature's thresholds overlap, so each counts for less than the one before.
        order = np.lexsort([-scores, self.feature])
        ranks = np.arange(len(order)) - np.searchsorted(self.feature, self.feature)
        scores[order] /= np.sqrt(1 + ranks)
        kept = np.sort(np.argsort(-scores, kind="stable")[:limit])
        return Questions(self.features, self.feature[kept], self.first[kept], self.last[kept])

    def answers(self, rows: Rows) -> Flags:
        bins = self.features.bins.take(rows, 0).take(self.feature, -1)
        first, last = (bound.astype(bins.dtype) for bound in (self.first, self.last))
        return (bins >= first) & (bins <= last)

    def rule(self, bits: formulas.Rule) -> Rule:
        return frozenset(self._literal(bit, value) for bit, value in bits)

    def _literal(self, bit: int, value: bool) -> Literal:
        position, last = int(self.feature[bit]), int(self.last[bit])
        feature = self.features.all[position]
        named = (0, int(feature.bin_starts[last + 1]) - 1) if feature.ordered else (last,)
        return Literal(position, named, not value)
