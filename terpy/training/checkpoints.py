"""A run's state inside a saved model: its structure as JSON, and its tensors as arrays."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from terpy.data.archive import Archive, opening, read_archive
from terpy.errors import DataError
from terpy.language.migrations import from_format_1
from terpy.language.productions import Capacity
from terpy.result.saving import saved_capacity
from terpy.runtime.options import check_counts
from terpy.runtime.overhead import uncharged
from terpy.task import Task
from terpy.training.plan import ANNEAL, Plan

FIELD = "training"
FORMAT_1_KEYS = {"pace": "schedule", "leader": "specialised", "births": "started_at"}


def packed(
    plan: Plan, state: dict[str, Any], to_array: Callable[[Any], NDArray[Any]] = np.asarray
) -> Archive:
    """`to_array` is given whatever JSON cannot hold."""
    arrays: dict[str, Any] = {}

    def stored(tensor: Any) -> dict[str, str]:
        name = f"{FIELD}.{len(arrays)}"
        arrays[name] = to_array(tensor)
        return {"tensor": name}

    def plain(item: Any) -> Any:
        if isinstance(item, dict):
            return {"items": [[key, plain(value)] for key, value in item.items()]}
        return [plain(part) for part in item] if isinstance(item, list | tuple) else item

    text = json.dumps(plain({"plan": asdict(plan), **state}), default=stored)
    return Archive(FIELD, arrays, {FIELD: text})


def unpacked(archive: Archive, from_array: Callable[[Any], Any] = np.asarray) -> dict[str, Any]:
    def revive(item: dict[str, Any]) -> Any:
        return (
            from_array(archive.arrays[item["tensor"]]) if "tensor" in item else dict(item["items"])
        )

    state: dict[str, Any] = json.loads(archive.fields[FIELD], object_hook=revive)
    if archive.version == 1:
        return {FORMAT_1_KEYS.get(key, key): value for key, value in state.items()}
    return state


def _is_of(task: Task, archive: Archive) -> bool:
    source = archive.fields["task"]
    if archive.version == 1:
        return task.source_alone in (source, from_format_1(source))
    # Its `example` lines may be given ones. `Checkpoint.require_data` compares the examples.
    return _without_examples(task.source_alone) == _without_examples(source)


def _without_examples(source: str) -> list[str]:
    return [line for line in source.splitlines() if not line.startswith("example ")]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    archive: Archive
    plan: Plan
    capacity: Capacity

    @classmethod
    @uncharged()
    def read(cls, path: Path, task: Task) -> "Checkpoint":
        """Fail unless the run was on this task."""
        archive = read_archive(path)
        if FIELD not in archive.fields:
            raise DataError(f"{path} holds no run to resume; --net starts from its networks")
        with opening(path):
            if not _is_of(task, archive):
                raise DataError(f"{path} was trained on another task, or with other --set values")
            plan = Plan(**unpacked(archive)["plan"])
            check_counts(restarts=plan.restarts, batch_size=plan.batch_size, epochs=plan.epochs)
            return cls(path, archive, plan, saved_capacity(archive))

    def require_settings(self, freeze: Collection[str], **given: object) -> None:
        """Those that are not None must be as in the saved run."""
        saved = asdict(self.plan)
        with opening(self.path):
            if self.plan.method == "auto":
                saved["method"] = json.loads(self.archive.fields["result"])["method"]
            elif self.plan.method == ANNEAL:
                saved["restarts"] = unpacked(self.archive)["chains"] or "by default"
                # It has no others, and `is_annealed` refuses them.
                given = {name: given[name] for name in ("method", "seed", "restarts")}
        for name, value in given.items():
            if value is not None and value != saved[name]:
                self._refuse(name, f"{name} {saved[name]}, not {value}")
        for net in filter(self.plan.rates.get, freeze):
            self._refuse("freeze", f"'{net}' not frozen")

    def _refuse(self, setting: str, difference: str) -> NoReturn:
        raise DataError(
            f"{self.path} was trained with {difference}; "
            f"leave out --{setting.replace('_', '-')}, or start from its networks with --net"
        )

    def require_data(self, description: str, digest: str | None) -> None:
        if self.plan.data != description:
            fault = f"{self.plan.data}, not on {description}; give the same --pool and --examples"
        elif self.plan.digest not in (None, digest):
            fault = f"other data, though also {description}; give the same --pool, --examples "
            fault += "and --test, or start from its networks with --net"
        else:
            return
        raise DataError(f"{self.path} was trained on {fault}")

    @contextmanager
    def opened(self) -> Iterator[dict[str, Any]]:
        """Gives the saved result's record. Whatever then makes no sense is reported as damage."""
        with uncharged(), opening(self.path):
            yield json.loads(self.archive.fields["result"])
