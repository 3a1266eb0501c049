"""Reading examples from JSON, JSON Lines, CSV and .npz files, and from Python."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from terpy.data.columns import RawColumns, numbered, to_examples
from terpy.data.examples import NO_EXAMPLES, Examples
from terpy.data.npz import load_arrays
from terpy.errors import DataError
from terpy.files import read_text
from terpy.language import typed as t

ExampleSource = str | PathLike[str] | Sequence[Mapping[str, Any]] | Mapping[str, Any] | Examples
"""A file, a list of `{name: value}`, or one array for each name."""

TABLES = (".csv", ".tsv", ".txt")
JSON = (".json", ".jsonl", ".ndjson")
SPACE = re.compile(r"\s*")


class Split(NamedTuple):
    examples: Examples
    held_out: Examples = NO_EXAMPLES


def read_examples(
    source: ExampleSource, program: t.Program, rename: Mapping[str, str] | None = None
) -> Split:
    if isinstance(source, Examples):
        return Split(source)
    rename = rename or {}
    if isinstance(source, Mapping):
        raws = [RawColumns.of_arrays(source, "the examples")]
    elif isinstance(source, str | PathLike):
        raws = _read_file(Path(source), program, rename)
    else:
        raws = [RawColumns.of_records(source, "the examples", numbered)]
    return Split(*(to_examples(raw, program, rename) for raw in raws))


def _read_file(path: Path, program: t.Program, rename: Mapping[str, str]) -> list[RawColumns]:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return [RawColumns.of_arrays(load_arrays(path), str(path))]
    if suffix in TABLES:
        # pandas takes as long to import as a small task takes to solve.
        from terpy.data.csv_examples import read_csv_examples

        return [read_csv_examples(path, program, rename)]
    if suffix not in JSON:
        raise DataError(f"{path}: examples must be in a .jsonl, .json, .csv or .npz file")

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
    """The format of the original TerpreT, whose batch named `test` is held out."""
    parts: dict[str, list[Any]] = {str(path): [], f"{path}, batch 'test'": []}
    for batch in batches:
        list(parts.values())[batch.get("batch_name") == "test"].extend(batch["instances"])
    found = [
        RawColumns.of_records(rows, origin, numbered) for origin, rows in parts.items() if rows
    ]
    return found or [RawColumns.of_records([], str(path), numbered)]
