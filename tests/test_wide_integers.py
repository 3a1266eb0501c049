"""Wide integers as a user meets them: in searches, proofs, modules, files and saved models."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from openpyxl import Workbook

import terpy
from terpy.circuit.representation import COMPACT, ONE_HOT, WIDE, for_module
from terpy.circuit.space import Space
from terpy.data.readers import read_examples
from terpy.data.writers import examples_destination, records, write_examples
from terpy.report.explanation import Explanation
from terpy.result.figures import chances_figure
from terpy.runtime.options import InferenceOptions
from terpy.spec.dataset import Dataset
from terpy.training.plan import digest_of

M = 2**64
KEY = 0xDEADBEEF_0BADF00D
WORDS = "const M = 2 ** 64\ninput a, b: int(M)\noutput y: int(M)\n"
MASKED = f"{WORDS}param key: int(M)\ny = choose(a & b, a | b) ^ key\nspec: y = (a | b) ^ {KEY}"
VALUES = [0, 1, 2**53 + 1, 2**63 - 1, 2**63, M - 1]


def solved(text, method="auto", **options):
    return terpy.solve(terpy.parse(text), method, **options)


@pytest.fixture(scope="module")
def masked():
    return solved(MASKED)


@pytest.mark.parametrize("method", ["anneal", "sat", "evolve", "gumbel", "surrogate", "rloo"])
def test_every_kind_of_method_finds_a_wide_constant(method):
    result = solved(MASKED, method)
    assert (result.status, result.evidence.how) == ("verified", "proved")
    assert result.params == {"key": KEY}


@pytest.mark.parametrize("size", [2048, 4096, 10**6, 2**100])
def test_a_choice_of_bitwise_operators_is_small_at_any_width(size):
    ports = f"input a, b: int({size})\noutput y: int({2 * size})\n"
    task = terpy.parse(f"{ports}y = choose(a & b, a | b, a ^ b)\nspec: y = a + b - 2 * (a & b)")
    result = terpy.solve(task)
    assert (result.status, "y = a ^ b" in result.source) == ("verified", True)
    assert task.lowered_for_search().circuit.terms < 20 * size.bit_length()


def test_a_quartic_and_a_product_of_primes_are_factored():
    quartic = "input x: int(-9, 10)\noutput y: int(-10 ** 6, 10 ** 6)\n"
    quartic += "param a, b, c, d: int(-20, 21)\ny = (x * x + a * x + b) * (x * x + c * x + d)\n"
    found = solved(quartic + "spec: y = x ** 4 - 8 * x ** 3 - 45 * x * x + 202 * x - 85").params
    assert {(found["a"], found["b"]), (found["c"], found["d"])} == {(3, -17), (-11, 5)}
    found = solved("param p, q: int(2 ** 16)\nrequire p * q == 40009 * 251", "sat").params
    assert set(found.values()) == {40009, 251}


@pytest.mark.parametrize("product", ["(a | b) * (a + b)", "(b + a) * (b | a)"])
def test_a_product_is_proved_whichever_way_round_it_is_chosen(product):
    program = "y = choose(a, a + b) * choose(b, a | b) % M\n"
    assert solved(f"{WORDS}{program}spec: y = {product} % M").status == "verified"


def test_a_proof_finds_the_one_input_in_2_to_the_64_that_refutes():
    result = solved(f"{WORDS}y = a\nspec: y = 0 if a * 3 % M == {KEY} else a")
    assert result.status == "unsatisfiable"
    assert result.evidence.failures[0]["inputs"]["a"] * 3 % M == KEY


def test_no_pattern_of_bits_is_a_value_outside_its_type():
    assert solved("param p: int(5, 100_005)\nrequire p // 5 > 20_000").status == "unsatisfiable"
    assert solved("param p: int(5, 100_005)\nrequire p > 100_003").params == {"p": 100_004}
    bounded = "input a: int(10 ** 12)\noutput y: bool\ny = true\nspec: y = a // 10 < 10 ** 11"
    assert solved(bounded).status == "verified"


@pytest.mark.parametrize("operator", ["<<", "**"])
def test_an_unbounded_shift_or_power_is_told_how_to_bound_it(operator):
    with pytest.raises(terpy.TerpyError, match=re.escape(f"a {operator} min(b, 32)")):
        terpy.parse(f"{WORDS}y = (a {operator} b) % M if b < 32 else 0")
    terpy.parse(f"{WORDS}y = (a {operator} min(b, 32)) % M")


@pytest.mark.parametrize("method", ["auto", "sat"])
@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("param p: int(2 ** 32)\nrequire p * 3 > 1000001\nminimize p", 333_334),
        ("param p: int(2 ** 64)\nrequire p % 1000 == 7\nminimize -p", -(M - 609)),
        ("param p: int(-10 ** 6, 10 ** 6)\nminimize 10 ** 9 // p", -(10**9)),
        ("param p, q: int(2 ** 64)\nrequire p + q == 10 ** 19\nminimize max(p, q)", 5 * 10**18),
    ],
)
def test_a_wide_cost_is_minimised(method, text, cost):
    evidence = solved(text, method).evidence
    assert (evidence.cost, evidence.least_cost) == (cost, cost)


def test_a_domain_in_bits_is_gone_through_once():
    result = solved("input a, b: int(130)\noutput y: int(259)\ny = a + b\nspec: y = b + a")
    assert (result.evidence.how, result.evidence.checked) == ("enumerated", 130 * 130)


def spec_of(text):
    return Dataset(terpy.parse(text).program).spec


def test_draws_are_uniform_where_a_size_is_no_power_of_two():
    spec = spec_of("input a: int(3 * 2 ** 70)\noutput y: int(3)\ny = 0\nspec: y = a >> 70")
    thirds = Counter(spec.sample(6000, np.random.default_rng(0)).columns["y"].tolist())
    assert all(1850 < thirds[third] < 2150 for third in range(3))


def test_the_corners_of_a_word_have_every_magnitude():
    spec = spec_of("input a: int(-2 ** 63, 2 ** 63)\noutput y: bool\ny = 0\nspec: y = a > 0")
    corners = spec.drawer.corners(256, np.random.default_rng(0))
    values = set(corners.values(spec.program.inputs[0]))
    assert {-(2**63), -1, 0, 1, 2, 31, 32, 33, 2**63 - 1} <= values
    assert len({value.bit_length() for value in values}) > 60


def test_a_long_array_of_words_is_drawn_few_times():
    spec = spec_of("input a: int(2 ** 64)[500]\noutput y: bool\ny = 0\nspec: y = a[7] > 0")
    drawn, _ = spec.held(20_000, np.random.default_rng(0))
    assert 100 < len(drawn) < 200


def test_a_spec_may_draw_wide_values_and_leave_a_wide_output_unobserved():
    spec = "spec:\n    b = random(int(M)) | 1\n    if a > b: y = a - b"
    assert solved(f"{WORDS}y = choose(b - a, a - b) % M\n{spec}").status == "verified"


@pytest.mark.parametrize(
    ("text", "module", "search"),
    [
        ("input a, b: int(100)\nlet y = a * b", ONE_HOT, ONE_HOT),
        ("input a, b: int(200)\nlet y = a & b", ONE_HOT, COMPACT),
        ("input a, k: int(130)\nparam t: int(130)[131]\nlet y = a + k", ONE_HOT, ONE_HOT),
        ("input a, k: int(130)\nparam t: int(130)[9]\nlet y = a + k", ONE_HOT, COMPACT),
        ("input a: int(999)\nfor i in range(99): require a != i", ONE_HOT, ONE_HOT),
        ("input a, b: int(60_000)\noutput y: bool\ny = a * b > 7", WIDE, COMPACT),
        ("param p: int(65_537)", WIDE, COMPACT),
    ],
)
def test_a_module_is_one_hot_if_it_can_be_and_a_search_if_that_is_cheap(text, module, search):
    task = terpy.parse(text)
    assert task.lowered().representation == module
    assert task.lowered_for_search().representation == search


def test_a_space_has_only_the_bits_that_matter():
    task = terpy.parse(f"{WORDS}param idle, key: int(M)\ny = choose(a, b) ^ key >> 60")
    space = Space.of(task.lowered_for_search())
    assert [np.flatnonzero(space.cells.sources == cell).tolist() for cell in range(3)] == [
        [],
        [0, 1, 2, 3],
        [4],
    ]
    assert space.candidate(space.values([7, M - 1, 1])) == [0, 15 << 60, 1]
    assert Explanation.of(task, InferenceOptions()).idle_unknowns == ["idle"]


def bits_of(values, width=64):
    return torch.tensor([[value >> bit & 1 for bit in range(width)] for value in values])


def test_a_modules_wide_ports_are_the_bits_of_the_position_lowest_first():
    task = terpy.parse("input a: int(-9, 10 ** 6)\noutput y: int(-10 ** 6, 10)[1]\ny = [-a]")
    model, values = task.module(restarts=1), [-9, 0, 999_999]
    bits = bits_of([value + 9 for value in values], 20)
    wanted = bits_of([10**6 - value for value in values], 20)
    for given in (values, torch.tensor(values), [*torch.tensor(values)], bits, torch.eye(2)[bits]):
        assert torch.equal(model(a=given)["y"], torch.eye(2)[wanted].view(1, 3, 1, 20, 2))
    with pytest.raises(terpy.DataError, match="past the end"):
        model(a=torch.ones(1, 20, dtype=torch.int64))
    with pytest.raises(terpy.DataError, match="cannot be 1000000"):
        model(a=[10**6])
    with pytest.raises(terpy.DataError, match=r"cannot be \[2, 3\]"):
        model(a=[1, np.array([2, 3])])
    with pytest.raises(terpy.DataError, match=r"\[batch, 20\] for bits"):
        model(a=bits[:, :5])


@pytest.mark.parametrize("inference", ["exact", "sampled"])
def test_the_chance_of_a_wide_sum_is_the_true_one(inference):
    model = terpy.parse(f"{WORDS}y = (a + b) % M").module(restarts=1, inference=inference, seed=0)
    # Each of a and b is 2 ** 63 plus a uniform number below 4.
    soft = torch.eye(2)[bits_of([2**63] * 7)]
    soft[:, :2] = 0.5
    chances = model.log_prob({"a": soft, "b": soft, "y": list(range(7))}).exp()[0]
    tolerance = 1e-6 if inference == "exact" else 0.03
    wanted = torch.tensor([1, 2, 3, 4, 3, 2, 1]) / 16
    torch.testing.assert_close(chances, wanted, atol=tolerance, rtol=0)
    assert model(a=soft, b=soft)["y"][0, 0, 2, 1].item() == pytest.approx(6 / 16, abs=tolerance)


def test_a_module_learns_a_wide_constant_by_gradient():
    model = terpy.parse(MASKED).module("surrogate", restarts=4, seed=0)
    optimizer, (a, b) = (
        terpy.optimizer(model),
        np.random.default_rng(0).integers(M, size=(2, 16), dtype=np.uint64),
    )
    batch = {"a": torch.from_numpy(a), "b": b, "y": [*((a | b) ^ KEY).tolist()[:-1], None]}
    for _ in range(30):
        optimizer.zero_grad()
        model.loss(batch).backward()
        optimizer.step()
    result = model.result()
    assert model.params["key"].weight.shape == (4, 64, 2)
    assert (result.status, result.params) == ("verified", {"key": KEY})


def test_training_learns_resumes_and_plots_a_wide_constant(tmp_path):
    task, path = terpy.parse(MASKED), tmp_path / "run.safetensors"
    examples = list(
        records(
            spec_of(MASKED).sample(40, np.random.default_rng(0)),
            task.program.inputs + task.program.outputs,
        )
    )
    terpy.train(task, examples, method="gumbel", steps=20, restarts=4, save=path)
    result = terpy.train(task, json.loads(json.dumps(examples)), steps=120, resume=path)
    assert result.params == {"key": KEY}
    labels = chances_figure(task.program, result.chances).axes[0].get_yticklabels()
    assert labels[3].get_text() == "bit 1 of key = 1"


def test_wide_examples_have_a_digest_of_their_values():
    program = terpy.parse(MASKED).program
    digests = [digest_of(Dataset(program, [{"a": a, "b": 0}])) for a in (M - 1, M - 1, M - 2)]
    assert digests[0] == digests[1] != digests[2]


def test_predictions_are_exact(masked):
    examples = {"a": VALUES, "b": np.zeros(6, np.uint64)}
    wanted = [value ^ KEY for value in VALUES]
    assert masked.predict(examples)["y"].tolist() == wanted
    assert masked.predict_proba(examples)["y"].argmax(-1).tolist() == bits_of(wanted).tolist()
    assert masked.program(a=M - 1, b=0) == {"y": M - 1 - KEY}
    off = [{"a": 0, "b": 0, "y": KEY + error} for error in (1, -3)]
    assert terpy.score(masked, off).mean_absolute_error == 2


def test_a_saved_model_keeps_its_wide_unknowns(masked, tmp_path):
    fixture = Path(__file__).parent / "fixtures" / "wide-v2.safetensors"
    for path in (fixture, masked.save(tmp_path / "model"), masked.save(tmp_path / "model.terpy")):
        restored = terpy.restore(path)
        assert restored.status == terpy.score(restored).status == "verified"
        assert restored.program(a=1, b=2) == {"y": 3 ^ KEY}
    assert terpy.restore(fixture).evidence.fingerprint == masked.evidence.fingerprint


@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl", ".npz"])
@pytest.mark.parametrize(("low", "high"), [(0, M), (-(2**63), 2**63), (0, 2**40), (-(3**99), M)])
@pytest.mark.parametrize("blank", [0, None])
def test_files_carry_wide_values_exactly(tmp_path, suffix, low, high, blank):
    program = terpy.parse(
        f"input a: int({low}, {high})\noutput y: int({low}, {high})[2]\ny = a"
    ).program
    rows = [{"a": a, "y": [blank, a]} for a in (low, low + 1, 0, high - 2, high - 1)]
    path, ports = tmp_path / f"examples{suffix}", program.inputs + program.outputs
    write_examples(
        examples_destination(path, program), read_examples(rows, program).examples, program
    )
    assert list(records(read_examples(path, program).examples, ports)) == rows
    if suffix == ".npz" and high - low == M:
        with np.load(path) as arrays:
            assert arrays["a"].dtype == (np.int64 if low else np.uint64)


ONE_WORD = terpy.parse("input a: int(2 ** 64)").program


def sheet(tmp_path, cells):
    book = Workbook()
    for cell in ["a", *cells]:
        book.active.append([cell])
    book.save(tmp_path / "words.xlsx")
    return tmp_path / "words.xlsx"


def test_arrays_frames_tensors_and_sheets_carry_wide_values_exactly(tmp_path):
    array = np.array(VALUES, np.uint64)
    frames = [pd.DataFrame({"a": pd.Series(VALUES, dtype=kind)}) for kind in ("UInt64", object)]
    columns = [{"a": column} for column in (VALUES, array, torch.from_numpy(array))]
    for source in (*columns, *frames, sheet(tmp_path, map(str, VALUES))):
        assert read_examples(source, ONE_WORD).examples.values(ONE_WORD.inputs[0]) == VALUES


def test_a_float_that_may_have_been_rounded_is_refused(tmp_path):
    columns = [[float(2**53)], np.array([2.0**60]), torch.tensor([2.0**24]), ["1.84467E+19"]]
    single = torch.tensor([2.0**24])
    for source in (*({"a": c} for c in (*columns, [*single])), pd.DataFrame({"a": single.numpy()})):
        with pytest.raises(terpy.DataError, match="may have been rounded"):
            read_examples(source, ONE_WORD)
    for given in (single, [*single]):
        with pytest.raises(terpy.DataError, match="may have been rounded"):
            terpy.parse(MASKED).module()(a=given, b=[0])
    exact = [2.0**53 - 1, "1e15", "1.5e3", "1.23456789012e+11"]
    assert len(read_examples({"a": exact}, ONE_WORD).examples) == 4


@pytest.mark.parametrize("number", [2**53 + 1, 1.5e19])
def test_a_number_that_a_sheet_has_rounded_is_refused(tmp_path, number):
    with pytest.raises(terpy.DataError, match=r"line 2: a is .* may have been rounded"):
        read_examples(sheet(tmp_path, [number]), ONE_WORD)


@pytest.mark.parametrize("text", ["a\n1.23457E+11\n", 'a\n"1,23457E+15"\n'])
def test_a_number_that_a_spreadsheet_has_abbreviated_is_refused(tmp_path, text):
    (path := tmp_path / "words.csv").write_text(text)
    with pytest.raises(terpy.DataError, match=r"line 2: a is .* may have been rounded"):
        read_examples(path, ONE_WORD)


def test_a_very_wide_constant_is_found_from_all_its_bits_at_once():
    text = "input a: int(2 ** 512)\noutput y: int(2 ** 512)\ny = a ^ choose(int(2 ** 512))"
    assert terpy.solve(
        terpy.parse(f"{text}\nspec: y = a ^ 3 ** 300"), "anneal", steps=20_000
    ).solved


def test_a_few_wide_cells_are_searched_in_binary():
    text = "input i, b: int(16)\noutput y: int(65536)\nparam k: int(65536)[16]\ny = k[i] ^ b"
    assert terpy.solve(terpy.parse(f"{text}\nspec: y = i * 4001 ^ b"), steps=20_000).solved


def test_a_cost_is_wide_even_if_its_parts_are_not():
    assert solved("param p: int(65536)\nparam q: bool\nminimize p if q else -p").cost == -65535


def test_a_spreadsheets_short_form_with_no_point_is_refused():
    program = solved("input a: int(2 ** 40)\noutput y: bool\ny = a > 5\nspec: y = a > 5").program
    with pytest.raises(terpy.DataError, match="digit"):
        program(a="1E+11")


@pytest.mark.parametrize(("fixed", "is_tried"), [({}, False), ({"p": 5}, True)])
def test_one_hot_is_not_tried_where_the_leaves_show_too_many_pairs(fixed, is_tried):
    text = "input a: int(4096)\nparam p: int(4096)\noutput y: bool\ny = a + p < a - p"
    tried = for_module(terpy.parse(text, **fixed).program)
    assert (not next(tried).binary) == is_tried


@pytest.mark.parametrize(
    ("body", "is_tried"),
    [
        ("y = choose(a, a * b % 7)", False),
        ("y = 0\nif a < 10 and b < 10: y = a * b", True),
        ("y = min(a, b) if a == 7 else 0", True),
    ],
)
def test_one_hot_is_tried_where_a_condition_narrows_the_leaves(body, is_tried):
    tried = for_module(terpy.parse(f"input a, b: int(5000)\noutput y: int(5000)\n{body}").program)
    assert (not next(tried).binary) == is_tried
