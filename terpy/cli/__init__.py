"""The `terpy` command. Each command imports what it needs when it runs, and only calls the API."""

import io
import sys

import click

from terpy import __version__
from terpy.cli import demos, inspecting, learning, running
from terpy.cli.output import BAD_INPUT, JOB_FAILED, printable
from terpy.errors import JobError, TerpyError
from terpy.language.diagnostics import TaskError


@click.group(
    commands=[
        *(inspecting.tasks, inspecting.check, inspecting.explain),
        *(learning.solve, learning.train, learning.compare, learning.rules),
        *(running.run, running.test, running.sample, demos.demo),
    ],
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def app() -> None:
    """Write an interpreter with unknowns, give examples, and get a checked program."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="terpy")
    except TerpyError as error:
        message = str(error) if isinstance(error, TaskError) else f"error: {error}"
        print(printable(message), file=sys.stderr)
        sys.exit(JOB_FAILED if isinstance(error, JobError) else BAD_INPUT)
    except MemoryError:
        print("error: out of memory; use fewer restarts or a smaller size", file=sys.stderr)
        sys.exit(BAD_INPUT)
