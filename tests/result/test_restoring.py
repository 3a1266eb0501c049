"""What a restored result may claim."""

import json
from dataclasses import replace

import pytest

import terpy
from terpy.data.archive import Archive, read_archive
from tests.verify.cutting import stopping_after

ROTATE = """const N = 4
input x: int(N)
output y: int(N)
y = (x + choose(int(4))) % N
spec: y = (x + N - 1) % N
"""


def saved(tmp_path, result, name="model.safetensors"):
    result.save(tmp_path / name)
    return tmp_path / name


@pytest.mark.parametrize("name", ["model.safetensors", "learned.terpy"])
def test_other_settings_need_their_own_check(tmp_path, name):
    path = saved(tmp_path, terpy.solve(terpy.parse(ROTATE)), name)
    assert terpy.restore(path).status == "verified"
    assert terpy.restore(path, N=2).status == "verified"
    larger = terpy.restore(path, N=8)
    assert (larger.status, larger.evidence.wrong, larger.evidence.settings) == (
        "unsolved",
        8,
        {"N": "8"},
    )


def test_with_nothing_to_check_it_on_a_resized_program_claims_nothing(tmp_path):
    examples = [{"x": 1, "y": 0}]
    task = terpy.parse(ROTATE.partition("spec")[0])
    path = saved(tmp_path, terpy.solve(task, examples=examples, test=examples))
    assert (terpy.restore(path).status, terpy.restore(path).test["accuracy"]) == ("fits", 1)
    larger = terpy.restore(path, N=8)
    assert (larger.status, larger.evidence.how, larger.test) == ("unsolved", "unchecked", None)


@pytest.mark.parametrize("source", [ROTATE + "param c: int(1, 3)\nminimize c", ROTATE + "y = 0"])
def test_a_result_comes_back_whole(tmp_path, source):
    result = terpy.solve(terpy.parse(source))
    restored = terpy.restore(saved(tmp_path, result))
    assert restored.to_json() == result.to_json()
    assert restored.evidence == result.evidence


def format_1(tmp_path, source, candidate, status):
    """A file as the first release wrote it."""
    record = {"status": status, "method": "anneal", "seconds": 1, "checked": 4, "steps": 1}
    fields = {"name": "old", "task": source, "source": source, "custom_nets": "[]"}
    fields["result"] = json.dumps(record | {"test": None, "nets": {}, "cost": None})
    with (path := tmp_path / "old.safetensors").open("wb") as file:
        Archive("task", {}, fields | {"candidate": json.dumps(candidate)}, 1).write(file)
    return path


@pytest.mark.parametrize(
    ("source", "candidate", "claimed", "status"),
    [
        (ROTATE, [3], "verified", "verified"),
        (ROTATE, [2], "verified", "unsolved"),
        (ROTATE.replace("spec: y", "spec: let y"), [0], "verified", "unsolved"),
        (ROTATE.replace("spec: y", "spec:\n    if x * x == 5: y"), [0], "verified", "unsolved"),
        (ROTATE, [2], "fits", "fits"),
        ("param b: int(3)\nminimize 6 // b", [0], "fits", "unsolved"),
        (ROTATE + "y = 0", [0], "unsatisfiable", "unsatisfiable"),
        (ROTATE + "param c: bool\nminimize c", [0, 0], "unsatisfiable", "unsolved"),
    ],
)
def test_a_proof_in_format_1_is_not_taken_on_trust(tmp_path, source, candidate, claimed, status):
    result = terpy.restore(format_1(tmp_path, source, candidate, claimed))
    assert (result.status, list(result.program.candidate)) == (status, candidate)


def test_a_match_with_a_missing_case_in_format_1_predicts_as_it_did(tmp_path):
    source = "allow faults\ninput x: int(3)\noutput y: bool\nmatch x:\n    case 0: y = 0\n"
    path = format_1(tmp_path, source + "    case 1: y = 1\n", [], "fits")
    assert terpy.restore(path).program(x=2) == {"y": True}


def test_settings_under_which_the_spec_has_no_draw_verify_nothing(tmp_path):
    task = "const N = 4\ninput x: int(8)\noutput y: int(8)\ny = choose(x, 0)\n"
    task += "example x = 0 -> y = 0\nspec:\n    require x * x == N\n    y = x"
    resized = terpy.restore(saved(tmp_path, terpy.solve(terpy.parse(task))), N=5)
    assert (resized.status, resized.program(x=3)) == ("unsolved", {"y": 3})
    assert "rejects every draw" in resized.advice


def test_a_program_saved_unchecked_is_checked_as_it_opens(tmp_path):
    with stopping_after(0):
        result = terpy.solve(terpy.parse(ROTATE.replace("x + N - 1", "x")))
    restored = terpy.restore(saved(tmp_path, result))
    assert (result.status, restored.status, restored.advice) == ("unsolved", "verified", "")


