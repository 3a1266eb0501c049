"""Which probabilities training learns from."""

import json
from dataclasses import replace

import numpy as np
import pytest

import terpy
from terpy.circuit.inference import queries
from terpy.data.archive import read_archive
from tests.training.small_task import rising, train, weights


def test_each_inference_learns_differently_and_is_named():
    runs = {name: rising(inference=name) for name in ("auto", "exact", "sampled", "independent")}
    for name, (_, note) in runs.items():
        assert f"{name.replace('auto', 'exact')} inference" in note
    learned = {name: weights(result).tobytes() for name, (result, _) in runs.items()}
    assert learned["auto"] == learned["exact"] and len(set(learned.values())) == 3
    assert weights(rising(inference="sampled", samples=999)[0]).tobytes() != learned["sampled"]


def test_open_choices_are_searched_with_the_relaxation():
    notes = []
    train(steps=1, progress=notes.append)
    assert "independent inference" in notes[0].note


def test_a_circuit_that_is_too_large_leaves_the_relaxation(monkeypatch):
    monkeypatch.setattr(queries, "MOST_TERMS", -(10**6))
    result, note = rising()
    assert "independent inference" in note
    assert (weights(result) == weights(rising(inference="independent")[0])).all()
    with pytest.raises(terpy.TaskError, match="exact inference needs"):
        rising(inference="exact")


@pytest.mark.parametrize(
    ("run", "circuits"), [(rising, 1), (lambda **o: train(inference="exact", **o), 2)]
)
def test_an_exact_circuit_is_built_once_for_each_program(run, circuits, monkeypatch):
    built, means = [], queries.means
    monkeypatch.setattr(queries, "means", lambda *given: built.append(1) or means(*given))
    run(steps=110)
    assert 1 <= len(built) <= circuits


@pytest.mark.parametrize("inference", ["exact", "sampled"])
def test_a_resumed_run_keeps_its_inference(inference, tmp_path):
    options = {"inference": inference, "samples": np.int64(999)}
    rising(steps=3, save=tmp_path / "model", **options)
    resumed, _ = rising(resume=tmp_path / "model")
    assert (weights(resumed) == weights(rising(**options)[0])).all()


def test_a_resumed_run_refuses_other_settings(tmp_path):
    path, options = tmp_path / "model", {"inference": "sampled", "samples": 999, "lr": 0.01}
    options |= {"seed": 3, "restarts": 1, "batch_size": 7}
    rising(steps=3, save=path, **options)
    before, saved = path.read_bytes(), options | {"method": "gumbel"}
    others = {"inference": "auto", "samples": 16384, "lr": 0.003, "seed": 4, "restarts": 2}
    for name, other in (others | {"batch_size": 8, "method": "anneal"}).items():
        with pytest.raises(terpy.DataError, match=f"with {name} {saved[name]}, not {other}"):
            rising(resume=path, save=path, **{name: other})
    with pytest.raises(terpy.DataError, match="'read' not frozen"):
        rising(resume=path, freeze=["read"])
    assert path.read_bytes() == before
    assert rising(resume=path, **saved)[0].steps == 6


def test_a_save_that_names_no_inference_resumes_on_the_relaxation(tmp_path):
    path = tmp_path / "model"
    rising(steps=3, save=path, inference="independent")
    archive = read_archive(path)
    state = json.loads(archive.fields["training"])
    plan = dict(state["items"])["plan"]
    plan["items"] = [item for item in plan["items"] if item[0] not in ("inference", "samples")]
    with path.open("wb") as file:
        replace(archive, fields=archive.fields | {"training": json.dumps(state)}).write(file)
    assert (weights(rising(resume=path)[0]) == weights(rising(inference="independent")[0])).all()


def test_a_sampled_run_resumes_exactly_once_one_program_trains_alone(tmp_path):
    options = {"inference": "sampled", "samples": 256, "lr": 0.01, "restarts": 4}
    assert train(steps=60, save=tmp_path / "model", **options).history[1]["accuracy"] > 0.95
    resumed = train(steps=70, restarts=4, resume=tmp_path / "model")
    assert (weights(resumed) == weights(train(steps=70, **options))).all()
