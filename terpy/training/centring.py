"""Damping the part of the gradient that all of a network's readings share (Schraudolph 1998).

Where n readings add up to one answer, moving them all alike changes it n times as fast as moving
them apart. That direction then fills Adam's estimate of the gradient's size, and what tells one
tensor from another is lost in it: a sum of 256 digits learns only the mean digit.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

from terpy.language import typed as t
from terpy.language.types import is_discrete
from terpy.relaxed.networks import Networks, result_shape

UNDAMPED_READINGS = 4
"""Of an example. With so few, the shared direction is no steeper than the network's own."""


@contextmanager
def centred_gradients(networks: Networks) -> Iterator[None]:
    """Applies to the batches that the networks read meanwhile."""

    def damp(_: object, arguments: tuple[t.Net, *tuple[Tensor, ...]], logits: Tensor) -> None:
        net = arguments[0]
        if not (is_discrete(net.gives) and logits.requires_grad):
            return
        *_, readings = leading = logits.shape[: -len(result_shape(net))]
        if (removed := 1 - UNDAMPED_READINGS / readings) > 0:
            axes = tuple(range(len(leading)))
            logits.register_hook(lambda grad: grad - removed * grad.mean(axes))

    with networks.register_forward_hook(damp):
        yield
