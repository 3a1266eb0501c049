"""Several optimisers behind one."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from terpy.optim.base import EagerOptimizer, RunwiseOptimizer

Maker = Callable[[dict[str, Any]], list[Optimizer]]
"""Makes the optimisers that a group of parameters needs."""


class Combined(EagerOptimizer):
    """Steps each of its parts, which hold different parameters.

    A group that is added later gets new parts from `make`, or else joins the last part.
    """

    def __init__(self, parts: Sequence[Optimizer], make: Maker | None = None) -> None:
        self.parts, self.make = list(parts), make
        super().__init__(self._groups(), {})
        # Cyclic schedulers look here for the momentum that every group has.
        shared = self.parts[-1].defaults.items()
        self.defaults = {k: v for k, v in shared if all(k in part.defaults for part in self.parts)}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"parts": self.parts, "make": self.make}

    def _groups(self) -> list[dict[str, Any]]:
        return [group for part in self.parts for group in part.param_groups]

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if any(param_group is group for group in self._groups()):
            super().add_param_group(param_group)
            return
        # Torch lists the parameters, and refuses one that any part has already.
        super().add_param_group({"params": param_group["params"]})
        group = param_group | {"params": self.param_groups.pop()["params"]}
        if self.make:
            self.parts += self.make(group)
        else:
            self.parts[-1].add_param_group(group)
        self.param_groups = self._groups()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        first, *others = self.parts
        loss = first.step(closure)
        for part in others:
            part.step()
        return loss

    @torch.no_grad()
    def step_unhooked(self) -> None:
        """Without torch's hooks and marks for its profiler, which are a tenth of a small step."""
        for part in self.parts:
            inspect.unwrap(type(part).step)(part)

    def forget(self, runs: Tensor) -> None:
        """Clear the state of these runs, in the parts that keep runs apart."""
        for part in self.parts:
            if isinstance(part, RunwiseOptimizer):
                part.forget(runs)

    def state_dict(self) -> dict[str, Any]:
        return {"parts": [part.state_dict() for part in self.parts]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for part, state in zip(self.parts, state_dict["parts"], strict=True):
            part.load_state_dict(state)
        # Loading gives each part new groups.
        self.param_groups = self._groups()
