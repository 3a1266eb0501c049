"""A listing's marks are true, and idle lines get them."""

import tracemalloc
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import terpy
from terpy.data.examples import NO_EXAMPLES, Examples
from terpy.language.choices import open_cells, open_sizes
from terpy.language.types import cell_count, discrete_cell, shape
from terpy.result.listing import listing
from terpy.verify.learned import LearnedProgram
from tests.agreement import random_examples
from tests.list_programs import list_programs
from tests.programs import programs

HEADER = "input x: int(4)\noutput y: int(4)\nparam p: int(2)\nvar a: int(4)[2] = 0\n"
ENDINGS = ["z = 0", "y = 0", "y = 0\nz = 0", ""]
"""Overwriting an output makes more of a program idle."""
CELL_A_LINE = """
show:
    print f"{p}"
    print f"{colour}"
    for shade in Colour: print f"{table[shade]}"
"""


def every_input(program):
    ports = program.inputs
    cells = [
        product(range(discrete_cell(port.type).size), repeat=cell_count(port.type))
        for port in ports
    ]
    rows = list(product(*cells))
    columns = {
        port.name: np.reshape([row[at] for row in rows], (-1, *shape(port.type)))
        for at, port in enumerate(ports)
    }
    return Examples(columns, len(rows))


def marks_in(text):
    return [line.partition("  # ")[2] for line in text.split("\n")]


def marks_of(text, candidate):
    task = terpy.parse(text)
    return marks_in(listing(LearnedProgram(task, candidate), every_input(task.program)))


def outcomes(task, candidate, domain):
    runs = LearnedProgram(task, candidate).run(domain)
    return [None if isinstance(run, terpy.Fault) else run for run in runs]


@pytest.mark.parametrize(
    "body",
    [
        "y = x\nif p == 1: y = 0",
        "y = x\nmatch p:\n    case 0: pass\n    case 1: y = 0",
        "y = x\ndef clear(): y = 0\nif p == 1: clear()",
        "y = x\ndef clear():\n    if p == 0: return\n    y = 0\nclear()",
        "def test():\n    if p == 0: return 0\n    return 1 // x\nlet unused = test()\ny = x",
        "def test():\n    if p == 0: return 0\nlet unused = test()\ny = x",
        "a[p] = 1\ny = a[1]",
        "for i in range(2):\n    if p == 1: a[i] = 1\ny = a[1]",
        "if p == 1:\n    for i in range(2): a[i] = 1\ny = a[1]",
        "let unused = x // (1 - p)\ny = x",
        "let unused = x << -p\ny = x",
        "let unused = a[p + 1]\ny = x",
        "let unused = a[x] if p == 1 else 0\ny = x",
        "a[p + 1] = 0\ny = x",
        "a[0] = 3 + p\ny = x",
        "for v in [p]: a[0] = 3 + v\ny = x",
        "let unused = [a[v + 1] for v in [p]]\ny = x",
        "def store(v): a[0] = 3 + v\nstore(p)\ny = x",
        "if p == 1: require x > 0\ny = x",
        "if p == 0: y = 0\nlet unused = y\ny = x",
        "while p == 1 limit 2: pass\ny = x",
        "y = x\nminimize p",
        "let unused = log(1 - p)\ny = x",
        "let unused = sum([1e308, 1e308 * p])\ny = x",
        "let unused = a[p:][1]\ny = x",
        "let unused = max(a[2 * p :])\ny = x",
        "let unused = [1 // (x + v) for v in a[:p]]\ny = x",
        "let unused = [1 // (x + v) for v in a if p == 1]\ny = x",
        "var short: int(4)[..1] = a[: p + 1]\ny = x",
        "var rest: int(4)[..2] = a[p:]\nrest[1] = 0\ny = x",
        "var rest: int(4)[..2] = a[:p]\nrest += [1]\nrest[0] = 0\ny = len(rest)",
        "y = x\nfor v in a[:p]: y = 0",
        "for v in a[:p]: require x > 0\ny = x",
        "def first():\n    for v in a[:p]: return v\n    return x\ny = first()",
    ],
)
def test_a_cell_that_could_change_an_outcome_is_not_marked(body):
    assert marks_of(HEADER + body, [0]) == [""]


@pytest.mark.parametrize(
    "body",
    [
        "y = p\ny = x",
        "let unused = tanh(p)\ny = x",
        "let unused = sorted(a[p:] + [v for v in a if v > p])\ny = x",
        "for v in a[:p]: a[0] = 1\ny = a[1]",
        "a[p] = 1\ny = x",
        "a[0] = p\ny = a[1]",
        "if p == 1: a[0] = 1\ny = a[1]",
        "if p == 1: y = 0\ny = x",
        "let unused = x // (p + 1) + a[p]\ny = x",
        "def pick(v):\n    if v == 1: return 2\n    return 3\nlet unused = pick(p)\ny = x",
        "def second(u, v): return v\ny = second(p, x)",
        "for i in range(2):\n    if [p, 1][i] == 1: a[i] = 1\n    a = 0\ny = a[1]",
    ],
)
def test_a_cell_that_is_read_to_no_effect_never_matters(body):
    assert marks_of(HEADER + body, [0]) == ["never matters"]


def test_an_unread_cell_never_runs_if_the_domain_is_known():
    text = HEADER + "y = p if x > 3 else x"
    assert marks_of(text, [0]) == ["never runs"]
    assert listing(LearnedProgram(terpy.parse(text), [0]), NO_EXAMPLES) == "p = 0"


