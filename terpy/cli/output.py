"""Results go to standard output and progress to standard error, from the first rank only."""

import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from terpy.runtime.budget import Budget, Progress, Reporter
from terpy.runtime.signals import deferred_interrupt

if TYPE_CHECKING:
    from pandas import DataFrame

    from terpy.result.result import Result
    from terpy.rules import RuleSet
    from terpy.search.solutions import Solutions

SECONDS_BETWEEN_LINES = 10
NOT_PROVED = (
    "This program was right on all that was tried, but it is not proved, so the response is "
    "'fail'. A longer --timeout allows more for the proof."
)
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def is_first_rank() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) == 1 or os.environ.get("RANK") == "0"


def printable(text: str) -> str:
    """Users' text stays text: it cannot send commands to the terminal."""
    return CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def print_text(text: str) -> None:
    if is_first_rank():
        print(printable(text))


def print_json(value: Any) -> None:
    print_text(json.dumps(value))


def print_either(as_json: bool, value: Any, text: str) -> None:
    print_text(json.dumps(value) if as_json else text)


def print_stderr(text: str) -> None:
    # A job goes on when nobody reads its progress.
    with suppress(BrokenPipeError):
        if is_first_rank():
            print(printable(text), file=sys.stderr)


def save_then_print(save: Callable[[], object] | None, show: Callable[[], None]) -> None:
    """In this order a closed pipe loses nothing. If saving fails, the result is still shown."""
    try:
        if save and is_first_rank():
            with deferred_interrupt(Budget()):
                save()
    finally:
        show()


def print_result(result: "Result", as_json: bool) -> None:
    print_either(as_json, result.to_json(), result.describe())


def print_solution(result: "Result", as_json: bool) -> None:
    """For a SyGuS problem, standard output has the standard's response and nothing else."""
    if as_json:
        print_json(result.to_json())
    else:
        _print_described(result, result.describe())


def print_solutions(first: "Result", found: "Solutions", as_json: bool) -> None:
    """For a SyGuS problem, the response is the first's, and all else is on standard error."""
    if as_json:
        listed = {"solutions": [result.to_json() for result in found.found]}
        ending = {key: getattr(found, key) for key in ("complete", "ending", "conclusion")}
        print_json(first.to_json() | listed | ending)
        return
    parts = [f"# program {n}\n{result.describe()}" for n, result in enumerate(found.found, 1)]
    _print_described(first, "\n\n".join([*(parts or [first.describe()]), found.conclusion]))


def _print_described(result: "Result", description: str) -> None:
    if result.response is None:
        print_text(description)
        return
    print_stderr(description)
    if result.solved and result.response == "fail":
        print_stderr(NOT_PROVED)
    print_text(result.response)


def print_rules(rules: "RuleSet", held_out: "DataFrame | None", as_json: bool) -> None:
    """With each class's precision and recall: on the held-out rows, or else on those learned."""
    from terpy.result.text import accuracy
    from terpy.rules.conditions import quoted

    test, report = None if held_out is None else rules.test(held_out), rules.report(held_out)
    lines = [str(rules), "", f"held out: {accuracy(test)}" if test else "on the training rows:"]
    lines.append(f"{'rows':>9}  precision     recall  {rules.target.name}")
    for name, rows, *shares in report.itertuples():
        cells = "  ".join("-".rjust(9) if math.isnan(x) else f"{x:9.1%}" for x in shares)
        lines.append(f"{rows:9}  {cells}  {quoted(name)}")
    classes = json.loads(report.to_json(orient="index", double_precision=15))
    print_either(as_json, rules.to_json() | {"test": test, "classes": classes}, "\n".join(lines))


@contextmanager
def progress(title: str) -> Iterator[Reporter]:
    """A bar on a terminal; anywhere else, a line now and then."""
    if not sys.stderr.isatty() or not is_first_rank():
        due: float = SECONDS_BETWEEN_LINES

        def write_line(now: Progress) -> None:
            nonlocal due
            if now.seconds >= due:
                print_stderr(f"{title}: {now.seconds:.0f} s, step {now.steps:,}: {now.note}")
            due = (now.seconds // SECONDS_BETWEEN_LINES + 1) * SECONDS_BETWEEN_LINES

        yield write_line
        return

    from rich import progress as bars
    from rich.console import Console

    text = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(20), bars.TimeElapsedColumn(), text
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task(printable(title), total=None)

        def update(now: Progress) -> None:
            words = printable(f"{title}, step {now.steps:,}: {now.note}")
            bar.update(row, description=words, completed=now.share, total=now.share and 1)

        yield update
