"""Setting up a run that trains by gradient. Only this half of `train` needs torch."""

from collections.abc import Mapping, Sequence

import torch

from terpy.data.loaders import Batches
from terpy.relaxed.module import TaskModule
from terpy.relaxed.net_sources import NetSources
from terpy.result.result import Result
from terpy.runtime.ranks import ProcessGroup
from terpy.spec.dataset import Dataset
from terpy.training.batch_sources import (
    BatchSource,
    LoaderSource,
    ShuffledSource,
    SpecSource,
    steps_in,
)
from terpy.training.global_generators import forked
from terpy.training.history import History, Watched
from terpy.training.job import Job
from terpy.training.options import DataOptions
from terpy.training.plan import Plan
from terpy.training.run import Run
from terpy.training.state import load_state
from terpy.training.trainer import Trainer


@torch.inference_mode(False)
@torch.enable_grad()
def by_gradient(
    job: Job,
    loader: Batches | None,
    networks: NetSources,
    rates: Mapping[str, float],
    watch: Sequence[Result],
    sources: DataOptions,
) -> Result:
    task, data, budget, hardware = job.task, job.data, job.budget, job.hardware
    with job.building():
        task.lowered(data.interrupt)
        _ = data.has_spec and data.spec
    plan = job.settle(job.wanted.plan(task.lowered(), dict(rates), data))
    source = _batch_source(data, loader, plan, job.ranks)
    if plan.epochs:
        budget.most_steps = min(budget.most_steps, steps_in(plan.epochs, source))

    with hardware.in_torch(), forked(torch.device(hardware.device), plan.seed):
        modules, place = networks.modules, hardware.device
        model = TaskModule(
            task, plan.method, plan.restarts, modules, plan.seed, place, plan.inference_options
        ).train()
        networks.load_into(model.nets)
        watched = [
            Watched.of(result, model.nets, sources.pools_of(result.program.task.program), plan.seed)
            for result in watch
        ]
        history = History(model, job.journal(plan), watched, plan.batch_size)
        with model.nets.frozen(plan.frozen):
            trainer = Trainer(model, source, job.ranks, plan)
            if job.checkpoint:
                load_state(trainer, history, job.checkpoint)
            result = Run(trainer, history).run()
    model.eval()
    return result


def _batch_source(
    data: Dataset, loader: Batches | None, plan: Plan, ranks: ProcessGroup
) -> BatchSource:
    size = max(1, plan.batch_size // ranks.size)
    if loader:
        return LoaderSource(loader)
    if data.has_spec:
        return SpecSource(data, size, plan.seed, ranks)
    return ShuffledSource(data.examples, size, plan.seed, ranks)
