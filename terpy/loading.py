"""Loading a task, as users get it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import terpy.task
from terpy.errors import DataError, TerpyError, did_you_mean
from terpy.files import read_text
from terpy.language.diagnostics import mistake
from terpy.language.garbage import uncollected
from terpy.language.includes import write_out
from terpy.language.parser import parse_file
from terpy.language.resources import SHIPPED
from terpy.runtime.options import SAMPLES, InferenceOptions
from terpy.runtime.overhead import uncharged

if TYPE_CHECKING:
    from terpy.estimators import Estimator
    from terpy.relaxed.module import TaskModule
    from terpy.relaxed.net_sources import NetSource


class Task(terpy.task.Task):
    """A checked program with unknowns in it, and what that program should do.

    This adds the torch module. That imports the verifier, which imports the base class.
    """

    def module(
        self,
        method: "str | Estimator" = "auto",
        restarts: int = 16,
        nets: "Mapping[str, NetSource] | None" = None,
        *,
        seed: int | None = None,
        inference: str = "auto",
        samples: int = SAMPLES,
    ) -> "TaskModule":
        """The task as an `nn.Module`. With no `seed`, torch's global generator gives one."""
        for grammar in self.program.grammars:
            if grammar.limit is None:
                message = f"a module has one size, so the grammar '{grammar.name}' needs a limit"
                hint = "write 'limit N' before the colon, or let solve or train find the size"
                raise mistake(grammar.syntax.name.span, message, hint)
        from terpy.relaxed.module import TaskModule
        from terpy.relaxed.net_sources import NetSources

        options, sources = (
            InferenceOptions(inference, samples),
            NetSources.of(self.program, nets or {}),
        )
        model = TaskModule(self, method, restarts, sources.modules, seed, inference=options)
        sources.load_into(model.nets)
        return model


def shipped_tasks() -> dict[str, str]:
    """The name of each shipped task, and what its first line says."""
    paths = sorted(SHIPPED.glob("*.terpy"))
    return {path.stem: read_text(path).partition("\n")[0].removeprefix("# ") for path in paths}


def find_task(name: str | PathLike[str]) -> Path:
    path = Path(name)
    try:
        if path.is_file():
            return path
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    shipped = [file.stem for file in SHIPPED.glob("*.terpy")]
    if (stem := str(name).removesuffix(".terpy")) in shipped:
        return SHIPPED / f"{stem}.terpy"
    hint = did_you_mean(stem, shipped) or "'terpy tasks' lists the shipped ones"
    raise TerpyError(f"'{name}' is neither a file nor a shipped task; {hint}")


@uncollected()
def load(name: str | PathLike[str], /, **settings: Any) -> Task:
    """Load a task from a path, or a shipped one by name. Settings act as `--set` does.

    A file whose name ends in `.sl` is read as SyGuS.

    >>> load("full_adder", GATES=6, gate=["XOR", None, None, None, None, None])
    <Task full_adder>
    """
    path = find_task(name)
    if path.suffix.lower() == ".sl":
        from terpy.language.sygus.translation import translate

        block, responder = translate(read_text(path), str(path))
        return Task(path.stem, block, settings, [path.resolve()], responder=responder)
    block, files = write_out(parse_file(read_text(path), str(path)), path.parent, path)
    return Task(path.stem, block, settings, files)


@uncollected()
def parse(text: str, /, **settings: Any) -> Task:
    """Make a task from source text. Files that it names are looked up in the current folder."""
    block, files = write_out(parse_file(text, "<text>"), Path())
    return Task("task", block, settings, files)


@uncollected()
def parse_saved(text: str, name: str, settings: Mapping[str, Any]) -> Task:
    """Make a task from the source in a saved model, which may name no file."""
    block, _ = write_out(parse_file(text, f"<{name}>"), None)
    return Task(name, block, settings)


def as_task(task: Task | str | PathLike[str]) -> Task:
    if isinstance(task, Task):
        return task
    if not isinstance(task, str | PathLike):
        raise TerpyError(f"a task is a Task, a path or a name, not a {type(task).__name__}")
    with uncharged():
        return load(task)
