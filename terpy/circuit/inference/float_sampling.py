"""Sampling a circuit that has reals, with a float for each sample."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from terpy.circuit import bits
from terpy.circuit.bits import Bits
from terpy.circuit.derivative import with_gradient
from terpy.circuit.inference.queries import Query
from terpy.circuit.inference.sampling import Sampler
from terpy.circuit.ir import Floats
from terpy.circuit.pruning import pruned
from terpy.circuit.tape import Tape


class FloatSampler(Sampler):
    """The leaves in `reals` are not drawn, but have the same value in every sample."""

    chunk = 2048
    """Samples. A float takes as much room as 64 bits."""

    def __init__(self, query: Query, reals: slice) -> None:
        super().__init__(query)
        self.circuit, self.reals = pruned(query.circuit), reals

    def roots(self, leaves: Floats, rows: Bits, count: int, used: NDArray[np.intp]) -> Floats:
        return self.tape(self._floats(leaves, rows, count))[used]

    def gradient(
        self, leaves: Floats, weights: Floats, means: Floats, samples: int, seed: list[int]
    ) -> Floats:
        """For a real leaf, this is the mean of the samples' own gradients."""
        gradient = super().gradient(leaves, weights, means, samples, seed)
        gradient[self.reals] = 0
        for rows, count in self.draws(leaves, samples, seed):
            and_epsilon = np.append(weights, 0)[:, None].repeat(count, 1)
            slopes = self._backward(np.vstack([self._floats(leaves, rows, count), and_epsilon]))
            gradient[self.reals] += slopes[len(weights) :][self.reals].sum(1) / samples
        return gradient

    @cached_property
    def _backward(self) -> Tape:
        return Tape.of(with_gradient(self.circuit, logarithmic=False))

    def _floats(self, leaves: Floats, rows: Bits, count: int) -> Floats:
        floats = bits.as_flags(rows, count).astype(np.float64)
        floats[self.reals] = leaves[self.reals, None]
        return floats
