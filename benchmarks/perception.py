"""Train a perception task on real pools, and score its discrete program on held-out images.

FOLDER holds digits.npz, operators.npz and signs.npz; docs/pools.md says how to make them.
"""

import argparse
import resource
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from timing import print_table

import terpy
from terpy.data.examples import Examples
from terpy.language import limits
from terpy.relaxed.networks import tensor_places
from terpy.spec.dataset import Dataset
from terpy.verify.learned import LearnedProgram

LARGER = {
    "maze": {"WIDTH": 10, "HEIGHT": 10, "LONGEST": 30},
    "math": {"DIGITS": 16, "SHORTEST": 16},
    "shortest_path": {"N": 5},
}


class PerfectReader:
    """Stands in for the networks, with the true labels under each network's own relabelling."""

    def __init__(self, result: terpy.Result) -> None:
        self.places = tensor_places(result.program.task.program)
        self.values = {name: net["relabelling"] for name, net in result.nets.items()}

    def reader(self, drawn: Examples) -> Callable[..., int]:
        def read(row, net, number):
            name, cell = self.places[number]
            values = self.values[net.name]
            return values[drawn.columns[name][row].flat[cell] % limits.VALUES % len(values)]

        return read


def is_right(result: terpy.Result, pools: dict[str, Path]) -> bool:
    """Whether the program is right on 2,000 draws when every image is read right."""
    task = result.program.task
    drawn = Dataset(task.program, pools=pools).spec.draw(2000, np.random.default_rng(0))
    perfect = LearnedProgram(task, result.program.candidate, PerfectReader(result))
    return perfect.score([drawn]).accuracy == 1


def scores(result: terpy.Result) -> list[object]:
    error = result.mean_absolute_error
    return [100 * result.test["accuracy"], "" if error is None else error]


def rows(options: argparse.Namespace) -> Iterator[list[object]]:
    task = terpy.load(options.task, **dict(item.split("=") for item in options.set))
    pools = {pool.name: options.folder / f"{pool.name}.npz" for pool in task.program.pools}
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "model.safetensors")
            given = {name: getattr(options, name) for name in ("threads", "timeout", "inference")}
            result = terpy.train(task, pools=pools, seed=seed, save=saved, **given)
            last, larger = result, ["", ""]
            if options.task in LARGER:
                last = terpy.score(
                    terpy.restore(saved, **LARGER[options.task]), pools=pools, count=500
                )
                larger = scores(last)
        right = is_right(last, pools) if result.nets else ""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        yield [seed, result.seconds, result.steps, right, *scores(result), *larger, peak]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("task")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--threads", type=int)
    parser.add_argument("--timeout", type=float)
    parser.add_argument("--inference")
    header = ["seed", "s", "steps", "right program", "%", "error", "larger %", "larger error", "GB"]
    print_table(header, rows(parser.parse_args()))


if __name__ == "__main__":
    main()
