"""The rule learner's options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from terpy.errors import TerpyError
from terpy.runtime.options import check_counts


@dataclass(frozen=True)
class Options:
    method: str = "bop-noise"
    """Any gradient method."""
    seed: int | None = 0
    """None draws a fresh one."""
    restarts: int = 4
    """For each class. In a small table each holds out a quarter, to choose the sparsity on."""
    steps: int = 480
    """Of all rounds together, at most."""
    timeout: float = 100.0
    """Seconds after which the best rules so far are given."""
    balanced: bool | None = None
    """True is `class_weight="balanced"`. False asks for the fewest errors and nothing else."""
    class_weight: str | Mapping[Any, float] | None = None
    """What a mistake on each class costs, where 1 is usual; or "balanced", for equal totals."""
    max_rules: int | None = None
    """Not counting `otherwise`."""
    threads: int | None = None
    """By default torch's own number, which scikit-learn lowers in its parallel jobs."""
    device: str = "cpu"
    progress: Callable[[int, int], None] | None = None
    """Called after each gradient step with the steps done and the steps in all."""

    def __post_init__(self) -> None:
        # Restarts and steps may not be left out, and 0 steps shows what the rest does alone.
        check_counts(restarts=self.restarts or 0, max_rules=self.max_rules)
        if self.balanced not in (None, True, False):
            raise TerpyError(f"balanced must be True, False or None, not {self.balanced!r}")
        if not (self.progress is None or callable(self.progress)):
            raise TerpyError(f"progress must be a function, not {self.progress!r}")
        if self.balanced and self.class_weight is not None:
            raise TerpyError("give either balanced or class_weight, not both")
        if not (isinstance(self.steps, Integral) and self.steps >= 0):
            raise TerpyError(f"steps must be a whole number of at least 0, not {self.steps!r}")

    @property
    def describes_rare_classes(self) -> bool:
        """Whether the weights are left to the learner."""
        return self.balanced is None and self.class_weight is None
