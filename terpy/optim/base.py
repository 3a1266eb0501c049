"""What terpy's optimisers share."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from terpy.estimators.categorical import Setting, for_each_run

Tensors = list[Tensor] | tuple[Tensor, ...]


class EagerOptimizer(torch.optim.Optimizer):
    """Torch wraps these methods to hide them from its compiler, which takes seconds to import."""

    add_param_group = inspect.unwrap(torch.optim.Optimizer.add_param_group)
    zero_grad = inspect.unwrap(torch.optim.Optimizer.zero_grad)
    state_dict = inspect.unwrap(torch.optim.Optimizer.state_dict)
    load_state_dict = inspect.unwrap(torch.optim.Optimizer.load_state_dict)


class RunwiseOptimizer(EagerOptimizer):
    """An optimiser whose settings may be vectors: one for each run along the first axis."""

    def __init__(
        self, params: ParamsT, defaults: dict[str, Any], generator: torch.Generator | None
    ) -> None:
        super().__init__(params, defaults)
        self.generator = generator

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"generator": self.generator}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`load_state_dict` comes through here too."""
        super().__setstate__(state)
        for group in self.param_groups:
            self._adopt(group)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        super().add_param_group(param_group)
        self._adopt(param_group)

    def _adopt(self, group: dict[str, Any]) -> None:
        """Settings go to the weights' device once, since each copy to a card waits for it."""
        self.complete(group)
        if group["params"]:
            device = group["params"][0].device
            group.update({name: _on(device, group[name]) for name in group.keys() - {"params"}})

    def complete(self, group: dict[str, Any]) -> None:
        """Put a group that was given or loaded in the form that torch's schedulers need."""
        raise NotImplementedError

    def update(
        self, parameters: list[Tensor], gradients: list[Tensor], groups: list[dict[str, Any]]
    ) -> None:
        """All at once, since a call on a list lets go of the GIL once. Each has its own group."""
        raise NotImplementedError

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        moving = [
            (parameter, parameter.grad, group)
            for group in self.param_groups
            for parameter in group["params"]
            if parameter.grad is not None
        ]
        if moving:
            with torch.no_grad():
                self.update(*map(list, zip(*moving, strict=True)))
        return loss

    def running_means(
        self, parameters: list[Tensor], name: str, values: Tensors, decays: Tensors
    ) -> list[Tensor]:
        """Fold `values` into the bias-corrected moving averages called `name`, and return those."""
        states = [self.state[parameter] for parameter in parameters]
        for parameter, state in zip(parameters, states, strict=True):
            if name not in state:
                runs = (*parameter.shape[:1], *[1] * (parameter.ndim - 1))
                state[name] = torch.zeros_like(parameter)
                state[name + "_count"] = parameter.new_zeros(runs)
        means, counts = ([state[key] for state in states] for key in (name, name + "_count"))
        torch._foreach_mul_(counts, decays)
        torch._foreach_add_(counts, 1)
        torch._foreach_lerp_(means, values, torch._foreach_reciprocal(counts))
        return means

    def root_mean_squares(
        self, parameters: list[Tensor], values: Tensors, decays: Tensors
    ) -> Tensors:
        """The running size of `values`, kept just above 0 so that it can divide them."""
        squares = torch._foreach_mul(values, values)
        sizes = torch._foreach_sqrt(self.running_means(parameters, "square", squares, decays))
        torch._foreach_add_(sizes, 1e-8)
        return sizes

    def forget(self, runs: Tensor) -> None:
        """Clear the state of these runs, as if they had just begun."""
        for state in self.state.values():
            for tensor in state.values():
                tensor[runs] = 0


def as_tensor(setting: Setting, parameter: Tensor) -> Tensor:
    """As `for_each_run`, for torch's calls on lists, which cannot mix numbers and tensors."""
    shaped = for_each_run(setting, parameter)
    if isinstance(shaped, Tensor):
        return shaped
    dtype = torch.promote_types(parameter.dtype, torch.float32)
    return parameter.new_full((), shaped, dtype=dtype)


def _on(device: torch.device, setting: Any) -> Any:
    if isinstance(setting, tuple):
        return tuple(_on(device, part) for part in setting)
    return setting.to(device) if isinstance(setting, Tensor) else setting
