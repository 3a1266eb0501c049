"""`terpy demo`: shipped tasks, trained and drawn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from terpy.cli import options as o
from terpy.cli.learning import watched_programs
from terpy.cli.output import print_either, print_result, print_stderr, progress, save_then_print


def _folder(default: str) -> o.Decorator:
    text = "Where the pictures go."
    return click.option("--out", type=o.FILE, default=default, metavar="FOLDER", help=text)


@click.group()
def demo() -> None:
    """Train a shipped task, and draw it."""


@demo.command()
@o.together(_folder("maze-demo"), o.training)
def maze(out: Path, watch: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Learn to follow street signs.

    It draws held-out mazes, and the choices sharpening.
    """
    from terpy.demos.maze import run_demo

    earlier = watched_programs(watch, options)
    with progress("maze") as report:
        result, draw = run_demo(out, watch=earlier, progress=report, **options)
    _draw_then_print(draw, lambda: print_result(result, as_json))


@demo.command()
@o.together(
    _folder("lifelong-demo"), o.pools, o.method(), o.timeout(), o.effort, o.force, o.as_json
)
def lifelong(out: Path, as_json: bool, **options: Any) -> None:
    """Learn three tasks in turn over shared networks.

    They are add2x2, apply2x2 and math. It plots all three accuracies.
    """
    from terpy.demos.lifelong import run_demo

    with progress("lifelong") as report:
        results, draw = run_demo(out, progress=report, **options)
    text = "\n\n".join(f"{name}\n{result.describe()}" for name, result in results.items())
    value = {name: result.to_json() for name, result in results.items()}
    _draw_then_print(draw, lambda: print_either(as_json, value, text))


@demo.command()
@click.option(
    "--count",
    "counts",
    type=click.IntRange(1, 100_000),
    multiple=True,
    default=(20, 200, 2000),
    help="Train on so many examples; give it once for each point of the plot.",
)
@o.together(_folder("library-demo"), o.pools, o.effort, o.force, o.as_json)
def library(out: Path, as_json: bool, **options: Any) -> None:
    """Choose which earlier network to map and fold.

    It plots accuracy against the number of examples.
    """
    from terpy.demos.library import describe, run_demo, to_json

    with progress("library") as report:
        trials, draw = run_demo(out, progress=report, announce=print_stderr, **options)
    _draw_then_print(draw, lambda: print_either(as_json, to_json(trials), describe(trials)))


def _draw_then_print(draw: Callable[[], list[Path]], show: Callable[[], None]) -> None:
    def save() -> None:
        print_stderr(f"wrote {' and '.join(map(str, draw())) or 'no picture'}")

    save_then_print(save, show)
