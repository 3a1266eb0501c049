"""Operations on categorical choices, whose values lie along a tensor's last axis.

That axis is short, so torch is many times faster when it is the slowest one in memory. `by_value`
lays a tensor out that way, and everything here keeps the layout that it is given.
"""

from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

Setting = float | Tensor
"""A hyper-parameter: one number, or a vector with one for each run along the first axis."""
WORTH_A_KERNEL = 2048
"""Random numbers. Torch draws fewer in the time that it takes to seed one."""


def reverse_axes(tensor: Tensor) -> Tensor:
    return tensor.permute(tuple(range(tensor.ndim - 1, -1, -1)))


def by_value(tensor: Tensor) -> Tensor:
    """The same tensor with its last axis slowest in memory and its first axis fastest."""
    return reverse_axes(reverse_axes(tensor).contiguous())


def for_each_run(setting: Setting, like: Tensor) -> Setting:
    """Shape a setting so that it broadcasts along the first axis of `like`."""
    if not isinstance(setting, Tensor):
        return setting
    # Even an operation with nothing to do lets go of the GIL, which costs a threaded search.
    setting = setting if setting.device == like.device else setting.to(like.device)
    return setting.view(-1, *[1] * (like.ndim - 1)) if setting.ndim == 1 else setting


def softmax(logits: Tensor) -> Tensor:
    return reverse_axes(reverse_axes(logits).softmax(0))


def summed(tensor: Tensor) -> Tensor:
    """Over the values, whose axis is kept. Torch's own sum would not keep the layout."""
    return reverse_axes(reverse_axes(tensor).sum(0, keepdim=True))


def centred(tensor: Tensor) -> Tensor:
    """Less its mean over the values."""
    values = reverse_axes(tensor)
    return reverse_axes(values.sub(values.sum(0), alpha=1 / len(values)))


def argmax(scores: Tensor) -> Tensor:
    """As floats; a tie goes to the first value. In this layout, torch's own is far slower."""
    return reverse_axes(_ranks(scores).amin(0))


def hardmax(scores: Tensor) -> Tensor:
    """The one-hot arg max; a tie goes to the first value."""
    ranks = _ranks(scores)
    return reverse_axes(ranks.eq_(ranks.amin(0))).to(scores.dtype)


def _ranks(scores: Tensor) -> Tensor:
    """With the axes reversed: each value's position if it is the greatest, or else one past all."""
    # Half precision cannot count the values, and comparing into floats is faster than into bools.
    dtype, values = torch.promote_types(scores.dtype, torch.float32), scores.shape[-1]
    ranks = reverse_axes(scores.detach()).to(dtype, copy=True)
    positions = torch.arange(values, dtype=dtype, device=ranks.device)
    positions = positions.view(-1, *[1] * (ranks.ndim - 1))
    return torch.add(positions, ranks.lt_(ranks.amax(0)), alpha=values)


def straight_through(value: Tensor, gradient: Tensor) -> Tensor:
    """Exactly `value` in the forward pass, with the gradient of `gradient`."""
    return value.detach() + (gradient - gradient.detach())


def uniform(like: Tensor, generator: torch.Generator | None) -> Tensor:
    """U(0, 1) noise in the shape, layout and device of `like`."""
    if (seed := _kernel_seed(like, generator)) is not None:
        return _from_kernel(like, seed, gumbel=False)
    return torch_uniform(like, generator)


def gumbel_noise(like: Tensor, generator: torch.Generator | None) -> Tensor:
    if (seed := _kernel_seed(like, generator)) is not None:
        return _from_kernel(like, seed, gumbel=True)
    return torch_uniform(like, generator).clamp_(min=1e-20).log_().neg_().log_().neg_()


def torch_uniform(like: Tensor, generator: torch.Generator | None) -> Tensor:
    device = like.device if generator is None else generator.device
    return torch.empty_like(like, device=device).uniform_(generator=generator).to(like.device)


def _kernel_seed(like: Tensor, generator: torch.Generator | None) -> int | None:
    """None where torch should draw the noise.

    A block with no generator of its own keeps to torch's operations, which can be compiled.
    """
    on_cpu = like.is_cpu and generator is not None and generator.device.type == "cpu"
    if on_cpu and like.dtype == torch.float32 and like.numel() >= WORTH_A_KERNEL:
        with suppress(RuntimeError):  # Inside `torch.vmap`, there may be a seed for each row.
            return int(torch.randint(2**62, (), generator=generator, device="cpu"))
    return None


def _from_kernel(like: Tensor, seed: int, gumbel: bool) -> Tensor:
    from terpy.estimators.splitmix import fill  # Numba is slow to import.

    # Inside `torch.vmap`, the strides may step over the other rows.
    strides = torch.empty_like(like).stride()
    span = 1 + sum((size - 1) * stride for size, stride in zip(like.shape, strides, strict=True))
    # Inside `torch.func.grad`, a tensor that torch makes has no memory for a kernel to fill.
    noise = np.empty(span, np.float32)
    fill(noise, seed, gumbel)
    return torch.from_numpy(noise).as_strided(like.shape, strides)


def draw(logits: Tensor, generator: torch.Generator | None) -> Tensor:
    """A one-hot sample from softmax(logits)."""
    return hardmax(logits.detach() + gumbel_noise(logits, generator))
