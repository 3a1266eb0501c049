"""The commands on 64-bit integers."""

import json
from pathlib import Path

KEY = 2**63 + 12345
TASK = f"""type Word = int(2 ** 64)
input a: Word
output y: Word
y = (a + choose(Word)) % 2 ** 64
spec: y = (a + {KEY}) % 2 ** 64
"""


def test_a_wide_task_is_checked_explained_sampled_solved_run_and_tested(terpy):
    Path("add.terpy").write_text(TASK)
    terpy("check add.terpy")
    assert "1 choice, about 10^19.3 programs" in terpy("explain add.terpy")
    terpy("sample add.terpy --save words.csv")
    assert str(KEY) in terpy("solve add.terpy --examples words.csv --save model.safetensors")
    assert "verified" in terpy("test model.safetensors")
    drawn = [json.loads(line) for line in terpy("sample add.terpy").splitlines()]
    runs = terpy("run model.safetensors --examples words.csv --explain").splitlines()
    assert [json.loads(line)["y"] for line in runs] == [(row["a"] + KEY) % 2**64 for row in drawn]
