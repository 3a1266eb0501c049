"""Whether the Triton kernel runs on a device."""

import warnings
from functools import cache

import torch

from terpy.circuit.ir import FIRST_LEAF, Circuit, as_nodes

OLDEST_CARD = (7, 0)
"""The compute capability below which torch's own compiler does not try Triton either."""


@cache
def runs_triton(device: torch.device) -> bool:
    """Being installed is not enough: Triton needs a C compiler, Python's headers and a new card."""
    if device.type != "cuda":
        return False
    try:
        _try_triton(device)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Each of its compilers fails in a way of its own.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        message = f"Triton cannot run on {device}, so circuits run as plain torch, which is slower"
        warnings.warn(f"{message}: {reason}", RuntimeWarning, stacklevel=1)
        return False
    return True


def _try_triton(device: torch.device) -> None:
    if torch.cuda.get_device_capability(device) < OLDEST_CARD:
        raise RuntimeError("the card is too old")
    from terpy.circuit.gpu import TritonEvaluator

    leaf = as_nodes([FIRST_LEAF])
    square = Circuit(1, as_nodes([0, 1]), leaf, leaf, as_nodes([FIRST_LEAF + 1]))
    TritonEvaluator(square, device)(torch.ones(1, 1, dtype=torch.float32, device=device))
