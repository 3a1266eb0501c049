"""Circuits, modules, searches and commands on a real CUDA device."""

import json
import os
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

import terpy
from terpy.circuit.autograd import Differentiable
from terpy.circuit.cards import runs_triton
from terpy.estimators import ESTIMATORS
from terpy.runtime.ranks import Distributed
from tests.circuit.test_evaluators import check_triton
from tests.circuit.test_functions import check_functions_in_triton
from tests.circuit.test_lowering import over_generated, random_leaves
from tests.cli.test_ranks import LOOPBACK, free_port, torchrun
from tests.programs import programs
from tests.training.small_task import write_files

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

CHAIN = terpy.parse("""
input a: int(3)[12]
output y: bool
output first: int(3)
require a[0] != a[11]
y = all([a[i] <= a[i + 1] for i in range(3)])
first = a[0]
""")


def test_triton_runs():
    assert runs_triton(torch.device("cuda"))


@pytest.mark.parametrize("lanes", [0, 1, 70, 100_001])
def test_the_kernel_agrees_with_float64(lanes):
    check_triton("cuda", lanes)


@pytest.mark.parametrize("name", ["block_decrement", "assembly_list_k", "two_bit_adder"])
def test_a_gradient_is_the_cpus_and_the_same_every_time(name):
    task = terpy.load(name)
    circuit, leaves = Differentiable(task.lowered().circuit), random_leaves(task, 3000).float()
    parts = leaves, torch.ones(len(circuit.circuit.roots), 3000), torch.full((1, 3000), 1e-3)
    wanted = torch.cat(circuit.run("log-loss", *parts))
    first, *others = (
        torch.cat(circuit.run("log-loss", *(part.cuda() for part in parts))) for _ in range(20)
    )
    assert (first.cpu() - wanted).norm() < 1e-4 * wanted.norm()
    assert all(torch.equal(first, other) for other in others)


def test_the_kernel_agrees_on_functions_of_reals():
    check_functions_in_triton("cuda")


def test_the_kernel_agrees_on_generated_programs():
    over_generated(programs, 60, lambda task: check_triton("cuda", 40, task))


@pytest.mark.parametrize("method", ["auto", *ESTIMATORS])
def test_every_gradient_method_solves(method):
    result = terpy.solve("turing_invert", method, device="cuda", timeout=40)
    assert result.status == "verified"


