"""When a real output is right: |got - wanted| <= 1e-4 * max(|wanted|, 1e-2 * mean magnitude).

The mean is over that output's observed cells, in all the examples that are scored together. So the
units of the data do not matter, and a wanted value near 0 asks for no more than rounding allows.
"""

import numpy as np

from terpy.circuit.ir import Floats

RELATIVE = 1e-4
"""Data written with five digits or more, or held in float32, can still be fit."""
FLOOR = 1e-2
"""Of the mean magnitude. Smaller values have the tolerance of one this large."""


def tolerances(wanted: Floats) -> Floats:
    """For each cell of one output's whole column. NaN, which is unobserved, gives NaN.

    >>> tolerances(np.array([-300, 0, np.nan, 300]))
    array([0.03  , 0.0002,    nan, 0.03  ])
    """
    return RELATIVE * np.maximum(abs(wanted), FLOOR * magnitude(wanted))


def magnitude(wanted: Floats) -> float:
    """The mean magnitude of the observed cells, or 1 if that is 0."""
    return mean(abs(wanted[~np.isnan(wanted)])) or 1.0


def mean(values: Floats) -> float:
    """It does not overflow where the sum would. The mean of nothing is 0."""
    unit = float(abs(values).max(initial=0))
    return unit and unit * float((values / unit).mean())
