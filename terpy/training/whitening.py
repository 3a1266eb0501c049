"""Whitening each layer's weight gradient by the second moments of the layer's input.

Inputs are strongly correlated, so a few directions hold most of a gradient's size and noise, and
Adam, which scales each weight alone, cannot see that. Those directions are shrunk by the square
root of their moment. This is the input's factor of K-FAC (Martens and Grosse 2015), at low rank.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from terpy.runtime.ranks import ProcessGroup

DIRECTIONS = 32
"""Of each layer. Twice as many learn no faster, and each costs time at every step."""
MEASURE_EVERY = 10
"""Steps. A measurement costs about a fifth of a step, and inputs drift slowly."""
MEASURED_ROWS = 1024
"""Input vectors in a measurement: many times the directions to be found."""

Layer = nn.Linear | nn.Conv2d


class Whitening:
    def __init__(self, networks: nn.Module, ranks: ProcessGroup) -> None:
        self.layers = {name: layer for name, layer in networks.named_modules() if _learns(layer)}
        self.ranks = ranks
        self.inputs: dict[str, Tensor] = {}
        self.measured = False
        self.state: dict[str, list[Tensor]] = {}
        """Each layer's leading directions as columns, their moments, and the share to remove."""

    @contextmanager
    def measuring(self, step: int) -> Iterator[None]:
        """Note what the layers read meanwhile, at the steps that measure."""
        self.measured = bool(self.layers) and step % MEASURE_EVERY == 0
        with ExitStack() as hooks:
            for name, layer in self.layers.items() if self.measured else ():
                hooks.enter_context(layer.register_forward_hook(partial(self._note, name)))
            yield

    def _note(self, name: str, layer: Layer, arguments: tuple[Tensor, ...], result: Tensor) -> None:
        if arguments and _is_plain(arguments[0]) and result.numel():
            self.inputs[name] = _rows(layer, arguments[0].detach(), result).to(
                torch.float32, copy=True
            )

    @torch.no_grad()
    def apply(self) -> None:
        """Change the gradients in place."""
        if self.measured:
            # A layer that reads only some tensors may have had none in another rank.
            by_rank = self.ranks.gather(list(self.inputs))
            for name in sorted(set(self.inputs).intersection(*by_rank)):
                self._track(name, self.inputs[name])
            self.inputs.clear()
            self.measured = False
        for name, (directions, _, removed) in self.state.items():
            if (gradient := self.layers[name].weight.grad) is not None:
                directions, removed = directions.to(gradient), removed.to(gradient)
                along = gradient.flatten(1) @ directions * removed
                gradient -= (along @ directions.T).view(gradient.shape)

    def load(self, saved: dict[str, list[Tensor]]) -> None:
        self.state = {name: saved[name] for name in self.layers if name in saved}
        for name, parts in self.state.items():
            size = self.layers[name].weight.shape[1:].numel()
            count = min(size, DIRECTIONS)
            shapes = [getattr(part, "shape", None) for part in parts]
            if shapes != [(size, count), (count,), (count,)]:
                raise ValueError(f"the whitening of {name} does not fit that layer")

    def _track(self, name: str, rows: Tensor) -> None:
        """One step of subspace iteration, averaged with the last."""
        if name in self.state:
            directions, moments, _ = (part.to(rows) for part in self.state[name])
        else:
            directions, moments = _random_directions(rows.shape[1]).to(rows), rows.new_zeros(1)
        product, mean_moment = rows.T @ (rows @ directions) / len(rows), rows.square().mean()
        self.ranks.average([product, mean_moment])
        directions, triangle = torch.linalg.qr(product.lerp_(directions * moments, 0.5))
        moments = triangle.diagonal().abs()
        # The mean moment is the damping, so a direction that is no larger is hardly touched.
        kept = (1 + moments / mean_moment).rsqrt().nan_to_num(1)
        self.state[name] = [directions.contiguous(), moments, 1 - kept]


def _learns(layer: nn.Module) -> bool:
    # With a `forward` of its own, a subclass may multiply something other than its argument.
    is_stock = type(layer).forward in (nn.Linear.forward, nn.Conv2d.forward)
    is_dense = is_stock and getattr(layer, "groups", 1) == 1
    # A weight that is computed from others, as under `weight_norm`, has no gradient of its own.
    return is_dense and isinstance(layer.weight, nn.Parameter) and layer.weight.requires_grad


def _is_plain(inputs: Tensor) -> bool:
    """Real, dense, and of use after the call, as a tensor inside `vmap` is not."""
    is_dense = inputs.layout == torch.strided and not inputs.is_nested
    is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor(inputs)
    return is_dense and inputs.is_floating_point() and not is_wrapped


def _rows(layer: Layer, inputs: Tensor, result: Tensor) -> Tensor:
    """Some of the vectors that the weights multiply: for a convolution, patches."""
    if isinstance(layer, nn.Linear):
        return inputs.reshape(-1, layer.in_features)[:MEASURED_ROWS]
    images = inputs.reshape(-1, *inputs.shape[-3:])
    images = images[: max(1, MEASURED_ROWS // result.shape[-2:].numel())]
    sides = zip(layer.kernel_size, layer.dilation, strict=True)
    padding = tuple(size * gap // 2 for size, gap in sides)
    patches = nn.functional.unfold(images, layer.kernel_size, layer.dilation, padding, layer.stride)
    return patches.mT.flatten(0, 1)


def _random_directions(size: int) -> Tensor:
    """The same in every rank."""
    start = torch.randn(size, min(size, DIRECTIONS), generator=torch.Generator().manual_seed(0))
    directions: Tensor = torch.linalg.qr(start).Q
    return directions
