"""Writing a learned program, with its networks and what is known about it."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from terpy.data.archive import Archive, is_archive, opening, read_archive
from terpy.data.overwriting import Contents, Destination, Grade
from terpy.data.readers import pictures_read
from terpy.errors import TerpyError
from terpy.files import as_path, is_same_file, is_stream, read_text
from terpy.language import limits
from terpy.language import syntax as s
from terpy.language.checker import check
from terpy.language.choices import open_counts, open_reals, open_sizes
from terpy.language.parser import parse_file
from terpy.language.printer import print_block
from terpy.language.productions import Capacity
from terpy.result.source_header import read_header, text_digest, with_header
from terpy.task import Task
from terpy.verify.learned import LearnedProgram

KIND = "task"
SOURCE, PYTHON = ".terpy", ".py"
GRADES = {"trained": Grade.UNRANKED, "fits": Grade.FITS, "verified": Grade.VERIFIED}


class Saver:
    """Saves one job's programs. Make it before the work, since that is when it refuses a path.

    `inputs` are the job's sources of examples, pools and networks; those that are paths count.
    A run that `resumes` from `path` goes on saving there.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        task: Task,
        inputs: Iterable[object] = (),
        force: bool = False,
        resumes: str | PathLike[str] | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> None:
        path = as_path(path, "the place to save")
        self.suffix = path.suffix.lower()
        if self.suffix == SOURCE and task.program.nets:
            raise TerpyError("source cannot hold a network's weights; save to FILE.safetensors")
        if self.suffix == PYTHON:
            from terpy.language.export import check_exportable

            check_exportable(task.program)
        resumed = resumes is not None and path.exists() and is_same_file(path, Path(resumes))
        planned = _contents(task.name, text_digest(task.source_alone))
        identify = partial(_identify, task)
        read = files_read(task, inputs, rename)
        self.destination = Destination(path, planned, identify, read, force, resumed)

    def checkpoint(
        self, program: LearnedProgram, record: Mapping[str, Any], training: Archive | None = None
    ) -> None:
        """A save that a later one will replace. A pipe can take only the last."""
        if not is_stream(self.destination.path):
            self.save(program, record, training)

    def save(
        self, program: LearnedProgram, record: Mapping[str, Any], training: Archive | None = None
    ) -> Path:
        """`record` is `Result.record()`, and `training` is what resuming needs."""
        if self.suffix in (SOURCE, PYTHON):
            task = program.task
            revision = _revision(task.source_alone, program.source, record)
            facts = task.name, revision, record["status"], record["cost"]
            source = program.source if self.suffix == SOURCE else _python(program, record["status"])
            contents, text = _contents(*facts, text_digest(source)), with_header(source, *facts)
            return self.destination.write(contents, lambda file: file.write(text.encode()))
        archive = _archive(program, record, training or Archive(KIND, {}, {}))
        return self.destination.write(_archive_contents(archive), archive.write)


def files_read(
    task: Task, sources: Iterable[object] = (), rename: Mapping[str, str] | None = None
) -> Iterator[Path]:
    """The task's own files, those among the sources, and the pictures that any of them names.

    A folder is a pool of pictures.
    """
    yield from task.files
    for source in (*(file.text for file in task.program.example_files), *sources):
        if isinstance(source, str | PathLike):
            yield (path := Path(source))
            if path.is_dir():
                from terpy.data.pools import picture_files

                yield from (path / file for file in picture_files(path))
        yield from pictures_read(source, task.program, rename)


def _python(program: LearnedProgram, status: str) -> str:
    from terpy.language.export import python_module  # Most commands start faster without it.

    return python_module(program.task.program, program.values, program.task.name, status)


def _archive(program: LearnedProgram, record: Mapping[str, Any], extra: Archive) -> Archive:
    networks = program.networks
    fields = {
        "name": program.task.name,
        "task": program.task.source_alone,
        "source": program.source,
        "candidate": json.dumps(program.candidate),
        "custom_nets": json.dumps(networks.custom if networks else []),
        "result": json.dumps(record),
    }
    if (levels := program.task.program.capacity.levels) is not None:
        fields["levels"] = json.dumps(levels)
    arrays = networks.arrays() if networks else {}
    return Archive(KIND, arrays | extra.arrays, fields | extra.fields)


def saved_capacity(archive: Archive) -> Capacity:
    """That of the task whose candidate the archive holds. Call it while `opening`."""
    return as_capacity(json.loads(archive.fields.get("levels", "null")))


def as_capacity(levels: Any) -> Capacity:
    """From the levels that a file gives."""
    if levels is not None and not (type(levels) is int and 0 <= levels <= limits.GRAMMAR_SIZE):
        raise ValueError(f"its levels are not a whole number from 0 to {limits.GRAMMAR_SIZE}")
    return Capacity(levels)


def saved_candidate(candidate: list[Any], task: Task) -> list[float]:
    """As it was read, if it is one of this task. Call it while `opening`."""
    sizes = open_sizes(task.program)
    positions, reals = candidate[: len(sizes)], candidate[len(sizes) :]
    pairs = zip(positions, sizes, strict=True)
    if not (
        all(isinstance(value, int) and 0 <= value < size for value, size in pairs)
        and len(reals) == len(open_reals(task.program))
        and all(isinstance(value, float) and math.isfinite(value) for value in reals)
    ):
        raise ValueError("its choices do not fit its task")
    return candidate


def _contents(
    name: str, revision: str, status: str = "", cost: int | None = None, digest: str = ""
) -> Contents:
    grade = GRADES.get(status, Grade.DISPOSABLE)
    return Contents(f"a program for '{name}'", grade, revision, cost, digest)


def _revision(task: str, source: str, record: Mapping[str, Any]) -> str:
    """Two spec functions cannot be compared, so no program for one stands in for another."""
    return text_digest(task + source if record.get("evidence", {}).get("function") else task)


def _archive_contents(archive: Archive) -> Contents:
    fields, record = archive.fields, json.loads(archive.fields["result"])
    learned = Archive(KIND, archive.arrays, {"source": fields["source"]}).checksum()
    revision = _revision(fields["task"], fields["source"], record)
    return _contents(fields["name"], revision, record["status"], record["cost"], learned)


def _identify(task: Task, path: Path) -> Contents | None:
    try:
        if is_archive(path):
            with opening(path):
                return _archive_contents(read_archive(path))
        if path.suffix.lower() not in (SOURCE, PYTHON):
            return None
        text = read_text(path)
        if header := read_header(text):
            return _contents(*header[1:], text_digest(header[0]))
        if path.suffix.lower() == SOURCE and _is_bare_source(text, task):
            # It does not say how good it is, or of which revision, so it is never simply replaced.
            return _contents(task.name, "", "fits", None, text_digest(text))
    except TerpyError:
        pass
    return None


def _is_bare_source(text: str, task: Task) -> bool:
    """Whether it could be a `Result.source`: as printed, all filled in, and with the same goal."""
    block = parse_file(text, "<saved>")
    if print_block(block) != text or any(isinstance(item, s.Use) for item in block):
        return False
    same_goal = _goal(block) in map(_goal, (task.program.syntax, task.as_loaded))
    return same_goal and not any(open_counts(check(block)))


def _goal(block: s.Block) -> str:
    """The inputs, outputs, examples and spec."""
    return print_block(
        tuple(
            item
            for item in block
            if isinstance(item, s.Example | s.Examples)
            or getattr(item, "keyword", "") in ("input", "output", "spec")
        )
    )
