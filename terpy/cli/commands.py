"""All the commands, and how each ends. A command imports what it needs, and only calls the API."""

import io
import os
import sys
from typing import Any

import click

from terpy import __version__
from terpy.cli import demos, inspecting, learning, running
from terpy.cli.output import printable
from terpy.cli.statuses import BAD_INPUT, CLOSED_PIPE, INTERRUPTED, JOB_FAILED
from terpy.errors import JobError, TerpyError
from terpy.language.diagnostics import TaskError
from terpy.runtime.hardware import reporting_memory
from terpy.runtime.signals import interrupt_on_termination


class _Commands(click.Group):
    """Click would give Ctrl-C and a closed pipe the status 1, which means an unsolved task."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            # Python flushes once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(CLOSED_PIPE)


@click.group(
    cls=_Commands,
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


def run_command() -> None:
    interrupt_on_termination()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with reporting_memory():
            app(prog_name="terpy")
    except TerpyError as error:
        message = str(error) if isinstance(error, TaskError) else f"error: {error}"
        print(printable(message), file=sys.stderr)
        if isinstance(error, JobError):
            # With a peer gone, the process may abort while the interpreter shuts down.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(JOB_FAILED)
        sys.exit(BAD_INPUT)
