"""The settings that fix the course of a training run, and so are saved with it."""

from dataclasses import dataclass

import numpy as np

from terpy.circuit.lowering import Lowered

TENSORS_A_STEP = 192
BATCH_SIZES = (4, 64)
TERMS_A_STEP = 30_000_000
"""Restarts are added until the circuit costs about as much as the networks."""
RESTARTS = (16, 128)
FINE_TUNING = 0.1
"""The share of the learning rate for a network that starts from a saved one."""


@dataclass(frozen=True)
class Plan:
    method: str
    seed: int
    restarts: int
    batch_size: int
    rates: dict[str, float]
    """Each network's share of the learning rate; 0 if it is frozen."""
    data: str


def default_batch_size(lowered: Lowered) -> int:
    tensors = {number for call in lowered.calls for number in call.tensors}
    return int(np.clip(TENSORS_A_STEP // max(1, len(tensors)), *BATCH_SIZES))


def default_restarts(lowered: Lowered, batch_size: int) -> int:
    affordable = TERMS_A_STEP // (batch_size * max(1, lowered.circuit.terms))
    return int(np.clip(affordable, *RESTARTS)) if lowered.cells else 1
