"""Where a job runs: its device and its threads. Torch is imported only when it is needed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from terpy.errors import TerpyError
from terpy.runtime.options import check_counts
from terpy.runtime.overhead import uncharged
from terpy.runtime.ranks import current_group

if TYPE_CHECKING:
    import torch

OUT_OF_MEMORY = "out of memory; use fewer restarts, a smaller batch or a smaller size"


@dataclass(frozen=True)
class Hardware:
    device: str
    threads: int

    @classmethod
    def of(cls, device: "str | torch.device" = "cpu", threads: int | None = None) -> "Hardware":
        """From a user's options. Under `torchrun`, this rank's card and its share of the cores."""
        check_counts(threads=threads)
        if str(device) != "cpu":
            device = _find_device(current_group().device(str(device)))
        return cls(str(device), int(threads or _default_threads()))

    @contextmanager
    def in_torch(self) -> Iterator[None]:
        """Give torch these threads, and report its running out of memory as a plain error."""
        with uncharged():
            import torch

        before = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            on_card = self.device.startswith("cuda")
            with reporting_memory(), _using_card(self.device) if on_card else nullcontext():
                yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def _using_card(device: str) -> Iterator[None]:
    """Make it the current card, with convolutions that give the same sums on every run."""
    import torch

    before = torch.backends.cudnn.deterministic
    torch.backends.cudnn.deterministic = True
    try:
        with torch.cuda.device(device):
            with uncharged():  # The first use of a card sets it up.
                torch.cuda.synchronize()
            yield
    finally:
        torch.backends.cudnn.deterministic = before


@contextmanager
def reporting_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise TerpyError(OUT_OF_MEMORY) from None
    except RuntimeError as error:
        # Torch's CPU allocator raises a bare RuntimeError, so only its words tell.
        if any(words in str(error) for words in ("out of memory", "DefaultCPUAllocator")):
            raise TerpyError(OUT_OF_MEMORY) from None
        raise


def _find_device(name: str) -> "torch.device":
    with uncharged():
        import torch

    try:
        device = torch.device(name)
    except RuntimeError:
        raise TerpyError(f"no device is named '{name}'; choose cpu or cuda") from None
    if device.type == "cpu":
        return torch.device("cpu")
    present = torch.accelerator.current_accelerator(check_available=True)
    if present is None or present.type != device.type:
        raise TerpyError(f"torch finds no {device.type} device here; use --device cpu")
    if (device.index or 0) >= torch.accelerator.device_count():
        raise TerpyError(f"there is no {device}: torch finds {torch.accelerator.device_count()}")
    return device


def _default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
