"""The gradient stage: train a DNF on each sample, and collect the rules that it passes through."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from terpy.nn.dnf import DNF
from terpy.nn.training import optimizer
from terpy.rules.literals import Rule
from terpy.rules.questions import Questions
from terpy.rules.sample import Sample
from terpy.runtime.budget import Budget, StoppedError

BATCH = 96
MOST_QUESTIONS = 128
"""A step's time grows with them, and a later round asks others."""
STEPS_BETWEEN_COLLECTIONS = 32
NOISE_RATE = 5e-4
SIZE_PENALTY = 3e-5
FORGIVENESS = 0.3
"""Added to the chance of the right class, so that a mislabelled row has a bounded loss."""


class Run:
    """One restart on one sample: the questions that it asks, and the rules that it has had."""

    def __init__(self, sample: Sample, questions: Questions) -> None:
        self.sample, self.questions = sample, questions
        self.rules: set[Rule] = set()
        wanted, sides = sample.wanted[sample.rows], np.array(sample.counts) + 1e-9
        # A rare class gets more than its share of the batch, or no rule would ever find it.
        odds = np.clip((sides[1] / sides[0]) ** 0.5, 1 / 7, 7)
        self.chances = (sample.weights[sample.rows] * np.take([1, odds] / sides, wanted)).cumsum()

    def batches(self, random: np.random.Generator) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Until the next collection."""
        draws = random.random((STEPS_BETWEEN_COLLECTIONS, BATCH)) * self.chances[-1]
        rows = self.sample.rows[np.searchsorted(self.chances, draws)]
        return self.questions.answers(rows), self.sample.wanted[rows]


class Proposer:
    def __init__(self, method: str, seed: int, device: str, budget: Budget) -> None:
        self.method, self.budget = method, budget
        self.generator = torch.Generator(device).manual_seed(seed)
        self.random = np.random.default_rng(seed)

    @torch.inference_mode(False)
    @torch.enable_grad()
    def rules(self, samples: Sequence[Sample], steps: int) -> list[set[Rule]]:
        """For each sample. All are trained at once, as the restarts of one block."""
        every, budget = Questions.of(samples[0].features), self.budget
        runs = [Run(sample, every.most_telling(sample, MOST_QUESTIONS)) for sample in samples]
        inputs = len(runs[0].questions)
        # Spare rules help, and are cheap where there are few questions.
        rules = min(max(24, 2048 // inputs), 64)
        model = DNF(inputs, rules, self.method, restarts=len(runs), generator=self.generator)
        model.to(self.generator.device)
        update = optimizer(model, NOISE_RATE)

        def collect() -> None:
            for position, run in enumerate(runs):
                run.rules.update(map(run.questions.rule, model.rules(position)))

        def costs() -> Tensor:
            # Checked here because one step of some methods runs the model thousands of times.
            budget.check()
            output, size = model.output_and_size(x)
            return SIZE_PENALTY * size - torch.log(1 + FORGIVENESS - (output - y).abs()).mean(-1)

        with suppress(StoppedError):
            for done in range(0, steps, STEPS_BETWEEN_COLLECTIONS):
                if done:
                    collect()
                parts = zip(*(run.batches(self.random) for run in runs), strict=True)
                xs, ys = (torch.from_numpy(np.stack(p, 1)).to(self.generator.device) for p in parts)
                for x, y in zip(xs[: steps - done], ys.float(), strict=False):  # noqa: B007
                    update.zero_grad()
                    model.estimator.loss(costs).backward()
                    update.step()
                    budget.steps += 1
                    budget.report("learning rules")
        collect()
        return [run.rules for run in runs]
