"""Planted formulas: random rules whose labels a learner must explain."""

from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ALL_ROWS = np.array(list(product([False, True], repeat=10)))


def planted_labels(bits: NDArray[np.bool_], random: np.random.Generator) -> NDArray[np.bool_]:
    """Where any of 5 random rules of 3 literals holds."""
    labels = np.zeros(len(bits), bool)
    for _ in range(5):
        columns = random.choice(bits.shape[1], 3, replace=False)
        labels |= (bits[:, columns] == (random.random(3) < 0.5)).all(1)
    return labels


def planted_table(
    rows: int, columns: int, noise: float, seed: int
) -> tuple[pd.DataFrame, NDArray[np.bool_], NDArray[np.bool_]]:
    """Numbers, labels planted on hidden thresholds, and those labels with a share flipped."""
    random = np.random.default_rng(seed)
    numbers = random.integers(1000, size=(rows, columns), dtype=np.int16)
    labels = planted_labels(numbers > random.uniform(350, 650, columns), random)
    table = pd.DataFrame(numbers / 10).add_prefix("x")
    return table, labels, labels ^ (random.random(rows) < noise)
