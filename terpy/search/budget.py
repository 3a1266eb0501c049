"""The limits on a run, and its progress as callers see it."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from terpy.errors import TerpyError

MOST = {"restarts": 1_000_000, "threads": 1024}


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Progress:
    seconds: float
    steps: int
    share: float | None
    """How much of the budget is spent, if there is one."""
    note: str


Reporter = Callable[[Progress], None]


class Budget:
    def __init__(self, timeout: float | None, steps: int | None, report: Reporter | None) -> None:
        if timeout is not None and not timeout > 0:
            raise TerpyError(f"the timeout must be above 0, not {timeout}")
        check_counts(steps=steps)
        self.timeout = math.inf if timeout is None else timeout
        self.most_steps = math.inf if steps is None else steps
        self.reporter = report
        self.began = time.monotonic()
        self.steps = 0
        self.interrupted = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def steps_left(self) -> int:
        return int(min(self.most_steps - self.steps, 2**62))

    @property
    def spent(self) -> bool:
        return self.interrupted or self.seconds >= self.timeout or self.steps_left <= 0

    def check_time(self) -> None:
        if time.monotonic() - self.began >= self.timeout:
            raise OutOfTimeError

    def report(self, note: str) -> None:
        if self.reporter:
            share = max(self.seconds / self.timeout, self.steps / self.most_steps)
            self.reporter(Progress(self.seconds, self.steps, share or None, note))


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not 1 <= count <= MOST.get(name, math.inf):
            allowed = f"from 1 to {MOST[name]:,}" if name in MOST else "at least 1"
            raise TerpyError(f"{name} must be {allowed}, not {count}")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**63:
        raise TerpyError(f"the seed must be from 0 to 2**63 - 1, not {seed}")


def default_threads() -> int:
    """This process's share of the cores that it may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
