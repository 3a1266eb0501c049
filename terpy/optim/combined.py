"""Several optimisers behind one."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from terpy.optim.base import EagerOptimizer, RunwiseOptimizer


class Combined(EagerOptimizer):
    """Steps each of its parts, which hold different parameters."""

    def __init__(self, parts: Sequence[Optimizer]) -> None:
        self.parts = list(parts)
        super().__init__([group for part in parts for group in part.param_groups], {})

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"parts": self.parts}

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        first, *others = self.parts
        loss = first.step(closure)
        for part in others:
            part.step()
        return loss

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
        self.param_groups = [group for part in self.parts for group in part.param_groups]
