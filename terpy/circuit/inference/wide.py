"""The evaluator for numbers too small for any float: each is a mantissa and a power of two."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.functions import apply
from terpy.circuit.ir import FIRST_FUNCTION, FIRST_LEAF, ONE, RECIPROCAL, TINY, Floats, Nodes
from terpy.circuit.kernels import kernel
from terpy.circuit.tape import Tape

Powers = NDArray[np.int64]

OF_ZERO = -(2**40)
"""The power that 0 has, so that it never sets the scale of a sum."""
SCALES = np.append(0.5 ** np.arange(64), 0)
"""A term that is smaller than another by more than these is lost in rounding."""


class Wide(NamedTuple):
    """`mantissas · 2 ** powers`."""

    mantissas: Floats
    powers: Powers

    @classmethod
    def of(cls, values: Floats, powers: Powers | int = 0) -> "Wide":
        mantissas, own = np.frexp(values)
        return cls(mantissas, np.where(mantissas == 0, OF_ZERO, own.astype(np.int64) + powers))

    def log(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.log(self.mantissas) + self.powers * math.log(2))

    def floats(self) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(self.mantissas, self.powers.clip(-2000, 2000)))


def evaluate_wide(tape: Tape, *leaves: Wide) -> Wide:
    """`[leaves, lanes]`, in parts, to `[roots, lanes]`."""
    mantissas, powers = (np.concatenate(side) for side in zip(*leaves, strict=True))
    shape = len(tape.roots), mantissas.shape[1]
    roots = Wide(np.empty(shape), np.empty(shape, np.int64))
    operand = np.zeros(1) if tape.has_functions else None
    _evaluate(tape.code, tape.roots, tape.rows, operand, mantissas, powers, *roots)
    return roots


@kernel
def _evaluate(
    code: Nodes,
    root_rows: Nodes,
    rows: int,
    operand: Floats | None,
    leaf_mantissas: Floats,
    leaf_powers: Powers,
    root_mantissas: Floats,
    root_powers: Powers,
) -> None:
    mantissas, powers = np.zeros(rows), np.full(rows, OF_ZERO)
    mantissas[ONE], powers[ONE] = 1, 0
    for lane in range(leaf_mantissas.shape[1]):
        for leaf in range(len(leaf_mantissas)):
            mantissas[FIRST_LEAF + leaf] = leaf_mantissas[leaf, lane]
            powers[FIRST_LEAF + leaf] = leaf_powers[leaf, lane]
        at = 0
        while at < len(code):
            first, end, total, top = at + 2, at + 2 + 2 * code[at], 0.0, 0
            if code[first + 1] < 0:
                value = math.ldexp(mantissas[code[first]], max(powers[code[first]], -2000))
                inverse = 1 / max(value, TINY)
                total = inverse if code[first + 1] == RECIPROCAL else -(inverse**2) * (value > TINY)
                if operand is not None and code[first + 1] <= FIRST_FUNCTION:
                    operand[0] = value
                    apply(code[first + 1], operand, operand)
                    total = operand[0]
            else:
                top = 2 * OF_ZERO
                for term in range(first, end, 2):
                    top = max(top, powers[code[term]] + powers[code[term + 1]])
                for term in range(first, end, 2):
                    below = min(top - powers[code[term]] - powers[code[term + 1]], len(SCALES) - 1)
                    total += mantissas[code[term]] * mantissas[code[term + 1]] * SCALES[below]
            mantissas[code[at + 1]], power = math.frexp(total)
            powers[code[at + 1]], at = top + power if total else OF_ZERO, end
        for root in range(len(root_rows)):
            root_mantissas[root, lane] = mantissas[root_rows[root]]
            root_powers[root, lane] = powers[root_rows[root]]
