"""Whole `terpy solve` commands on needles and on very large tasks: how soon each one ends.

Any arguments are the methods to run.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import print_table, run_python

KEY = [(n * n + n // 3) % 2 for n in range(40)]
TIMEOUT = 2
TASKS = {
    "a needle in 2^40": f"""const KEY = {KEY}
input x: bool[40]
output y: bool
y = choose(false, all([x[39 - i] == KEY[39 - i] for i in range(40)]))
spec: y = x == KEY""",
    "a needle among four numbers": """input a, b, c, d: int(1024)
output y: bool
y = choose(false, d == 77 and c == 901 and b == 333 and a == 512)
spec: y = a == 512 and b == 333 and c == 901 and d == 77""",
    "a million unknowns, 65,536 read": """input x: int(65536)
output y: int(4)
param t: int(4)[1000000]
y = t[x]
spec: y = x * x // 7 % 4""",
    "a million unknowns, all read": """output y: bool
param t: bool[1000000]
y = all(t)
example -> y = true""",
    "a million unknowns and outputs": """output y: bool[1000000]
param t: bool[1000000]
y = t
spec: y = 1""",
    "a long loop": 'use "block_list_k.terpy" with STEPS = 600',
    "a hard proof": """input x: int(64)[24]
output y: int(64)
var total: int(64) = 0
for i in range(24): total = (total + x[i * 7 % 24]) % 64
y = (total + choose(0, 1)) % 64
spec:
    y = 0
    for i in range(24): y = (y + x[i]) % 64""",
}


def rows(path: Path, methods: list[str]) -> Iterator[tuple[object, ...]]:
    for name, source in TASKS.items():
        path.write_text(source)
        for method in methods:
            command = f"-m terpy solve {path} --json --timeout {TIMEOUT} --method {method}"
            seconds, peak, output = run_python(*command.split())
            result = json.loads(output)
            evidence = result["evidence"]
            check = ", ".join(filter(None, [evidence["how"], evidence["cut_short"]]))
            yield name, method, result["status"], check, result["seconds"], seconds, peak


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = ["task", "method", "status", "check", "`solve` s", "whole command s", "peak GB"]
        print_table(header, rows(Path(folder, "task.terpy"), sys.argv[1:] or ["auto"]))
