"""Training with no networks: which method is taken, and what an annealed run promises."""

import csv
import json
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import terpy
from terpy.data.archive import read_archive
from terpy.language import limits
from terpy.language.productions import Capacity
from terpy.spec.draws import InterpretedDrawer
from terpy.training import annealing

RNG = np.random.default_rng(0)
BITS = RNG.integers(2, size=(600, 6))
RIGHT = (BITS[:, 0] & BITS[:, 1] | BITS[:, 2]) ^ BITS[:, 5]
NOISY = {"x": BITS, "y": RIGHT ^ (RNG.random(600) < 0.1)}
PORTS = "input x: bool[6]\noutput y: bool\n"
GRAMMAR = terpy.parse(f"""{PORTS}
grammar f() -> bool:
    e: bool = choose(x[0], x[1], x[2], x[3], x[4], x[5], e and e, e or e, e != e)
y = f()
minimize size(f)
""")
DNF = terpy.parse(PORTS + "y = dnf(x, rules=6)")
SLOPE = "input x: real(0, 1)\noutput y: real\nparam a: real\ny = a * x\nspec:\n    y = 2.5 * x\n"


def train(task, examples=NOISY, **options):
    return terpy.train(task, examples, **{"threads": 1} | options)


@pytest.mark.parametrize("task", [GRAMMAR, DNF], ids=["grammar", "dnf"])
def test_the_planted_program_is_found_through_wrong_labels(task):
    result = train(task, steps=100)
    assert (result.method, result.status, result.test["examples"]) == ("anneal", "trained", 60)
    assert (result.predict({"x": BITS})["y"] == RIGHT).all()
    assert task is DNF or result.cost == 7


def test_the_majority_wins_where_each_input_has_both_labels():
    task = terpy.parse("input x: int(40)\noutput y: bool\nparam t: bool[40]\ny = t[x]")
    x = np.arange(40).repeat(10)
    examples = {"x": x, "y": (x % 3 == 0) ^ (np.arange(400) % 10 == 0)}
    result = train(task, examples, test=examples, steps=50)
    assert result.params["t"] == [n % 3 == 0 for n in range(40)]


def test_noise_in_each_of_many_outputs_is_seen_through():
    task = terpy.parse("""
input x: bool[64]
output y: bool[64]
param key: bool[64]
y = [x[i] != key[i] for i in range(64)]
""")
    rng = np.random.default_rng(0)
    x, key = rng.integers(2, size=(100, 64)), rng.integers(2, size=64)
    flips = rng.random(x.shape) < 0.15
    assert flips.any(1).all()
    examples = {"x": x, "y": x ^ key ^ flips}
    result = train(task, examples, test=examples, steps=50)
    assert result.params["key"] == key.tolist()
    assert result.history[-1]["loss"] == pytest.approx(flips.mean())


@pytest.mark.parametrize(
    ("ending", "wrong"), [("", 2), ("require x != 1", 4)], ids=["no fault", "fault"]
)
def test_the_loss_counts_observed_cells_and_a_fault_spoils_them_all(ending, wrong):
    ports = "input x: int(4)\noutput wide: int(2**32)\noutput y: int(4)[..2]\n"
    task = terpy.parse(f"{ports}wide = x\ny = [x]\n{ending}")
    rows = [{"x": 0, "wide": 255, "y": None}, {"x": 1, "wide": 1, "y": [2]}]
    assert train(task, rows).history[-1]["loss"] == wrong / 4


def test_a_puzzle_is_solved():
    task = terpy.parse("param a: int(20)\nparam b: int(2, 9)\nrequire a * b == 91")
    assert train(task, None).params == {"a": 13, "b": 7}


def test_a_rule_for_one_wrong_label_is_dropped():
    x = (np.arange(64)[:, None] >> np.arange(6) & 1).repeat([1] + [10] * 63, 0)
    wrong = np.arange(len(x)) % 10 == 0
    examples = {"x": x, "y": x[:, 0] ^ wrong}
    result = train(DNF, examples, test=examples, steps=50)
    assert result.history[-1]["loss"] < wrong.mean()
    assert (result.predict({"x": x})["y"] == x[:, 0]).all()


def test_a_right_program_ends_the_run():
    result = train("turing_decrement", None)
    assert result.test == {"examples": 2000, "accuracy": 1} and result.steps < 50


def test_a_program_with_nothing_to_choose_is_only_scored():
    result = train(terpy.parse(PORTS + "y = x[0]"))
    assert result.steps == 0 and [record["step"] for record in result.history] == [0]


def test_minimize_is_only_reported():
    source = "input x: int(4)\noutput y: int(4)\nparam k: int(4)\ny = k\nminimize k"
    assert train(terpy.parse(source), {"x": [0, 1, 2], "y": [3, 3, 0]}).cost == 3


@pytest.mark.parametrize(
    "option", [{"epochs": 1}, {"batch_size": 8}, {"inference": "auto"}, {"method": "gumbel"}]
)
def test_an_option_of_gradients_asks_for_one(option):
    assert train(DNF, steps=1, **option).method == "gumbel"


def test_many_cells_go_to_a_gradient_unless_annealing_is_named(monkeypatch):
    monkeypatch.setattr(annealing, "MOST_CELLS", 10)
    assert train(DNF, steps=1).method == "gumbel"
    assert train(DNF, steps=1, method="anneal").method == "anneal"
    assert train(GRAMMAR, steps=1).method == "anneal"


