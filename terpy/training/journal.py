"""What any training run gives out: its records, progress, log and saves, and its scored result."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from terpy.data.archive import Archive
from terpy.data.examples import NO_EXAMPLES, Examples
from terpy.result.held_out import score_held_out
from terpy.result.result import Result
from terpy.result.saving import Saver
from terpy.runtime.budget import Budget
from terpy.spec.dataset import Dataset
from terpy.training.log import COLUMNS, REAL_MEASURES, Log
from terpy.verify.learned import LearnedProgram
from terpy.verify.verifier import scored

MONITORED = 100
"""Held-out examples for each record's accuracy: good to 5%, and cheap beside the steps."""
RECORDS_GROWTH = 1.08
"""The ratio of each record's step to the one before, so that a long run's history stays small."""
SECONDS_BETWEEN_SAVES = 5
"""The most work that a kill loses. A save takes about a hundredth of that."""
SHOWN_EXAMPLES = 20
"""Enough for a picture of the program's control flow."""
WORDS = {
    "epoch": "epoch {:.1f}",
    "loss": "loss {:.3f}",
    "held_out_loss": "held-out loss {:.3f}",
    "accuracy": "held-out {:.0%}",
}
REAL_WORDS = {
    "epoch": WORDS["epoch"],
    "loss": "loss {:.3g}",
    "held_out_loss": "held-out loss {:.3g}",
    "r2": "held-out R² {:.4g}",
}
"""If an output is real."""


def monitored(data: Dataset, seed: int, count: int = MONITORED) -> Examples:
    return next(data.held_out(count, seed, count), NO_EXAMPLES)


class Journal:
    """Its step is the budget's. `draws` is the most held-out examples to take from a spec."""

    def __init__(
        self,
        data: Dataset,
        seed: int,
        budget: Budget,
        saver: Saver | None,
        log: Log | None,
        draws: int | None = None,
    ) -> None:
        self.data, self.seed, self.budget, self.draws = data, seed, budget, draws
        self.saver, self.log = saver, log
        self.held_out = monitored(data, seed, min(MONITORED, draws or MONITORED))
        self.records: list[dict[str, Any]] = []
        self.saved_at = -math.inf

    def load(self, saved: Mapping[str, Any]) -> None:
        """Go on from a result's record."""
        self.records = [dict.fromkeys(COLUMNS) | record for record in saved.get("history", ())]
        if self.log:
            self.log.resume(self.records)

    @property
    def wants_record(self) -> bool:
        return bool(self.budget.steps >= RECORDS_GROWTH * self.records[-1]["step"])

    def record(self, program: LearnedProgram, loss: float | None, **others: Any) -> None:
        """It takes the place of an earlier record of the same step, but keeps its loss."""
        if self.records and self.records[-1]["step"] == self.budget.steps:
            loss = self.records.pop()["loss"]
        score = program.score([self.held_out])
        record = {"step": self.budget.steps, "loss": loss}
        record["accuracy"] = score.accuracy if score.examples else None
        if program.task.program.has_real_output:
            record |= {name: getattr(score, name) for name in REAL_MEASURES}
        self.records.append(dict.fromkeys(COLUMNS) | record | {"watched": {}} | others)

    def update_log(self) -> None:
        if self.log:
            self.log.checkpoint(self.records)

    def report(self, remarks: list[str], **measures: Any) -> None:
        """With the latest record's held-out measures."""
        record = self.records[-1]
        measures |= {name: record.get(name) for name in ("held_out_loss", "accuracy", "r2")}
        words = [
            form.format(measures[name])
            for name, form in (REAL_WORDS if "r2" in record else WORDS).items()
            if measures.get(name) is not None
        ]
        words += [f"{name} {share:.0%}" for name, share in record["watched"].items()]
        self.budget.report(", ".join(words + remarks), **measures)

    def result(self, program: LearnedProgram, method: str) -> Result:
        """As it stands, with no scores."""
        budget, evidence = self.budget, program.as_trained(program.unchecked())
        return Result(
            program,
            evidence,
            method,
            budget.seconds,
            budget.steps,
            interrupted=budget.interrupted,
            history=self.records,
        )

    @property
    def wants_checkpoint(self) -> bool:
        return bool(self.saver) and self.budget.seconds - self.saved_at >= SECONDS_BETWEEN_SAVES

    def checkpoint(self, result: Result, state: Archive | None) -> None:
        if self.saver:
            self.saver.checkpoint(result.program, result.record(), state)
            self.saved_at = self.budget.seconds

    def finish(
        self, result: Result, state: Archive | None, trained_on: Callable[[], Examples]
    ) -> Result:
        """Score it and save it. With nothing held out, the evidence is of `trained_on`."""
        program, shown = result.program, self.held_out
        held_out, evidence = score_held_out(program, self.data, self.seed, self.draws)
        if not held_out.test:
            shown = trained_on()
            evidence = scored(program, program.score([shown]), self.data, exact=False)
        result = replace(
            result,
            evidence=program.as_trained(evidence),
            held_out=held_out,
            seconds=self.budget.seconds,
            sample=shown[:SHOWN_EXAMPLES],
        )
        if self.saver:
            self.saver.save(program, result.record(), state)
        if self.log:
            self.log.write(self.records)
        return result
