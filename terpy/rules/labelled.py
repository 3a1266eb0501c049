"""A table's rows with their classes and weights, and what ordered rules make of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import Floats
from terpy.rules.features import Features
from terpy.rules.histograms import Rows
from terpy.rules.literals import Rule, covered
from terpy.rules.sample import Sample

Formulas = dict[int, list[Rule]]
"""Each class's rules, in the order in which they are tried. The last class takes all the rest."""


@dataclass(frozen=True)
class Labelled:
    features: Features
    labels: NDArray[np.intp]
    weights: Floats
    costs: Floats
    """Of a mistake on a row of each class. They move decisions, but are no evidence."""
    rows: Rows

    def within(self, rows: Rows) -> "Labelled":
        return replace(self, rows=rows)

    def without(self, rules: list[Rule]) -> "Labelled":
        rows = self.rows
        for rule in rules:
            rows = np.setdiff1d(rows, covered(self.features, rule, rows), True)
        return self.within(rows)

    @property
    def sizes(self) -> Floats:
        """Each class's weight."""
        sizes = np.bincount(self.labels[self.rows], self.weights[self.rows], len(self.costs))
        return sizes.astype(float)

    @property
    def stakes(self) -> Floats:
        """What a mistake would cost, on each row of the whole table."""
        stakes: Floats = self.weights * self.costs[self.labels]
        return stakes

    def sample(self, label: int) -> Sample:
        return Sample(self.features, self.labels == label, self.weights, self.rows)

    def bar(self, label: int) -> float:
        """The share of this class above which it is the cheaper answer."""
        others = np.delete(self.sizes, label) + 1e-9
        fine = np.average(np.delete(self.costs, label), weights=others)
        return float(fine / (fine + self.costs[label]))

    def in_turn(self, formulas: Formulas) -> Iterator[tuple[int, "Labelled"]]:
        """Each class but the last, with the rows that reach it. The caller may change its rules."""
        left = self
        for label in list(formulas)[:-1]:
            yield label, left
            left = left.without(formulas[label])

    def losses(self, formulas: Formulas) -> Floats:
        """What the mistake on each of the rows costs."""
        *labels, last = formulas
        answers = np.full(len(self.labels), last)
        for label in labels[::-1]:
            for rule in formulas[label]:
                answers[covered(self.features, rule, self.rows)] = label
        losses: Floats = (answers != self.labels) * self.stakes
        return losses[self.rows]


def standard_error(losses: Floats, others: Floats) -> float:
    """Of the difference of their sums. Rows on which both agree add none."""
    return float(np.linalg.norm(losses - others))
