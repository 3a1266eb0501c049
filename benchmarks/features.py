"""Every feature through Python and through the command line, at a usual size and at ten times it.

A part whose time grows by much more than ten times is out of line with its job. Each argument is
part of the name of rows to run: `features.py "run 10,000" SyGuS`.

A case takes a scratch folder and how many times the usual size. It gives a Python call, and the
command that does the same, which is empty if there is none.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import features_data
import features_programs
import features_search
from timing import print_table, run_python, seconds_each

CASES = features_programs.CASES | features_search.CASES | features_data.CASES


def rows(folder: Path, wanted: list[str]) -> Iterator[tuple[object, ...]]:
    yield "start-up", "", "", "", run_python("-m", "terpy", "tasks")[0], ""
    for name, case in CASES.items():
        if wanted and not any(part in name for part in wanted):
            continue
        python, command = [], []
        for times in (1, 10):
            call, arguments = case(folder, times)
            python.append(seconds_each(call, 0.2, least=1))
            command.append(run_python("-m", "terpy", *arguments.split())[0] if arguments else "")
        yield name, 1000 * python[0], 1000 * python[1], python[1] / python[0], *command


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = ["", "Python ms", "10× ms", "growth", "command s", "10× s"]
        print_table(header, rows(Path(scratch), sys.argv[1:]))
