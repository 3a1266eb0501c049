"""What the benchmarks share: timing, and printing a table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence

TWELVE = [
    *(f"turing_{name}" for name in ("invert", "prepend", "decrement")),
    *("controlled_shift", "full_adder", "two_bit_adder"),
    *(f"{m}_{job}" for job in ("access", "decrement", "list_k") for m in ("block", "assembly")),
]
UNTUNED = [
    "list_sum_squares",
    "stack_polynomial",
    "automaton_multiples",
    "sorting_network",
    "cellular_runs",
]

Case = tuple[Callable[[], object], str]
"""A Python call, and the command that does the same."""


def seconds_each(action: Callable[[], object], budget: float = 1.0, least: int = 3) -> float:
    """The median time of `action`, after one call to warm it up."""
    action()
    times, end = list[float](), time.perf_counter() + budget
    while len(times) < least or time.perf_counter() < end:
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return sorted(times)[len(times) // 2]


def run_python(*arguments: str, **environment: str) -> tuple[float, float, str]:
    """The seconds, the peak gigabytes and the output of a new Python process."""
    began = time.perf_counter()
    command, variables = [sys.executable, *arguments], os.environ | environment
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1) or not (
        output or "-c" in arguments or "--save" in arguments
    ):
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 2**20, output


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time."""
    print("| " + " | ".join(header) + " |\n|" + " --- |" * len(header), flush=True)
    for row in rows:
        cells = [
            f"{cell:,.{2 if cell < 100 else 0}f}" if isinstance(cell, float) else str(cell)
            for cell in row
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
