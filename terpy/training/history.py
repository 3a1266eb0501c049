"""What a run by gradient notes: losses, accuracies, and how firmly its choices are held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from terpy.data.examples import NO_EXAMPLES, Examples
from terpy.errors import TerpyError
from terpy.relaxed.choices import MOST_CHANCES
from terpy.relaxed.module import TaskModule
from terpy.relaxed.networks import Networks
from terpy.result.result import Result
from terpy.spec.dataset import Dataset, PoolSources
from terpy.training.held_out_loss import HeldOutLoss
from terpy.training.journal import MONITORED, Journal, monitored
from terpy.training.trainer import Trainer
from terpy.verify.learned import LearnedProgram

CHANCES_GROWTH = 1.03
"""The ratio of each note's step to the one before, so that a long run's history stays small."""


@dataclass(frozen=True)
class Watched:
    """An earlier program, on the networks that it shares by name with those in training."""

    program: LearnedProgram
    examples: Examples

    @classmethod
    def of(cls, earlier: Result, networks: Networks, pools: PoolSources, seed: int) -> "Watched":
        task, own = earlier.program.task, earlier.program.networks
        modules = own.by_name() if isinstance(own, Networks) else {}
        modules |= {name: net for name, net in networks.by_name().items() if name in modules}
        shared = Networks(task.program, modules, None).to(networks.anchor.device)
        data = Dataset(task.program, pools=pools)
        # A program that learned from given examples may have no pools for its spec to draw from.
        drawable = all(pool.source or pool.name in pools for pool in task.program.pools)
        examples = monitored(data, seed) if drawable or not earlier.sample else NO_EXAMPLES
        if not (examples := examples or data.examples[:MONITORED] or earlier.sample):
            raise TerpyError(f"cannot watch '{task.name}': it has no spec or examples to score on")
        return cls(LearnedProgram(task, earlier.program.candidate, shared), examples)

    def accuracy(self) -> float:
        """With real outputs this is R², from 0 up: a network is seldom within the tolerance."""
        score = self.program.score([self.examples])
        return score.accuracy if score.r2 is None else max(0.0, score.r2)


class History:
    def __init__(
        self, model: TaskModule, journal: Journal, watched: Sequence[Watched], batch_size: int
    ) -> None:
        self.journal, self.watched, self.batch_size = journal, watched, batch_size
        self.follow(model)

    def follow(self, model: TaskModule) -> None:
        """The records go on. The chances start again, since this model has other choices."""
        self.model = model
        self.held_out_loss = HeldOutLoss(model, self.journal.held_out, self.batch_size)
        self.chances: dict[int, Tensor] = {}
        """`[leaves, restarts]`, since any restart may turn out the best."""

    def load(self, saved: Mapping[str, Any]) -> None:
        """Go on from a result's record. Its chances, the best restart's, stand for all of them."""
        for step, chances in saved.get("chances", {}).items():
            self.chances[int(step)] = torch.tensor(chances)[:, None].expand(-1, self.model.restarts)

    def record(self, trainer: Trainer, loss: float | None) -> None:
        self.journal.record(
            self.model.program(trainer.best),
            loss,
            watched={each.program.task.name: each.accuracy() for each in self.watched},
            epoch=trainer.epoch,
            lr=trainer.lr,
            held_out_loss=self.held_out_loss(trainer.best),
        )

    def wants_chances(self, step: int) -> bool:
        return not self.chances or step >= CHANCES_GROWTH * (max(self.chances) + 2)

    def note_chances(self, step: int) -> None:
        leaves = self.model.layout.choices.rows
        if leaves * self.model.restarts > MOST_CHANCES:
            self.chances.clear()
        if leaves <= MOST_CHANCES:
            self.chances[step] = self.model.params.chances().cpu()

    def chances_of(self, restart: int) -> dict[int, list[float]]:
        return {step: chances[:, restart].tolist() for step, chances in self.chances.items()}
