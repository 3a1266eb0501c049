"""The circuit: a node is a leaf, a sum of products of two earlier nodes, or a function of one."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Nodes = NDArray[np.int32]
Floats = NDArray[np.float64]

ZERO = 0
ONE = 1
FIRST_LEAF = 2

RECIPROCAL = -1
"""As the right side of a node's only term: `1 / max(left, TINY)`. As a truth value, true."""
RECIPROCAL_SLOPE = -2
"""Likewise: the derivative of that reciprocal."""
COMPLEMENT = -3
"""Likewise: `not left`. Only a circuit that was simplified for (or, and) has these."""
TINY = 1e-12

FINITE, INVERSE, EXP, LOG, SQRT, SIN, COS, TANH, SIGMOID = range(-4, -22, -2)
"""Likewise: those of `functions.py`. `FINITE` is its operand if that is finite, and otherwise 0."""
IS_FINITE, NOT_FINITE, POSITIVE, NOT_POSITIVE = range(-22, -30, -2)
"""Tests, which give 1 or 0 and have no slope. NaN is not positive."""
SLOPE = -1
"""Added to a function's mark, this gives the mark of its derivative."""
FIRST_FUNCTION, FIRST_TEST, LAST_FUNCTION = FINITE, IS_FINITE, NOT_POSITIVE + SLOPE
_NAMES = (
    *("finite", "inverse", "exp", "log", "sqrt", "sin", "cos", "tanh", "sigmoid"),
    *("is_finite", "not_finite", "positive", "not_positive"),
)


@dataclass(frozen=True, eq=False)
class Circuit:
    """Nodes are numbered: the two constants, the leaves, and then the inner nodes.

    Inner node `i` sums `left[k] * right[k]` over `k` from `starts[i]` to `starts[i + 1]`.
    """

    leaves: int
    starts: Nodes
    left: Nodes
    right: Nodes
    roots: Nodes
    opposites: Nodes = field(default_factory=lambda: np.zeros((0, 2), np.int32))
    """Rows of an inner node and an earlier one, which are the two rails of a bit.

    Wherever the first matters to a root, it is 1 minus the second. Dropping a row changes no root.
    """

    @property
    def first_inner(self) -> int:
        return FIRST_LEAF + self.leaves

    @property
    def nodes(self) -> int:
        return self.first_inner + len(self.starts) - 1

    @property
    def terms(self) -> int:
        return len(self.left)

    @property
    def has_functions(self) -> bool:
        return bool(self.right.min(initial=0) <= FIRST_FUNCTION)

    def owners(self) -> Nodes:
        """The node that each term belongs to."""
        inner = np.arange(self.first_inner, self.nodes, dtype=np.int32)
        return np.repeat(inner, np.diff(self.starts))

    def verify(self) -> None:
        """Fail unless this is well formed. The kernels check no bounds, and rely on it."""
        owners, counts = self.owners(), np.diff(self.starts)
        assert self.starts[0] == 0 and self.starts[-1] == self.terms and (counts > 0).all()
        assert ((self.left >= 0) & (self.left < owners)).all()
        assert ((self.right >= LAST_FUNCTION) & (self.right < owners)).all()
        assert (counts[owners[self.right < 0] - self.first_inner] == 1).all()
        assert ((self.roots >= 0) & (self.roots < self.nodes)).all()

    def __str__(self) -> str:
        unary = {RECIPROCAL: "1/n{}", RECIPROCAL_SLOPE: "-1/n{}²", COMPLEMENT: "¬n{}"}
        for mark, name in zip(range(FIRST_FUNCTION, LAST_FUNCTION, -2), _NAMES, strict=True):
            unary |= {mark: name + "(n{})", mark + SLOPE: name + "'(n{})"}
        terms = [
            unary.get(right, "n{}·n{}").format(left, right)
            for left, right in zip(self.left.tolist(), self.right.tolist(), strict=True)
        ]
        lines = [f"n0 = 0, n1 = 1, and {self.leaves} leaves"]
        for inner, (start, end) in enumerate(zip(self.starts, self.starts[1:], strict=False)):
            lines.append(f"n{self.first_inner + inner} = {' + '.join(terms[start:end])}")
        return "\n".join([*lines, "roots: " + " ".join(f"n{root}" for root in self.roots)])


def as_nodes(numbers: object) -> Nodes:
    return np.ascontiguousarray(numbers, dtype=np.int32)
