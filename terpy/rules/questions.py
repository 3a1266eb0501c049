"""The yes-or-no questions that rules may ask of a column: the bits that the formula sees."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.rules.columns import Column, Values
from terpy.rules.conditions import Condition

MOST_CATEGORIES = 64
FEW = 8
"""So few distinct numbers may be codes, and so few categories are all worth asking about."""


class Question(NamedTuple):
    """Two conditions, of which exactly one holds on each training row."""

    no: Condition
    yes: Condition


def about_categories(
    column: Column, values: pd.Categorical, names: dict[str, str]
) -> list[Question]:
    counts = values.value_counts().sort_values(ascending=False, kind="stable")
    counts = counts[counts > 0]
    # A category that is seen once can only memorise its row.
    asked = counts[(counts > 1) | (len(counts) <= FEW)].index[:MOST_CATEGORIES]
    return _equalities(column, [names[key] or None for key in asked], len(counts))


def about_numbers(column: Column, values: NDArray[np.float64], cuts: int) -> list[Question]:
    """At most `cuts` thresholds, at quantiles, and equalities if there are few values."""
    missing = bool(np.isnan(values).any())
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) <= 2 and np.isfinite(values).all() and (distinct % 1 == 0).all():
        return _equalities(column, distinct[::-1].tolist(), len(distinct))
    questions = _equalities(column, [None]) if missing and len(distinct) else []
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) <= FEW:
        questions += _equalities(column, distinct[1:-1].tolist())
    elif len(gaps) > cuts:
        # Closer together in the tails, where rare classes live.
        shares = np.sin(np.linspace(0, np.pi / 2, cuts + 2)[1:-1]) ** 2 * counts.sum()
        gaps = np.unique(np.searchsorted(counts.cumsum(), shares).clip(max=gaps[-1]))
    for gap in gaps:
        cut = column.cut_between(float(distinct[gap]), float(distinct[gap + 1]))
        questions.append(
            Question(Condition(column, "<=", cut, missing), Condition(column, ">", cut))
        )
        if missing:
            questions.append(
                Question(Condition(column, "<=", cut), Condition(column, ">", cut, True))
            )
    return questions


def is_identifier(column: Column, values: Values) -> bool:
    """Whether a column numbers the rows. In a sorted table it would give the class away."""
    if not isinstance(values, np.ndarray) or not np.isfinite(values).all() or (values % 1).any():
        return False
    if len(np.unique(values)) < len(values):
        return False
    # By the birthday bound, measurements this dense would have repeated.
    too_dense = len(values) ** 2 > 16 * (np.ptp(values) + 1)
    return bool(too_dense or re.search(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$", column.name))


def _equalities(
    column: Column, values: list[str | float | None], distinct: int | None = None
) -> list[Question]:
    if distinct == 1:
        return []
    if distinct == len(values) == 2:
        return [Question(Condition(column, "=", values[1]), Condition(column, "=", values[0]))]
    return [Question(Condition(column, "!=", v), Condition(column, "=", v)) for v in values]
