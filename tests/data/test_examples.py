"""Examples in every format, and specs."""

import json
from collections import Counter

import numpy as np
import pytest

import terpy
from terpy.data.readers import read_examples
from terpy.data.writers import examples_destination, records, write_examples
from terpy.spec.dataset import Dataset
from tests import fuzz

TASK = terpy.parse(
    "enum Op: ADD, SUB\ninput k: int(-2, 3)\ninput op: Op\ninput x: bool[2]\n"
    "output y: int(5)[2]\ny = 0"
).program
PORTS = TASK.inputs + TASK.outputs
ROWS = [
    {"k": -2, "op": "SUB", "x": [True, False], "y": [4, None]},
    {"k": 1, "op": "ADD", "x": [False, False], "y": [None, None]},
]
CSV = "k,op,x[0],x[1],y[0],y[1]\n-2,SUB,1,0,4,\n1,ADD,0,0,,\n"
LINES = "\n".join(map(json.dumps, ROWS))


def read(tmp_path, name, text, **rename):
    (tmp_path / name).write_bytes(text.encode())
    return list(records(read_examples(tmp_path / name, TASK, rename).examples, PORTS))


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".npz"])
def test_what_is_written_reads_back(suffix, tmp_path):
    destination = examples_destination(tmp_path / f"e{suffix}", TASK)
    write_examples(destination, read_examples(ROWS, TASK).examples, TASK)
    assert list(records(read_examples(tmp_path / f"e{suffix}", TASK).examples, PORTS)) == ROWS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.csv", CSV),
        ("e.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("e.csv", CSV.replace(",", ";").replace(";4;", ";4,0;")),
        ("e.tsv", CSV.replace(",", "\t")),
        ("e.csv", "My examples\n\n" + CSV.replace("\n", "\n\n") + ",,,,,\n"),
        ("e.csv", CSV.swapcase().replace(",", " , ")),
        ("e.csv", CSV.replace("SUB,1,0,4", "1,TRUE,false,4.0")),
        ("e.csv", CSV.replace("-2,", "-2.000000e+00,").replace(",,", ",nan,NA")),
        ("e.csv", "op,k,x[1],x[0],y[0]\nSUB,-2,0,1,4\nADD,1,0,0,"),
        ("e.jsonl", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n")),
        ("e.json", LINES),
        ("e.json", json.dumps(ROWS, indent=2).replace("4", "4.0").replace('"SUB"', "1")),
        ("e.jsonl", LINES.replace(', "y": [null, null]', "").replace("true", "1")),
    ],
)
def test_files_as_people_save_them(name, text, tmp_path):
    assert read(tmp_path, name, text) == ROWS