def test_a_program_learned_from_other_examples_is_kept(tmp_path):
    task = terpy.parse(ROTATE.partition("spec")[0])
    for y in (1, 1, 2):
        saved(tmp_path, terpy.solve(task, examples=[{"x": 0, "y": y}]))
    files = sorted(tmp_path.iterdir())
    assert [terpy.restore(file).program(x=0)["y"] for file in files] == [1, 2]


def test_a_trained_program_in_format_1_is_given_no_score(tmp_path):
    assert "%" not in "".join(terpy.restore(format_1(tmp_path, ROTATE, [0], "trained")).summary())


def test_a_source_whose_examples_observe_nothing_still_opens(tmp_path):
    (tmp_path / "p.terpy").write_text(
        "input x: bool\noutput y: bool\ny = x\nexample x = 1 -> y = _"
    )
    assert terpy.restore(tmp_path / "p.terpy").program(x=1) == {"y": True}


@pytest.mark.parametrize("search", [terpy.solve, lambda *a, **k: next(terpy.solutions(*a, **k))])
def test_a_source_has_the_examples_that_it_was_learned_from(search, tmp_path):
    task = terpy.parse("""
enum Side: LEFT, RIGHT
input x: int(-30, 30)
input side: Side
output y: int(4)[2]
output kept: int(-30, 30)[..2]
output same: Side
param k: int(4)
y = [(x + k) % 4, k]
kept = [x][:k]
same = side
example x = 0, side = LEFT -> y = [1, 1]
""")
    mine = [{"x": x, "side": "RIGHT", "y": [(x + 2) % 4, None]} for x in range(-3, 30)]
    mine[1] |= {"kept": [-2], "same": "RIGHT"}
    restored = terpy.restore(search(task, examples=mine).save(tmp_path / "mine.terpy"))
    assert (restored.status, restored.checked) == ("fits", 20)
    assert restored.program(x=0, side="LEFT")["y"] == [2, 2]


def test_a_source_with_no_header_is_known_though_examples_are_given(tmp_path):
    task = terpy.parse(ROTATE.partition("spec")[0] + "example x = 0 -> y = 1")
    (path := tmp_path / "p.terpy").write_text(terpy.solve(task).source)
    terpy.solve(task, examples=[{"x": 0, "y": 2}]).save(path)
    files = sorted(tmp_path.iterdir())
    assert [terpy.restore(file).program(x=0)["y"] for file in files] == [1, 2]


def test_large_given_examples_leave_a_source_that_opens(tmp_path):
    task = terpy.parse(
        "input x: real[..6000]\noutput y: bool\ny = choose(len(x) > 3, len(x) < 3)\n"
        "example x = [] -> y = 0"
    )
    mine = [{"x": [(at + 1) / 23] * 6000, "y": 0} for at in range(20)]
    assert terpy.restore(saved(tmp_path, terpy.solve(task, examples=mine))).program(x=[])["y"]


def test_a_source_keeps_given_examples_that_only_a_require_checks(tmp_path):
    task = terpy.parse(
        "input x: int(4)\noutput y: int(4)\ny = choose(1, 2)\nrequire x == y\nexample x = 1 ->"
    )
    saved = terpy.solve(task, examples=[{"x": 2}]).save(tmp_path / "mine.terpy")
    assert terpy.restore(saved).status == "fits"


@pytest.mark.parametrize("method", ["anneal", "gumbel"])
def test_a_trained_source_has_the_given_examples_and_its_run_resumes(method, tmp_path):
    task = terpy.parse(
        "input x: int(4)\noutput y: int(4)\ny = x ^ choose(1, 2)\nexample x = 0 -> y = 1"
    )
    mine, run = {"x": [0, 1], "y": [2, 3]}, tmp_path / "run"
    terpy.train(task, mine, method=method, steps=1, save=run)
    restored = terpy.restore(terpy.train(task, mine, steps=20, resume=run).save(f"{run}.terpy"))
    assert (restored.status, restored.checked) == ("fits", 2)
    with pytest.raises(terpy.DataError, match="other data"):
        terpy.train(task, mine | {"y": [1, 0]}, resume=run)


def test_a_run_in_format_1_has_no_digest_so_its_example_lines_are_compared(tmp_path):
    text = ROTATE.partition("spec")[0] + "example x = 0 -> y = "
    terpy.train(terpy.parse(text + "1"), steps=1, save=(run := tmp_path / "run"))
    archive = replace(read_archive(run), version=1)
    with (old := tmp_path / "old").open("wb") as file:
        archive.write(file)
    with pytest.raises(terpy.DataError, match="another task"):
        terpy.train(terpy.parse(text + "2"), resume=old)
