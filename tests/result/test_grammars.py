"""Results whose grammar grew past its first size."""

from dataclasses import replace
from pathlib import Path

import pytest

import terpy
from terpy.data.archive import read_archive
from terpy.report.explanation import Explanation
from terpy.result.figures import chances_figure
from terpy.runtime.options import InferenceOptions

FIXTURE = Path(__file__).parents[1] / "fixtures" / "grammar-v2.safetensors"
TASK = terpy.parse("""const N = 3
type Number = int(N)
input x: Number[6]
output y: Number
grammar f(a: Number, b: Number, c: Number, d: Number, g: Number, h: Number) -> Number:
    e: Number = choose(a, b, c, d, g, h, max(e, e))
y = f(x[0], x[1], x[2], x[3], x[4], x[5])
minimize size(f)
spec: y = max(x)
""")


@pytest.fixture(scope="module")
def grown():
    return terpy.solve(TASK, threads=1, steps=3000)


def test_a_grown_grammar_is_saved_and_opens(grown, tmp_path):
    assert grown.program.task.program.grammars[0].levels > TASK.program.grammars[0].levels
    saved = grown.save(tmp_path / "model")
    assert terpy.restore(saved).to_json() == grown.to_json()
    for path in (FIXTURE, saved, grown.save(tmp_path / "model.terpy")):
        restored = terpy.restore(path)
        assert restored.status == terpy.score(restored).status == "verified"
        assert restored.cost == 5
        assert restored.program(x=[0, 1, 0, 0, 2, 1]) == {"y": 2}


def test_it_runs_at_another_size():
    larger = terpy.restore(FIXTURE, N=5)
    assert (larger.status, larger.program(x=[0, 4, 0, 0, 2, 1])) == ("verified", {"y": 4})


@pytest.mark.parametrize("levels", ["-1", "65", "5.0", "true", '"5"', "[5]", "five", "4", "null"])
def test_other_levels_are_damage(levels, tmp_path):
    archive = read_archive(FIXTURE)
    with (tmp_path / "model").open("wb") as file:
        replace(archive, fields=archive.fields | {"levels": levels}).write(file)
    with pytest.raises(terpy.DataError, match="is damaged"):
        terpy.restore(tmp_path / "model")


def test_explain_says_at_which_size_it_counts():
    explanation = Explanation.of(TASK, InferenceOptions())
    assert explanation.counted_sizes == {"f": 4}
    assert "'f' has no limit: this counts it at size 4" in str(explanation)


def test_the_picture_of_choices_names_productions_and_operands():
    source = "output y: int(9)\ngrammar f() -> int(9) limit 1:\n  e: int(9) = choose(1, e + e)\n"
    result = terpy.parse(source + "y = f()").module(restarts=1, seed=0).result()
    axes = chances_figure(result.program.task.program, result.chances).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        "f, slot 1 = _ + _",
        "f, slot 1, operand 1 = 1",
        "f, slot 1, operand 2 = 1",
        "f = 1",
        "f = slot 1",
    ]
