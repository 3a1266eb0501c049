"""The loop of training by gradient: steps, checks and growth."""

import logging
from dataclasses import replace

from terpy.data.archive import Archive
from terpy.data.examples import concatenated
from terpy.errors import TerpyError
from terpy.result.result import Result
from terpy.runtime.budget import StoppedError
from terpy.runtime.overhead import uncharged
from terpy.runtime.signals import deferred_interrupt
from terpy.spec.dataset import Dataset
from terpy.training.growth import doubled
from terpy.training.history import History
from terpy.training.plateau import CHECK_EVERY
from terpy.training.pruning import pruned, pruning_examples
from terpy.training.reuse import reusing
from terpy.training.state import to_archive
from terpy.training.trainer import Trainer
from terpy.verify.learned import LearnedProgram

LOG = logging.getLogger(__name__)


class Run:
    def __init__(self, trainer: Trainer, history: History) -> None:
        self.trainer, self.plan, self.history = trainer, trainer.plan, history
        self.journal, self.budget = history.journal, history.journal.budget
        self.budget.steps = trainer.steps
        self.loss: float | None = None
        """The best restart's mean over the latest steps."""

    def run(self) -> Result:
        trainer, history, data = self.trainer, self.history, self.journal.data
        if not self.journal.records:
            history.record(trainer, None)
        self.journal.update_log()
        with deferred_interrupt(self.budget):
            self._take_steps()
            # Choosing the best is no part of the run's course, so a resumed run must not see it.
            state = self._state()
            trainer.choose_best()
            history.note_chances(trainer.steps)
            # Scoring may take long, and a second Ctrl-C would end it.
            self._checkpoint(state)
            program = self._polished(self._simplest(data), data)
        history.record(trainer, self.loss)
        return self.journal.finish(
            self._result(program),
            state,
            lambda: data.examples or concatenated(trainer.ranking_batches),
        )

    def _take_steps(self) -> None:
        trainer, history, budget = self.trainer, self.history, self.budget
        stop = False
        while not stop and budget.steps_left > 0 and trainer.steps < trainer.schedule.last_step:
            if trainer.growth.is_due and not self._grow():
                return
            if history.wants_chances(trainer.steps):
                history.note_chances(trainer.steps)
            stop = trainer.step(budget.spent)
            budget.steps = trainer.steps
            self.loss = trainer.recent_loss()
            if trainer.steps % CHECK_EVERY == 0:
                self._check()
            self._report()

    def _grow(self) -> bool:
        """Whether the run goes on. All ranks grow, or none."""
        trainer, task = self.trainer, self.trainer.model.task
        capacity, batch = doubled(task.program), trainer.source.batch(trainer.steps)
        larger, refusal, stopped = None, "", False
        try:
            task = task.resized(capacity)
            task.lowered(self.budget.check)
            larger = trainer.larger(task, batch)
        except TerpyError as error:
            refusal = str(error)
        except StoppedError:
            stopped = True
        if any(trainer.ranks.gather(stopped)):
            return False
        if refusal := max(trainer.ranks.gather(refusal)):
            trainer.growth.give_up()
            if trainer.ranks.rank == 0:
                LOG.warning(f"training goes on without size {capacity.levels}: {refusal}")
        elif larger:
            trainer.grow(larger)
            self.history.follow(larger)
        return True

    def _report(self) -> None:
        trainer, levels = self.trainer, self.trainer.model.task.program.capacity.levels
        remarks = [f"size up to {levels}"] * bool(levels) + [f"{trainer.inference} inference"]
        self.journal.report(
            remarks, loss=self.loss, lr=trainer.lr, epoch=trainer.epoch, inference=trainer.inference
        )

    def _check(self) -> None:
        self.loss = self.trainer.check()
        if self.journal.wants_record:
            self.history.record(self.trainer, self.loss)
            self.journal.update_log()
        if self.journal.wants_checkpoint:
            self._checkpoint(self._state())

    def _simplest(self, data: Dataset) -> LearnedProgram:
        """The best restart's program, or one that does as well and is smaller or reuses more."""
        trainer, model = self.trainer, self.trainer.model
        program = model.program(trainer.best)
        if not model.task.program.grammars:
            return program
        rivals = [*trainer.outgrown, *model.params.whole_candidates(range(model.restarts))]
        program = pruned(program, rivals, pruning_examples(trainer), self.budget)
        if not data.has_spec:
            program = reusing(program, rivals, set(self.plan.frozen), data.examples, self.budget)
        # Each rank has examples of its own.
        agreed = trainer.ranks.gather(program.candidate)[0]
        return LearnedProgram(model.task, agreed, program.networks)

    def _polished(self, program: LearnedProgram, data: Dataset) -> LearnedProgram:
        """Steps leave noise in the real params. With no networks, they can be solved for."""
        trainer = self.trainer
        if program.networks or not trainer.model.params.real_parts:
            return program
        if not self.budget.interrupted:
            with uncharged():
                from terpy.search.fitting.scorer import polished

            given = data.examples if not data.has_spec else None
            program = polished(program, given or pruning_examples(trainer), self.budget)
        return LearnedProgram(program.task, trainer.ranks.gather(program.candidate)[0])

    def _result(self, program: LearnedProgram) -> Result:
        result = self.journal.result(program, self.trainer.model.estimator.name)
        return replace(result, chances=self.history.chances_of(self.trainer.best))

    def _state(self) -> Archive | None:
        return to_archive(self.trainer) if self.journal.saver else None

    def _checkpoint(self, state: Archive | None) -> None:
        if self.journal.saver:
            trainer = self.trainer
            trainer.require_finite()
            self.journal.checkpoint(self._result(trainer.model.program(trainer.best)), state)
