"""Pausing Python's collector of cycles, as for work that makes many objects and no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """A full collection visits every object of the process, those of its libraries too."""
    # If another thread has paused it, pausing again might come just after that one resumes.
    if collecting := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
