"""The default optimiser for a model that mixes floats and choices."""

from collections.abc import Mapping

import torch
from torch import nn

from terpy.errors import TerpyError
from terpy.nn.choice import Choice
from terpy.optim import Bop, Combined, RunwiseAdam


def optimizer(
    model: nn.Module, lr: float = 1e-3, rates: Mapping[nn.Module, float] | None = None
) -> Combined:
    """Adam at `lr` for floats; for each `Choice`, the optimiser that its method needs.

    `rates` gives the floats of some submodules other learning rates.

    >>> [type(part).__name__ for part in optimizer(Choice(2, method="bop-noise")).parts]
    ['Bop', 'Adam']
    """
    choices = [m for m in model.modules() if isinstance(m, Choice) and m.weight.requires_grad]
    relaxed = [choice for choice in choices if not choice.estimator.flips]
    flipped = [choice for choice in choices if choice.estimator.flips]
    taken = {choice.weight for choice in choices}
    own_rates = {p: rate for module, rate in (rates or {}).items() for p in module.parameters()}
    floats: dict[float, list[nn.Parameter]] = {}
    for parameter in model.parameters():
        if parameter.requires_grad and parameter not in taken:
            floats.setdefault(own_rates.get(parameter, lr), []).append(parameter)

    parts: list[torch.optim.Optimizer] = []
    if relaxed:
        groups = [_group(choice) for choice in relaxed]
        parts.append(RunwiseAdam(groups, generator=relaxed[0].estimator.generator))
    if flipped:
        groups = [_group(choice) for choice in flipped]
        parts.append(Bop(groups, one_hot=True, generator=flipped[0].estimator.generator))
    if floats:
        groups = [{"params": group, "lr": rate} for rate, group in floats.items()]
        parts.append(torch.optim.Adam(groups, foreach=True))
    if not parts:
        raise TerpyError("the model has nothing to learn: no unknown and no unfrozen network")
    return Combined(parts)


def _group(choice: Choice) -> dict[str, object]:
    return {"params": [choice.weight], **choice.settings}
