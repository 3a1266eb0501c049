"""The draws on which a program that is nearly right is most often wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.digits import Digits
from terpy.language.types import Discrete, bit_count

CORNER_KINDS = 5
WIDE_ROUNDS = 4
"""Wide cells have many more corners than five, and so get this many times the draws as well."""


def corner_kinds(attempts: int, cells: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """`[attempts, cells]` kinds for `corner`: all alike, then all but one alike, then any."""
    kinds = rng.integers(CORNER_KINDS, size=(attempts, cells))
    alike = np.arange(attempts // 2 + 1)
    kinds[alike] = np.where(alike < CORNER_KINDS, alike, alike % 2)[:, None]
    odd = alike[CORNER_KINDS:] if cells else alike[:0]
    kinds[odd, (odd - CORNER_KINDS) // 2 % max(1, cells)] ^= 1
    return kinds


def corner(size: Any, kind: Any) -> Any:
    """A position among `size` values: the first, last, second, last but one, or middle."""
    near_end = (kind // 2 * (1 - kind % 2 * 2) - kind % 2) % size
    return near_end * (kind < 4) + size // 2 * (kind == 4)


def corner_digits(
    digits: Digits,
    live: NDArray[np.bool_],
    attempts: int,
    rng: np.random.Generator,
    most_landmarks: float = np.inf,
) -> NDArray[Any]:
    """`[draws, digits]`: the `live` cells at a `corner`; then, if any is wide, at landmarks."""
    sizes = digits.cell_sizes()
    positions = np.zeros((attempts, len(live)), sizes.dtype)
    kinds = corner_kinds(attempts, int(live.sum()), rng).astype(sizes.dtype)
    positions[:, live] = corner(sizes[live], kinds)
    if digits.any_bits:
        count = int(min(WIDE_ROUNDS * attempts, most_landmarks))
        uniform = digits.join(digits.random(count, rng, live))
        for kind, cells, _ in digits.wide_runs():
            uniform[:, cells] = _landmarks(kind, uniform[:, cells], rng)
        positions = np.concatenate([positions, uniform])
    return digits.split(positions)


def _landmarks(kind: Discrete, uniform: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Positions of values at or beside a power of two, or below one, with either sign.

    A uniform word is never small, so it would never be a shift that leaves anything.
    """
    width, shape = bit_count(kind), uniform.shape
    # Half of the exponents are as small as those of useful shifts.
    exponents = rng.integers(rng.choice([width, width.bit_length()], shape) + 1)
    power, uniform = 1 << exponents.astype(object), uniform.astype(object)
    forms = [power - 1, power, power + 1, *[uniform % power] * 2, uniform]
    values = np.choose(rng.integers(len(forms), size=shape), forms)
    return np.asarray((np.where(rng.random(shape) < 0.25, -values, values) - kind.low) % kind.size)
