"""Noise from SplitMix64 (Steele et al. 2014), which a CPU works out many numbers at a time.

Each number is a hash of the seed and its position. Torch's Mersenne twister goes one by one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.kernels import inlined, real_kernel

ROOT_HALF_BITS = 0x3F3504F3
"""Of √½ as a float32. The series is shortest for a mantissa from there to √2."""


@real_kernel
def fill(noise: NDArray[np.float32], seed: int, gumbel: bool) -> None:
    """With U(0, 1), or with `-log(-log u)`."""
    for position in range(len(noise)):
        noise[position] = _uniform(seed, position)
    if gumbel:
        for position in range(len(noise)):
            noise[position] = -_log(-_log(noise[position]))


@inlined
def _uniform(seed: int, position: int) -> Any:
    """An odd multiple of 2⁻²⁴, so never 0 or 1."""
    word = np.uint64(seed) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32(np.int32((word >> np.uint64(40)) | np.uint64(1))) * np.float32(2.0**-24)


@inlined
def _log(x: Any) -> Any:
    """LLVM cannot vectorise the library's. With `x = 2ᵉm`, this is `e log 2` plus a series."""
    bits, f = np.float32(x).view(np.int32), np.float32
    exponent = np.int32(bits - ROOT_HALF_BITS) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (mantissa - f(1)) / (mantissa + f(1))
    series = f(2) + s * s * (f(2 / 3) + s * s * (f(2 / 5) + s * s * f(2 / 7)))
    return f(np.int32(exponent)) * f(np.log(2)) + s * series
