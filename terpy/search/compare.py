"""`compare`: methods side by side, over many seeds."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from statistics import median
from typing import Any

from terpy.loading import Task, as_task
from terpy.runtime.budget import Progress, Reporter
from terpy.runtime.options import as_seed
from terpy.runtime.ranks import ProcessGroup, current_group
from terpy.search.methods import WITHOUT_GRADIENT, check_method, gradient_methods
from terpy.search.solve import solve


@dataclass(frozen=True)
class Trial:
    task: str
    method: str
    seed: int
    status: str
    seconds: float
    steps: int

    @property
    def solved(self) -> bool:
        return self.status in ("verified", "fits")


@dataclass(frozen=True)
class Comparison:
    trials: tuple[Trial, ...]

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(trial.task for trial in self.trials))

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(trial.method for trial in self.trials))

    def times(self, task: str, method: str) -> list[float]:
        """The seconds of each run; infinity for one that did not solve the task."""
        runs = [trial for trial in self.trials if (trial.task, trial.method) == (task, method)]
        return [trial.seconds if trial.solved else math.inf for trial in runs]

    def summary(self) -> list[dict[str, Any]]:
        """The median counts unsolved runs too, so it is None unless most runs solve the task."""
        rows = []
        for task, method in product(self.tasks, self.methods):
            if times := self.times(task, method):
                middle = median(times) if median(times) < math.inf else None
                counts = {"runs": len(times), "solved": sum(map(math.isfinite, times))}
                rows.append({"task": task, "method": method, **counts, "median_seconds": middle})
        return rows

    def to_json(self) -> dict[str, Any]:
        return {"summary": self.summary(), "runs": [asdict(trial) for trial in self.trials]}

    def __str__(self) -> str:
        width = max(map(len, ["task", *self.tasks]))
        lines = [f"{'task':<{width}}  {'method':<17}  solved  median seconds"]
        for row in self.summary():
            seconds = "-" if row["median_seconds"] is None else f"{row['median_seconds']:.2f}"
            share = f"{row['solved']}/{row['runs']}"
            lines.append(f"{row['task']:<{width}}  {row['method']:<17}  {share:>6}  {seconds:>14}")
        return "\n".join(lines)


def compare(
    tasks: Sequence[Task | str],
    methods: Sequence[str] | None = None,
    *,
    seeds: Iterable[int] = range(5),
    progress: Reporter | None = None,
    **options: Any,
) -> Comparison:
    """Solve each task by each method with each seed. The options are `solve`'s.

    Imports and lowering are kept out of the times. Ctrl-C gives the runs so far.

    >>> compare(["turing_invert"], ["anneal"], seeds=[0, 1]).summary()[0]["solved"]
    2
    """
    loaded, ranks, began = [as_task(task) for task in tasks], current_group(), time.monotonic()
    if methods is None:
        on_cpu = str(options.get("device", "cpu")) == "cpu"
        others = [name for name in WITHOUT_GRADIENT if on_cpu]
        methods = ["auto", *gradient_methods(), *others]
    for method in methods:
        check_method(method)
    alike = len({task.name for task in loaded}) < len(loaded)
    names = [f"{task.name} ({n})" if alike else task.name for n, task in enumerate(loaded, 1)]
    jobs = list(enumerate(product(zip(names, loaded, strict=True), methods, map(as_seed, seeds))))
    mine, done, warm = jobs[ranks.rank :: ranks.size], list[tuple[Any, ...]](), set[str]()
    # A generator gives its examples once, and every run needs them.
    options = {key: list(v) if isinstance(v, Iterator) else v for key, v in options.items()}
    warming: dict[str, Any] = options | {"steps": 1}
    try:
        for position, ((name, task), method, seed) in mine:
            if progress:
                seconds, share = time.monotonic() - began, len(done) / len(mine)
                progress(Progress(seconds, len(done), share, f"{name}, {method}, seed {seed}"))
            if not {name, method} <= warm:
                if solve(task, method, ranks=ProcessGroup(), **warming).interrupted:
                    break
                warm |= {name, method}
            result = solve(task, method, seed=seed, ranks=ProcessGroup(), **options)
            if result.interrupted:
                break
            done.append((position, name, method, seed, result.status, result.seconds, result.steps))
    except KeyboardInterrupt:
        pass
    rows = sorted(tuple(row) for rows in ranks.gather(done) for row in rows)
    return Comparison(tuple(Trial(*row[1:]) for row in rows))