def test_a_program_that_faults_gets_no_marks():
    assert marks_of(HEADER + "y = 3 // (3 - x)", [0]) == [""]


def test_a_machine_marks_a_line_that_is_jumped_over():
    lines = {"op": "[READ, INC, READ, WRITE, INC, JZ, COPY]", "jump": "[0, 0, 0, 0, 0, 7, 0]"}
    registers = {"left": [0, 0, 0, 1, 0, 1, 0], "right": [0] * 7, "target": [0] * 7}
    task = terpy.load("assembly_access", LINES=7, STEPS=6, **lines, **registers)
    # Nothing uses what line 4 computes, but as a WRITE it would spoil the answer.
    assert marks_in(terpy.solve(task).listing) == ["", "", "", "", "", "", "never runs", ""]


def test_a_machine_marks_a_line_whose_register_is_not_used():
    task = terpy.load("list_sum_squares", M=2, LENGTH=1, test="[LESS, TRUE, LESS]")
    learned = LearnedProgram(task, [0] * len(open_sizes(task.program)))
    lines = listing(learned, every_input(task.program)).split("\n")
    idle = [line.split()[0] for line in lines if line.endswith("# never matters")]
    assert idle == ["flag", "r4", "flag", "r4"]


def check_marks(text, seed, inputs_of):
    """The marks on a random candidate, once brute force has confirmed them."""
    task, rng = terpy.parse(text + CELL_A_LINE), np.random.default_rng(seed)
    sizes, inputs = np.array(open_sizes(task.program)), inputs_of(task.program)
    candidate = rng.integers(sizes)
    domain = inputs[np.flatnonzero([run is not None for run in outcomes(task, candidate, inputs)])]
    marks = marks_in(listing(LearnedProgram(task, candidate), domain))[:5]
    assert all(cell.unknown.site is None for cell in open_cells(task.program)[:5])

    cells, marked = np.arange(len(sizes)), np.flatnonzero(marks)
    alone = [np.where(cells == at, v, candidate) for at in marked for v in range(sizes[at])]
    together = [np.where(np.isin(cells, marked), rng.integers(sizes), candidate) for _ in range(8)]
    expected = outcomes(task, candidate, domain)
    for changed in {tuple(other) for other in alone + together}:
        assert outcomes(task, changed, domain) == expected
    return marks


def some_inputs(program):
    return random_examples(program, 8, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("texts", "inputs_of", "idle_share"),
    [(programs, every_input, 0.1), (list_programs, some_inputs, 0.01)],
    ids=["arrays", "lists"],
)
def test_changing_marked_cells_changes_no_outcome(texts, inputs_of, idle_share):
    seen = Counter()

    @settings(max_examples=100)
    @given(texts, st.sampled_from(ENDINGS), st.integers(0, 99))
    def check(text, ending, seed):
        seen.update({"programs", *check_marks(text + ending, seed, inputs_of)})

    check()
    assert seen["never runs"] >= seen["programs"] / 3
    assert seen["never matters"] >= seen["programs"] * idle_share


def test_the_bits_of_a_formula_are_not_named_as_something_else_is():
    task = terpy.parse("input bits: bool[2]\noutput y: bool\ny = dnf([bits[1], bits[0]], rules=1)")
    assert listing(LearnedProgram(task, [2, 0, 1]), NO_EXAMPLES).split()[-1] == "bits_2[0]"


def test_reals_are_rounded_and_what_is_ruled_out_is_left_out():
    task = terpy.parse("""input x: real
output y: real
param slope, spare: real
param flat: bool
y = choose(slope * x + choose(real), spare * choose(real))
if flat: y = choose(real) * spare
""")
    candidate = [0, 0, 1 / 3, 5.0, -2e-7 / 3, 6.0, 7.0]
    assert listing(LearnedProgram(task, candidate), NO_EXAMPLES).split("\n") == [
        "slope = 0.333333",
        "flat = false",
        "line 5: choose(slope * x + choose(real), spare * choose(real)) is slope * x - 6.66667e-08",
        "line 5: choose(real) is -6.66667e-08",
    ]


def test_a_list_is_listed_as_one_and_marked_as_one():
    task = terpy.parse(
        HEADER + "param used, spare: int(4)[..3] = [1, 2]\ny = x * p // 3 + len(used)"
    )
    lines = listing(LearnedProgram(task, [0]), every_input(task.program)).split("\n")
    assert lines[1:] == ["used = [1, 2]", "spare = [1, 2]  # never runs"]


def test_a_large_table_is_listed_in_linear_memory():
    cells = 30_000
    task = terpy.parse(
        f"input x: int(4)\noutput y: int(4)\nparam t, spare: int(4)[{cells}]\ny = t[x]"
    )
    learned, domain = LearnedProgram(task, [3] * 2 * cells), every_input(task.program)
    tracemalloc.start()
    try:
        marks = marks_in(listing(learned, domain))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert marks == ["", "never runs"]
    assert peak < 200 * cells


def test_a_tree_lists_only_the_questions_that_matter():
    task = terpy.load(
        "decision_tree",
        feature=[0, 0, 0, 0, 0, 0, 3],
        threshold=[2.5, 0.0, 1.0, 0.0, 0.0, 0.0, 6.0],
        answer=[0, 1, 2, 0, 0, 0, 1, 2],
    )
    assert listing(LearnedProgram.given(task), NO_EXAMPLES).splitlines() == [
        "node 0: go to 6 if x[0] > 2.5, else 7",
        "node 6: go to 14 if x[3] > 6.0, else 13",
        "node 7: class 0",
        "node 13: class 1",
        "node 14: class 2",
    ]
