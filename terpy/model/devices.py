"""Where torch runs: the device, and how many threads it has."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from terpy.errors import TerpyError


def find_device(name: str | torch.device) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise TerpyError(f"no device is named '{name}'; choose cpu or cuda") from None
    if device.type == "cpu":
        return device
    present = torch.accelerator.current_accelerator(check_available=True)
    if present is None or present.type != device.type:
        raise TerpyError(f"torch finds no {device.type} device here; use --device cpu")
    if (device.index or 0) >= torch.accelerator.device_count():
        raise TerpyError(f"there is no {device}: torch finds {torch.accelerator.device_count()}")
    return device


@contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
