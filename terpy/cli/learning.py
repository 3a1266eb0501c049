"""Commands that learn something."""

import sys
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import click

import terpy
from terpy.cli import options as o
from terpy.cli.output import (
    print_either,
    print_result,
    print_rules,
    print_solution,
    print_solutions,
    progress,
    save_then_print,
)
from terpy.cli.statuses import NOT_SOLVED
from terpy.files import check_writable
from terpy.runtime.budget import Progress


@click.command()
@o.together(o.task, o.data, o.method("anneal, evolve, sat, "), o.timeout(60), o.effort)
@click.option("--count", type=o.COUNT, help="Find up to so many that behave differently.")
@o.output_file("--save", "FILE.terpy saves source; FILE.py, Python; any other name, a model.")
@o.as_json
def solve(
    task: str,
    settings: dict[str, str],
    count: int | None,
    save: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find a program that fits exactly."""
    from terpy.result.saving import Saver

    loaded = terpy.load(task, **settings)
    inputs = [options["examples"], options["test"], *options["pools"].values()]
    saver = Saver(save, loaded, inputs, force, rename=options["rename"]) if save else None
    failure = None
    with progress(loaded.name) as report:
        if count is None:
            result = terpy.solve(loaded, progress=report, **options)
            show = partial(print_solution, result, as_json)
        else:
            found = terpy.solutions(loaded, progress=report, **options)
            try:
                for _ in zip(range(count), found, strict=False):
                    pass
            except Exception as error:
                if not found.found:
                    raise
                failure = error
            result = found.nearest or found.found[0]
            show = partial(print_solutions, result, found, as_json)
    save_then_print((lambda: saver.save(result.program, result.record())) if saver else None, show)
    if failure:
        raise failure
    sys.exit(0 if result.solved and result.response != "fail" else NOT_SOLVED)


@click.command()
@o.together(o.task, o.training)
def train(
    task: str, settings: dict[str, str], watch: tuple[Path, ...], as_json: bool, **options: Any
) -> None:
    """Fit networks and a program to data that may be noisy."""
    loaded, earlier = terpy.load(task, **settings), watched_programs(watch, options)
    with progress(loaded.name) as report:
        result = terpy.train(loaded, watch=earlier, progress=report, **options)
    print_result(result, as_json)


def watched_programs(paths: tuple[Path, ...], options: Mapping[str, Any]) -> "list[terpy.Result]":
    """`train` is given the programs, so only here is it known that these files are inputs."""
    from terpy.restoring import restore_program

    for written in filter(None, (options["save"], options["log"])):
        check_writable(written, paths)
    return [restore_program(path) for path in paths]


@click.command()
@click.argument("tasks", nargs=-1, required=True, metavar="TASK...")
@o.together(o.settings, o.examples, o.rename)
@click.option("--method", multiple=True, metavar="NAME", help="Repeat it, or use commas.")
@click.option("--seeds", type=o.COUNT, default=5, help="How many runs of each.")
@o.together(o.timeout(10), o.effort, o.output_file("--plot", "Draw the share solved."), o.as_json)
def compare(
    tasks: tuple[str, ...],
    settings: dict[str, str],
    method: tuple[str, ...],
    seeds: int,
    seed: int,
    plot: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run methods side by side, over many seeds."""
    from terpy.report.figures import comparison_figure, figure_destination, save_figure
    from terpy.result.saving import files_read

    loaded = [terpy.load(task, **settings) for task in tasks]
    methods = [name.strip() for names in method for name in names.split(",")] or None
    examples, rename = options["examples"], options["rename"]
    inputs = (file for task in loaded for file in files_read(task, [examples], rename))
    destination = figure_destination(plot, inputs, force) if plot else None
    with progress("compare") as report:
        found = terpy.compare(
            loaded, methods, seeds=range(seed, seed + seeds), progress=report, **options
        )
    save_then_print(
        (lambda: save_figure(comparison_figure(found), destination)) if destination else None,
        lambda: print_either(as_json, found.to_json(), str(found)),
    )


@click.command()
@click.argument("table", type=o.FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option(
    "--balanced/--no-balanced", default=None, help="Let every class count alike, or every row."
)
@click.option("--sample-weight", metavar="COLUMN", help="The column with each row's weight.")
@click.option("--max-rules", type=o.COUNT, help="Give at most so many rules.")
@o.together(o.class_weight, o.test, o.method(default="bop-noise"), o.timeout(100), o.effort)
@o.together(o.output_file("--save", "Save the rule set here."), o.as_json)
def rules(
    table: Path,
    target: str,
    test: Path | None,
    save: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn a rule set from a table."""
    from terpy.data.tables import read_table
    from terpy.rules import learn_rules
    from terpy.rules.rule_set import rules_destination

    destination = rules_destination(save, target, [table, test or table], force) if save else None
    held_out, began = read_table(test, [target]) if test else None, time.monotonic()
    if options["method"] == "auto":
        del options["method"]
    given = {name: value for name, value in options.items() if value is not None}
    with progress(table.name) as report:

        def report_steps(done: int, total: int) -> None:
            report(Progress(time.monotonic() - began, done, done / total, "learning rules"))

        learned = learn_rules(table, target, progress=report_steps, **given)
    save_then_print(
        (lambda: learned.save_to(destination)) if destination else None,
        lambda: print_rules(learned, held_out, as_json),
    )
