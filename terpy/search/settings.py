"""How `solve` sets each gradient method, for restarts that copy one another."""

from collections.abc import Mapping
from typing import Any

import torch

from terpy.estimators.noise import AdaptiveNoise
from terpy.optim import Combined, RunwiseAdam
from terpy.optim.informed_bop import InformedBop
from terpy.relaxed.choices import Choices
from terpy.relaxed.tuning import COMMON, NOISELESS, SEARCHING, Ranges, Tuning, draw_tuning

ADAM: Ranges = {**COMMON, "beta1": (0.3, 0.7), "beta2": (0.99, 0.99)}
LATENT: Ranges = {**ADAM, "beta2": (0.9, 0.9), "lr": (0.025, 0.06), "shrink": (0.015, 0.04)}
"""A choice changes only after some ten steps against it, and so few change at once."""
FLIPPING: Ranges = {**COMMON, "gamma": (0.2, 0.55), "threshold": (0.4, 0.8), "flips": (0.9, 1.5)}
SOLVING: Mapping[str, Ranges] = {
    **SEARCHING,
    "gumbel": {**ADAM, "lr": (0.6, 1.8), "shrink": (0.01, 0.05)},
    "ste": {**LATENT, **NOISELESS},
    "ste-noise": LATENT,
    "bop": {**FLIPPING, **NOISELESS},
    "bop-noise": FLIPPING,
}

CELLS_A_FLIP = 40
"""Bop's flips are for so many cells. In a larger program, fewer of them get in each other's way."""
NOISE_BOUNDS = (0.03, 0.3)
"""With no noise, two changes that only help together have no slope. With much, loops blur."""
NOISE_RATE = 0.08
"""A wrong choice's noise crosses those bounds in a few steps, so it is loose when it matters."""


def tuning_for(method: str, restarts: int, generator: torch.Generator) -> Tuning:
    """Each restart's settings, and an estimator of its own, whose noise cannot die away."""
    tuning = draw_tuning(method, restarts, SOLVING, generator)
    if isinstance(tuning.estimator, AdaptiveNoise):
        tuning.estimator.bounds = NOISE_BOUNDS
    return tuning


def optimizer_for(choices: Choices, tuning: Tuning) -> Combined:
    """Unlike `terpy.optimizer`'s, all its state is kept apart for each restart."""
    weights: list[dict[str, Any]] = [
        {**choice.settings, "params": [choice.weight]} for choice in choices.parts
    ]
    if tuning.estimator.flips:
        for group in weights:
            group["flips"] = group.get("flips", 1) * max(1, len(choices.cells) / CELLS_A_FLIP)
    kind = InformedBop if tuning.estimator.flips else RunwiseAdam
    parts = [kind(weights, generator=tuning.generator)]
    if isinstance(tuning.estimator, AdaptiveNoise):
        scales = [choice.get_parameter("noise") for choice in choices.parts]
        parts.append(RunwiseAdam(scales, NOISE_RATE, beta1=0.5))
    return Combined(parts)
