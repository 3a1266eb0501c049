"""A circuit as a differentiable torch function of its leaves."""

from collections.abc import Callable, Sequence
from itertools import accumulate, compress, pairwise, starmap
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from terpy.circuit.cards import runs_triton
from terpy.circuit.derivative import with_gradient
from terpy.circuit.ir import Circuit
from terpy.circuit.layers import TorchEvaluator
from terpy.circuit.pruning import pruned
from terpy.circuit.threaded import ThreadedEvaluator

Evaluator = Callable[[Tensor], Tensor]
Pass = Literal["forward", "backward", "log-loss"]
Spans = tuple[range, ...]
HEADROOM = 64
"""A slope in half precision is kept so many times below overflow, since the lanes' are summed."""


def evaluator_for(
    circuit: Circuit, device: torch.device, dtype: torch.dtype, outputs: int | None = None
) -> Evaluator:
    """The roots past the first `outputs` are a gradient."""
    # Reals are often run in float64. Otherwise it is only a check, and not worth compiling for.
    on_tape = dtype == torch.float32 or (dtype == torch.float64 and circuit.has_functions)
    if on_tape and device.type == "cpu":
        return ThreadedEvaluator(circuit, outputs)
    if dtype == torch.float32 and runs_triton(device):
        from terpy.circuit.gpu import TritonEvaluator

        return TritonEvaluator(circuit, device)
    return TorchEvaluator(circuit, device)


def cast_slopes(slopes: Tensor, dtype: torch.dtype) -> Tensor:
    """In this type, and kept finite if it is half precision."""
    if dtype.itemsize < 4:
        steepest = torch.finfo(dtype).max / HEADROOM
        slopes = slopes.clamp(-steepest, steepest)
    return slopes.to(dtype)


class Differentiable:
    """Maps `[leaves, lanes]` to `[roots, lanes]`. The lanes may have two axes.

    The backward pass works out the nodes again, a block of lanes at a time. That is faster than
    keeping them, since a block fits in the cache, and memory does not grow with the lanes.
    """

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._evaluators: dict[object, Evaluator] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Differentiable, (self.circuit,)

    def __call__(self, leaves: Tensor) -> Tensor:
        roots: Tensor = _Evaluate.apply(self, leaves)  # type: ignore[no-untyped-call]
        return roots

    def log_loss(
        self, leaves: Sequence[Tensor], weights: Tensor, epsilon: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each lane's `-Σ weights·log(roots + epsilon)`, and the roots, which take no gradient.

        This makes one pass over the circuit, where calling it and then `backward` makes two. The
        leaves come in parts, and the circuit works out no gradient for a part that needs none.
        """
        # Torch broadcasts and sums many times faster if the longer axis of the lanes is the last.
        if epsilon.ndim == 2 and epsilon.shape[0] > epsilon.shape[1]:
            losses, roots = self.log_loss([part.mT for part in leaves], weights.mT, epsilon.mT)
            return losses.mT, roots.mT
        learning = tuple(torch.is_grad_enabled() and part.requires_grad for part in leaves)
        losses, roots = _LogLoss.apply(self, learning, weights, epsilon, *leaves)  # type: ignore[no-untyped-call]
        return losses, roots

    def run(self, which: Pass, *leaves: Tensor, skipped: Spans = ()) -> tuple[Tensor, Tensor]:
        """The roots; and, past the forward pass, the gradient for each leaf but those `skipped`."""
        parts = [part.detach() for part in leaves]
        stacked = torch.cat(parts) if parts[1:] else parts[0]
        if stacked.element_size() < 4:  # In half precision, a chance's reciprocal overflows.
            roots, gradient = self.run(which, stacked.float(), skipped=skipped)
            return roots.to(stacked.dtype), cast_slopes(gradient, stacked.dtype)
        key, count = (which, skipped, stacked.device, stacked.dtype), len(self.circuit.roots)
        # The kernels check no bounds.
        assert len(stacked) == self.circuit.leaves + (which != "forward") * (count + 1)
        if key not in self._evaluators:
            circuit = self._circuit_for(which, skipped)
            self._evaluators[key] = evaluator_for(circuit, stacked.device, stacked.dtype, count)
        evaluator, flat = self._evaluators[key], stacked.flatten(1)
        if isinstance(evaluator, ThreadedEvaluator):
            results = evaluator(flat, overwrite=which != "forward")
        else:
            results = evaluator(flat)
        roots, gradient = results.view(len(results), *stacked.shape[1:]).tensor_split([count])
        return roots, gradient

    def _circuit_for(self, which: Pass, skipped: Spans) -> Circuit:
        if which == "forward":
            return self.circuit
        circuit = with_gradient(self.circuit, logarithmic=which == "log-loss")
        dropped = [len(self.circuit.roots) + leaf for span in skipped for leaf in span]
        return pruned(circuit, np.delete(circuit.roots, dropped)) if dropped else circuit


def with_slopes(leaves: Sequence[Tensor], slopes: Tensor) -> Tensor:
    """Zeros, `[1, lanes]`, whose derivative by these parts of the leaves is `slopes`."""
    zeros: Tensor = _WithSlopes.apply(slopes, *leaves)  # type: ignore[no-untyped-call]
    return zeros


class _WithSlopes(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, slopes: Tensor, *leaves: Tensor) -> Tensor:
        context.save_for_backward(slopes)
        context.sizes = [part.shape[0] for part in leaves]
        return slopes.new_zeros(1, slopes.shape[1])

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(context.saved_tensors[0] * scale).split(context.sizes)


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, circuit: Differentiable, leaves: Tensor) -> Tensor:
        context.circuit = circuit
        context.save_for_backward(leaves)
        return circuit.run("forward", leaves)[0].clone()

    @staticmethod
    @once_differentiable
    def backward(context: Any, weights: Tensor) -> tuple[None, Tensor]:
        (leaves,) = context.saved_tensors
        unused_epsilon = leaves.new_zeros(1, *leaves.shape[1:])
        return None, context.circuit.run("backward", leaves, weights, unused_epsilon)[1]


class _LogLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        circuit: Differentiable,
        learning: tuple[bool, ...],
        weights: Tensor,
        epsilon: Tensor,
        *leaves: Tensor,
    ) -> tuple[Tensor, Tensor]:
        if any(learning):
            spans = starmap(range, pairwise(accumulate(map(len, leaves), initial=0)))
            skipped = tuple(
                span for span, learns in zip(spans, learning, strict=True) if not learns
            )
            roots, gradient = circuit.run(
                "log-loss", *leaves, weights, epsilon[None], skipped=skipped
            )
        else:
            roots, gradient = circuit.run("forward", *leaves)
        context.learning, context.sizes = learning, list(map(len, compress(leaves, learning)))
        context.save_for_backward(gradient)
        context.mark_non_differentiable(roots)
        context.set_materialize_grads(False)
        return (roots + epsilon).log_().mul_(weights).sum(0).neg_(), roots

    @staticmethod
    @once_differentiable
    def backward(context: Any, scale: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
        if scale is None or not any(context.learning):
            return (None,) * len(context.needs_input_grad)
        parts = iter((context.saved_tensors[0] * -scale).split(context.sizes))
        return None, None, None, None, *(next(parts) if own else None for own in context.learning)
