"""The binary representation against Python's integers and the interpreter."""

import random
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import terpy
from terpy.circuit import bits
from terpy.circuit.autograd import Differentiable
from terpy.circuit.copying import simplified
from terpy.circuit.ir import FIRST_LEAF, ONE
from terpy.circuit.pruning import needed, pruned
from terpy.circuit.representation import COMPACT, WIDE, Representation
from terpy.circuit.tape import Tape
from terpy.circuit.wide_cost import WideCost
from terpy.language.operators import UNDEFINED
from terpy.language.types import Int
from terpy.spec.dataset import Dataset
from terpy.verify.learned import LearnedProgram
from tests.agreement import check_evaluators, check_search_encodings, check_spec, lowered_in
from tests.programs import programs_with_costs, specs
from tests.wide_programs import random_wide_spec, wide_programs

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


@pytest.mark.parametrize("representation", [COMPACT, WIDE], ids=["search", "module"])
def test_wide_programs_agree_with_the_interpreter(representation):
    faultless = []

    @settings(max_examples=25)
    @given(wide_programs)
    def check(text):
        task, rng = terpy.parse(text), np.random.default_rng(0)
        lowered = lowered_in(representation, task)
        faultless.append(check_evaluators(task, rng, lowered))
        check_search_encodings(task, rng, lowered)

    check()
    assert 0.4 < np.mean(faultless) < 1


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_specs_draws_are_what_the_interpreter_makes_of_their_inputs(seed):
    task, rng = terpy.parse(random_wide_spec(random.Random(seed))), np.random.default_rng(seed)
    drawer = Dataset(task.program).spec.lowered
    draws = [drawer.random(20, rng), drawer.corners(20, rng)]
    assert sum(map(len, draws)) > 20
    assert not LearnedProgram.given(task).score(draws).wrong


def words(expression, width=64):
    ports = f"const M = 2 ** {width}\ninput a, b: int(M)\noutput y: int(M)\n"
    return terpy.parse(f"{ports}y = {expression}").lowered_for_search()


@pytest.mark.parametrize("expression", ["a + b", "a - b", "-a * b", "a ** 3 ^ b", "~a | b << 2"])
def test_the_low_bits_of_a_result_read_no_higher_bit(expression):
    lowered = words(f"({expression}) % M")
    layout, circuit = lowered.layout, lowered.circuit
    for bit in range(7):
        read = needed(circuit, circuit.roots[layout.significance == bit])
        leaves = read[FIRST_LEAF : circuit.first_inner]
        assert layout.inputs.for_each_row(layout.inputs.significance)[leaves].max() == bit


def boolean_terms(expression):
    return simplified(words(expression).circuit, boolean=True).terms


@pytest.mark.parametrize(
    ("expression", "most"),
    [
        ("(a + b) % M", 9 * 64),
        ("a * b % M", 7 * 64 * 65 // 2),
        ("a // max(b, 1)", 11 * 64 * 65 // 2),
        ("(a << min(b, 64)) % M", 2 * 7 * 64),
        ("a // 256 % 16 * 4", 0),
    ],
)
def test_an_operator_costs_no_more_than_its_cells(expression, most):
    assert boolean_terms(expression) <= most


def test_a_quotient_and_a_remainder_share_a_divider():
    assert boolean_terms("a // b ^ a % b") < 1.1 * boolean_terms("a // b")


def test_a_guarded_division_has_no_place_to_fault():
    assert words("M - 1 if b == 0 else a // b").layout.faults == 0
    assert words("M - 1 if b == 1 else a // b").layout.faults == 1


def test_a_long_chain_of_words_does_not_recurse():
    loop = "var x: int(2 ** 20) = a\nfor i in range(3000): x = (x + a ^ i) % 2 ** 20\n"
    task = terpy.parse(f"input a: int(2 ** 20)\noutput y: int(2 ** 20)\n{loop}y = x")
    assert check_evaluators(task, np.random.default_rng(0)) == 1


def soft_leaves(logits):
    return logits.softmax(1).flatten(0, 1)


@pytest.mark.parametrize("expression", ["(a * b - a) % M", "a // (b | 1)", "max(a >> b, a & b)"])
def test_the_gradient_on_bits_is_the_slope_in_float64(expression):
    circuit = Differentiable(words(expression, 8).circuit)
    logits = torch.randn(16, 2, 1, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    assert torch.autograd.gradcheck(lambda x: circuit(soft_leaves(x)), logits.requires_grad_())


def test_soft_bits_sum_to_one_through_deep_arithmetic_in_float32():
    circuit = Differentiable(words("(a * b * (a + b) % M * a // (b | 1)) % M").circuit)
    logits = 6 * torch.randn(128, 2, 32, generator=torch.Generator().manual_seed(0))
    totals = circuit(soft_leaves(logits))[:128].view(64, 2, -1).sum(1)
    torch.testing.assert_close(totals, torch.ones_like(totals), atol=1e-4, rtol=0)


@pytest.mark.parametrize("bound", range(-4, 11))
def test_a_wide_cost_is_below_a_bound_just_if_it_is_less(bound):
    layout = (lowered := lowered_in(ALL_BITS, terpy.parse("input a: int(-3, 10)"))).layout
    roots = np.append(ONE, FIRST_LEAF + np.arange(layout.inputs.rows))
    circuit, wanted = WideCost(Int(-3, 10)).below(lowered.circuit, roots, bound)
    leaves = layout.inputs.pack(layout.inputs.split(np.arange(13)[:, None]))
    holds = bits.as_flags(Tape.of(pruned(circuit, wanted))(leaves), 13).all(0)
    assert holds.tolist() == [value < bound for value in range(-3, 10)]
