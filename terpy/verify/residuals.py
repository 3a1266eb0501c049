"""How far a program's real outputs are from what examples observe: R² and the absolute error."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.ir import Floats
from terpy.data.examples import UNOBSERVED, Examples
from terpy.language import typed as t
from terpy.language.types import has_list
from terpy.verify.tolerance import magnitude, mean, tolerances

LARGEST = sys.float_info.max
"""What an overflow gives, since JSON has no infinity."""


@dataclass(frozen=True)
class Residuals:
    """Of one real output. Each array is `[examples, cells]`, and NaN where unobserved."""

    wanted: Floats
    errors: Floats
    """Absolute."""
    misses: NDArray[np.bool_]
    """Where the output is not within the tolerance."""
    is_list: bool

    @classmethod
    def of(cls, port: t.Symbol, examples: Examples, answers: Examples) -> "Residuals":
        """`answers` has the program's outputs, unobserved where a run faulted.

        No answer, or a list of the wrong length, counts as the worst answer: off by the range of
        the observed values, or by the largest error of any other run if that is more.
        """
        wanted, got = examples.reals([port]), answers.reals([port])
        lengths = examples.cells([port])
        got[((lengths != UNOBSERVED) & (lengths != answers.cells([port]))).any(1)] = np.nan
        observed = ~np.isnan(wanted)
        with np.errstate(over="ignore"):
            errors = abs(got - wanted)
            spread = np.ptp(wanted[observed]) if observed.any() else 0
        misses = observed & ~(errors <= tolerances(wanted))
        worst = np.nanmax(errors, initial=spread or magnitude(wanted))
        errors[observed & np.isnan(got)] = worst
        return cls(wanted, np.minimum(errors, LARGEST), misses, has_list(port.type))

    def r2_of_cells(self) -> Iterator[float]:
        """Of each that is observed twice or more. The items of a list count as one cell."""
        cells = 1 if self.is_list else self.wanted.shape[1]
        columns = (each.reshape(-1, cells).T for each in (self.wanted, self.errors, self.misses))
        for wanted, errors, misses in zip(*columns, strict=True):
            if (observed := ~np.isnan(wanted)).sum() > 1:
                is_constant = np.nanmin(wanted) == np.nanmax(wanted)
                # With no variance to explain, scikit-learn too gives 1 if right and 0 if not.
                yield (
                    float(not misses.any())
                    if is_constant
                    else _r2(wanted[observed], errors[observed])
                )


def mean_absolute_error(outputs: Sequence[Residuals]) -> float | None:
    errors = np.concatenate([each.errors[~np.isnan(each.wanted)] for each in outputs])
    return mean(errors) if errors.size else None


def r2(outputs: Sequence[Residuals]) -> float | None:
    """The mean over the outputs' cells."""
    scores = np.array([score for each in outputs for score in each.r2_of_cells()])
    return mean(scores) if scores.size else None


def _r2(wanted: Floats, errors: Floats) -> float:
    # Scaling by a power of two is exact, and keeps the squares of huge or tiny data in range.
    exponent = np.frexp(abs(wanted).max())[1]
    with np.errstate(over="ignore"):
        wanted, errors = np.ldexp(wanted, -exponent), np.ldexp(errors, -exponent)
        return max(-LARGEST, float(1 - np.square(errors).mean() / (wanted - wanted[0]).var()))
