"""Ranking restarts, and replacing them. When to do either is for the caller to decide."""

import numpy as np
from numpy.typing import NDArray
from torch import Generator, Tensor

from terpy.optim import Combined
from terpy.relaxed.choices import Choices

SHARPNESS = 4.0
"""Of the softmin over the restarts' losses, which weights them in the networks' gradient.

Lower, wrong programs blur the networks. Higher, the first lucky restart takes them over.
"""


def shares(losses: Tensor, are_squared_errors: bool) -> Tensor:
    """Each restart's weight in the networks' gradient. One with no loss yet has none."""
    losses = losses.float()
    if are_squared_errors:
        # As a Gaussian log-likelihood: halving the error matters as much at any size.
        losses = losses.clamp(min=1e-12).log() / 2
    return (-SHARPNESS * losses.nan_to_num(1e6)).softmax(0)


def ranked(mistakes: NDArray[np.number], losses: Tensor) -> NDArray[np.intp]:
    """The restarts from best to worst: by their discrete programs' mistakes, and then by loss.

    A restart whose loss is NaN has had no step yet, and comes after its equals.

    >>> ranked(np.array([1, 0, 0, 0]), torch.tensor([0.1, torch.nan, 0.7, 0.3])).tolist()
    [3, 2, 1, 0]
    """
    return np.lexsort([losses.cpu().numpy(), mistakes])


def replace_restarts(
    runs: Tensor, choices: Choices, optimizer: Combined, generator: Generator
) -> None:
    """Begin these restarts again, at random."""
    for choice in choices.parts:
        choice.restart(runs, generator)
    for real in choices.real_parts:
        real.restart(runs, generator)
    optimizer.forget(runs)
