"""What a search, a training run or a test hands back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from terpy.data.examples import NO_EXAMPLES, Examples
from terpy.data.readers import ExampleSource
from terpy.language.types import to_python
from terpy.result import predictions, text
from terpy.result.held_out import HeldOut
from terpy.result.listing import listing
from terpy.result.saving import Saver
from terpy.runtime.options import SAMPLES
from terpy.verify.evidence import Evidence, Status
from terpy.verify.learned import LearnedProgram


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """docs/results.md says what each field and property means."""

    program: LearnedProgram
    evidence: Evidence
    method: str = ""
    seconds: float = 0.0
    steps: int = 0
    held_out: HeldOut = field(default_factory=HeldOut)
    advice: str = ""
    interrupted: bool = False
    history: Sequence[Mapping[str, Any]] = field(default_factory=list)
    """From training: now and then, the step, the loss and the held-out accuracies."""
    chances: Mapping[int, list[float]] = field(default_factory=dict)
    """From gradients: at some steps, how firmly the winner held each value of each open cell."""
    sample: Examples = NO_EXAMPLES
    """Some inputs, to draw the program's control flow on."""
    domain: Examples = NO_EXAMPLES
    """All of the spec's draws or none, since only all of them can show that a line is idle."""
    saved_listing: str | None = None
    difference: Mapping[str, Any] | None = None
    """From `solutions`: an input that tells this program from the first, and what each does."""

    def __post_init__(self) -> None:
        assert self.evidence.fingerprint == self.program.fingerprint, "evidence of another program"

    @property
    def status(self) -> Status:
        return self.evidence.status

    @property
    def solved(self) -> bool:
        return self.status not in ("unsolved", "unsatisfiable")

    @property
    def checked(self) -> int:
        return self.evidence.checked

    @property
    def cost(self) -> int | None:
        return self.evidence.cost

    @property
    def optimal(self) -> bool | None:
        return self.evidence.optimal

    @property
    def failures(self) -> list[Mapping[str, Any]]:
        return list(self.evidence.failures or self.held_out.failures)

    @property
    def test(self) -> dict[str, Any] | None:
        return self.held_out.test

    @property
    def mean_absolute_error(self) -> float | None:
        return (self.held_out if self.test else self.evidence).mean_absolute_error

    @property
    def r2(self) -> float | None:
        return (self.held_out if self.test else self.evidence).r2

    @property
    def nets(self) -> Mapping[str, dict[str, Any]]:
        return self.held_out.nets

    @cached_property
    def params(self) -> dict[str, Any]:
        values = self.program.values
        unknowns = self.program.task.program.declared_unknowns
        declared = (unknown.symbol for unknown in unknowns if unknown.site is None)
        return {symbol.name: to_python(values[symbol], symbol.type) for symbol in declared}

    @property
    def source(self) -> str:
        return self.program.source

    @cached_property
    def response(self) -> str | None:
        """What a SyGuS solver prints; None if the task was not read from SyGuS."""
        task = self.program.task
        if task.responder is None:
            return None
        if self.status == "unsatisfiable":
            return "infeasible"
        # Passing samples of a quantified constraint is no solution.
        has_spec = task.program.spec or self.evidence.function
        fits_all = self.status == "fits" and not (has_spec or self.evidence.cut_short)
        if not (fits_all or self.status == "verified"):
            return "fail"
        return task.responder.definitions(task.program, self.program.values)

    @cached_property
    def listing(self) -> str:
        return self.saved_listing or listing(self.program, self.domain)

    def predict(
        self, examples: ExampleSource, rename: Mapping[str, str] | None = None
    ) -> dict[str, NDArray[Any]]:
        """Each output, with a row for each example. The rows of runs that fault are masked."""
        return predictions.predict(self.program, predictions.read(self.program, examples, rename))

    def predict_proba(
        self,
        examples: ExampleSource,
        rename: Mapping[str, str] | None = None,
        *,
        inference: str = "auto",
        samples: int = SAMPLES,
        seed: int = 0,
    ) -> dict[str, NDArray[Any]]:
        """Each output's probabilities, `[examples, *array shape, values]`, given no fault."""
        model = self.module(inference=inference, samples=samples, seed=seed)
        return predictions.probabilities(model, predictions.read(self.program, examples, rename))

    def module(self, *, inference: str = "auto", samples: int = SAMPLES, seed: int = 0) -> Any:
        """The learned program and a copy of its networks, as a torch module with one restart."""
        return predictions.module_of(self.program, inference=inference, samples=samples, seed=seed)

    def summary(self) -> Iterator[str]:
        """The lines that the commands print below the listing."""
        yield from text.evidence_lines(self.evidence, self.method, self.seconds, self.steps)
        if not self.test and self.evidence.how != "unchecked":
            yield from text.training_lines(self.evidence)
        yield from text.held_out_lines(self.held_out)
        # On noisy reals nearly every example is outside the tolerance, which is no news.
        is_regression = not self.evidence.exact and self.r2 is not None
        yield from (
            text.failure_line(f) for f in self.failures if not is_regression or "fault" in f
        )
        if self.difference:
            yield text.difference_line(self.difference)
        yield from self.advice.splitlines()

    def describe(self) -> str:
        return "\n".join([self.listing, "", *self.summary()]).strip("\n")

    def to_json(self) -> dict[str, Any]:
        always = ["status", "params", "source", "method", "seconds", "checked", "steps"]
        always += ["test", "nets", "failures", "listing"]
        sometimes = ["r2", "mean_absolute_error", "cost", "optimal"]
        sometimes += ["advice", "response", "difference"]
        keys = [*always, *(key for key in sometimes if getattr(self, key) not in (None, ""))]
        return {key: getattr(self, key) for key in keys} | {"evidence": self.evidence.to_json()}

    def record(self) -> dict[str, Any]:
        """What a saved model holds beside its program: all but the examples."""
        plain = ("status", "cost", "method", "seconds", "steps", "advice", "interrupted")
        return {key: getattr(self, key) for key in (*plain, "history", "chances", "listing")} | {
            "evidence": vars(self.evidence),
            "held_out": vars(self.held_out),
        }

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write the source to `NAME.terpy`, a Python module to `NAME.py`, or else a saved model.

        Gives the path written: without `force`, another if `path` holds a better result.
        """
        return Saver(path, self.program.task, force=force).save(self.program, self.record())

    def __repr__(self) -> str:
        by = self.method and f", by {self.method}"
        return f"<Result {self.status}: {self.program.task.name}{by}>"

    def __str__(self) -> str:
        return self.listing or self.describe()

    def _repr_html_(self) -> str:
        from terpy.result.display import result_html  # matplotlib is slow to import.

        return result_html(self.program, self.listing, self.summary(), self.sample, self.chances)
