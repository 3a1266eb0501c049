"""Each restart's own hyper-parameters, drawn from ranges that work across tasks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from terpy.estimators import Estimator, Gumbel, Surrogate, as_estimator
from terpy.estimators.categorical import Setting

Ranges = Mapping[str, tuple[float, float]]
"""Each setting is drawn log-uniformly between its two ends."""

COMMON: Ranges = {"epsilon": (1e-6, 1e-3)}
"""No one value suits every task, so the ranges are wide and the restarts compete."""
ADAM: Ranges = {**COMMON, "beta1": (0.6, 0.85), "beta2": (0.99, 0.99)}
"""Less momentum than is usual, since one changed choice changes every slope."""
SAMPLING: Ranges = {**ADAM, "lr": (0.1, 0.6), "shrink": (0.003, 0.03)}
"""The gradient of a sample is noisy, so steps are short. Shrinking keeps every value in play."""
LATENT: Ranges = {**ADAM, "lr": (0.03, 0.4), "shrink": (0.003, 0.05)}
"""A latent lies in [0, 1], so its steps are shorter than a logit's."""
FLIPPING: Ranges = {
    **COMMON,
    "gamma": (0.3, 0.95),
    "threshold": (1e-3, 0.3),
    "flip_rate": (0.1, 0.5),
}
"""Taking every proposed flip at once would oscillate."""
NOISELESS: Ranges = {"epsilon": (0.1, 3.0)}
"""At a one-hot point most slopes are 0, and `1 / epsilon` is a slope."""

SEARCHING: Mapping[str, Ranges] = {
    "surrogate": {**ADAM, "lr": (0.5, 2.0), "shrink": (0.01, 0.05), "jitter": (0.1, 0.6)},
    "gumbel": {**ADAM, "lr": (0.5, 2.0), "shrink": (0.01, 0.05), "temperature": (0.8, 1.3)},
    "ste": {**LATENT, **NOISELESS},
    "ste-noise": LATENT,
    "bop": {**FLIPPING, **NOISELESS},
    "bop-noise": FLIPPING,
}
"""For a module with no networks, where much noise and a short memory find the most programs."""

TRAINING: Mapping[str, Ranges] = {
    **dict.fromkeys(["ste", "ste-noise"], LATENT),
    **dict.fromkeys(["bop", "bop-noise"], FLIPPING),
    "surrogate": {**ADAM, "lr": (0.1, 1.0), "shrink": (0.002, 0.02)},
    "gumbel": {**ADAM, "lr": (0.2, 1.0), "shrink": (0.002, 0.02), "temperature": (0.8, 1.3)},
}
"""For a module with networks, whose minibatches bring noise of their own."""
REAL_RATES = (0.01, 0.1)
"""Of a real param, as a share of half its range. Long steps find it, and short ones settle it."""


@dataclass(frozen=True)
class Tuning:
    restarts: int
    estimator: Estimator
    optimizer_settings: dict[str, Setting]
    epsilon: Tensor
    """Each restart's loss is `-log(p + epsilon)`."""
    generator: torch.Generator


def log_uniform(low: float, high: float, restarts: int, generator: torch.Generator) -> Tensor:
    exponents = torch.empty(restarts, device=generator.device)
    exponents.uniform_(math.log(low), math.log(high), generator=generator)
    return exponents.exp() if restarts > 1 else exponents.fill_(math.sqrt(low * high))


def draw_tuning(
    method: str | Estimator,
    restarts: int,
    ranges: Mapping[str, Ranges],
    generator: torch.Generator,
) -> Tuning:
    estimator = as_estimator(method, generator)
    wanted = ranges.get(estimator.name, SAMPLING)
    settings = {name: log_uniform(*ends, restarts, generator) for name, ends in wanted.items()}
    temperature = settings.pop("temperature", 1.0)
    if isinstance(method, str) and isinstance(estimator, Gumbel | Surrogate):
        estimator = type(estimator)(temperature, generator=generator)
    epsilon = settings.pop("epsilon")
    return Tuning(restarts, estimator, dict(settings), epsilon, generator)
