"""Reading examples from JSON, JSON Lines, CSV, .xlsx and .npz files, and from Python."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from terpy.data.columns import to_examples
from terpy.data.examples import NO_EXAMPLES, Examples, concatenated
from terpy.data.loaders import Batches, records_or_batches
from terpy.data.names import task_names
from terpy.data.npz import load_arrays
from terpy.data.picture_columns import named_pictures
from terpy.data.raw_columns import GIVEN, RawColumns, is_instance, numbered
from terpy.errors import DataError
from terpy.files import read_text
from terpy.language import typed as t
from terpy.language.garbage import uncollected
from terpy.runtime.overhead import uncharged

ExampleSource = str | PathLike[str] | Mapping[str, Any] | Iterable[Any] | Examples
"""A file; one array for each name; a DataFrame; or an iterable of records or of batches."""

TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
JSON = (".json", ".jsonl", ".ndjson")
SPACE = re.compile(r"\s*")


class Split(NamedTuple):
    examples: Examples
    held_out: Examples = NO_EXAMPLES


def read_examples(
    source: ExampleSource, program: t.Program, rename: Mapping[str, str] | None = None
) -> Split:
    """All the examples. A loader is gone through once."""
    rename = rename or {}
    with uncharged():
        source = identified(source, program, rename)
        if isinstance(source, Examples):
            return Split(source)
        if isinstance(source, Batches):
            if not (examples := concatenated(source)):
                raise DataError("the loader gave no batches")
            return Split(examples)
        raws = _raw_columns(source, program, rename)
        return Split(*(to_examples(raw, program, rename) for raw in raws))


def identified(
    source: ExampleSource, program: t.Program, rename: Mapping[str, str] | None = None
) -> ExampleSource:
    """The same examples, as `Batches` if the source is a loader of them, which need not end.

    Use this in the source's place afterwards, since telling takes an item from a generator.
    """
    known = (str, PathLike, Mapping, Examples, Batches)
    if isinstance(source, known) or is_instance(source, "pandas", "DataFrame"):
        return source
    return records_or_batches(source, program, rename or {})


def pictures_read(
    source: object, program: t.Program, rename: Mapping[str, str] | None = None
) -> Iterator[Path]:
    """The pictures that examples name. Any other source has none, and neither has a loader."""
    ports, rename = {port.name: port for port in program.numbered_tensors()}, rename or {}
    whole = isinstance(source, str | PathLike | Mapping | list)
    if not ports or not (whole or is_instance(source, "pandas", "DataFrame")):
        return
    # Reading the examples is what reports their mistakes.
    with suppress(DataError):
        for raw in _raw_columns(source, program, rename):
            for name, port in task_names(raw.columns, program, rename, raw.origin).items():
                paths = named_pictures(raw.columns[name], ports[port]) if port in ports else ()
                yield from (raw.folder / path for path in paths)


def _raw_columns(source: Any, program: t.Program, rename: Mapping[str, str]) -> list[RawColumns]:
    if isinstance(source, str | PathLike):
        raws = _read_file(Path(source), program, rename)
        return [replace(raw, folder=Path(source).parent) for raw in raws]
    if isinstance(source, Mapping):
        return [RawColumns.of_arrays(source, GIVEN)]
    if isinstance(source, list):
        return [RawColumns.of_records(source, GIVEN, numbered)]
    from terpy.data.table_examples import read_frame

    return [read_frame(source, program, rename)]


@uncollected()
def _read_file(path: Path, program: t.Program, rename: Mapping[str, str]) -> list[RawColumns]:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return [RawColumns.of_arrays(load_arrays(path), str(path))]
    if suffix in TABLES:
        # pandas takes as long to import as a small task takes to solve.
        from terpy.data.table_examples import read_table_examples

        return [read_table_examples(path, program, rename)]
    if suffix not in JSON:
        raise DataError(f"{path}: examples must be in a .jsonl, .json, .csv, .xlsx or .npz file")

    lines, records = [], []
    for line, record in _json_values(path):
        lines.append(line)
        records.append(record)
    if len(records) != 1 or not isinstance(records[0], list):
        return [RawColumns.of_records(records, str(path), lambda row: f"line {lines[row]}")]
    batches = records[0]
    if batches and all(
        isinstance(b, dict) and isinstance(b.get("instances"), list) for b in batches
    ):
        return _original_batches(batches, path)
    return [RawColumns.of_records(batches, str(path), numbered)]


def _json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value in the file, with its line."""
    text, decoder = read_text(path), json.JSONDecoder(object_pairs_hook=_unrepeated)
    line, counted, end = 1, 0, 0
    while (space := SPACE.match(text, end)) and (start := space.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise DataError(f"{path}, {place}: this is not JSON: {error.msg}") from None
        except RecursionError:
            raise DataError(f"{path}, line {line}: this is nested too deeply") from None
        except ValueError as error:
            raise DataError(f"{path}, line {line}: {error}") from None
        yield line, value


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"'{max(record, key=names.count)}' is given twice")
    return record


def _original_batches(batches: list[dict[str, Any]], path: Path) -> list[RawColumns]:
    """The original TerpreT learns from its batch `train` alone.

    A batch's `hypers` names the constants that it was made for. The other batches are held out if
    they share them, and are otherwise examples of another task.
    """
    names = [str(batch.get("batch_name")) for batch in batches]
    learned = {"train"} if "train" in names else set(names) - {"test"} or {"test"}
    if len(learned) > 1:
        raise DataError(
            f"{path} has the batches {', '.join(map(repr, names))}; "
            "name the one to learn from 'train'"
        )
    hypers = batches[names.index(min(learned))].get("hypers")
    examples: list[Any] = []
    held_out: list[Any] = []
    for name, batch in zip(names, batches, strict=True):
        if batch.get("hypers") == hypers:
            (examples if name in learned else held_out).extend(batch["instances"])
        elif name in learned:
            raise DataError(f"{path}: the batches named '{name}' were made for different 'hypers'")
    raws = [RawColumns.of_records(examples, str(path), numbered)]
    if held_out:
        raws.append(RawColumns.of_records(held_out, f"{path}, held out", numbered))
    return raws
