"""Checking the options that several jobs take."""

import math
import secrets
from dataclasses import dataclass
from numbers import Integral

from terpy.errors import TerpyError, unknown_name
from terpy.runtime.ranks import current_group

MOST = {"restarts": 1_000_000, "threads": 1024}
INFERENCES = ("auto", "exact", "sampled", "independent")
SAMPLES = 16_384
"""For each example: a standard error of at most 0.004, in a few milliseconds."""
FEWEST_HITS = 10
"""With fewer, the standard error of a sampled chance is a third of it, and its log is a guess."""


@dataclass(frozen=True)
class InferenceOptions:
    name: str = "auto"
    samples: int = SAMPLES

    def __post_init__(self) -> None:
        if self.name not in INFERENCES:
            raise TerpyError(unknown_name("kind of inference", str(self.name), INFERENCES))
        if not (isinstance(self.samples, Integral) and FEWEST_HITS <= self.samples <= 2**32):
            raise TerpyError(
                f"samples must be a whole number from {FEWEST_HITS} to 2**32, not {self.samples!r}"
            )


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is None:
            continue
        if not (isinstance(count, Integral) and 1 <= count <= MOST.get(name, math.inf)):
            allowed = f"from 1 to {MOST[name]:,}" if name in MOST else "of at least 1"
            raise TerpyError(f"{name} must be a whole number {allowed}, not {count!r}")


def as_seed(seed: int | None) -> int:
    """A plain int. None gives a fresh one, the same on every rank."""
    if seed is None:
        return int(current_group().gather(secrets.randbits(63))[0])
    if not (isinstance(seed, Integral) and 0 <= seed < 2**63):
        raise TerpyError(f"the seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
    return int(seed)
