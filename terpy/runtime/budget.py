"""The limits on a run, and its progress as callers see it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from terpy.errors import TerpyError
from terpy.runtime import overhead
from terpy.runtime.options import check_counts

Cause = Literal["timeout", "interrupt", "steps"]
"""Why a run stopped before its work was done."""
GRACE = 1.0
"""The seconds in which a result may be tidied, even if the time is out."""


class StoppedError(Exception):
    """Unwinds a long job whose time is out, or that Ctrl-C has stopped."""


@dataclass(frozen=True)
class Progress:
    seconds: float
    steps: int
    share: float | None
    """How much of the budget is spent, if there is one."""
    note: str
    """The state of the work, in words. Only `train` gives the rest, and only where it has them."""
    loss: float | None = None
    held_out_loss: float | None = None
    accuracy: float | None = None
    r2: float | None = None
    """Like `accuracy`, on held-out examples."""
    lr: float | None = None
    epoch: float | None = None
    inference: str | None = None


Reporter = Callable[[Progress], None]


class Budget:
    """The timeout leaves out `overhead`: imports, compiling kernels and reading files."""

    def __init__(
        self, timeout: float | None = None, steps: int | None = None, report: Reporter | None = None
    ) -> None:
        if timeout is not None and not (isinstance(timeout, Real) and timeout > 0):
            raise TerpyError(f"the timeout must be above 0, not {timeout!r}")
        if report and not callable(report):
            raise TerpyError(f"progress must be a function, not {report!r}")
        check_counts(steps=steps)
        self.timeout = math.inf if timeout is None else float(timeout)
        self.most_steps = math.inf if steps is None else int(steps)
        self.reporter = report
        self.began, self.overhead_before = time.monotonic(), overhead.seconds()
        self.steps = 0
        self.interrupted = False

    @property
    def seconds(self) -> float:
        """The wall time so far."""
        return time.monotonic() - self.began

    @property
    def charged(self) -> float:
        """The seconds that count against the timeout."""
        return self.seconds - (overhead.seconds() - self.overhead_before)

    @property
    def steps_left(self) -> int:
        return int(min(self.most_steps - self.steps, 2**62))

    @property
    def stopped(self) -> bool:
        """Whether all work must end. Running out of steps ends a search, but not its check."""
        return self.interrupted or (self.seconds >= self.timeout and self.charged >= self.timeout)

    @property
    def cause(self) -> Cause | None:
        """Why the budget is spent, if it is."""
        if self.stopped:
            return "interrupt" if self.interrupted else "timeout"
        return "steps" if self.steps_left <= 0 else None

    @property
    def spent(self) -> bool:
        return self.cause is not None

    def grace(self) -> Callable[[], bool]:
        """For tidying a result: a test of whether to stop, which is false for the next second."""
        period = Budget(GRACE)
        return lambda: self.stopped and period.stopped

    def pause(self) -> None:
        """Stop the clock until `resume`."""
        self._paused = time.monotonic(), overhead.seconds()

    def resume(self) -> None:
        self.began += time.monotonic() - self._paused[0]
        self.overhead_before += overhead.seconds() - self._paused[1]

    def check(self) -> None:
        """Long jobs call this often."""
        if self.stopped:
            raise StoppedError

    def report(self, note: str, **measures: Any) -> None:
        """A reporter may raise KeyboardInterrupt, which acts as Ctrl-C does."""
        if self.reporter:
            share = min(1, max(self.charged / self.timeout, self.steps / self.most_steps))
            try:
                self.reporter(Progress(self.seconds, self.steps, share or None, note, **measures))
            except KeyboardInterrupt:
                self.interrupted = True
