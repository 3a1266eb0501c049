"""Gradient estimators for categorical choices, shared by the language and `terpy.nn`."""

import torch

from terpy.errors import TerpyError, unknown_name
from terpy.estimators.base import Estimator
from terpy.estimators.bop import Bop, NoisyBop
from terpy.estimators.gumbel import Gumbel
from terpy.estimators.local_expectation import LocalExpectation
from terpy.estimators.muprop import MuProp
from terpy.estimators.reinforce import Reinforce
from terpy.estimators.rloo import RLOO
from terpy.estimators.schedules import Schedule
from terpy.estimators.ste import STE, NoisySTE
from terpy.estimators.surrogate import Surrogate

__all__ = [
    "ESTIMATORS",
    "RLOO",
    "STE",
    "Bop",
    "Estimator",
    "Gumbel",
    "LocalExpectation",
    "MuProp",
    "NoisyBop",
    "NoisySTE",
    "Reinforce",
    "Schedule",
    "Surrogate",
    "as_estimator",
]

ESTIMATORS: dict[str, type[Estimator]] = {
    method.name: method
    for method in (
        Surrogate,
        Gumbel,
        STE,
        NoisySTE,
        Bop,
        NoisyBop,
        Reinforce,
        RLOO,
        MuProp,
        LocalExpectation,
    )
}


def as_estimator(method: str | Estimator, generator: torch.Generator | None = None) -> Estimator:
    """The estimator itself, or a new one of that name with its default settings."""
    if isinstance(method, Estimator):
        return method
    if method not in ESTIMATORS:
        raise TerpyError(unknown_name("gradient method", method, ESTIMATORS))
    return ESTIMATORS[method](generator=generator)
