"""The built-in networks, sized for the most accuracy from a second of one CPU core."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple
from itertools import pairwise

import torch
from torch import Tensor, nn

from terpy.errors import TerpyError
from terpy.estimators.categorical import torch_uniform
from terpy.nn.preparation import Preparation

WIDTHS = (16, 32, 64)
"""The channels of each convolution; larger images repeat the last."""
LAST_SIDE = 4
"""Images are halved down to this, which keeps the hidden layer small and a rough position."""
FEATURES = 128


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

    The last two axes are the height and the width. Each image is normalised alone, and its
    brightness and contrast go to the hidden layer. In training mode most images are first moved a
    little, by draws from `generator`.

    >>> cnn((3, 32, 32), 5)(torch.ones(7, 3, 32, 32)).shape
    torch.Size([7, 5])
    """
    _check_sizes("cnn", *input_shape, outputs)
    if len(input_shape) < 2:
        raise TerpyError("cnn() reads images, such as tensor(1, 28, 28); for a vector, use mlp(64)")
    return ConvNet((math.prod(input_shape[:-2]), *input_shape[-2:]), outputs, generator)


class ConvNet(nn.Module):
    """The `state_dict` holds the preparation too, since weights suit only the one that they saw."""

    directions: Tensor

    def __init__(
        self, shape: Sequence[int], outputs: int, generator: torch.Generator | None
    ) -> None:
        super().__init__()
        self.shape, self.generator, self.preparation = tuple(shape), generator, Preparation()
        self.body = _body(*shape, generator=generator)
        self.head = _head(FEATURES, outputs, generator)
        # Each feature gets its own blend of brightness and contrast, for the head to choose among.
        angles = torch.arange(FEATURES) * (2 * math.pi / FEATURES)
        self.register_buffer("directions", torch.stack([angles.cos(), angles.sin()]), False)
        self.register_load_state_dict_pre_hook(_read_format_1)  # type: ignore[no-untyped-call]

    def forward(self, images: Tensor) -> Tensor:
        images = images.reshape(len(images), *self.shape)
        if self.training:
            images = self.preparation.jitter(images, self.generator)
        images, exposure = self.preparation.normalise(images)
        # A sine is bounded, whatever the pixels' range, and yet never levels off.
        blends = (exposure @ self.directions).sin()
        features = self.body(images).add(blends, alpha=self.preparation.exposure)
        logits: Tensor = self.head(features.relu_())
        return logits

    def get_extra_state(self) -> Tensor:
        return torch.tensor(astuple(self.preparation), dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.preparation = Preparation(*state.tolist())


def _read_format_1(net: ConvNet, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Format 1 numbered the layers from 4, and its preparation kept nothing."""
    places = {4 + place: f"body.{place}" for place in range(len(net.body))}
    for number, place in (places | {5 + len(net.body): "head"}).items():
        for name in ("weight", "bias"):
            if (key := f"{prefix}{number}.{name}") in state:
                state[f"{prefix}{place}.{name}"] = state.pop(key)
                state[f"{prefix}_extra_state"] = torch.zeros_like(net.get_extra_state())


def _body(
    channels: int, height: int, width: int, *, generator: torch.Generator | None
) -> nn.Sequential:
    layers: list[nn.Module] = []
    depth = 0
    while depth < len(WIDTHS) or max(height, width) > LAST_SIDE:
        kernel, after = 3 if depth else 5, WIDTHS[min(depth, len(WIDTHS) - 1)]
        stride = 2 if max(height, width) > LAST_SIDE else 1
        conv = _layer(nn.Conv2d, channels, after, kernel, stride, kernel // 2, generator=generator)
        layers += [conv, nn.ReLU(inplace=True)]
        channels, height, width = after, -(-height // stride), -(-width // stride)
        depth += 1
    hidden = _layer(nn.Linear, channels * height * width, FEATURES, generator=generator)
    # ReLU's backward pass is several times slower on a gradient in another layout than its result.
    layers.insert(-1, nn.Flatten())
    return nn.Sequential(*layers, hidden, nn.LayerNorm(FEATURES))


def _layer(
    kind: Callable[..., nn.Linear | nn.Conv2d],
    *sizes: int,
    generator: torch.Generator | None,
    gain: float = 1.0,
) -> nn.Module:
    """A layer with weights from `generator`; torch's own start would draw from the global one."""
    # Torch's `skip_init` does the same, but takes half a second to import SymPy.
    layer = kind(*sizes, device="meta")
    shape = layer.weight.shape
    bound = gain / math.sqrt(shape[1:].numel())
    layer.weight = nn.Parameter(bound * (2 * torch_uniform(torch.empty(shape), generator) - 1))
    layer.bias = nn.Parameter(torch.zeros(shape[0]))
    return layer


def _head(features: int, outputs: int, generator: torch.Generator | None) -> nn.Module:
    """Starts near zero, so that a program first sees near-uniform outputs."""
    return _layer(nn.Linear, features, outputs, generator=generator, gain=0.05)


def _check_sizes(network: str, *sizes: int) -> None:
    if min(sizes) < 1:
        raise TerpyError(f"every size of {network}() must be at least 1, not {min(sizes)}")
