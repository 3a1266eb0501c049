"""Torch's global generators, from which a user's own modules may draw, as dropout does."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def global_generators(device: torch.device) -> dict[str, torch.Generator]:
    """The CPU's, and this card's if it is one; by their names in a checkpoint."""
    generators = {"global_generator": torch.default_generator}
    if device.type == "cuda":
        torch.cuda.init()
        index = torch.cuda.current_device() if device.index is None else device.index
        generators["card_generator"] = torch.cuda.default_generators[index]
    return generators


@contextmanager
def forked(device: torch.device, seed: int | None = None) -> Iterator[None]:
    """Put them back afterwards. With a seed, they start from that."""
    before = [(each, each.get_state()) for each in global_generators(device).values()]
    try:
        if seed is not None:
            for generator, _ in before:
                generator.manual_seed(seed)
        yield
    finally:
        for generator, state in before:
            generator.set_state(state)
