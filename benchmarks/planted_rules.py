"""The rule learner on planted problems, each on one thread, by balanced accuracy on fresh rows.

python benchmarks/planted_rules.py FIRST_SEED COUNT [--ripper] [--stages] [--jobs N]
"""

import argparse
import signal
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
from planted_problems import Problem, planted_problem
from rules import STAGES, stage, warm_up
from timing import print_table

from terpy.rules import learn_rules

RIPPER_SECONDS = 120
GOAL = 99.5


def terpy(problem: Problem, name: str) -> list[float]:
    table = problem.table.assign(y=problem.labels)
    with stage(name) as options:
        start = time.perf_counter()
        rules = learn_rules(table, "y", threads=1, **options)
        seconds = time.perf_counter() - start
    return [problem.balanced_accuracy(lambda x: np.equal(rules.predict(x), "True")), seconds]


def ripper(problem: Problem) -> list[float]:
    """wittgenstein's defaults, told which class the rules are for."""
    from wittgenstein import RIPPER

    def stop(*_: object) -> None:
        raise TimeoutError

    warnings.filterwarnings("ignore", module="wittgenstein")
    model, table = RIPPER(random_state=0), problem.table.assign(y=problem.labels)
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(RIPPER_SECONDS)
    start = time.perf_counter()
    try:
        model.fit(table, class_feat="y", pos_class=True)
    except TimeoutError:
        return [np.nan, RIPPER_SECONDS]
    finally:
        signal.alarm(0)
    seconds = time.perf_counter() - start
    return [problem.balanced_accuracy(lambda x: np.array(model.predict(x))), seconds]


def measure(learners: dict[str, Callable[[Problem], list[float]]], seed: int) -> list[object]:
    problem = planted_problem(seed)
    return [seed, *problem.describe(), *(x for each in learners.values() for x in each(problem))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--ripper", action="store_true")
    parser.add_argument("--stages", action="store_true")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    learners = {name: partial(terpy, name=name) for name in (STAGES if args.stages else ["all"])}
    learners |= {"RIPPER": ripper} if args.ripper else {}
    header = ["seed", "kind", "size", "rules / literals", "noise %", "positive %"]
    header += [f"{name}: {unit}" for name in learners for unit in "%s"]
    rows = []
    with ProcessPoolExecutor(args.jobs, get_context("spawn"), warm_up) as pool:
        found = pool.map(partial(measure, learners), range(args.first, args.first + args.count))
        print_table(header, (rows.append(row) or row for row in found))
    table = pd.DataFrame(rows, columns=header)
    for name in learners:
        right, seconds = table[f"{name}: %"], table[f"{name}: s"]
        print(
            f"{name}: {(right >= GOAL).sum()} of {len(right)} at {GOAL}%; mean {right.mean():.2f}%,"
            f" worst {right.min():.2f}%; {seconds.median():.1f} s, at most {seconds.max():.1f}"
        )


if __name__ == "__main__":
    main()
