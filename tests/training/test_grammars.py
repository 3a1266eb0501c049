"""Training grammars: over networks, with growth, and with the smaller expression preferred."""

import csv
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch

import terpy
from terpy.circuit.inference import queries
from terpy.data.readers import read_examples
from terpy.language import grammars, limits
from terpy.language.choices import candidate_of
from terpy.relaxed.module import TaskModule
from terpy.runtime.budget import Budget
from terpy.training import growth
from terpy.training.pruning import pruned
from terpy.verify.learned import LearnedProgram
from tests.training.small_task import codes, weights


def perceiving(program, answer):
    return f"""
input a, b, c: tensor(3)
output y: int(-20, 20)
net read: tensor(3) -> int(3) = mlp(8)
pool codes: int(3) -> tensor(3)
type N = int(-20, 20)
{program.strip()}
spec:
    let v = random(int(3)[3])
    a = codes(v[0])
    b = codes(v[1])
    c = codes(v[2])
    y = {answer}
"""


# Three readings and two sums are five productions, one more than the first size.
GROWING = perceiving(
    "grammar f() -> N:\n    e: N = choose(read(a), read(b), read(c), e + e)\ny = f()", "sum(v)"
)
FORMS = {
    "tensor parameters": (
        """
grammar f(p: tensor(3), q: tensor(3)) -> N limit 3:
    e: N = choose(read(p), read(q), e + e, e - e)
y = f(a, b)""",
        "v[0] - v[1]",
    ),
    "a nonterminal of tensors": (
        """
net turn: tensor(3) -> tensor(3) = mlp(8)
grammar f(p: tensor(3), q: tensor(3)) -> N limit 4:
    e: N = choose(read(t), e + e)
    t: tensor(3) = choose(p, q, turn(t))
y = f(a, b)""",
        "v[0] + v[1]",
    ),
    "another grammar": (
        """
grammar g(x: int(3)) -> int(6) limit 1:
    e: int(6) = choose(x, 1, e + e)
grammar f(x: int(3), z: int(3)) -> N limit 3:
    e: N = choose(g(x), g(z), e + e, e - e)
y = f(read(a), read(b))""",
        "2 * v[0] - 2 * v[1]",
    ),
    "a loop": (
        """
grammar f(s: N, x: int(3)) -> N limit 2:
    e: N = choose(s, x, e + e, e - e)
var total: N = 0
for t in [a, b, c]:
    total = f(total, read(t))
y = total""",
        "4 * v[0] + 2 * v[1] + v[2]",
    ),
}
EITHER = """
input x: bool[3]
output y: bool
grammar f(p: bool, q: bool, r: bool) -> bool{limit}:
    e: bool = choose(p, q, r, e and e, e or e)
y = f(x[0], x[1], x[2])
"""
BITS = np.random.default_rng(0).integers(2, size=(400, 3))


def train(source, **options):
    options = {"pools": {"codes": codes()}, "restarts": 16, "threads": 1} | options
    return terpy.train(terpy.parse(source), **options)


def levels(result):
    return [grammar.levels for grammar in result.program.task.program.grammars]


def sizes(program):
    return grammars.sizes(program.task.program, program.candidate)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(growth, "PATIENCE", 10)


@pytest.fixture
def growing_at_the_first_check(monkeypatch):
    def update(schedule, *_):
        schedule.is_due = not (schedule.tries or schedule.is_over)

    monkeypatch.setattr(growth.GrowthSchedule, "update", update)


@pytest.mark.parametrize("form", FORMS)
def test_a_grammar_is_learned_with_its_networks(form, tmp_path):
    result = train(perceiving(*FORMS[form]), steps=400, save=tmp_path / "model")
    assert result.test["accuracy"] == 1
    rescored = terpy.score(terpy.restore(tmp_path / "model"), pools={"codes": codes()}, count=50)
    assert rescored.test["accuracy"] == 1


def test_it_grows_to_an_expression_past_the_first_size(tmp_path):
    notes = []
    result = train(GROWING + "minimize size(f)", seed=1, progress=notes.append)
    assert (result.test["accuracy"], result.cost, levels(result)) == (1, 5, [8])
    assert "size" not in notes[0].note
    assert "size up to 8" in notes[-1].note
    restored = terpy.restore(result.save(tmp_path / "model"))
    assert (restored.source, restored.chances) == (result.source, result.chances)
    assert "<img" in restored._repr_html_()


def test_a_right_expression_does_not_grow():
    task = terpy.parse(EITHER.format(limit="") + "spec: y = x[0] and x[1]")
    result = terpy.train(task, method="gumbel", restarts=16, threads=1)
    assert (result.test["accuracy"], levels(result)) == (1, [4])


def test_noise_is_tried_at_one_larger_size_and_the_small_expression_stays():
    noisy = (BITS[:, 0] & BITS[:, 1]) ^ (np.arange(400) % 20 == 0)
    task = terpy.parse(EITHER.format(limit=""))
    result = terpy.train(task, {"x": BITS, "y": noisy}, method="gumbel", restarts=16, threads=1)
    assert (levels(result), sizes(result.program)) == ([8], [1])
    assert (result.predict({"x": BITS})["y"] == BITS[:, 0] & BITS[:, 1]).all()


