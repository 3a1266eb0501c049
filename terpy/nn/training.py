"""The default optimiser for a model that mixes floats and choices."""

import torch
from torch import nn

from terpy.errors import TerpyError
from terpy.nn.choice import Choice
from terpy.optim import Bop, Combined, RunwiseAdam


def optimizer(model: nn.Module, lr: float = 1e-3) -> Combined:
    """Adam at `lr` for floats; for each `Choice`, the optimiser that its method needs.

    >>> [type(part).__name__ for part in optimizer(Choice(2, method="bop-noise")).parts]
    ['Bop', 'Adam']
    """
    choices = [m for m in model.modules() if isinstance(m, Choice) and m.weight.requires_grad]
    relaxed = [choice for choice in choices if not choice.estimator.flips]
    flipped = [choice for choice in choices if choice.estimator.flips]
    taken = {choice.weight for choice in choices}
    floats = [p for p in model.parameters() if p.requires_grad and p not in taken]

    parts: list[torch.optim.Optimizer] = []
    if relaxed:
        parts.append(RunwiseAdam([_group(choice) for choice in relaxed]))
    if flipped:
        groups = [_group(choice) for choice in flipped]
        parts.append(Bop(groups, one_hot=True, generator=flipped[0].estimator.generator))
    if floats:
        parts.append(torch.optim.Adam(floats, lr))
    if not parts:
        raise TerpyError("the model has nothing to learn: no unknown and no unfrozen network")
    return Combined(parts)


def _group(choice: Choice) -> dict[str, object]:
    return {"params": [choice.weight], **choice.settings}
