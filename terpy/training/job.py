"""A call of `train`, with its options checked and its files read, before a method takes it up."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from terpy.errors import TerpyError
from terpy.result.saving import Saver
from terpy.runtime.budget import Budget, StoppedError
from terpy.runtime.hardware import Hardware
from terpy.runtime.ranks import ProcessGroup
from terpy.spec.dataset import Dataset
from terpy.task import Task
from terpy.training.checkpoints import Checkpoint
from terpy.training.journal import Journal
from terpy.training.log import Log
from terpy.training.plan import Plan, PlanOptions, digest_of, hold_out_some


@dataclass(frozen=True)
class Job:
    task: Task
    data: Dataset
    wanted: PlanOptions
    budget: Budget
    hardware: Hardware
    ranks: ProcessGroup
    saver: Saver | None
    log: Log | None
    checkpoint: Checkpoint | None

    def settle(self, fresh: Plan) -> Plan:
        """The plan to follow, which is the saved one if there is one. This holds examples out."""
        saved, plan = self.checkpoint, fresh
        if saved:
            plan = replace(saved.plan, epochs=fresh.epochs or saved.plan.epochs)
        hold_out_some(self.data, plan.seed)
        plan = replace(plan, digest=digest_of(self.data) if self.saver or saved else None)
        if saved:
            saved.require_data(fresh.data, plan.digest)
        return plan

    def journal(self, plan: Plan, draws: int | None = None) -> Journal:
        """Every rank gets one, but only the first rank's saves the model and the log."""
        saver, log = (self.saver, self.log) if self.ranks.rank == 0 else (None, None)
        journal = Journal(self.data, plan.seed, self.budget, saver, log, draws)
        if self.checkpoint:
            with self.checkpoint.opened() as record:
                journal.load(record)
        return journal

    @contextmanager
    def building(self) -> Iterator[None]:
        """Around what must be built before any step. If one rank's time runs out, all give up."""
        done = False

        def interrupt() -> None:
            # The spec keeps this function, and must still give draws once the time is out.
            if not done:
                self.budget.check()

        self.data.interrupt = interrupt
        with suppress(StoppedError):
            yield
            done = True
        if not all(self.ranks.gather(done)):
            raise TerpyError("time ran out while building the circuit; raise --timeout")
