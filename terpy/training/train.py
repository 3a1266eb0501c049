"""`train`: fit networks and a program together, to data that may be noisy."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from terpy.data.readers import ExampleSource
from terpy.errors import TerpyError
from terpy.files import as_path
from terpy.language.admission import check_sizes
from terpy.loading import Task, as_task
from terpy.relaxed.net_sources import NetSource, NetSources
from terpy.result.result import Result
from terpy.result.saving import Saver, files_read
from terpy.runtime.budget import Budget, Reporter
from terpy.runtime.hardware import Hardware
from terpy.runtime.options import SAMPLES, InferenceOptions, as_seed
from terpy.runtime.overhead import uncharged
from terpy.runtime.ranks import current_group
from terpy.search.solve import stating
from terpy.spec.dataset import PoolSources
from terpy.training.annealing import annealed, is_annealed
from terpy.training.checkpoints import Checkpoint
from terpy.training.job import Job
from terpy.training.log import Log
from terpy.training.options import DataOptions, Where, network_rates
from terpy.training.plan import PlanOptions


def train(
    task: Task | Where,
    examples: ExampleSource | None = None,
    *,
    method: str = "auto",
    inference: str | None = None,
    samples: int | None = None,
    seed: int | None = 0,
    timeout: float | None = None,
    steps: int | None = None,
    epochs: int | None = None,
    lr: float | None = None,
    restarts: int | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    test: ExampleSource | None = None,
    rename: Mapping[str, str] | None = None,
    pools: PoolSources | None = None,
    nets: Mapping[str, NetSource] | None = None,
    freeze: Collection[str] = (),
    watch: Sequence[Result] = (),
    save: Where | None = None,
    log: Where | None = None,
    force: bool = False,
    resume: Where | None = None,
    progress: Reporter | None = None,
) -> Result:
    """Train until it stops improving, and score the discrete program on held-out examples.

    A task with no networks is annealed, unless an option asks for a gradient.
    `examples` may also be a `DataLoader` or a generator of batches. The programs in `watch` are
    scored as training goes on, on the networks that they share with this task by name.
    A run to `resume` keeps its settings, and one that is given here must be the same.

    >>> train("digit_addition", steps=2).status
    'trained'
    """
    budget, task, ranks = Budget(timeout, steps, progress), as_task(task), current_group()
    options = InferenceOptions(
        "auto" if inference is None else inference, SAMPLES if samples is None else samples
    )
    wanted = PlanOptions(method, as_seed(seed), restarts, batch_size, options, lr, epochs)
    save, log, resume = (
        None if path is None else as_path(path, name)
        for name, path in (("save", save), ("log", log), ("resume", resume))
    )
    hardware = Hardware.of(device, threads)
    networks = NetSources.of(task.program, nets or {})
    rates = network_rates(task.program, networks, freeze)
    check_sizes(task.program, replaced_nets=networks.modules)
    sources = DataOptions.of(task.program, examples, test, rename, pools)
    inputs = [*sources.sources(), *networks.files()]
    saver = None if save is None else Saver(save, task, inputs, force, resume, rename)
    read = files_read(task, [*inputs, resume], rename)
    curves = None if log is None else _log(log, save, read, force)
    checkpoint = None if resume is None else Checkpoint.read(resume, task)
    if checkpoint:
        checkpoint.require_settings(
            freeze,
            method=None if method == "auto" else method,
            seed=seed or None,
            restarts=restarts,
            batch_size=batch_size,
            inference=inference,
            samples=samples,
            lr=lr,
        )
        task = task.resized(checkpoint.capacity)
    data, loader = sources.read(task.program, [result.program.task.program for result in watch])
    if examples is not None:
        task = stating(task, data.examples)

    job = Job(task, data, wanted, budget, hardware, ranks, saver, curves, checkpoint)
    for_gradients = {"epochs": epochs, "batch_size": batch_size, "lr": lr, "samples": samples}
    others = {"inference": inference, "watch": watch or None, "a loader": loader}
    if is_annealed(job, for_gradients | others):
        return annealed(job)
    with uncharged():
        from terpy.training.gradient import by_gradient

    return by_gradient(job, loader, networks, rates, watch, sources)


def _log(path: Path, save: Path | None, inputs: Iterable[Path], force: bool) -> Log:
    if save is not None and os.path.realpath(save) == os.path.realpath(path):
        raise TerpyError(f"the model and the log cannot both be saved as {path}")
    return Log(path, inputs, force)
