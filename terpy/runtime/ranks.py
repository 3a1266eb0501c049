"""The processes that share a job, when `torchrun` starts several."""

import atexit
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from terpy.errors import JobError
from terpy.runtime.overhead import uncharged

if TYPE_CHECKING:
    from torch import Tensor


class ProcessGroup:
    """One process, working alone."""

    rank = 0
    size = 1

    def gather(self, item: Any) -> list[Any]:
        """Every rank's item, in order. An item is anything that JSON can hold."""
        return [item]

    def average(self, tensors: "list[Tensor]") -> None:
        """Replace each tensor with its mean over the ranks."""

    def device(self, name: str) -> str:
        return name


class Distributed(ProcessGroup):
    def __init__(self) -> None:
        import torch.distributed

        if not torch.distributed.is_initialized():
            # Left to itself, torch would set up only the card's backend where there is one.
            on_cards = torch.cuda.is_available() and torch.distributed.is_nccl_available()
            torch.distributed.init_process_group("cpu:gloo,cuda:nccl" if on_cards else "gloo")
            atexit.register(torch.distributed.destroy_process_group)
        self.rank, self.size = torch.distributed.get_rank(), torch.distributed.get_world_size()

    def gather(self, item: Any) -> list[Any]:
        import torch

        # Bytes of JSON, because `all_gather_object` would unpickle whatever a peer sends.
        mine = torch.frombuffer(bytearray(json.dumps(item), "ascii"), dtype=torch.uint8)
        longest = torch.tensor([len(mine)])
        with _reporting_lost_peers():
            torch.distributed.all_reduce(longest, torch.distributed.ReduceOp.MAX)
            padded = torch.full((self.size + 1, int(longest)), ord(" "), dtype=torch.uint8)
            padded[-1, : len(mine)] = mine
            torch.distributed.all_gather(list(padded[:-1]), padded[-1])
        return [json.loads(row.numpy().tobytes()) for row in padded[:-1]]

    def average(self, tensors: "list[Tensor]") -> None:
        import torch

        flat = torch.cat([tensor.flatten() for tensor in tensors]).div_(self.size)
        with _reporting_lost_peers():
            torch.distributed.all_reduce(flat)
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))

    def device(self, name: str) -> str:
        return f"cuda:{os.environ.get('LOCAL_RANK', '0')}" if name == "cuda" else name


@contextmanager
def _reporting_lost_peers() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise JobError(f"another process of this job has stopped: {error}") from None


@cache
def current_group() -> ProcessGroup:
    with uncharged():
        return Distributed() if int(os.environ.get("WORLD_SIZE", "1")) > 1 else ProcessGroup()