def test_a_hopeless_run_stops_growing():
    program, schedule, grown = terpy.parse(GROWING).program, growth.GrowthSchedule(), []
    for step in range(50, 3000, 50):
        schedule.update(program, step, loss=1.0, accuracy=0.3, on_plateau=False)
        if schedule.is_due:
            schedule.note_growth(step)
            grown.append(step)
    assert grown == [450, 850]


def test_a_grammar_with_a_limit_keeps_its_slots():
    task = terpy.parse(EITHER.format(limit=" limit 11") + "grammar g() -> bool:\n  e: bool = true")
    larger = task.resized(growth.doubled(task.program))
    assert [grammar.levels for grammar in larger.program.grammars] == [11, 11]


@pytest.mark.usefixtures("impatient")
def test_growth_keeps_the_networks_and_a_frozen_one_stays_frozen():
    start = train(perceiving("y = read(a)", "v[0]"), restarts=1, steps=100)
    result = train(GROWING, nets={"read": start}, freeze=["read"], steps=250)
    assert (levels(result) > [4], result.steps) == (True, 250)
    assert (weights(result) == weights(start)).all()


@pytest.mark.usefixtures("growing_at_the_first_check")
def test_a_size_past_a_limit_is_done_without(monkeypatch, caplog):
    terms = terpy.parse(GROWING).lowered().circuit.terms
    monkeypatch.setattr(limits, "TERMS", int(1.5 * terms))
    result = train(GROWING, steps=55)
    assert (levels(result), result.steps) == ([4], 55)
    assert "goes on without size 8" in caplog.text


@pytest.mark.usefixtures("growing_at_the_first_check")
def test_a_size_too_large_for_exact_inference_is_done_without(monkeypatch, caplog):
    def shrink_the_budget(progress):
        monkeypatch.setattr(queries, "MOST_TERMS", 1)

    source = EITHER.format(limit="") + "spec: y = x[0] != x[1]"
    result = train(source, pools={}, inference="exact", steps=105, progress=shrink_the_budget)
    assert (levels(result), result.steps) == ([4], 105)
    assert caplog.text.count("goes on without size 8") == 1


@pytest.mark.usefixtures("growing_at_the_first_check")
@pytest.mark.parametrize("stage", ["forward", "backward"])
def test_a_size_too_large_for_memory_is_done_without(stage, monkeypatch, caplog):
    def run_out(*_):
        raise torch.OutOfMemoryError("out of memory")

    def loss(model, batch, usual=TaskModule.loss):
        total = usual(model, batch)
        if model.task.program.capacity.levels:
            total.register_hook(run_out) if stage == "backward" else run_out()
        return total

    monkeypatch.setattr(TaskModule, "loss", loss)
    result = train(GROWING, steps=55)
    assert (levels(result), result.steps) == ([4], 55)
    assert "goes on without size 8: out of memory" in caplog.text


@pytest.mark.usefixtures("growing_at_the_first_check")
def test_a_cnn_resumes_exactly_after_growth(tmp_path):
    source = GROWING.replace("tensor(3)", "tensor(1, 6, 6)").replace("mlp(8)", "cnn()")
    images = np.random.default_rng(0).random((300, 1, 6, 6), np.float32)
    options = {"pools": {"codes": replace(codes(), images=images)}, "restarts": 2, "batch_size": 2}
    assert levels(train(source, steps=52, save=tmp_path / "model", **options)) == [8]
    resumed = train(source, steps=55, resume=tmp_path / "model", **options)
    assert (weights(resumed) == weights(train(source, steps=55, **options))).all()


@pytest.mark.usefixtures("impatient")
def test_resuming_is_exact_just_before_and_after_growth(tmp_path):
    notes = []
    whole = train(GROWING, steps=380, restarts=4, progress=notes.append)
    grown_at = next(note.steps for note in notes if "size up to 8" in note.note)
    for stop in (grown_at - 2, grown_at + 20):

        def interrupt(progress, stop=stop):
            if progress.steps == stop:
                signal.raise_signal(signal.SIGINT)

        path, log = tmp_path / f"model{stop}", tmp_path / f"log{stop}.csv"
        first = train(GROWING, restarts=4, save=path, log=log, progress=interrupt)
        assert levels(first) == levels(terpy.restore(path)) == [4 if stop < grown_at else 8]
        resumed = train(GROWING, steps=380, restarts=4, resume=path, log=log)
        assert (weights(resumed) == weights(whole)).all()
        assert (resumed.source, resumed.chances[380]) == (whole.source, whole.chances[380])
        steps = [int(row["step"]) for row in csv.DictReader(log.read_text().splitlines())]
        assert steps == [record["step"] for record in resumed.history]


def test_pruning_drops_only_the_parts_that_do_nothing():
    task = terpy.parse(EITHER.format(limit=" limit 3"))
    # Each slot's production and two operands, and then the root: p and q, that or r, that twice.
    names = [unknown.symbol.name for unknown in task.program.unknowns]
    values = dict(zip(names, [0, 0, 1, 1, 3, 2, 0, 4, 4, 5], strict=True))
    program = LearnedProgram(task, candidate_of(task.program, values))
    wanted = {"x": BITS, "y": BITS[:, 0] & BITS[:, 1] | BITS[:, 2]}
    examples = read_examples(wanted, task.program).examples
    smaller = pruned(program, [], examples, Budget())
    assert (sizes(program), sizes(smaller), smaller.score([examples]).wrong) == ([3], [2], 0)
