"""What `explain` says of inference, and `run --explain` of each answer."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch

from terpy import parse
from terpy.circuit.inference import queries
from tests.training.small_task import write_files

SOURCE = """enum Mark: LOW, MID, HIGH
input seen: tensor(3)[3]
input skip: bool
output y: int(5)
output same: bool
net read: tensor(3) -> Mark = mlp()
let a = 2 if read(seen[2]) == HIGH else 1 if read(seen[2]) == MID else 0
require a > 0
y = a
same = skip or read(seen[0]) == read(seen[2])
"""
SEEN = np.array(
    [[[0, 1, 0], [9, 9, 9], [0, 2, 1]]] * 2 + [[[0, 0, 0], [0, 0, 0], [3, 0, 0]]], float
)


def save_passing_logits_through(source):
    model = parse(source).module(restarts=1)
    with torch.no_grad():
        for weight, bias in zip(*[iter(model.nets.parameters())] * 2, strict=True):
            weight.copy_(torch.eye(*weight.shape)), bias.zero_()
    model.result().save("m")


@pytest.fixture
def explained(terpy):
    save_passing_logits_through(SOURCE)
    np.savez("e.npz", seen=SEEN, skip=[0, 1, 0])
    return lambda options="": [
        json.loads(line) for line in terpy("run m --examples e.npz --explain", options).splitlines()
    ]


def true_chances():
    first, _, last = torch.tensor(SEEN[0]).softmax(-1).tolist()
    return np.array([last[1] * first[1], last[1]]) / (1 - last[0])


def test_each_call_that_was_made_is_listed_once(terpy, explained):
    lines = explained()
    plain = list(map(json.loads, terpy("run m --examples e.npz").splitlines()))
    facts = [line.pop("@explain") for line in lines]
    assert lines == plain
    assert [[(c["network"], c["input"], c["symbol"]) for c in each["calls"]] for each in facts] == [
        [("read", "seen[2]", "MID"), ("read", "seen[0]", "MID")],
        [("read", "seen[2]", "MID")],
        [("read", "seen[2]", "LOW")],
    ]
    assert facts[0]["calls"][1]["confidence"] == pytest.approx(np.e / (2 + np.e))


def test_the_chance_is_of_the_whole_answer_given_no_fault(explained):
    *answered, faulted = (line["@explain"] for line in explained())
    assert [facts["chance"] for facts in answered] == pytest.approx(true_chances(), rel=1e-5)
    assert answered[0]["inference"] == "exact" and "standard_error" not in answered[0]
    assert faulted["chance"] is None
    assert explained("--inference independent")[0]["@explain"]["inference"] == "independent"


def test_a_sampled_chance_is_as_near_as_its_standard_error_says(explained):
    runs = [explained(f"--inference sampled --samples 999 --seed {seed}") for seed in range(40)]
    facts = [run[0]["@explain"] for run in runs]
    errors = [(each["chance"] - true_chances()[0]) / each["standard_error"] for each in facts]
    assert 0.7 < np.sqrt(np.mean(np.square(errors))) < 1.3
    assert explained("--inference sampled --samples 999") == runs[0]


def test_past_the_budget_a_chance_is_sampled_unless_exact_is_asked_for(
    terpy, explained, monkeypatch
):
    monkeypatch.setattr(queries, "MOST_TERMS", -(10**6))
    assert explained() == explained("--inference sampled")
    refusal = terpy("run m --examples e.npz --explain --inference exact", status=2)
    assert "exact inference needs" in refusal


def test_an_answer_too_rare_to_sample_has_a_reason_and_no_chance(explained):
    facts = explained("--inference sampled --samples 10")[0]["@explain"]
    assert facts["chance"] is None and "too rare to sample" in facts["why"]


def test_calls_on_made_tensors_and_with_arrays_of_symbols(terpy):
    save_passing_logits_through("""
input grid: tensor(4)[2][2]
output y: int(-1, 1)[2]
net crop: tensor(4) -> tensor(4) = mlp()
net read: tensor(4) -> int(-1, 1)[2] = mlp()
y = read(crop(grid[1][0]))
""")
    grid = np.zeros((1, 2, 2, 4))
    grid[0, 1, 0] = np.log([3, 1, 1, 4])
    np.savez("e.npz", grid=grid)
    facts = json.loads(terpy("run m --examples e.npz --explain"))["@explain"]
    assert [list(call.values()) for call in facts["calls"]] == [
        ["crop", "grid[1, 0]", None, None],
        ["read", "crop(grid[1, 0])", [-1, 0], pytest.approx([0.75, 0.8])],
    ]
    assert facts["chance"] == pytest.approx(0.6)


def test_without_networks_an_answer_is_certain(terpy):
    Path("p.terpy").write_text("output y: bool\ny = true")
    facts = {"calls": [], "chance": 1, "inference": "exact"}
    assert json.loads(terpy("run p.terpy --explain")) == {"y": True, "@explain": facts}
    assert "pass that too" in terpy("run p.terpy --inference exact", status=2)


@pytest.mark.parametrize(
    ("unknown", "inference"),
    list(product(["", "param p: bool"], ["auto", "exact", "sampled", "independent"])),
)
def test_explain_names_the_inference_that_a_module_uses(terpy, unknown, inference):
    Path("p.terpy").write_text(SOURCE + unknown)
    name = parse(SOURCE + unknown).module(inference=inference).inference
    found = json.loads(terpy(f"explain p.terpy --json --inference {inference}"))["inference"]
    assert found["name"] == name
    assert bool(found["terms"]) == (name == "exact")
    assert found["standard_error"] == (1 / 256 if name == "sampled" else None)
    text = terpy(f"explain p.terpy --inference {inference}")
    assert f"inference: {name}, since {found['why']}" in text
    assert ("choices are open" in text) == (bool(unknown) and inference == "auto")


def test_explain_names_the_line_that_makes_exact_inference_too_large(terpy, monkeypatch):
    monkeypatch.setattr(queries, "MOST_TERMS", -(10**6))
    Path("p.terpy").write_text(SOURCE)
    text = terpy("explain p.terpy --samples 100")
    assert "inference: sampled" in text and "\n  p.terpy:10  same = " in text
    assert "100 samples for each example: a standard error of at most 0.05" in text
    assert "p.terpy:10" in terpy("explain p.terpy --inference exact", status=2)


def test_train_takes_the_options_of_a_training_run(terpy, tmp_path):
    task, *pool = write_files(tmp_path)
    terpy("sample", task, *pool, "--count 40 --save e.npz")
    options = "--examples e.npz --batch-size 10 --epochs 5 --lr 0.5 --inference exact --restarts 2"
    assert json.loads(terpy("train", task, options, "--log c.csv --save m --json"))["steps"] == 20
    assert Path("c.csv").read_text().splitlines()[-1].startswith("20,5.0,0.5,")
    refusal = terpy("train", task, options, "--watch m --log m --force", status=2)
    assert "overwrite an input" in refusal
    assert json.loads(terpy("train", task, "--examples e.npz --resume m --json"))["steps"] == 20
    refusal = terpy("train", task, "--examples e.npz --resume m --inference auto", status=2)
    assert "with inference exact, not auto" in refusal
