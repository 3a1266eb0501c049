"""The same searches and training runs on a card and on the CPU of its machine."""

import argparse
from collections.abc import Iterator

from timing import print_table

import terpy
from terpy.runtime.budget import Progress

SEARCHED = ["turing_decrement", "two_bit_adder", "block_decrement", "assembly_list_k"]
TRAINED = [("maze", {}), ("digit_sum", {}), ("digit_sum", {"batch_size": 128})]
TRAINING_STEPS = 100


def searches(device: str, threads: int, tasks: list[str], seeds: int) -> Iterator[list[object]]:
    for task in tasks:
        options = {"device": device, "threads": threads, "timeout": 20}
        comparison = terpy.compare([task], ["gumbel"], seeds=range(seeds), **options)
        times = sorted(comparison.times(task, "gumbel"))
        yield [task, ", ".join(f"{seconds:.2f}" for seconds in times)]


def trainings(device: str, threads: int) -> Iterator[list[object]]:
    for task, options in TRAINED:
        notes = list[Progress]()
        place = {"device": device, "threads": threads, "progress": notes.append}
        terpy.train(task, steps=TRAINING_STEPS, **place, **options)
        # The first steps build the kernels.
        first, last = notes[len(notes) // 2 - 1], notes[-1]
        pace = (last.seconds - first.seconds) / (last.steps - first.steps)
        yield [task, options.get("batch_size", "default"), 1000 * pace]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["solve", "train"])
    parser.add_argument("tasks", nargs="*", default=SEARCHED, help="to solve")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if options.job == "solve":
        rows = searches(options.device, options.threads, options.tasks, options.seeds)
        print_table(["task", "seconds, by seed"], rows)
    else:
        print_table(["task", "batch", "ms a step"], trainings(options.device, options.threads))


if __name__ == "__main__":
    main()
