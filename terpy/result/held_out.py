"""A program's scores on held-out examples, and its networks' on held-out images."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from terpy.runtime.budget import Budget
from terpy.spec.dataset import Dataset
from terpy.verify.evidence import Evidence, Failure
from terpy.verify.learned import LearnedProgram
from terpy.verify.verifier import scored

DRAWS = (200, 2000)
MOST_TENSORS = 30_000
"""Within DRAWS, as many as hold about so many tensors: a few seconds of the networks' time."""


@dataclass(frozen=True)
class HeldOut:
    test: dict[str, Any] | None = None
    mean_absolute_error: float | None = None
    nets: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    r2: float | None = None


def score_held_out(
    program: LearnedProgram,
    data: Dataset,
    seed: int,
    count: int | None = None,
    budget: Budget | None = None,
    exact: bool = False,
) -> tuple[HeldOut, Evidence]:
    """The scores, and the same as evidence. Unless `exact`, its status is `trained`."""
    count = count or int(np.clip(MOST_TENSORS // max(1, program.tensor_count), *DRAWS))
    score, nets = program.score(data.held_out(count, seed), budget), {}
    if program.networks and (data.has_spec or data.pool_sources):
        from terpy.result.net_scores import net_scores  # networkx is slow to import.

        nets = net_scores(program, data.pools)
    test = {"examples": score.examples, "accuracy": score.accuracy} if score.examples else None
    if test and score.is_real:
        test["faults"] = score.faults
    held_out = HeldOut(test, score.mean_absolute_error, nets, score.failures, score.r2)
    return held_out, scored(program, score, data, exact)
