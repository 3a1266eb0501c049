"""What each row counts for, and what a mistake on each class costs."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from terpy.circuit.ir import Floats
from terpy.errors import DataError, TerpyError, unknown_name
from terpy.rules.columns import Column, spelling

USUAL_SHARE = 0.95
"""Heavier rows set the scale only through the mean, so one outlier hides less of the others."""


def row_weights(given: ArrayLike | None, rows: int) -> Floats:
    try:
        weights = np.ones(rows) if given is None else np.array(given, float)
    except (TypeError, ValueError):
        raise DataError("sample_weight must hold numbers only") from None
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has shape {weights.shape}, but there are {rows} rows")
    if not (fine := np.isfinite(weights) & (weights >= 0)).all():
        raise DataError(f"a sample_weight must be a number of at least 0, not {weights[~fine][0]}")
    if rows and not weights.any():
        raise DataError("every sample_weight is zero")
    return weights


def as_evidence(weights: Floats) -> Floats:
    """Scaled by the effective count of rows (Kish 1965), so that their unit is no matter."""
    weights = (weights / weights.max()).clip(min=np.finfo(float).tiny)
    usual = weights.clip(max=np.quantile(weights, USUAL_SHARE, method="lower"))
    # In all, they never count for more than the rows that there are.
    scaled: Floats = weights / max(np.average(usual, weights=usual), weights.mean())
    return scaled


def class_costs(
    given: str | Mapping[Any, float] | None, sizes: Floats, target: Column, classes: list[str]
) -> Floats:
    if isinstance(given, str) and given == "balanced":
        costs: Floats = sizes.mean() / np.where(sizes, sizes, sizes.mean())
        return costs
    if not (given is None or isinstance(given, Mapping)):
        raise TerpyError(f"class_weight must be 'balanced' or a weight by class, not {given!r}")
    costs, keys = np.ones(len(classes)), [target.key(name) for name in classes]
    for name, weight in (given or {}).items():
        text = spelling(name)
        if target.key(text) not in keys:
            raise TerpyError(f"in class_weight, {unknown_name('class', text, classes)}")
        if not (isinstance(weight, Real) and 0 < weight < np.inf):
            raise TerpyError(f"the class_weight of '{text}' must be above 0, not {weight!r}")
        costs[classes.index(text) if text in classes else keys.index(target.key(text))] = weight
    return costs
