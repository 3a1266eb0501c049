"""Putting the classes' formulas in order, so that the first rule that holds decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from terpy.formulas import Rule
from terpy.rules.pruning import Goal, Pool, improved
from terpy.rules.rows import Rows, count, covered

Formulas = dict[int, list[Rule]]
"""Each class's rules, in the order in which they are tried. The last class takes all the rest."""


@dataclass(frozen=True)
class Sample:
    """Some rows of a table: where each literal holds, and each class's rows and weight."""

    truth: Rows
    classes: Rows
    weights: NDArray[np.float64]

    def within(self, rows: Rows) -> "Sample":
        return replace(self, classes=self.classes & rows)

    def others(self, label: int) -> Rows:
        return np.bitwise_or.reduce(np.delete(self.classes, label, 0))  # type: ignore[no-any-return]

    def caught(self, rules: list[Rule]) -> Rows:
        rows: Rows = np.zeros_like(self.classes[0])
        for rule in rules:
            rows |= covered(self.truth, rule)
        return rows

    def right(self, formulas: Formulas) -> Rows:
        *labels, last = formulas
        right: Rows = self.classes[last]
        for label in labels[::-1]:
            caught = self.caught(formulas[label])
            right = (caught & self.classes[label]) | (~caught & right)
        return right

    def weight(self, rows: Rows) -> float:
        return float(count(self.classes & rows) @ self.weights)

    def errors(self, formulas: Formulas) -> float:
        return self.weight(~self.right(formulas))

    def cost(self, formulas: Formulas, price: float) -> float:
        return self.errors(formulas) + price * size(formulas)


def size(formulas: Formulas) -> int:
    return sum(len(rule) + 1 for rules in formulas.values() for rule in rules)


def selected(sample: Sample, pools: Sequence[Pool], price: float, caution: float) -> Formulas:
    """Formulas with a low cost, rarest class first; either of two classes may come first.

    Each starts with false alarms fined `caution` times over. That finds the precise rules, which
    one broad rule would otherwise shut out.
    """
    order = np.argsort(count(sample.classes), kind="stable").tolist()
    found = []
    for labels in [order, order[::-1]] if len(order) == 2 else [order]:
        cautious = revised(sample, {label: [] for label in labels}, pools, price, caution)
        found.append(revised(sample, cautious, pools, price))
    return min(found, key=lambda formulas: sample.cost(formulas, price))


def revised(
    sample: Sample,
    formulas: Formulas,
    pools: Sequence[Pool],
    price: float,
    caution: float | None = None,
    swaps: bool = False,
) -> Formulas:
    """Improve each class's rules in turn, on the rows that earlier classes leave."""
    formulas, labels = dict(formulas), list(formulas)
    for position, label in enumerate(labels[:-1]):
        if caution is None:
            # A false alarm costs nothing on a row that later rules would get wrong anyway.
            unwanted = sample.right({later: formulas[later] for later in labels[position + 1 :]})
        else:
            unwanted = sample.others(label)
        fine = (caution or 1) * sample.weight(unwanted) / max(1, int(count(unwanted)))
        goal = Goal(sample.classes[label], unwanted, sample.weights[label], fine, price)
        formulas[label] = improved(sample.truth, formulas[label], pools[label], goal, swaps)
        sample = sample.within(~sample.caught(formulas[label]))
    return formulas
