"""Opening whatever terpy saved."""

import json
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from terpy.data.archive import Archive, is_archive, opening, read_archive
from terpy.errors import DataError, TerpyError
from terpy.files import as_path
from terpy.language.diagnostics import TaskError
from terpy.language.migrations import from_format_1
from terpy.loading import load, parse_saved
from terpy.result import saving
from terpy.result.held_out import HeldOut
from terpy.result.records import from_record
from terpy.result.result import Result
from terpy.result.scoring import checked
from terpy.spec.dataset import is_checkable
from terpy.task import Task
from terpy.verify.learned import LearnedProgram, Perceiver

if TYPE_CHECKING:
    from torch import nn

    from terpy.rules import RuleSet

Nets = Mapping[str, "nn.Module"]
RECHECK_SECONDS = 10
"""Opening a file should not take long. `score` can finish a check that this cuts short."""


def restore(
    path: str | PathLike[str], /, nets: Nets | None = None, **settings: Any
) -> "Result | RuleSet":
    """Open a saved model, a learned source or a rule set. Nothing in it is ever run as Python.

    `nets` gives the architecture of each network that was your own module. Settings act as `--set`
    does, so a program can run at another size than it was learned at. A program with no evidence,
    such as a source or one under new settings, is checked anew.
    """
    opened = open_saved(path, nets, settings)
    if not isinstance(opened, Result):
        return opened
    evidence, program = opened.evidence, opened.program
    if evidence.how != "unchecked" or not evidence.exact or not is_checkable(program.task.program):
        return opened
    try:
        fresh = checked(program, RECHECK_SECONDS)
    except TerpyError as error:
        # The program still runs, though its spec cannot check it.
        return replace(opened, advice=str(error))
    return replace(
        fresh,
        method=opened.method,
        seconds=opened.seconds,
        steps=opened.steps,
        held_out=opened.held_out,
    )


def open_saved(
    path: str | PathLike[str], nets: Nets | None = None, settings: Mapping[str, Any] | None = None
) -> "Result | RuleSet":
    """As `restore`, but with no new check, for a caller that only runs or scores the program."""
    path, settings = as_path(path, "what is restored"), settings or {}
    if not is_archive(path):
        program = LearnedProgram.given(_source(path, settings))
        return Result(program, program.unchecked())
    archive = read_archive(path)
    if archive.kind == saving.KIND:
        with opening(path):
            return _result(archive, path, nets or {}, settings)
    if archive.kind != "rules":
        raise DataError(
            f"{path} holds a '{archive.kind}', which this terpy cannot open; upgrade it"
        )
    if nets or settings:
        raise DataError(f"{path} is a rule set, which has no constants or networks to set")
    from terpy.rules import RuleSet

    return RuleSet.from_archive(archive)


def restore_program(path: str | PathLike[str]) -> Result:
    opened = open_saved(path)
    if not isinstance(opened, Result):
        raise DataError(f"{path} is a rule set, not a task's model")
    return opened


def _source(path: Path, settings: Mapping[str, Any]) -> Task:
    try:
        return load(path, **settings)
    except TaskError:
        if path.suffix.lower() != ".py":
            raise
    raise DataError(
        f"{path} is Python, which terpy never runs; import it and call its run(...), "
        "or save the program as FILE.terpy or FILE.safetensors"
    )


def _result(archive: Archive, path: Path, nets: Nets, settings: Mapping[str, Any]) -> Result:
    fields = archive.fields
    # The learned source has its unknowns as constants, so no setting can change their shapes.
    text = fields["source" if settings else "task"]
    text = from_format_1(text) if archive.version == 1 else text
    task = parse_saved(text, fields["name"], settings)
    task = task if settings else task.resized(saving.saved_capacity(archive))
    candidate = saving.saved_candidate([] if settings else json.loads(fields["candidate"]), task)
    program = LearnedProgram(task, candidate, _networks(task, archive, path, nets))
    result = from_record(program, json.loads(fields["result"]), archive.version)
    if not settings:
        return result
    # What was known of the program says nothing of it under other settings.
    evidence = replace(program.unchecked(), exact=result.evidence.exact)
    held_out = HeldOut(nets=result.nets)
    return replace(result, evidence=evidence, held_out=held_out, advice="", saved_listing=None)


def _networks(task: Task, archive: Archive, path: Path, nets: Nets) -> Perceiver | None:
    for name in set(json.loads(archive.fields["custom_nets"])) - nets.keys():
        raise TerpyError(
            f"{path} holds only the weights of your own module for '{name}'; "
            f"open it with terpy.restore(path, nets={{'{name}': module}})"
        )
    if not task.program.nets:
        return None
    import torch

    from terpy.relaxed.networks import Networks

    networks = Networks(task.program, nets, torch.Generator()).eval()
    for net in task.program.nets:
        networks.load(net.name, archive.arrays, net.name, path)
    return networks
