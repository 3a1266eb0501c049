"""Two real processes, on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import terpy
from tests.training.small_task import write_files
from tests.training.test_grammars import GROWING

LOOPBACK = {
    "MASTER_ADDR": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


FORMULA = """
input v: tensor(3)
input x: real
output y: real
net size: tensor(3) -> real(0, 3) = mlp(16)
param t: real(-1, 1)
y = size(v) * choose(x, x * x) if x > t else 0
"""
IN_TURN = """
import json, sys
from terpy.cli import main

for arguments in json.loads(sys.argv[1]):
    sys.argv = ["terpy", *arguments, "--json"]
    try:
        main()
    except SystemExit as exit:
        assert not exit.code, arguments
"""


def torchrun(folder, *commands, ranks=2):
    """Each command's JSON. One launch runs them all, since starting takes longer than most."""
    (folder / "in_turn.py").write_text(IN_TURN)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", str(ranks)]
    place = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    command = [*launcher, *place, "in_turn.py", json.dumps(commands)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | LOOPBACK, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert len(lines) == len(commands), "only the first rank prints"
    return list(map(json.loads, lines))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ranks")


@pytest.fixture(scope="module")
def printed(folder):
    task, *pool = write_files(folder)
    (folder / "formula.terpy").write_text(FORMULA)
    (folder / "growing.terpy").write_text(GROWING)
    rng = np.random.default_rng(0)
    v, x = rng.random((500, 3), np.float32), rng.uniform(-2, 2, 500)
    np.savez(folder / "data.npz", v=v, x=x, y=v.sum(1) * x * x * (x > 0.5))
    short = ["--restarts", "8", "--steps", "200"]
    long = ["--restarts", "4", "--steps", "1300", "--save", "model"]
    commands = {
        "solve": ["solve", "planted_dnf", "--method", "anneal"],
        "compare": ["compare", "turing_invert", "--method", "anneal", "--seeds", "3"],
        "train": ["train", task, *pool, *short],
        "formula": ["train", "formula.terpy", "--examples", "data.npz", *short],
        "growing": ["train", "growing.terpy", *pool, *long],
    }
    return dict(zip(commands, torchrun(folder, *commands.values()), strict=True))


def test_solve_shares_counterexamples(printed):
    assert printed["solve"]["status"] == "verified"


def test_compare_shares_out_the_seeds(printed):
    runs = [(run["seed"], run["status"]) for run in printed["compare"]["runs"]]
    assert runs == [(seed, "verified") for seed in range(3)]


def test_train_is_data_parallel(printed):
    assert printed["train"]["test"]["accuracy"] == 1


def test_ranks_learn_a_formula_and_its_constant_together(printed):
    assert printed["formula"]["r2"] > 0.95


def test_ranks_grow_a_grammar_together(printed, folder):
    restored = terpy.restore(folder / "model")
    assert restored.source == printed["growing"]["source"]
    assert restored.program.task.program.grammars[0].levels > 4


def test_a_killed_rank_ends_the_job_and_leaves_the_last_save(tmp_path):
    saved = tmp_path / "model.safetensors"
    command = [sys.executable, "-m", "terpy", "train", *write_files(tmp_path), "--save", str(saved)]
    shared = os.environ | LOOPBACK | {"MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
    ranks = [
        subprocess.Popen(
            [*command, "--threads", "1"],
            env=shared | {"RANK": rank},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        deadline = time.monotonic() + 90
        while not saved.exists() and time.monotonic() < deadline:
            time.sleep(0.005)
        ranks[1].kill()
        message = ranks[0].communicate(timeout=60)[1]
    finally:
        for rank in ranks:
            rank.kill()
            rank.communicate()
    assert ranks[0].returncode == 3
    assert "another process of this job has stopped" in message
    assert "Traceback" not in message
    assert terpy.restore(saved).steps >= 50
