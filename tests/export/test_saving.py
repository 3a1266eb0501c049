"""Saving to `NAME.py`."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import terpy
from terpy.cli.commands import app
from terpy.result.saving import Saver
from tests.export.modules import imported

TASK = (
    "input x: int(4)\noutput y: int(4)\nparam p: int(4)\ny = (x + p) % 4\nspec: y = (x + 3) % 4\n"
)
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shift.terpy").write_text(TASK)
    return terpy.solve("shift.terpy")


@pytest.mark.usefixtures("result")
def test_the_command_writes_a_module_that_needs_no_package():
    for _ in range(2):
        assert CliRunner().invoke(app, "solve shift.terpy --save out.py").exit_code == 0
    assert sorted(path.name for path in Path().iterdir()) == ["out.py", "shift.terpy"]
    script = "import out; print(out.run(x=2), out.__doc__)"
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], text=True)
    assert printed == "{'y': 1} The program that terpy learned for shift: verified.\n"


def test_the_suffix_may_be_in_capitals(result):
    assert imported(result.save("OUT.PY").read_text()).run(x=0) == {"y": 3}


def test_your_own_or_edited_file_is_not_replaced(result):
    edited = result.save("out.py").read_text().replace("% 4", "% 5")
    for text in (edited, "print('mine')\n", result.source):
        Path("out.py").write_text(text)
        with pytest.raises(terpy.DataError, match="another file, or has been edited"):
            result.save("out.py")
        assert Path("out.py").read_text() == text
    assert "def run" in result.save("out.py", force=True).read_text()


def test_a_better_result_stays(result):
    better = result.save("out.py").read_text()
    worse = terpy.score(result, count=2)
    assert worse.status == "fits"
    assert worse.save("out.py") == Path("out.new1.py")
    assert Path("out.py").read_text() == better


@pytest.mark.parametrize(
    "name", ['"""\nraise SystemExit\n"""\\', "coding: utf-7 +AAo-1/0", "\ud800"]
)
def test_the_name_of_a_task_stays_text(name, result):
    result.program.task.name = name
    for _ in range(2):
        assert imported(result.save("out.py").read_bytes()).run(x=0) == {"y": 3}


def test_networks_and_rules_are_refused_before_the_work(tmp_path):
    with pytest.raises(terpy.TerpyError, match="cannot hold a network"):
        Saver(tmp_path / "out.py", terpy.load("digit_addition"))
    with pytest.raises(terpy.TerpyError, match="cannot take a tensor"):
        Saver(tmp_path / "out.py", terpy.parse("input x: tensor(2)\noutput y: bool\ny = true"))
    with pytest.raises(terpy.DataError, match="rules cannot be saved as Python"):
        terpy.restore(FIXTURES / "rules-v1.safetensors").save(tmp_path / "out.PY")
    assert not any(tmp_path.iterdir())


def test_terpy_never_runs_a_module(result):
    Path("mine.py").write_text("open('ran', 'w').close()\n")
    for path in (result.save("out.py"), "mine.py"):
        with pytest.raises(terpy.DataError, match="is Python, which terpy never runs"):
            terpy.restore(path)
    assert not Path("ran").exists()


def test_a_model_that_was_saved_under_such_a_name_still_opens(tmp_path):
    (tmp_path / "old.py").write_bytes((FIXTURES / "solved-v1.safetensors").read_bytes())
    assert terpy.restore(tmp_path / "old.py").status == "verified"
