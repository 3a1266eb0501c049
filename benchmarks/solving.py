"""Whole `terpy solve` commands, with default settings, over many seeds."""

import argparse
import json
import re
from statistics import median

from timing import TWELVE, UNTUNED, print_table, run_python

WIDE_DNF = [
    f"planted_dnf BITS=40 PLANTED=10 LITERALS=4 RULES={rules} SEED={formula}"
    for rules in (10, 16)
    for formula in (101, 102, 103, 104)
]
"""The search was tuned on other formulas."""


def measure(task: str, options: argparse.Namespace) -> tuple[object, ...]:
    """`task` is a name or a path, and then any settings."""
    name, *settings = re.split(r" (?=\w+=)", task)
    command = ["-m", "terpy", "solve", name, "--json", "--method", options.method]
    command += [f"--set={setting}" for setting in settings]
    command += ["--timeout", str(options.timeout)]
    runs = [run_python(*command, "--seed", str(seed)) for seed in range(options.seeds)]
    results = [json.loads(output) for _, _, output in runs]
    verified = sum(result["status"] == "verified" for result in results)
    searches = [result["seconds"] for result in results]
    return (
        task,
        f"{verified}/{options.seeds}",
        median(searches),
        max(searches),
        median(seconds for seconds, _, _ in runs),
        max(peak for _, peak, _ in runs),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tasks", nargs="*", default=["twelve"], help="names, twelve, untuned or dnf"
    )
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--timeout", type=float, default=60)
    options = parser.parse_args()
    groups = {"twelve": TWELVE, "untuned": UNTUNED, "dnf": WIDE_DNF}
    tasks = [task for name in options.tasks for task in groups.get(name, [name])]
    rows = []

    def measured():
        for task in tasks:
            rows.append(measure(task, options))
            yield rows[-1]
        yield "sum", "", sum(row[2] for row in rows), "", sum(row[4] for row in rows), ""

    header = ["task", "verified", "median s", "slowest s", "whole command s", "peak GB"]
    print_table(header, measured())


if __name__ == "__main__":
    main()
