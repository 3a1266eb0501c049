"""The rule learner's options."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real

from terpy.errors import TerpyError, unknown_name

DEVICES = ["cpu", "cuda"]


@dataclass(frozen=True)
class Options:
    method: str = "bop-noise"
    """Any gradient method."""
    seed: int = 0
    restarts: int = 4
    """For each class. Each restart holds out a quarter of the rows, to choose the sparsity on."""
    steps: int = 320
    timeout: float = 100.0
    """Seconds after which the best rules so far are given."""
    balanced: bool = False
    """Whether each class counts the same, however few rows it has."""
    threads: int | None = None
    device: str = "cpu"
    progress: Callable[[int, int], None] | None = None
    """Called after each gradient step with the steps done and the steps in all."""

    def __post_init__(self) -> None:
        for name, least in {"seed": 0, "restarts": 1, "steps": 0, "threads": 1}.items():
            value = getattr(self, name)
            if (name, value) != ("threads", None) and not (
                isinstance(value, Integral) and least <= int(value) < 2**63
            ):
                raise TerpyError(f"{name} must be a whole number from {least} up, not {value!r}")
        if not (isinstance(self.timeout, Real) and self.timeout > 0):
            raise TerpyError(f"timeout must be a positive number of seconds, not {self.timeout!r}")
        if self.device not in DEVICES:
            raise TerpyError(unknown_name("device", self.device, DEVICES))
