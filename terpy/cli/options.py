"""The options, which are the same in every command that takes them, and named as in the API."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from terpy.runtime.options import INFERENCES, SAMPLES

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
FILE = click.Path(path_type=Path, readable=False)
COUNT = click.IntRange(min=1)
GRADIENT_METHODS = (
    "surrogate, gumbel, ste, ste-noise, bop, bop-noise, reinforce, rloo, muprop, local-expectation"
)
"""Written out, since asking `terpy.estimators` would import torch."""


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _pairs(_: click.Context, option: click.Parameter, items: tuple[str, ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not name or not (value or option.name == "rename"):
            raise click.BadParameter(f"write {option.metavar}, not '{item}'")
        if found.setdefault(name, value) != value:
            raise click.BadParameter(f"'{name}' is given two values")
    return found


def _nets(context: click.Context, option: click.Parameter, items: tuple[str, ...]) -> Any:
    sources: dict[str, str | tuple[str, str]] = {}
    for name, text in _pairs(context, option, items).items():
        path, _, other = text.rpartition(":")
        sources[name] = (path, other) if path and other.isidentifier() else text
    return sources


def _costs(context: click.Context, option: click.Parameter, items: tuple[str, ...]) -> Any:
    pairs = _pairs(context, option, items).items()
    return {name: click.FLOAT(cost, option, context) for name, cost in pairs} or None


def _only_one(_: click.Context, __: click.Parameter, paths: tuple[Path, ...]) -> Path | None:
    """Click would keep the last, so the others would be neither read nor written."""
    if len(set(paths)) > 1:
        raise click.BadParameter(f"it takes one file, not {' and '.join(map(str, paths))}")
    return paths[0] if paths else None


def _named(*names: str, form: str, help: str, callback: Any = _pairs) -> Decorator:
    return click.option(*names, metavar=form, multiple=True, callback=callback, help=help)


def file(name: str, help: str, multiple: bool = False) -> Decorator:
    callback = None if multiple else _only_one
    return click.option(
        name, type=FILE, metavar="FILE", multiple=True, callback=callback, help=help
    )


def output_file(name: str, help: str) -> Decorator:
    return together(file(name, help), force)


def inference(resumable: bool = False) -> Decorator:
    """If `resumable`, an option that is left out is None, so that a save can give it."""

    def option(name: str, default: object, help: str, **more: Any) -> Decorator:
        if resumable:
            return click.option(name, help=f"{help}  [default: {default}]", **more)
        return click.option(name, default=default, help=help, **more)

    return together(
        option(
            "--inference",
            "auto",
            type=click.Choice(INFERENCES),
            help="How probabilities are worked out.",
        ),
        option("--samples", SAMPLES, type=int, help="For each example, if it is sampled."),
    )


def method(others: str = "", default: str = "auto") -> Decorator:
    """`others` are the command's methods that use no gradient."""
    text = f"{others}{GRADIENT_METHODS}."
    return click.option("--method", default=default, metavar="NAME", help=text)


def timeout(default: float | None = None) -> Decorator:
    text = "Stop after this long, and give the best so far."
    return click.option("--timeout", type=float, default=default, metavar="SECONDS", help=text)


task = click.argument("task")
settings = _named("--set", "settings", form="NAME=VALUE", help="Set a constant, or fix a param.")
class_weight = _named(
    "--class-weight", form="CLASS=COST", help="A mistake's cost; 1 is usual.", callback=_costs
)
rename = _named("--rename", form="OLD=NEW", help="Map a name in a file; with no NEW, drop it.")
pools = _named("--pool", "pools", form="NAME=PATH", help="Take a pool from an .npz or a folder.")
examples = file("--examples", help="Examples, in place of the task's own and its spec.")
test = file("--test", help="Held-out examples to score on.")
seed = click.option("--seed", type=click.IntRange(0), default=0, help="Fixes every random choice.")
restarts = click.option("--restarts", type=int, help="How many candidates to improve at once.")
steps = click.option("--steps", type=int, help="Stop after this many steps.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
force = click.option("--force", is_flag=True, help="Replace any file that is not an input.")
hardware = together(
    click.option("--device", default="cpu", metavar="cpu|cuda", help="Where torch runs."),
    click.option("--threads", type=click.IntRange(1, 1024), help="By default, one for each core."),
)
data = together(settings, examples, test, rename, pools)
effort = together(seed, restarts, steps, hardware)
training = together(
    data,
    _named(
        "--net",
        "nets",
        form="NAME=FILE[:OTHER]",
        help="Start a network from a saved model's.",
        callback=_nets,
    ),
    click.option("--freeze", multiple=True, metavar="NAME", help="Hold a network as it is."),
    file("--watch", multiple=True, help="Also score this saved model."),
    method("anneal (with no networks), "),
    inference(resumable=True),
    timeout(),
    effort,
    click.option("--epochs", type=int, help="Stop after this many passes through the examples."),
    click.option("--lr", type=float, help="The networks' learning rate; by default, 0.003."),
    click.option("--batch-size", type=int, help="Examples in each step."),
    output_file("--save", help="Save a model here, every few seconds; or FILE.terpy or FILE.py."),
    file("--log", help="Write the losses and accuracies here, as CSV."),
    file("--resume", help="Go on from a model that 'train' saved."),
    as_json,
)
