"""Comparing a program's runs with what examples observe."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from terpy.data.examples import Examples, concatenated, examples_of
from terpy.language import typed as t
from terpy.language.runs import Fault
from terpy.language.types import Int, Value, is_real
from terpy.runtime.budget import Cause
from terpy.verify import residuals
from terpy.verify.evidence import Failure

Outputs = tuple[Value, ...]
Runs = tuple[Examples, list[Outputs | Fault]]
"""Some examples, and what the run on each gave."""
MOST_FAILURES = 3
MOST_COMPARED = 30
"""Wrong examples among which to look for failures that differ. Draws from a spec repeat."""
LARGEST_FLOAT = 2**1023


@dataclass(frozen=True)
class Score:
    examples: int
    rows: tuple[int, ...]
    """Those that were wrong."""
    failures: tuple[Failure, ...]
    faults: int
    is_real: bool
    """Whether any output is."""
    mean_absolute_error: float | None
    """Over the observed cells of the real outputs; or else, if the only output is an integer."""
    r2: float | None
    cut_short: Cause | None = None

    @property
    def wrong(self) -> int:
        return len(self.rows)

    @property
    def accuracy(self) -> float:
        return (self.examples - self.wrong) / max(1, self.examples)

    @property
    def real_errors(self) -> dict[str, Any]:
        """The fields of `Evidence` that are about real outputs."""
        errors = {"mean_absolute_error": self.mean_absolute_error, "r2": self.r2}
        return errors if self.is_real else {}


def score_runs(
    ports: Sequence[t.Symbol],
    parts: Iterable[Runs],
    failure: Callable[[Examples, Outputs | Fault], Failure],
) -> Score:
    """An example is right when the run does not fault and every observed cell matches."""
    reals = list[residuals.Residuals]()
    if any(is_real(port.type) for port in ports) and (parts := list(parts)):
        # A tolerance depends on the whole column, so no example is judged before all have run.
        examples = concatenated(examples for examples, _ in parts)
        answers = concatenated(as_examples(ports, results) for _, results in parts)
        reals = [residuals.Residuals.of(p, examples, answers) for p in ports if is_real(p.type)]
    missed = {row for each in reals for row in np.flatnonzero(each.misses.any(1)).tolist()}
    kind = ports[0].type if len(ports) == 1 else None
    count, faults, rows, failures, distances = 0, 0, list[int](), list[Failure](), list[int]()
    for examples, row, expected, result in _each(ports, parts):
        faults += isinstance(result, Fault)
        if isinstance(result, Fault) or count in missed or not _matches(expected, result):
            rows.append(count)
            if len(failures) < MOST_FAILURES and len(rows) <= MOST_COMPARED:
                found = failure(examples[[row]], result)
                failures += [found] * (found not in failures)
        count += 1
        if isinstance(kind, Int) and 2 < kind.size < LARGEST_FLOAT and expected[0] is not None:
            # A run that faults counts as the worst answer.
            got = (kind.low, kind.high - 1) if isinstance(result, Fault) else result
            distances.append(max(abs(value - expected[0]) for value in got))
    if reals:
        error, r2 = residuals.mean_absolute_error(reals), residuals.r2(reals)
    else:
        error, r2 = sum(distances) / len(distances) if distances else None, None
    return Score(count, tuple(rows), tuple(failures), faults, bool(reals), error, r2)


def as_examples(ports: Sequence[t.Symbol], results: Sequence[Outputs | Fault]) -> Examples:
    """Runs' outputs as columns. A run that faults observes nothing."""
    return examples_of(ports, [[None] * len(ports) if isinstance(r, Fault) else r for r in results])


def _each(
    ports: Sequence[t.Symbol], parts: Iterable[Runs]
) -> Iterator[tuple[Examples, int, Outputs, Outputs | Fault]]:
    """Each example's chunk and row, what it expects, and what the run gave."""
    for chunk, results in parts:
        wanted = [chunk.values(port) for port in ports]
        for row, result in enumerate(results):
            yield chunk, row, tuple(column[row] for column in wanted), result


def _matches(wanted: Value, got: Value) -> bool:
    """In lengths and discrete cells."""
    if wanted == got or wanted is None or isinstance(wanted, float):
        return True
    return isinstance(wanted, tuple) and len(wanted) == len(got) and all(map(_matches, wanted, got))