def test_a_resumed_run_keeps_its_method(tmp_path):
    task, examples = terpy.parse(SLOPE), {"x": [0.5, 1], "y": [1, 2]}
    train(task, examples, steps=1, batch_size=2, save=tmp_path / "descended")
    assert train(task, examples, steps=2, resume=tmp_path / "descended").method == "gumbel"
    train(DNF, steps=1, save=tmp_path / "annealed")
    for name in ("epochs", "batch_size"):
        with pytest.raises(terpy.TerpyError, match=rf"with {name}; .* was annealed"):
            train(DNF, resume=tmp_path / "annealed", **{name: 2})
    with pytest.raises(terpy.DataError, match="method anneal, not gumbel"):
        train(DNF, method="gumbel", resume=tmp_path / "annealed")


@pytest.mark.parametrize(("stop", "threads"), [(8, 1), (21, 2)])
def test_a_resumed_run_is_the_run_that_was_stopped(stop, threads, tmp_path):
    hard = {"x": BITS, "y": np.random.default_rng(1).integers(2, size=64)[BITS @ 2 ** np.arange(6)]}
    path, log, losses = tmp_path / "model", tmp_path / "log.csv", {True: [], False: []}

    def run(is_whole, **options):
        def note(now):
            losses[is_whole].append(now.loss)
            if now.steps == stop and not is_whole:
                signal.raise_signal(signal.SIGINT)

        return train(GRAMMAR, hard, steps=55, threads=threads, progress=note, **options)

    whole, stopped = run(True, restarts=100), run(False, restarts=100, save=path, log=log)
    assert stopped.interrupted and terpy.restore(path).source == stopped.source
    resumed = run(False, resume=path, log=log)
    assert losses[False] == losses[True] and losses[True][-1] < losses[True][stop - 1]
    assert resumed.source == whole.source
    steps = [int(row["step"]) for row in csv.DictReader(log.read_text().splitlines())]
    assert steps == [record["step"] for record in resumed.history] == [0, stop, 50, 55]


@pytest.mark.parametrize("field", ["candidate", "training"])
def test_a_saved_choice_out_of_range_is_refused(field, tmp_path):
    train(DNF, steps=2, save=(path := tmp_path / "model"))
    archive = read_archive(path)
    whole = json.loads(archive.fields[field])
    candidate = whole if field == "candidate" else dict(whole["items"])["course"][0][1][1]
    candidate[0] = 99
    with path.open("wb") as file:
        replace(archive, fields=archive.fields | {field: json.dumps(whole)}).write(file)
    with pytest.raises(terpy.DataError, match=r"is damaged.*do not fit"):
        train(DNF, resume=path)


def test_a_size_past_a_limit_is_done_without(monkeypatch):
    terms = GRAMMAR.resized(Capacity(4)).lowered().circuit.terms
    monkeypatch.setattr(limits, "TERMS", int(1.5 * terms))
    result = train(terpy.parse(GRAMMAR.source), steps=60)
    assert result.steps == 60 and result.cost <= 4


@pytest.mark.parametrize("task", ["planted_dnf", "pendulum"])
def test_ctrl_c_gives_the_best_so_far(task):
    notes = []

    def interrupt(now):
        notes.append(now)
        raise KeyboardInterrupt

    result = train(task, None, progress=interrupt)
    assert result.interrupted and len(notes) == 1 and result.test["examples"] == 2000
    assert result.history[-1]["loss"] == notes[0].loss < result.history[0]["loss"]


def test_progress_has_the_latest_r2():
    notes = []
    result = train("pendulum", None, steps=120, progress=notes.append)
    assert notes[-1].r2 in [record["r2"] for record in result.history[1:]]
    assert "held-out R²" in notes[-1].note and notes[-1].note.endswith("annealing")


@pytest.fixture
def attempts(monkeypatch):
    """The size of each call for interpreted draws."""
    calls = []

    def random(drawer, count, rng, usual=InterpretedDrawer.random):
        calls.append(count)
        return usual(drawer, count, rng)

    monkeypatch.setattr(InterpretedDrawer, "random", random)
    return calls


def test_a_spec_that_rejects_nearly_all_gives_fewer_draws(attempts, monkeypatch):
    monkeypatch.setattr(limits, "REJECTIONS", 3000)
    result = train(terpy.parse(SLOPE + "    require x < 0.01"), None)
    assert result.params == {"a": 2.5} and result.test["examples"] < 50
    assert sum(attempts) < 20_000


def test_draws_take_only_their_share_of_the_timeout(attempts, monkeypatch):
    monkeypatch.setattr(annealing, "DRAWING_SHARE", 0)
    assert train(terpy.parse(SLOPE), None, timeout=1000).params == {"a": 2.5}
    assert sum(attempts) < 500


def test_large_draws_are_fewer(monkeypatch):
    monkeypatch.setattr(annealing, "MOST_DRAWN_CELLS", 6 * 300)
    result = train(terpy.parse(PORTS + "y = choose(x[0], x[1])\nspec: y = x[1]"), None)
    assert result.test == {"examples": 300 // 2, "accuracy": 1}


def test_what_is_held_out_of_a_spec_was_not_trained_on(monkeypatch):
    drawn = []

    def keeping(*arguments, usual=annealing._drawn):
        drawn.append(usual(*arguments))
        return drawn[0]

    monkeypatch.setattr(annealing, "_drawn", keeping)
    result = train(terpy.parse(SLOPE), None)
    assert len(drawn[0]) == annealing.INTERPRETED_DRAWS and result.checked == 2000
    assert not np.isin(result.sample.columns["x"], drawn[0].columns["x"]).any()


def test_annealing_never_imports_torch(tmp_path):
    script = """
import sys
from terpy.cli import main
for task in ["turing_invert", "decision_tree"]:
    for option in ["--save", "--resume"]:
        sys.argv = ["terpy", "train", task, "--steps", "2", option, task + ".safetensors"]
        try:
            main()
        except SystemExit as exit:
            assert not exit.code
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
