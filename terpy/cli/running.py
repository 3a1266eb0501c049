"""Commands that run a program or a spec."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import terpy
from terpy.cli import options as o
from terpy.cli.output import print_json, print_result, print_rules, print_stderr, progress
from terpy.cli.statuses import NOT_SOLVED
from terpy.errors import TerpyError
from terpy.runtime.hardware import Hardware
from terpy.runtime.options import InferenceOptions

if TYPE_CHECKING:
    from terpy.result.result import Result
    from terpy.rules import RuleSet

EXPLAINED = "@explain"
"""No output can have this name."""
ALWAYS_JSON = click.option(
    "--json", is_flag=True, expose_value=False, help="Accepted, but the output is always JSON."
)


@click.command()
@o.together(
    click.argument("program"), o.file("--examples", help="The inputs."), o.settings, o.rename
)
@click.option("--trace", is_flag=True, help="Show each step on standard error.")
@click.option(
    "--explain", is_flag=True, help="Add the readings or the rule, and the answer's chance."
)
@o.together(o.inference(), o.seed, o.hardware, ALWAYS_JSON)
def run(
    program: str,
    examples: Path | None,
    rename: dict[str, str],
    trace: bool,
    explain: bool,
    inference: str,
    samples: int,
    seed: int,
    **opening: Any,
) -> None:
    """Print a program's outputs, as one JSON object a line."""
    from terpy.data.examples import Examples, concatenated
    from terpy.language.runs import Fault
    from terpy.language.tracing import Tracer
    from terpy.spec.dataset import Dataset

    options = InferenceOptions(inference, samples)
    if not explain and options != InferenceOptions():
        raise TerpyError("--inference and --samples change only what --explain adds; pass that too")
    with _opened(program, **opening) as opened:
        if not isinstance(opened, terpy.Result):
            _run_rules(opened, _required(examples, "--examples"), explain)
            return
        learned = opened.program
        typed = learned.task.program
        data = Dataset(typed, examples, rename=rename)
        inputs = concatenated([data.examples, data.test])
        if not inputs and typed.inputs:
            _required(examples, "--examples")
        body = Tracer(lambda step: print_stderr(str(step))).statement(typed.body) if trace else None
        inputs = inputs or Examples({}, 1)
        runs = ((end, dict[str, Any]()) for end in learned.run(inputs, body))
        if explain:
            from terpy.report.answers import explained_runs

            explained = explained_runs(learned, inputs, options, seed, body)
            runs = ((end, {EXPLAINED: facts}) for end, facts in explained)
        for end, more in runs:
            outputs = {"fault": str(end)} if isinstance(end, Fault) else learned.named(end)
            sys.stdout.write(json.dumps(outputs | more) + "\n")


def _run_rules(rules: "RuleSet", examples: Path, explain: bool) -> None:
    shares, positions = rules.shares(), rules.deciding(examples)
    lines = []
    for position, rule in enumerate(rules.rules):
        facts = {"rule": position, "if": list(map(str, rule.conditions))}
        more = {EXPLAINED: facts | {"chance": shares[position, rule.label]}} if explain else {}
        lines.append(json.dumps({rules.target.name: rules.classes[rule.label]} | more) + "\n")
    sys.stdout.writelines(lines[position] for position in positions)


@click.command()
@o.together(click.argument("program"), o.data)
@click.option("--count", type=o.COUNT, help="Check only so many draws of the spec.")
@o.together(o.timeout(), o.seed, o.hardware, o.as_json)
def test(
    program: str,
    test: Path | None,
    examples: Path | None,
    settings: dict[str, str],
    device: str,
    threads: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Score a program on a file, or on its spec with held-out images."""
    file = test or examples
    with _opened(program, settings, device, threads) as opened:
        if not isinstance(opened, terpy.Result):
            print_rules(opened, opened.read(_required(file, "--test")), as_json)
            return
        task = opened.program.task
        for pool in () if file else task.program.pools:
            if pool.name not in options["pools"] and pool.source:
                print_stderr(
                    f"drawing '{pool.name}' from {pool.source}(); --pool takes other images"
                )
        with progress(task.name) as report:
            result = terpy.score(opened, file, progress=report, **options)
    print_result(result, as_json)
    sys.exit(0 if result.solved else NOT_SOLVED)


@click.command()
@o.together(o.task, o.settings, o.pools, o.seed, ALWAYS_JSON)
@click.option("--count", type=o.COUNT, default=10, help="How many examples.")
@click.option("--held-out", is_flag=True, help="Use the pools' test images.")
@o.output_file("--save", "A .jsonl, .json, .csv or .npz file.")
def sample(
    task: str,
    settings: dict[str, str],
    pools: dict[str, str],
    seed: int,
    count: int,
    held_out: bool,
    save: Path | None,
    force: bool,
) -> None:
    """Write examples from a task's spec."""
    import numpy as np

    from terpy.data.writers import check_sample, examples_destination, records, write_examples
    from terpy.result.saving import files_read
    from terpy.spec.dataset import Dataset

    loaded = terpy.load(task, **settings)
    program, inputs = loaded.program, files_read(loaded, pools.values())
    check_sample(save, program, count)
    destination = examples_destination(save, program, inputs, force) if save else None
    spec = Dataset(program, pools=pools).spec
    examples = spec.sample(count, np.random.default_rng(seed), held_out)
    if destination:
        write_examples(destination, examples, program)
        return
    for record in records(examples, program.inputs + program.outputs):
        print_json(record)


@contextmanager
def _opened(
    name: str, settings: dict[str, str], device: str, threads: int | None
) -> "Iterator[Result | RuleSet]":
    """What was saved, with any networks on this hardware."""
    from terpy.restoring import open_saved

    opened = open_saved(name, None, settings)
    if not (isinstance(opened, terpy.Result) and opened.program.networks):
        yield opened
        return
    from torch import nn

    hardware = Hardware.of(device, threads)
    with hardware.in_torch():
        assert isinstance(opened.program.networks, nn.Module)
        opened.program.networks.to(hardware.device)
        yield opened


def _required(path: Path | None, flag: str) -> Path:
    if path is None:
        raise TerpyError(f"there is nothing to run on; pass {flag} FILE")
    return path
