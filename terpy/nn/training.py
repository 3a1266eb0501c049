"""The default optimiser for a model that mixes floats and choices."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import nn

from terpy.errors import TerpyError
from terpy.nn.choice import LIVE_CHOICES, Choice
from terpy.nn.real_choice import LIVE_REALS, RealChoice
from terpy.optim import Bop, Combined, RunwiseAdam
from terpy.optim.adam import Adam

Unknown = Choice | RealChoice


def optimizer(
    model: nn.Module, lr: float = 1e-3, rates: Mapping[nn.Module, float] | None = None
) -> Combined:
    """Adam at `lr` for floats; for each `Choice`, the optimiser that its method needs.

    A task's real params have rates of their own, which suit their ranges. `rates` gives the floats
    of some submodules other learning rates.

    >>> [type(part).__name__ for part in optimizer(Choice(2, method="bop-noise")).parts]
    ['Bop', 'Adam']
    """
    choices = [m for m in model.modules() if isinstance(m, Unknown) and m.weight.requires_grad]
    taken = {choice.weight for choice in choices}
    own_rates = {p: rate for module, rate in (rates or {}).items() for p in module.parameters()}
    floats: dict[float, list[nn.Parameter]] = {}
    for parameter in model.parameters():
        if parameter.requires_grad and parameter not in taken:
            floats.setdefault(own_rates.get(parameter, lr), []).append(parameter)
    parts = _parts(choices, {}, [{"params": group, "lr": rate} for rate, group in floats.items()])
    if not parts:
        raise TerpyError("the model has nothing to learn: no unknown and no unfrozen network")
    return Combined(parts, partial(_parts_for_group, lr))


def _parts_for_group(lr: float, group: dict[str, Any]) -> list[torch.optim.Optimizer]:
    owners: dict[nn.Parameter, Unknown] = {choice.weight: choice for choice in LIVE_CHOICES}
    owners |= {real.weight: real for real in LIVE_REALS}
    choices = [owners[parameter] for parameter in group["params"] if parameter in owners]
    floats = [parameter for parameter in group["params"] if parameter not in owners]
    return _parts(choices, group, [{"lr": lr, **group, "params": floats}] if floats else [])


def _parts(
    unknowns: list[Unknown], options: dict[str, Any], floats: list[dict[str, Any]]
) -> list[torch.optim.Optimizer]:
    """`options` override the choices' own settings."""

    def groups(chosen: Sequence[Unknown]) -> list[dict[str, Any]]:
        return [{**choice.settings, **options, "params": [choice.weight]} for choice in chosen]

    parts: list[torch.optim.Optimizer] = []
    choices = [unknown for unknown in unknowns if isinstance(unknown, Choice)]
    if relaxed := [choice for choice in choices if not choice.estimator.flips]:
        parts.append(RunwiseAdam(groups(relaxed), generator=relaxed[0].estimator.generator))
    if flipped := [choice for choice in choices if choice.estimator.flips]:
        parts.append(Bop(groups(flipped), one_hot=True, generator=flipped[0].estimator.generator))
    if reals := [unknown for unknown in unknowns if isinstance(unknown, RealChoice)]:
        parts.append(RunwiseAdam(groups(reals)))
    if floats:
        parts.append(Adam(floats, foreach=True))
    return parts
