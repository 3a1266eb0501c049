"""A generator of planted rule problems, with every size drawn from the seed.

Seeds under 1,000 are for tuning, and the others are for reports.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

KINDS = ("bits", "numbers", "categories", "mixed")
FRESH_ROWS = 20_000
FEWEST_ALONE = 100
"""Training rows that each rule covers and no other does."""
PATIENCE = 300
"""Attempts, after which a size is taken to be impossible."""

Test = tuple[int, NDArray[np.bool_]]
"""A column, and which of its levels pass."""


@dataclass(frozen=True)
class Problem:
    kind: str
    noise: float
    rules: list[list[Test]]
    table: pd.DataFrame
    labels: NDArray[np.bool_]
    """With a share `noise` flipped."""
    fresh: pd.DataFrame
    truth: NDArray[np.bool_]
    """Of the fresh rows."""

    def describe(self) -> list[object]:
        shape = "{} × {}".format(*self.table.shape)
        formula = f"{len(self.rules)} / {sum(map(len, self.rules))}"
        return [self.kind, shape, formula, 100 * self.noise, 100 * self.truth.mean()]

    def balanced_accuracy(self, predict: Callable[[pd.DataFrame], NDArray[np.bool_]]) -> float:
        right = predict(self.fresh) == self.truth
        return float(50 * (right[self.truth].mean() + right[~self.truth].mean()))


def planted_problem(seed: int) -> Problem:
    """With 10% to 90% positives, and enough rows for each rule."""
    random, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    width, noise = _log_uniform(random, 20, 500), max(0, random.uniform(-0.02, 0.1))
    kinds = random.choice(KINDS[:3], width) if kind == "mixed" else np.full(width, kind)
    levels = [_levels(each, random) for each in kinds]
    rows, count = _log_uniform(random, 1000, 50_000), random.integers(3, 21)
    for attempt in itertools.count(1):
        # Drawing both again would leave only short formulas with many rows, which are easy.
        keeps_count = seed // len(KINDS) % 2
        if keeps_count or attempt % PATIENCE == 0:
            rows = _log_uniform(random, 1000, 50_000)
        if not keeps_count or attempt % PATIENCE == 0:
            count = random.integers(3, 21)
        longest = random.integers(2, 8)
        lengths = random.integers(max(2, longest - 2), longest + 1, count)
        rules = [
            [(c, _passing(kinds[c], levels[c], random)) for c in random.choice(width, n, False)]
            for n in lengths
        ]
        drawn = {c: random.integers(levels[c], size=rows + FRESH_ROWS) for r in rules for c, _ in r}
        covers = np.array([np.all([passes[drawn[c]] for c, passes in r], 0) for r in rules])
        alone = (covers & (covers.sum(0) == 1))[:, :rows].sum(1)
        if 0.1 <= (truth := covers.any(0)).mean() <= 0.9 and alone.min() >= FEWEST_ALONE:
            break
    columns = {}
    for column, count in enumerate(levels):
        codes = drawn[column] if column in drawn else random.integers(count, size=len(truth))
        columns[f"x{column}"] = _values(kinds[column], count, random)[codes]
    table, labels = pd.DataFrame(columns), truth[:rows] ^ (random.random(rows) < noise)
    return Problem(kind, noise, rules, table[:rows], labels, table[rows:], truth[rows:])


def _log_uniform(random: np.random.Generator, low: int, high: int) -> int:
    return round(low * (high / low) ** random.random())


def _levels(kind: str, random: np.random.Generator) -> int:
    """Numbers are ratings, percentages or measurements."""
    choices = {"bits": [2], "numbers": [10, 100, 1000], "categories": range(3, 13)}[kind]
    return int(random.choice(choices))


def _values(kind: str, levels: int, random: np.random.Generator) -> NDArray:
    if kind == "categories":
        return np.array([f"c{level}" for level in range(levels)], object)
    if levels == 1000:
        return np.cumsum(random.integers(1, 20, levels)) / 100
    return np.arange(levels, dtype=np.int8)


def _passing(kind: str, levels: int, random: np.random.Generator) -> NDArray[np.bool_]:
    """A threshold of its own for a number; for a category, one value or up to half of them."""
    if kind == "numbers":
        passes = np.arange(levels) >= round(levels * random.uniform(0.25, 0.75))
    else:
        members = random.choice([1, random.integers(1, levels // 2 + 1)])
        passes = random.permutation(levels) < members
    return passes ^ (random.random() < 0.5)
