"""The commands, as users call them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

from terpy.cli.commands import app
from tests.training.small_task import write_files

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_tasks_lists_each_with_its_summary(terpy):
    assert json.loads(terpy("tasks --json"))["full_adder"] == "Add three bits with five gates."


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("check maze", ["torch", "numpy"]),
        ("explain digit_addition", ["torch"]),
        ("solve turing_invert", ["torch", "pandas"]),
    ],
)
def test_quick_commands_import_nothing_slow(command, absent):
    run = [sys.executable, "-X", "importtime", "-m", "terpy", *command.split()]
    imported = subprocess.run(run, capture_output=True, text=True, check=True).stderr.split()
    assert "lark" in imported
    assert not set(absent) & set(imported)


@pytest.mark.parametrize("saved", ["adder.terpy", "adder.safetensors"])
def test_solve_sample_run_and_test(terpy, saved):
    result = json.loads(terpy(f"solve full_adder --set GATES=6 --json --save {saved}"))
    assert (result["status"], result["checked"], len(result["params"]["gate"])) == (
        "verified",
        8,
        6,
    )
    terpy("sample full_adder --count 9 --seed 1 --save e.csv")
    wanted = [
        json.loads(line)["y"] for line in terpy("sample full_adder --count 9 --seed 1").splitlines()
    ]
    lines = terpy(f"run {saved} --examples e.csv").splitlines()
    assert [json.loads(line) for line in lines] == [{"y": y} for y in wanted]
    assert json.loads(terpy(f"test {saved} --json"))["status"] == "verified"
    scored = json.loads(terpy(f"test {saved} --test e.csv --json"))
    assert scored["test"] == {"examples": 9, "accuracy": 1.0}


def test_no_program_is_exit_status_1(terpy):
    out = terpy("solve full_adder --set GATES=1 --method anneal --steps 9", status=1)
    assert "unsolved" in out
    assert "wrong on x = " in out


WIDE = "input x: bool[24]\noutput y: bool\ny = {}\nspec: y = x[0]\n"


def test_a_wrong_program_fails_its_test(terpy, tmp_path):
    (tmp_path / "p.terpy").write_text(WIDE.format("x[1]"))
    assert "wrong on x = " in terpy("test p.terpy", status=1)


def test_count_bounds_what_is_tested(terpy, tmp_path):
    (tmp_path / "p.terpy").write_text(WIDE.format("x[0]"))
    result = json.loads(terpy("test p.terpy --count 10 --json"))
    assert (result["status"], result["checked"]) == ("fits", 10)


def test_a_test_shows_progress_and_stops_at_its_timeout(terpy, tmp_path, monkeypatch):
    (tmp_path / "p.terpy").write_text(WIDE.format("x[0]"))
    lines = []
    monkeypatch.setattr("terpy.cli.output.SECONDS_BETWEEN_LINES", 1e-9)
    monkeypatch.setattr("terpy.cli.output.print_stderr", lines.append)
    terpy("test p.terpy --count 300")
    assert any("checking" in line for line in lines)
    result = json.loads(terpy("test p.terpy --timeout 1e-9 --json", status=1))
    assert result["evidence"]["cut_short"] == "timeout"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("input x: int(2 ** 40)[300_000]\noutput y: bool\ny = x[0] > 0", "20,000,000 terms"),
        ("input x: bool\noutput y: bool\ny = x\nspec: let y = x", "hides the output"),
    ],
)
def test_check_refuses_what_solve_would(terpy, tmp_path, source, words):
    (tmp_path / "p.terpy").write_text(source)
    assert words in terpy("check p.terpy", status=2)
    done = CliRunner().invoke(app, "check p.terpy --json")
    assert done.exit_code == 2
    assert words in json.loads(done.stdout)["errors"][0]["message"]


def test_check_ignores_a_spec_that_examples_replace(terpy, tmp_path):
    (tmp_path / "p.terpy").write_text("input x: bool\noutput y: bool\ny = x\nspec: let y = x")
    (tmp_path / "e.jsonl").write_text('{"x": true, "y": true}')
    assert "no errors" in terpy("check p.terpy --examples e.jsonl")


def test_run_gives_torch_its_threads_back(terpy):
    before, model = torch.get_num_threads(), FIXTURES / "trained-v1.safetensors"
    np.savez("e.npz", seen=np.zeros((1, 2, 3)))
    terpy(f"run {model} --examples e.npz --threads {before + 1}")
    assert torch.get_num_threads() == before


def test_running_out_of_memory_in_torch_is_a_plain_error(terpy, monkeypatch):
    monkeypatch.setattr(
        "terpy.restoring.open_saved", lambda *_: torch.empty(2**60, dtype=torch.uint8)
    )
    assert "error: out of memory" in terpy("run model", status=2)


def test_run_names_a_fault_and_traces(terpy, tmp_path):
    (tmp_path / "p.terpy").write_text(
        "input a: int(3)\noutput y: int(9)\nlet b = a + a\ny = 8 // b"
    )
    (tmp_path / "e.jsonl").write_text('{"a": 0}\n{"a": 2}')
    assert terpy("run p.terpy --examples e.jsonl").splitlines() == [
        '{"fault": "line 4 of p.terpy: division by zero"}',
        '{"y": 2}',
    ]
    assert terpy("run p.terpy --examples e.jsonl --trace").endswith(
        "line 3: b = 4\nline 4: y = 2\n"
    )


def test_explain_finds_idle_unknowns_and_draws(terpy, tmp_path):
    (tmp_path / "p.terpy").write_text(
        "input a: int(9)\noutput y: int(9)\nparam p: int(9)[2]\nparam q: bool\ny = a * p[0] % 9"
    )
    found = json.loads(terpy("explain p.terpy --json --graph g.png"))
    assert found["idle_unknowns"] == ["p[1]", "q"]
    assert found["costliest_lines"][0]["line"] == 5
    assert "162 programs" in terpy("explain p.terpy")
    assert Image.open(tmp_path / "g.png").width > 100


def test_compare_tabulates_and_plots(terpy, tmp_path):
    out = terpy("compare turing_invert --method anneal,sat --seeds 2 --plot p.svg")
    assert [line.split()[1:3] for line in out.splitlines()[1:]] == [
        ["anneal", "2/2"],
        ["sat", "2/2"],
    ]
    assert "<svg" in (tmp_path / "p.svg").read_text()


def test_train_save_and_test_larger(terpy, tmp_path):
    task, *pool = write_files(tmp_path)
    trained = json.loads(terpy("train", task, *pool, "--restarts 8 --steps 200 --save m --json"))
    assert trained["nets"]["read"]["accuracy"] == 1
    assert "held out: 100.00%" in terpy("test m --set N=7", *pool)
    terpy("sample", task, *pool, "--held-out --save e.npz")
    assert len(terpy("run m --examples e.npz").splitlines()) == 10
    assert "read: 100.00%" in terpy(
        "train", task, *pool, "--net read=m:read --freeze read --steps 1"
    )


def test_rules_are_learned_saved_and_run(terpy, tmp_path):
    rows = [
        f"{sky};{wind};{'yes' if sky == 'clear' else 'no'}"
        for sky in ("clear", "wet")
        for wind in "ab"
    ]
    (tmp_path / "t.csv").write_text("\n".join(["sky;wind;sail", *rows * 10]))
    learned = json.loads(terpy("rules t.csv --target sail --test t.csv --save r --json"))
    assert learned["test"] == {"examples": 40, "accuracy": 1.0}
    assert terpy("run r --examples t.csv").splitlines()[1:3] == [
        '{"sail": "yes"}',
        '{"sail": "no"}',
    ]
    assert "100.00%" in terpy("test r --test t.csv")
    assert "did you mean 'sail'" in terpy("rules t.csv --target sale", status=2)
    assert "overwrite" in terpy("rules t.csv --target sail --save t.csv", status=2)
    assert "'auto'" in terpy("rules t.csv --target sail --sample-weight auto", status=2)


def test_the_maze_demo_writes_its_pictures(terpy, tmp_path):
    assert "goto" in terpy("demo maze --steps 3 --set WIDTH=3 --set HEIGHT=2 --set LONGEST=2")
    assert sorted(path.name for path in (tmp_path / "maze-demo").iterdir()) == [
        "choices.png",
        "mazes.png",
    ]


def test_the_lifelong_demo_writes_its_plot(terpy, tmp_path):
    assert list(json.loads(terpy("demo lifelong --steps 2 --json"))) == [
        "add2x2",
        "apply2x2",
        "math",
    ]
    assert (tmp_path / "lifelong-demo/accuracy.png").exists()


def test_the_library_demo_prints_each_program_and_writes_its_plot(terpy, tmp_path):
    tasks = terpy("demo library --steps 1 --count 10 --threads 1").split("\n\n")
    assert [len(task.splitlines()) for task in tasks] == [2, 3, 3, 3, 3, 3]
    name, scratch, library = tasks[1].splitlines()
    assert name == "count_threes"
    assert scratch.split()[:4] == ["from", "scratch", "10", "examples"]
    assert library.split()[:5] == ["with", "the", "library", "10", "examples"]
    assert (tmp_path / "library-demo/accuracy.png").exists()


def test_a_task_cannot_send_commands_to_the_terminal(terpy, tmp_path):
    (tmp_path / "p.terpy").write_text(
        'output y: bool\ny = 1\nexample -> y = 1\nshow: print "\x1b[2J[b]"'
    )
    assert terpy("solve p.terpy").startswith(r"\x1b[2J[b]")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("check bad.terpy", "bad.terpy:1:10: error"),
        ("solve ful_adder", "did you mean 'full_adder'"),
        ("solve full_adder --set GATES", "NAME=VALUE"),
        ("solve full_adder --set GATES=six", "'six' is not declared"),
        ("solve full_adder --examples none.csv", "cannot read none.csv"),
        ("solve good.terpy --save good.terpy", "overwrite"),
        ("run full_adder", "still unknown"),
        ("run bad.safetensors", "cannot read"),
        ("sample maze", "--save FILE.npz"),
        ("sample full_adder --count 1000000000", "at most"),
        ("explain full_adder --graph g.doc", ".png"),
    ],
)
def test_bad_input_is_exit_status_2(terpy, tmp_path, command, words):
    (tmp_path / "bad.terpy").write_text("input x: Foo")
    (tmp_path / "good.terpy").write_text('use "full_adder.terpy"')
    assert words in terpy(command, status=2)


def test_the_help_names_every_method_and_the_true_defaults(terpy):
    from terpy.cli.options import GRADIENT_METHODS
    from terpy.estimators import ESTIMATORS
    from terpy.rules.options import Options

    assert GRADIENT_METHODS.split(", ") == list(ESTIMATORS)
    words = " ".join(terpy("rules --help").split())
    assert f"[default: {Options.method}]" in words and f"[default: {Options.timeout:g}]" in words


def test_a_failure_is_shown_once(terpy):
    Path("t.terpy").write_text("input x: int(4)\noutput y: bool\ny = x > 1\nspec: y = x > 2")
    assert terpy("test t.terpy", status=1).count("wrong on x = 2") == 1
