"""Commands that look at tasks."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from terpy.cli import options as o
from terpy.cli.output import print_either, print_json
from terpy.cli.statuses import BAD_INPUT
from terpy.language.admission import check_learnable, check_sizes
from terpy.language.diagnostics import TaskError
from terpy.loading import load, shipped_tasks
from terpy.runtime.options import InferenceOptions


@click.command()
@o.as_json
def tasks(as_json: bool) -> None:
    """List the shipped tasks."""
    shipped = shipped_tasks()
    width = max(map(len, shipped))
    lines = (f"{name:<{width}}  {summary}" for name, summary in shipped.items())
    print_either(as_json, shipped, "\n".join(lines))


@click.command()
@o.together(o.task, o.settings, o.examples, o.rename, o.as_json)
def check(
    task: str,
    settings: dict[str, str],
    examples: Path | None,
    rename: dict[str, str],
    as_json: bool,
) -> None:
    """Report every mistake in a task and its examples."""
    try:
        program = load(task, **settings).program
        # Examples replace the spec, so what that observes does not matter.
        (check_sizes if examples else check_learnable)(program)
    except TaskError as error:
        if not as_json:
            raise
        print_json({"errors": [diagnostic.to_json() for diagnostic in error.diagnostics]})
        sys.exit(BAD_INPUT)
    for file in [str(examples)] if examples else [file.text for file in program.example_files]:
        from terpy.data.readers import read_examples

        read_examples(file, program, rename)
    print_either(as_json, {"errors": []}, f"{task}: no errors")


@click.command()
@o.together(o.task, o.settings, o.inference())
@o.together(o.output_file("--graph", "Draw the data flow."), o.as_json)
def explain(
    task: str,
    settings: dict[str, str],
    inference: str,
    samples: int,
    graph: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Show what makes a task large, and its unused unknowns."""
    from terpy.report.explanation import Explanation

    options, loaded = InferenceOptions(inference, samples), load(task, **settings)
    if graph:
        from terpy.report.figures import figure_destination, save_figure
        from terpy.report.graphs import data_flow
        from terpy.result.diagrams import draw_graph
        from terpy.result.saving import files_read

        destination = figure_destination(graph, files_read(loaded), force)
        save_figure(draw_graph(data_flow(loaded.program)), destination)
    explanation = Explanation.of(loaded, options)
    print_either(as_json, asdict(explanation), str(explanation))
