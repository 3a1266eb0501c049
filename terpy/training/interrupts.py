"""Holding Ctrl-C back until the end of a step, so that what is saved can be resumed exactly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from terpy.search.budget import Budget


@contextmanager
def deferred_interrupt(budget: Budget) -> Iterator[None]:
    """The first Ctrl-C spends the budget. A second one interrupts as usual."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def note(*_: object) -> None:
        budget.interrupted = True
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
