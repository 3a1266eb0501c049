"""Weighted rows of a table, of which some are wanted, and how much a rule tells about them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from terpy.circuit.ir import Floats
from terpy.rules.features import Features
from terpy.rules.histograms import Flags, Rows
from terpy.rules.literals import Rule, covered


class Counts(NamedTuple):
    unwanted: float
    wanted: float

    def without(self, part: "Counts") -> "Counts":
        return Counts(max(0, self.unwanted - part.unwanted), max(0, self.wanted - part.wanted))

    @property
    def rate(self) -> float:
        """The share that is wanted, kept from 0 and 1 by half a row of each."""
        return (self.wanted + 0.5) / (self.wanted + self.unwanted + 1)

    @property
    def entropy(self) -> float:
        """The nats that it takes to say which rows are wanted."""
        return (
            _x_log_x(self.unwanted + self.wanted) - _x_log_x(self.unwanted) - _x_log_x(self.wanted)
        )

    def information(self, part: "Counts") -> float:
        """The nats saved by setting this part aside; negative if it has less than its share."""
        saved = self.entropy - part.entropy - self.without(part).entropy
        return math.copysign(saved, part.wanted * self.unwanted - part.unwanted * self.wanted)


def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@dataclass(frozen=True)
class Sample:
    """`wanted` and `weights` are of the whole table, and `rows` are those that count."""

    features: Features
    wanted: Flags
    weights: Floats
    rows: Rows

    @cached_property
    def counts(self) -> Counts:
        return self.count(self.rows)

    def count(self, rows: Rows) -> Counts:
        return Counts(*np.bincount(self.wanted.take(rows), self.weights.take(rows), 2).tolist())

    def histogram(self, rows: Rows) -> Floats:
        return self.features.coarse.histogram(self.features.bins, rows, self.wanted, self.weights)

    def covered(self, rule: Rule) -> Rows:
        return covered(self.features, rule, self.rows)

    def within(self, rows: Rows) -> "Sample":
        return replace(self, rows=rows)
