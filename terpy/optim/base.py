"""What terpy's optimisers share."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT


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

    def update(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        raise NotImplementedError

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        self.update(parameter, parameter.grad, group)
        return loss

    def running_mean(self, parameter: Tensor, name: str, value: Tensor, decay: Any) -> Tensor:
        """Fold `value` into the bias-corrected moving average called `name`, and return that."""
        state = self.state[parameter]
        if name not in state:
            runs = (*parameter.shape[:1], *[1] * (parameter.ndim - 1))
            state[name] = torch.zeros_like(parameter)
            state[name + "_count"] = parameter.new_zeros(runs)
        count: Tensor = state[name + "_count"].mul_(decay).add_(1)
        mean: Tensor = state[name]
        return mean.lerp_(value, count.reciprocal())

    def forget(self, runs: Tensor) -> None:
        """Clear the state of these runs, as if they had just begun."""
        for state in self.state.values():
            for tensor in state.values():
                tensor[runs] = 0


def _on(device: torch.device, setting: Any) -> Any:
    if isinstance(setting, tuple):
        return tuple(_on(device, part) for part in setting)
    return setting.to(device) if isinstance(setting, Tensor) else setting