@pytest.mark.parametrize("method", ["gumbel", "ste-noise", "rloo"])
def test_a_seed_fixes_a_search(method):
    first, second, other = (
        terpy.solve("block_list_k", method, device="cuda", restarts=64, steps=50, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first.params == second.params != other.params


def test_a_search_may_be_stopped_at_any_point():
    for timeout in np.geomspace(0.01, 1, 12):
        result = terpy.solve("block_list_k", "bop-noise", device="cuda", timeout=timeout)
        assert result.seconds < 30
    assert terpy.solve("turing_decrement", "gumbel", device="cuda").status == "verified"


def test_compare_runs_every_method_that_a_card_has():
    comparison = terpy.compare(["turing_invert"], seeds=[0], device="cuda", steps=20, restarts=64)
    assert comparison.methods == ["auto", *ESTIMATORS]


def test_too_many_restarts_are_a_plain_error():
    with pytest.raises(terpy.TerpyError, match="out of memory"):
        terpy.solve("block_list_k", "gumbel", device="cuda", restarts=3 * 10**8)


@pytest.mark.parametrize("inference", ["exact", "sampled", "independent"])
@pytest.mark.parametrize("call", ["loss", "log_prob", "forward", "faultless"])
def test_a_module_gives_what_it_does_on_the_cpu(inference, call):
    def on(device):
        logits = torch.randn(5, 12, 3, generator=torch.Generator().manual_seed(0))
        logits = logits.to(device).requires_grad_()
        model = CHAIN.module(restarts=1, seed=0, inference=inference).to(device)
        inputs = {"a": logits.softmax(-1)}
        if call in ("loss", "log_prob"):
            value = getattr(model, call)(inputs | {"y": [1, 0, 1, 0, -1]})
        else:
            value = model(**inputs)["first"] if call == "forward" else model.faultless(**inputs)
        assert value.device == logits.device
        return value.cpu(), torch.autograd.grad(value.square().sum(), logits)[0].cpu()

    torch.testing.assert_close(on("cuda"), on("cpu"), atol=1e-4, rtol=1e-3)


def test_a_chance_below_any_float_keeps_its_gradient():
    task = terpy.parse("input a: bool[300]\noutput y: bool\ny = all(a)")
    logits = torch.zeros(1, 300, 2, device="cuda", requires_grad=True)
    log = task.module(restarts=1).cuda().log_prob({"a": logits.softmax(-1), "y": [1]})
    log.backward()
    assert log.item() == pytest.approx(-300 * np.log(2))
    torch.testing.assert_close(logits.grad[..., 1], torch.full((1, 300), 0.5, device="cuda"))


@pytest.mark.parametrize("method", ["gumbel", "surrogate", "bop-noise", "rloo"])
def test_a_moved_module_learns_as_its_seed_says(method):
    task = terpy.parse("input x: int(5)\noutput y: int(5)\nparam p: int(5)\ny = (x + p) % 5")
    batch = {"x": torch.arange(5).cuda(), "y": (torch.arange(5).cuda() + 3) % 5}

    def learned():
        model = task.module(method, seed=1).cuda()
        optimizer = terpy.optimizer(model)
        for _ in range(30):
            optimizer.zero_grad()
            model.loss(batch).backward()
            optimizer.step()
        assert model.result().params == {"p": 3}
        return model.params["p"].weight

    assert torch.equal(learned(), learned())


def test_rules_are_learned(tmp_path):
    table = pd.DataFrame(list(product([False, True], repeat=7)), columns=list("abcdefg"))
    table["y"] = table.a & ~table.b | table.c & table.d
    table.to_csv(tmp_path / "t.csv", index=False)
    saved, rows = tmp_path / "rules", tmp_path / "t.csv"
    command("rules", rows, "--target", "y", "--save", saved)
    lines = command("run", saved, "--examples", rows).stdout.splitlines()
    assert [str(json.loads(line)["y"]) for line in lines] == list(map(str, table.y))


def command(*arguments, device="cuda", **variables):
    words = [sys.executable, "-m", "terpy", *map(str, arguments)]
    words += ["--device", device] if device else []
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_run_and_test_give_what_they_do_on_the_cpu(tmp_path):
    task, *pool = write_files(tmp_path)
    model, examples = tmp_path / "model", tmp_path / "e.npz"
    trained = command("train", task, *pool, "--restarts", 8, "--steps", 300, "--save", model)
    assert "Warning" not in trained.stderr
    command("sample", task, *pool, "--save", examples, device=None)
    runs = [
        command("run", model, "--examples", examples, "--explain", device=device).stdout
        for device in ("cuda", "cpu")
    ]
    card, cpu = ([json.loads(line)["y"] for line in run.splitlines()] for run in runs)
    assert card == cpu == np.load(examples)["y"].tolist()
    assert json.loads(command("test", model, *pool, "--json").stdout)["test"]["accuracy"] == 1


@pytest.mark.parametrize("method", ["gumbel", "ste-noise"])
def test_without_a_c_compiler_a_search_warns_and_goes_on(method, tmp_path):
    broken = {"CC": str(tmp_path / "none"), "TRITON_CACHE_DIR": str(tmp_path)}
    done = command("solve", "turing_invert", "--method", method, "--json", **broken)
    assert json.loads(done.stdout)["status"] == "verified"
    assert done.stderr.count("Warning") == done.stderr.count("Triton cannot run") == 1


def test_one_rank_under_torchrun(tmp_path):
    options = "--restarts", "8", "--steps", "300", "--device", "cuda"
    (result,) = torchrun(tmp_path, ["train", *write_files(tmp_path), *options], ranks=1)
    assert result["test"]["accuracy"] == 1


def test_two_ranks_may_search_on_one_card(tmp_path):
    (result,) = torchrun(tmp_path, ["solve", "turing_decrement", "--device", "cuda:0"])
    assert result["status"] == "verified"


def check_group_of_one():
    ranks, ones = Distributed(), torch.ones(3, device="cuda")
    ranks.average([ones])
    assert ones.tolist() == [1, 1, 1]
    assert ranks.gather("mine") == ["mine"]


def test_a_process_group_takes_tensors_of_the_card_and_of_the_cpu():
    code = "from tests.cuda.test_on_a_card import check_group_of_one; check_group_of_one()"
    place = {"MASTER_PORT": free_port(), "WORLD_SIZE": "1", "RANK": "0", "NCCL_SOCKET_IFNAME": "lo"}
    subprocess.run([sys.executable, "-c", code], env=os.environ | LOOPBACK | place, check=True)
