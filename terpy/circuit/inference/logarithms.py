"""The logarithms of a circuit's roots, with a value and a gradient that never underflow."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from terpy.circuit import bits
from terpy.circuit.autograd import Differentiable, cast_slopes
from terpy.circuit.derivative import with_gradient
from terpy.circuit.inference.wide import Wide, evaluate_wide
from terpy.circuit.tape import Tape

SMALLEST = 1e-25
"""Beside a root this large, all that float32 flushed to 0 on the way is less than its rounding."""


class Logarithms:
    """Most lanes go through the fast evaluator. Those that it cannot hold go through a wide one."""

    def __init__(self, circuit: Differentiable) -> None:
        self.circuit = circuit

    def __reduce__(self) -> tuple[Any, ...]:
        return Logarithms, (self.circuit,)

    def __call__(self, leaves: Tensor, dtype: torch.dtype, wanted: Tensor | None = None) -> Tensor:
        """`[leaves, lanes]` to `[roots, lanes]`; the fast evaluator works in `dtype`.

        A root that is not `wanted` may underflow. One that is 0 gives -inf, with no gradient.
        """
        dtype = torch.promote_types(dtype, torch.float32)  # In float16, `SMALLEST` is 0.
        logs: Tensor = _Logarithms.apply(self, leaves, dtype, wanted)  # type: ignore[no-untyped-call]
        return logs

    @cached_property
    def forward_tape(self) -> Tape:
        return Tape.of(self.circuit.circuit)

    @cached_property
    def backward_tape(self) -> Tape:
        return Tape.of(with_gradient(self.circuit.circuit, logarithmic=False))

    def underflowing(self, leaves: Tensor, roots: Tensor, wanted: Tensor | None) -> Tensor | None:
        """The lanes in which a wanted root is too small, and yet is not truly 0."""
        if not roots.numel() or roots.min().item() >= SMALLEST:
            return None
        small = roots < SMALLEST if wanted is None else (roots < SMALLEST) & wanted
        if not small.any():
            return None
        lanes = small.any(0).nonzero()[:, 0]
        lanes = lanes[(small[:, lanes] & possible(self.forward_tape, leaves[:, lanes])).any(0)]
        return lanes if len(lanes) else None


def possible(tape: Tape, leaves: Tensor) -> Tensor:
    """`[roots, lanes]`, read in (or, and): a root that is false has no chance at these leaves."""
    words = tape(bits.from_flags((leaves > 0).cpu().numpy()))
    flags = bits.as_flags(words, leaves.shape[1]).view(np.bool_)
    return torch.from_numpy(flags).to(leaves.device)


def _wide(tensor: Tensor) -> Wide:
    return Wide.of(tensor.detach().double().cpu().numpy())


class _Logarithms(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, owner: Logarithms, leaves: Tensor, dtype: torch.dtype, wanted: Tensor | None
    ) -> Tensor:
        context.owner, context.narrow = owner, leaves.to(dtype)
        context.roots = roots = owner.circuit.run("forward", context.narrow)[0]
        context.lanes = lanes = owner.underflowing(leaves, roots, wanted)
        logs = roots.log().to(leaves.dtype)
        if lanes is not None:
            context.wide_leaves = _wide(leaves[:, lanes])
            context.wide_roots = evaluate_wide(owner.forward_tape, context.wide_leaves)
            logs[:, lanes] = torch.from_numpy(context.wide_roots.log()).to(logs)
        return logs

    @staticmethod
    @once_differentiable
    def backward(context: Any, slopes: Tensor) -> tuple[None, Tensor, None, None]:
        owner, roots, lanes, narrow = context.owner, context.roots, context.lanes, context.narrow
        weights = (slopes / roots).where(roots >= SMALLEST, 0).to(roots.dtype)
        no_epsilon = narrow.new_zeros(1, narrow.shape[1])
        gradient = owner.circuit.run("backward", narrow, weights, no_epsilon)[1]
        gradient = cast_slopes(gradient, slopes.dtype)
        if lanes is not None:
            mantissas, powers = context.wide_roots
            over = slopes[:, lanes].double().cpu().numpy() / np.where(mantissas, mantissas, np.inf)
            parts = context.wide_leaves, Wide.of(over, -powers), _wide(no_epsilon[:, lanes])
            wide = evaluate_wide(owner.backward_tape, *parts).floats()[len(roots) :]
            # A leaf that is 0 can have a slope beyond any float; through a softmax it counts for 0.
            largest = torch.finfo(gradient.dtype).max / 4
            gradient[:, lanes] = torch.from_numpy(wide.clip(-largest, largest)).to(gradient)
        return None, gradient, None, None
