"""The binary representation against Python's integers and the interpreter."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import terpy
from terpy.circuit import bits
from terpy.circuit.copying import simplified
from terpy.circuit.lowering import lower_as
from terpy.circuit.representation import Representation
from terpy.circuit.tape import Tape
from terpy.language.operators import UNDEFINED
from tests.agreement import check_evaluators, check_search_encodings, check_spec
from tests.programs import programs_with_costs, specs

ALL_BITS = Representation(2, 0)
MIXED = Representation(3, 8)

BINARY = [
    f"a {operator} b"
    for operator in ["+", "-", "*", "//", "%", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="]
]
BINARY += ["min(a, b)", "max(a, b)", "a >> b", "a << b", "a ** b", "a * b % 8", "(a << b) & 6"]
UNARY = ["-a", "~a", "+a", "abs(a)", "a - a", "a * a", "a ** 3", "2 ** a", "(-1) ** a", "9 // a"]
UNARY += [f"a {op} {n}" for op in ["//", "%", "*", "&", "<"] for n in (-4, -3, 1, 4, 6)]
UNARY += ["a >> 2", "a >> 70", "a << 3", "not (a & 1)", "table[a]"]
TABLE = [5, -2, 7, 0, 1]
RANGES = [(0, 8), (-8, 8), (3, 10), (-9, -2), (-1, 1)]


def lowered_in(representation, task):
    return lower_as(representation, task.program, lambda: None)


def in_python(expression, a, b):
    """None where the language faults."""
    with suppress(*UNDEFINED, KeyError):
        value = eval(expression, {"a": a, "b": b, "table": dict(enumerate(TABLE))})
        return None if isinstance(value, float) else int(value)


def check_exhaustively(expression, first, second):
    pairs = list(product(range(*first), range(*second)))
    wanted = [in_python(expression, *pair) for pair in pairs]
    defined = [value for value in wanted if value is not None] or [0]
    low, high = min(defined) - 1, max(defined) + 2
    ports = f"input a: int{first}\ninput b: int{second}\noutput y: int({low}, {high})\n"
    lowered = lowered_in(
        ALL_BITS, terpy.parse(f"allow faults\nconst table = {TABLE}\n{ports}y = {expression}")
    )
    layout, positions = lowered.layout, np.array(pairs) - [first[0], second[0]]
    leaves = layout.inputs.pack(layout.inputs.split(positions))
    for circuit in (lowered.circuit, simplified(lowered.circuit, boolean=True)):
        roots = layout.split_roots(Tape.of(circuit)(leaves))
        values = layout.outputs.join(layout.outputs.unpack(roots.outputs, len(pairs)))[:, 0]
        fine = bits.as_flags(roots.faultless, len(pairs)).all(0)
        got = [value + low if ok else None for value, ok in zip(values.tolist(), fine, strict=True)]
        assert got == wanted, (first, second)


@pytest.mark.parametrize("expression", BINARY)
def test_an_operator_is_pythons_on_every_pair_of_small_values(expression):
    for first, second in product(RANGES, RANGES):
        check_exhaustively(expression, first, second)


@pytest.mark.parametrize("expression", UNARY)
def test_a_function_of_one_word_is_pythons_on_every_small_value(expression):
    for first in RANGES:
        check_exhaustively(expression, first, (0, 1))


@pytest.mark.parametrize("representation", [ALL_BITS, MIXED], ids=["all bits", "mixed"])
@settings(max_examples=30)
@given(programs_with_costs, st.integers(0, 99))
def test_small_programs_mean_the_same_in_binary(representation, text, seed):
    task, rng = terpy.parse(text), np.random.default_rng(seed)
    check_evaluators(task, rng, lowered_in(representation, task))
    task = terpy.parse(text.partition("minimize")[0])
    check_search_encodings(task, rng, lowered_in(representation, task))


@pytest.mark.parametrize("representation", [ALL_BITS, MIXED], ids=["all bits", "mixed"])
@settings(max_examples=15)
@given(specs)
def test_small_specs_have_the_same_domain_in_binary(representation, text):
    check_spec(terpy.parse(text), representation)