def test_renaming_and_dropping(tmp_path):
    text = LINES.replace('"k"', '"note": "hi", "count"')
    assert read(tmp_path, "e.jsonl", text, count="k", note="") == ROWS
    assert read(tmp_path, "e.csv", CSV.replace("x[", "bits["), bits="x") == ROWS


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("e.csv", CSV.replace("1,ADD", "9,ADD"), r"line 3: k is int\(-2, 3\), and cannot be '9'"),
        ("e.csv", CSV.replace("SUB", "SUBB"), "did you mean 'SUB'"),
        ("e.csv", CSV.replace("1,ADD", ",ADD"), "line 3: k has no value"),
        ("e.csv", CSV.replace(",4,", ",1.5,"), "cannot be '1.5'"),
        ("e.csv", CSV.replace("x[1]", "x[2]"), "no such cell"),
        ("e.csv", CSV.replace("op", "opp"), "did you mean 'op'"),
        ("e.jsonl", LINES.replace("[4, null]", "[4]"), "line 1: y should be a list of 2"),
        ("e.jsonl", LINES + "\n{oops}", "line 3, column 2"),
        ("e.jsonl", LINES.replace('"k": 1', '"k": 1, "k": 2'), "'k' is given twice"),
        ("e.jsonl", LINES + "\n7", "line 3: expected"),
        ("e.jsonl", '{"k": 1}', "no values for the input 'op'"),
        ("e.json", "[]", "no examples"),
        ("e.json", "[" * 100_000, "nested too deeply"),
        ("e.npz", "text", "damaged"),
        ("e.xlsx", "", "not an .xlsx workbook"),
        ("e.xls", "", r"\.jsonl, \.json, \.csv, \.xlsx or \.npz"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_its_place_and_cause(name, text, words, tmp_path):
    with pytest.raises(terpy.DataError, match=words):
        read(tmp_path, name, text)


def original(tmp_path, *names):
    """A file whose n-th batch has one example, in which k is n - 2. `longer` has other sizes."""
    batches = [
        {
            "batch_name": name,
            "hypers": f"T{4 + (name == 'longer')}",
            "instances": [ROWS[0] | {"k": k}],
        }
        for k, name in enumerate(names, -2)
    ]
    (tmp_path / "e.json").write_text(json.dumps(batches))
    split = read_examples(tmp_path / "e.json", TASK)
    return [[names[k] for k in part.columns.get("k", [])] for part in split]


@pytest.mark.parametrize(
    ("names", "learned", "held_out"),
    [
        (["longer", "train", "test1"], ["train"], ["test1"]),
        (["train", "longer"], ["train"], []),
        (["test", "validation", "train"], ["train"], ["test", "validation"]),
        (["test", "a"], ["a"], ["test"]),
        (["test"], ["test"], []),
    ],
)
def test_the_original_format_learns_from_one_batch(names, learned, held_out, tmp_path):
    assert original(tmp_path, *names) == [learned, held_out]


def test_the_original_format_does_not_guess_among_batches(tmp_path):
    with pytest.raises(terpy.DataError, match=r"'a', 'b', 'test'; name the one .* 'train'"):
        original(tmp_path, "a", "b", "test")


@pytest.mark.parametrize(
    ("task", "file"),
    [
        ("turing_invert", "turing_invert_data"),
        ("turing_prepend", "turing_prepend_data"),
        ("turing_decrement", "turing_decrement_data"),
        ("block_access", "basic_block_access_data"),
        ("circuit_swap", "circuit_swap_data"),
        ("none_test", "none_test"),
    ],
)
def test_the_original_files_are_solved(task, file, real_data):
    result = terpy.solve(f"terpret_{task}", examples=real_data / "terpret" / f"{file}.json")
    assert result.status == "fits"


def test_mutated_files_never_crash():
    fuzz.files(range(400))


def spec_of(body, kind="int(4)"):
    text = f"input a, b: {kind}\noutput y: {kind}\ny = a\nspec:\n    " + body.replace(
        "\n", "\n    "
    )
    return Dataset(terpy.parse(text).program).spec


def test_draws_are_uniform_over_what_is_not_rejected():
    drawn = spec_of("require a < b\ny = b - a").sample(6000, np.random.default_rng(0)).columns
    counts = Counter(zip(drawn["a"].tolist(), drawn["b"].tolist(), strict=True))
    assert sorted(counts) == [(a, b) for a in range(4) for b in range(a + 1, 4)]
    assert all(900 < count < 1100 for count in counts.values())
    assert (drawn["y"] == drawn["b"] - drawn["a"]).all()


@pytest.mark.parametrize("kind", ["int(1000)", "int(10 ** 30)"])
def test_an_overwritten_input_is_not_enumerated(kind):
    chunks = spec_of("a = random(int(3))\nb = 7", kind).every_draw()
    assert sum(map(len, chunks)) == 3


def test_a_spec_too_wide_for_a_circuit_is_interpreted():
    drawn = spec_of("y = a * b % 10 ** 30", "int(10 ** 30)").sample(5, np.random.default_rng(0))
    assert (drawn.columns["y"] == drawn.columns["a"] * drawn.columns["b"] % 10**30).all()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y = 3 // b", r"(?s)division by zero.*it drew b = 0"),
        ("require a > b and b > a", "rejects"),
    ],
)
def test_a_bad_spec_is_an_error_in_the_task(body, words):
    with pytest.raises(terpy.TaskError, match=words):
        spec_of(body).sample(50, np.random.default_rng(0))


def test_one_draw_of_a_tensor_is_one_image_and_two_are_two():
    task = terpy.parse(
        "input t: tensor(1, 8, 8)[3]\npool p: bool -> tensor(1, 8, 8) = drawn_digits()\n"
        "spec:\n    let one = p(1)\n    t = [one, one, p(1)]"
    )
    images = Dataset(task.program).spec.sample(20, np.random.default_rng(0)).columns["t"]
    assert (images[:, 0] == images[:, 1]).all()
    assert (images[:, 0] != images[:, 2]).any()


def test_batches_to_learn_from_must_be_of_one_task(tmp_path):
    batches = [{"batch_name": "train", "hypers": name, "instances": [{"x": 0}]} for name in "ab"]
    (tmp_path / "e.json").write_text(json.dumps(batches))
    with pytest.raises(terpy.DataError, match="different 'hypers'"):
        read_examples(tmp_path / "e.json", terpy.parse("input x: bool").program)
