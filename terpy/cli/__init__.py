"""The `terpy` command. This imports almost nothing, so that Ctrl-C is handled from the start."""

import atexit
import gc
import os
import signal
import sys
from types import FrameType

from terpy.cli.statuses import INTERRUPTED

YOUNG_OBJECTS = 50_000
"""Between collections. Imports make objects that all stay, so Python's usual 700 only cost time."""
STACK_SLOTS = 2**16
"""CPython keeps frames in chunks of 16 KB, and maps and unmaps one at each call across the end of
another. That can add 0.1 s to importing Numba. A frame this large opens a chunk that holds all."""


def main() -> None:
    # A job that a shell starts in the background goes on ignoring SIGINT.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(_skip_last_collection)
    try:
        from terpy.cli.commands import run_command

        run_command()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


main.__code__ = main.__code__.replace(co_stacksize=STACK_SLOTS)


def _skip_last_collection() -> None:
    """It takes a tenth of a second. Triton, though, reports whatever it did not see collected."""
    if "triton" not in sys.modules:
        gc.freeze()


def _interrupt(_: int, frame: FrameType | None) -> None:
    """Exit at once inside an import, where NumPy and torch turn an exception into a crash."""
    while frame:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            os._exit(INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt
