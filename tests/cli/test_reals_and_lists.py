"""The commands, on tasks with reals and lists."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from terpy import parse

ABOVE = """input xs: real(-5, 5)[..4]
input bar: real(-5, 5)
output kept: real[..4]
output mean: real
kept = [x for x in xs if x > bar]
mean = sum(xs) / len(xs)
spec:
    require len(xs) > 0
    kept = [x for x in xs if bar < x]
    mean = sum(xs) / len(xs)
"""


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "above.terpy").write_text(ABOVE)
    (tmp_path / "e.csv").write_text('xs,bar\n"[-1.5, 2e0]",-1\n[-3],0\n[],0\n')


def test_run(terpy):
    first, second, third = map(json.loads, terpy("run above.terpy --examples e.csv").splitlines())
    assert (first, second) == ({"kept": [2], "mean": 0.25}, {"kept": [], "mean": -3})
    assert third["fault"].startswith("line 6")
    explained = terpy("run above.terpy --examples e.csv --explain").splitlines()
    assert [json.loads(line)["@explain"]["chance"] for line in explained] == [1, 1, None]
    assert "kept = [2.0]" in terpy("run above.terpy --examples e.csv --trace")


@pytest.mark.parametrize("name", ["s.csv", "s.json", "s.npz"])
def test_a_sample_passes_its_own_test(terpy, name):
    terpy(f"sample above.terpy --count 40 --save {name}")
    terpy(f"check above.terpy --examples {name}")
    found = json.loads(terpy(f"test above.terpy --test {name} --json"))
    assert (found["status"], found["r2"], found["mean_absolute_error"]) == ("fits", 1, 0)
    assert found["test"] == {"examples": 40, "accuracy": 1, "faults": 0}


def test_a_failure_names_the_length_or_the_cell_that_is_furthest_off(terpy, tmp_path):
    rows = 'xs,bar,kept\n"[1, 2]",0,[1]\n"[1, 2]",0,"[1.00001, 3]"\n'
    (tmp_path / "t.csv").write_text(rows)
    printed = terpy("test above.terpy --test t.csv", status=1)
    assert "held out: R² " in printed
    assert "len(kept) is 2, not 1" in printed
    assert "kept[1] is 2.0, not 3.0" in printed


def test_explain_counts_reals_and_finds_the_idle_ones(terpy, tmp_path):
    (tmp_path / "p.terpy").write_text(
        "input x: real\noutput y: real\noutput z: bool\nparam w: real[3]\nparam k: int(3)\n"
        "param spare: real\ny = w[0] * x * k\nz = x > w[2]"
    )
    found = json.loads(terpy("explain p.terpy --json --graph g.png"))
    assert (found["choices"], found["reals"]) == (1, 4)
    assert found["idle_unknowns"] == ["w[1]", "spare"]
    assert Image.open(tmp_path / "g.png").width > 100


def test_explaining_networks_that_give_reals(terpy, tmp_path):
    (tmp_path / "e.jsonl").write_text('{"xs": [[1, 0], [0.5, 2]]}\n{"xs": []}\n')
    model = Path(__file__).parents[1] / "fixtures" / "real-net-v2.safetensors"
    shutil.copy(model, tmp_path / "model")
    two, none = map(json.loads, terpy("run model --examples e.jsonl --explain").splitlines())
    calls = two["@explain"]["calls"]
    assert [(call["input"], call["confidence"]) for call in calls] == [
        ("xs[0]", None),
        ("xs[1]", None),
    ]
    assert sum(call["symbol"] for call in calls) == two["total"]
    assert none["@explain"] == {
        "calls": [],
        "chance": None,
        "inference": None,
        "why": "a real output has no probability",
    }


def test_the_chance_of_a_list_is_that_of_its_length_and_its_items(terpy, tmp_path):
    task = parse(
        "input xs: tensor(2)[..3]\noutput ys: int(3)[..3]\nnet look: tensor(2) -> int(3) = mlp(4)\n"
        "ys = [look(x) for x in xs]"
    )
    task.module(restarts=1, seed=0).result().save(tmp_path / "model")
    (tmp_path / "e.jsonl").write_text('{"xs": [[1, 0], [0.5, 2]]}\n')
    facts = json.loads(terpy("run model --examples e.jsonl --explain"))["@explain"]
    first, second = (call["confidence"] for call in facts["calls"])
    assert facts["chance"] == pytest.approx(first * second, 1e-5)


def test_a_search_says_when_its_steps_ran_out(terpy):
    assert "raise --steps" in terpy("solve pendulum --steps 1", status=1)
