"""The means of a Boolean circuit's roots from samples, a bit for each; and their gradient."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from terpy.circuit import bits
from terpy.circuit.bits import Bits, random_word
from terpy.circuit.inference.queries import Query
from terpy.circuit.ir import Floats
from terpy.circuit.kernels import kernel
from terpy.circuit.pruning import pruned
from terpy.circuit.tape import Tape
from terpy.circuit.vectors import intrinsic


class Sampler:
    chunk = 64 * 256
    """So many samples at once keep the leaves' rows in the caches."""

    def __init__(self, query: Query) -> None:
        self.variables, self.tape = query.variables, Tape.of(pruned(query.circuit))

    def __call__(self, leaves: Tensor, samples: int, seed: int) -> Tensor:
        """`[leaves, lanes]` to `[roots, lanes]`. The value and the gradient are unbiased."""
        estimates: Tensor = _Means.apply(self, leaves, samples, seed)  # type: ignore[no-untyped-call]
        return estimates

    def draws(self, leaves: Floats, samples: int, seed: list[int]) -> Iterator[tuple[Bits, int]]:
        """One lane's samples of the leaves, in chunks; and how many there are in each."""
        state = bits.random_state(np.random.default_rng(seed))
        for first in range(0, samples, self.chunk):
            count = min(self.chunk, samples - first)
            rows = np.zeros((self.variables.rows, -(-count // 64)), np.uint64)
            _draw(leaves, self.variables.offsets, state, rows)
            yield rows, count

    def roots(self, leaves: Floats, rows: Bits, count: int, used: NDArray[np.intp]) -> NDArray[Any]:
        """Some of the roots in one chunk, `[roots, samples]`."""
        return bits.as_flags(self.tape(rows)[used], count)

    def means(self, leaves: Floats, samples: int, seed: list[int]) -> Floats:
        every, chunks = np.arange(len(self.tape.roots)), self.draws(leaves, samples, seed)
        return np.asarray(sum(self.roots(leaves, *c, every).sum(1) for c in chunks) / samples)

    def gradient(
        self, leaves: Floats, weights: Floats, means: Floats, samples: int, seed: list[int]
    ) -> Floats:
        """Of `weights @ means`: the score function, with the other samples' mean as a baseline."""
        totals, used = np.zeros_like(leaves), np.flatnonzero(weights)
        for rows, count in self.draws(leaves, samples, seed):
            signal = weights[used] @ self.roots(leaves, rows, count, used)
            _credit(rows, signal - weights @ means, totals)
        return np.asarray(totals / ((samples - 1) * np.where(leaves > 0, leaves, np.inf)))


class _Means(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, sampler: Sampler, leaves: Tensor, samples: int, seed: int) -> Tensor:
        lanes = np.ascontiguousarray(leaves.detach().double().cpu().numpy().T)
        means = np.zeros((len(lanes), len(sampler.tape.roots)))
        for lane, own in enumerate(lanes):
            means[lane] = sampler.means(own, samples, [seed, lane])
        context.saved = sampler, lanes, means, samples, seed
        return torch.tensor(means.T).to(leaves)

    @staticmethod
    @once_differentiable
    def backward(context: Any, slopes: Tensor) -> tuple[None, Tensor, None, None]:
        sampler, lanes, means, samples, seed = context.saved
        gradient, weights = np.zeros_like(lanes), slopes.double().cpu().numpy().T
        for lane, own in enumerate(zip(lanes, weights, means, strict=True)):
            gradient[lane] = sampler.gradient(*own, samples, [seed, lane])
        return None, torch.from_numpy(gradient.T).to(slopes), None, None


@kernel
def _draw(
    chances: NDArray[np.float64], offsets: NDArray[np.int64], state: Bits, rows: Bits
) -> None:
    """Each value takes its share of the lanes that the later values leave.

    A lane takes it if a random binary fraction is below that share. Comparing digit by digit
    settles 64 lanes with about eight random words.
    """
    for variable in range(len(offsets) - 1):
        first, end = offsets[variable], offsets[variable + 1]
        up_to = np.cumsum(chances[first:end])
        rows[first] = ~np.uint64(0)
        for row in range(end - 1, first, -1):
            for word in range(rows.shape[1] if chances[row] > 0 else 0):
                share, tied = chances[row] / up_to[row - first], rows[first, word]
                if share >= 1:
                    rows[row, word], tied = tied, np.uint64(0)
                while tied and share > 0:
                    digits, share = random_word(state), 2 * share
                    if share >= 1:
                        rows[row, word] |= tied & ~digits
                        share, tied = share - 1, tied & digits
                    else:
                        tied &= ~digits
                rows[first, word] &= ~rows[row, word]


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    """Its position. The word must not be 0."""

    def generate(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.cttz(given[0], ir.IntType(1)(True))

    return word(word), generate


@kernel
def _credit(rows: Bits, signal: NDArray[np.float64], totals: NDArray[np.float64]) -> None:
    """Add to each row's total the signal of its samples. Only set bits are visited."""
    signal = np.append(signal, np.zeros(-len(signal) % 64))
    for row in range(len(rows)):
        total = 0.0
        for word in range(rows.shape[1]):
            left, own = rows[row, word], signal[64 * word :]
            while left:
                total += own[_lowest_bit(left)]
                left &= left - np.uint64(1)
        totals[row] += total
