"""The built-in networks, sized for the most accuracy from a second of one CPU core."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import skip_init

from terpy.errors import TerpyError
from terpy.estimators.categorical import uniform

WIDTHS = (16, 32, 64)
"""The channels of each convolution; larger images repeat the last."""
LAST_SIDE = 4
FEATURES = 128
JITTER = 0.1


def mlp(
    input_shape: Sequence[int],
    outputs: int,
    hidden: Sequence[int],
    generator: torch.Generator | None = None,
) -> nn.Module:
    """ReLU layers of the widths `hidden`, from `[batch, *input_shape]` to `[batch, outputs]`.

    >>> mlp((2, 3), 5, [16, 16])(torch.ones(7, 2, 3)).shape
    torch.Size([7, 5])
    """
    _check_sizes("mlp", *input_shape, outputs, *hidden)
    widths = [math.prod(input_shape), *hidden]
    layers: list[nn.Module] = [nn.Flatten()]
    for before, after in pairwise(widths):
        layers += [_layer(nn.Linear, before, after, generator=generator), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, _head(widths[-1], outputs, generator))


def cnn(
    input_shape: Sequence[int], outputs: int, generator: torch.Generator | None = None
) -> nn.Module:
    """Strided convolutions from `[batch, *input_shape]` to `[batch, outputs]`.

    The last two axes are the height and the width. Each image is normalised alone, and in training
    mode it is first moved a little, by draws from `generator`.

    >>> cnn((3, 32, 32), 5)(torch.ones(7, 3, 32, 32)).shape
    torch.Size([7, 5])
    """
    _check_sizes("cnn", *input_shape, outputs)
    if len(input_shape) < 2:
        raise TerpyError("cnn() reads images, such as tensor(1, 28, 28); for a vector, use mlp(64)")
    channels, (height, width) = math.prod(input_shape[:-2]), input_shape[-2:]
    layers: list[nn.Module] = [
        nn.Flatten(),
        nn.Unflatten(1, (channels, height, width)),
        Jitter(generator),
        Normalise(),
    ]
    depth = 0
    while depth < len(WIDTHS) or max(height, width) > LAST_SIDE:
        kernel, after = 3 if depth else 5, WIDTHS[min(depth, len(WIDTHS) - 1)]
        stride = 2 if max(height, width) > LAST_SIDE else 1
        conv = _layer(nn.Conv2d, channels, after, kernel, stride, kernel // 2, generator=generator)
        layers += [conv, nn.ReLU(inplace=True)]
        channels, height, width = after, -(-height // stride), -(-width // stride)
        depth += 1
    return nn.Sequential(
        *layers,
        nn.Flatten(),
        _layer(nn.Linear, channels * height * width, FEATURES, generator=generator),
        nn.LayerNorm(FEATURES),
        nn.ReLU(inplace=True),
        _head(FEATURES, outputs, generator),
    )


class Jitter(nn.Module):
    """In training, shifts each image by up to 5%, and scales and shears it by up to 10%."""

    def __init__(self, generator: torch.Generator | None = None) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, images: Tensor) -> Tensor:
        if not self.training:
            return images
        count, _, height, width = images.shape
        noise = uniform(images.new_empty(count, 2, 3), self.generator)
        warp = torch.eye(2, 3).to(images) + JITTER * (2 * noise - 1)
        # One matrix product for the whole batch is several times faster than affine_grid.
        rows, columns = torch.meshgrid(_centres(height), _centres(width), indexing="ij")
        pixels = torch.stack([columns, rows, torch.ones_like(rows)]).flatten(1).to(images)
        grid = (warp @ pixels).view(count, 2, height, width).permute(0, 2, 3, 1)
        return nn.functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


class Normalise(nn.Module):
    """Gives the middle of each image mean 0 and variance 1, and lays it out for convolutions.

    Metering the whole image would leave a dark subject against a bright sky with no contrast.
    """

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[-2:]
        middle = images[..., height // 4 : height - height // 4, width // 4 : width - width // 4]
        mean = middle.mean((1, 2, 3), keepdim=True)
        variance = (middle - mean).square().mean((1, 2, 3), keepdim=True)
        scaled = ((images - mean) * (variance + 1e-6).rsqrt()).clamp(-3, 3)
        # Unlike `contiguous`, this also marks an image of one channel as channels-last.
        return torch.empty_like(scaled, memory_format=torch.channels_last).copy_(scaled)


def _centres(pixels: int) -> Tensor:
    return (2 * torch.arange(pixels) + 1) / pixels - 1


def _layer(
    kind: type[nn.Linear | nn.Conv2d],
    *sizes: int,
    generator: torch.Generator | None,
    gain: float = 1.0,
) -> nn.Module:
    """A layer with weights from `generator`; torch's own start would draw from the global one."""
    layer: nn.Linear | nn.Conv2d = skip_init(kind, *sizes)
    assert layer.bias is not None
    with torch.no_grad():
        bound = gain / math.sqrt(layer.weight[0].numel())
        layer.weight.copy_(bound * (2 * uniform(layer.weight, generator) - 1))
        layer.bias.zero_()
    return layer


def _head(features: int, outputs: int, generator: torch.Generator | None) -> nn.Module:
    """Starts near zero, so that a program first sees near-uniform outputs."""
    return _layer(nn.Linear, features, outputs, generator=generator, gain=0.05)


def _check_sizes(network: str, *sizes: int) -> None:
    if min(sizes) < 1:
        raise TerpyError(f"every size of {network}() must be at least 1, not {min(sizes)}")
