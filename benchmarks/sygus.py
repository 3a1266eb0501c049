"""Whole commands on folders of SyGuS files: terpy on all cores, or cvc5 with a file on each.

It needs `pip install cvc5 z3-solver`. Each run is a line of JSON in `--log`, and one that is there
already is not repeated. z3 checks the answers after the last run.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sygus_peers import checked_size
from timing import print_table

HERE = Path(__file__).parent
QUICK = 10


def run(solver: str, path: Path, timeout: float, log: Path) -> None:
    command = [sys.executable, str(HERE / "sygus_peers.py"), str(path)]
    if solver == "terpy":
        command = [sys.executable, "-m", "terpy", "solve", str(path), "--timeout", str(timeout)]
    began = time.perf_counter()
    try:
        response = subprocess.run(command, capture_output=True, text=True, timeout=timeout).stdout
    except subprocess.TimeoutExpired:
        response = ""
    record = {"file": str(path), "seconds": time.perf_counter() - began, "response": response}
    with log.open("a") as file:
        print(json.dumps(record), file=file)


def records(log: Path) -> dict[Path, dict]:
    lines = log.read_text().splitlines() if log.exists() else []
    return {Path(record["file"]): record for record in map(json.loads, lines)}


def summary(name: str, runs: dict[Path, dict]) -> tuple[object, ...]:
    solved = {path: run for path, run in runs.items() if "define-fun" in run["response"]}
    sizes = [checked_size(path, run["response"]) for path, run in solved.items()] or [0]
    seconds = [run["seconds"] for run in solved.values()] or [0]
    quick = sum(run["seconds"] <= QUICK for run in solved.values())
    medians = statistics.median(seconds), statistics.median(sizes)
    return name, len(runs), quick, len(solved), *medians, max(sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solver", choices=["terpy", "cvc5"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--timeout", type=float, default=QUICK)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--tuned", type=int, default=5, help="report every Nth file apart")
    options = parser.parse_args()
    files = {folder.name: sorted(folder.resolve().glob("*.sl")) for folder in options.folders}
    done = records(options.log)
    pending = [path for paths in files.values() for path in paths if path not in done]
    with ThreadPoolExecutor(1 if options.solver == "terpy" else os.cpu_count()) as pool:
        list(pool.map(lambda p: run(options.solver, p, options.timeout, options.log), pending))

    done, rows = records(options.log), []
    for name, paths in files.items():
        tuned = paths[:: options.tuned]
        others = [path for path in paths if path not in tuned]
        for part, chosen in ((f"every {options.tuned}th", tuned), ("the rest", others)):
            rows.append(summary(f"{name}, {part}", {path: done[path] for path in chosen}))
    header = ["files", f"in {QUICK} s", "in all", "median seconds", "median size", "largest"]
    print_table([options.solver, *header], rows)


if __name__ == "__main__":
    main()
