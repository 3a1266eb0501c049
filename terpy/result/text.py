"""A result in words."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from terpy.result.held_out import HeldOut
from terpy.verify.evidence import Evidence, Failure

LONGEST_VALUE = 400
"""Characters. A longer value loses its middle; `--json` has it whole."""
CUTS = {
    "timeout": "the time ran out; raise --timeout",
    "steps": "the steps ran out; raise --steps",
    "size": "the domain is too large to go through, and the task too large for a proof",
    "interrupt": "it was interrupted",
    "effort": "the domain is too large to go through, and no proof was found; a longer --timeout "
    "allows more for that",
}


def evidence_lines(evidence: Evidence, method: str, seconds: float, steps: int) -> Iterator[str]:
    by = f"{method}, " if method else ""
    yield f"{evidence.status}: {_meaning(evidence, steps)}; {by}{seconds:.2f} s"
    if evidence.function:
        yield f"the spec was the Python function {evidence.function}"
    if evidence.function and evidence.cut_short == "size":
        yield "the domain is too large to go through in the time, and a function allows no proof"
    elif evidence.cut_short:
        yield f"the check was cut short: {CUTS[evidence.cut_short]}"
    if evidence.cost is not None:
        least = ", the least possible" if evidence.optimal else ", not proved to be the least"
        yield f"cost: {evidence.cost}{least if evidence.fits else ''}"


def _meaning(evidence: Evidence, steps: int) -> str:
    match evidence.status:
        case "verified" if evidence.how == "proved":
            return "right on every draw of the spec (proved by SAT)"
        case "verified":
            return f"right on every draw of the spec ({evidence.checked:,} checked)"
        case "fits":
            return f"right on every input tried ({evidence.checked:,} checked)"
        case "trained" if evidence.how == "unchecked" and not steps:
            return "not scored"
        case "trained":
            return f"after {steps:,} steps" if steps else "scored again"
        case "unsatisfiable":
            return "no program fits; this one came nearest"
    return "this program is not right" if evidence.wrong else "this program has not been checked"


def training_lines(evidence: Evidence) -> Iterator[str]:
    """The scores, if nothing was held out."""
    right = f"{1 - evidence.wrong / max(1, evidence.checked):.2%} of {evidence.checked:,}"
    if evidence.mean_absolute_error is not None:
        errors = _real_errors(evidence.r2, evidence.mean_absolute_error)
        yield f"nothing held out; {errors}; {right} training examples within the tolerance"
    elif not evidence.exact:
        yield f"nothing held out; {right} training examples"


def held_out_lines(held_out: HeldOut) -> Iterator[str]:
    test, error = held_out.test, held_out.mean_absolute_error
    if test and error is not None and "faults" in test:
        faults = f"; {test['faults']:,} faulted" if test["faults"] else ""
        errors = _real_errors(held_out.r2, error)
        yield f"held out: {errors}; {accuracy(test)} within the tolerance{faults}"
    elif test:
        distance = "" if error is None else f", mean absolute error {error:.3f}"
        yield f"held out: {accuracy(test)}{distance}"
    for name, net in held_out.nets.items():
        relabelled = net["relabelled_accuracy"]
        better = f", {relabelled:.2%} after relabelling" if relabelled > net["accuracy"] else ""
        yield f"network {name}: {net['accuracy']:.2%} of held-out {net['pool']}{better}"


def _real_errors(r2: float | None, error: float) -> str:
    errors = f"mean absolute error {error:.3g}"
    if r2 is None:
        return errors
    return f"R² above 0.999999, {errors}" if 0.999999 < r2 < 1 else f"R² {r2:.6g}, {errors}"


def accuracy(test: Mapping[str, Any]) -> str:
    return f"{test['accuracy']:.2%} of {test['examples']:,} examples"


def failure_line(failure: Failure) -> str:
    given = f" on {written(failure['inputs'])}" if failure["inputs"] else ""
    expected, got = failure["expected"], failure["got"]
    if "fault" in failure:
        wanted = f"expected {written(expected)}; " if expected else ""
        return f"wrong{given}: {wanted}faults at {failure['fault']}"
    line = f"wrong{given}: expected {written(expected)}; got {written(got)}"
    cells = (cell for name in got for cell in _differences(name, expected[name], got[name]))
    name, wanted, found = max(cells, key=lambda cell: _gap(*cell[1:]))
    # In an array, the cell that differs is hard to spot, and may even be in the part left out.
    return line if name in got else f"{line}; {name} is {_text(found)}, not {_text(wanted)}"


def difference_line(difference: Mapping[str, Any]) -> str:
    def outcome(outputs: str, fault: str) -> str:
        if fault in difference:
            return f"faults at {difference[fault]}"
        return f"gives {written(difference[outputs])}" if difference[outputs] else "does not fault"

    this, first = outcome("got", "fault"), outcome("first", "first_fault")
    return f"on {written(difference['inputs'])}: this {this}; the first {first}"


def _differences(name: str, expected: Any, got: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(expected, list) and len(expected) != len(got):
        yield f"len({name})", len(expected), len(got)
    elif isinstance(expected, list):
        for position, pair in enumerate(zip(expected, got, strict=True)):
            yield from _differences(f"{name}[{position}]", *pair)
    elif expected is not None and expected != got:
        yield name, expected, got


def _gap(expected: Any, got: Any) -> float:
    """Reals may differ and still be right, so any other difference comes first."""
    return abs(expected - got) if isinstance(expected, float) else math.inf


def written(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {_text(value)}" for name, value in values.items())


def _text(value: Any) -> str:
    text = re.sub(r'(?<!")\bnull\b', "_", json.dumps(value, ensure_ascii=False)).replace('"', "")
    if len(text) <= LONGEST_VALUE:
        return text
    start, end = text[: LONGEST_VALUE // 2].rpartition(" ")[0], text[-LONGEST_VALUE // 2 :]
    return f"{start} ..., {end.partition(' ')[2]}"
