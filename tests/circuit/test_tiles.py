"""The scheduled and tiled tape gives what the plain evaluators give."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import terpy
from terpy.circuit import threaded
from terpy.circuit.copying import copies
from terpy.circuit.derivative import with_gradient
from terpy.circuit.ir import FIRST_LEAF, RECIPROCAL, RECIPROCAL_SLOPE, Circuit, as_nodes
from terpy.circuit.scheduling import COMPARED, NEIGHBOURS, scheduled
from terpy.circuit.splitting import PIECE, with_running_totals
from terpy.circuit.tape import Tape
from terpy.circuit.tile_instruction import LARGEST_TILE
from terpy.circuit.tiles import tiled_tape
from tests.circuit.test_functions import circuit_of, in_torch

LEAVES = 12


def family(rng, known, size, terms, shared):
    """`size` nodes that read the first `known`, with one operand for all in `shared` terms."""
    sides = rng.integers(known, size=(size, terms, 2))
    common = rng.permutation(terms)[:shared]
    sides[:, common, 0] = sides[0, common, 0]
    return rng.permuted(sides, axis=2).tolist()


def whole_leaves(rng, lanes):
    """Small sums of these are exact in any order."""
    return rng.integers(-2, 3, (LEAVES, lanes)).astype(np.float32)


@pytest.mark.parametrize("size", range(2, LARGEST_TILE + 1))
@pytest.mark.parametrize(("terms", "shared"), [(1, 1), (5, 3), (2 * COMPARED, COMPARED + 9)])
def test_nodes_with_operands_in_common_are_one_instruction(size, terms, shared):
    rng, first = np.random.default_rng(size), FIRST_LEAF + LEAVES
    nodes = family(rng, first, size, terms, shared)
    circuit, leaves = circuit_of(LEAVES, nodes, first + np.arange(size)), whole_leaves(rng, 40)
    tape = tiled_tape(circuit)
    assert tape.code[0] == -size and tape.code[1] >= shared
    np.testing.assert_array_equal(tape(leaves), Tape.of(circuit)(leaves))


shapes = st.tuples(st.integers(1, NEIGHBOURS + 9), st.integers(0, 4), st.integers(0, 4))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(shapes, min_size=1, max_size=4),
    st.integers(0, 2**32),
    st.integers(0, 9),
    st.integers(1, LARGEST_TILE),
    st.booleans(),
)
def test_tiles_change_no_root(families, seed, outputs, largest, double):
    rng, nodes = np.random.default_rng(seed), []
    for size, terms, shared in families:
        known = FIRST_LEAF + LEAVES + len(nodes)
        if terms:
            nodes += family(rng, known, size, terms, shared)
        else:
            marks = rng.choice([RECIPROCAL, RECIPROCAL_SLOPE], size)
            nodes += [[(rng.integers(FIRST_LEAF, FIRST_LEAF + 2), mark)] for mark in marks]
    roots = rng.integers(FIRST_LEAF + LEAVES + len(nodes), size=30)
    circuit = circuit_of(LEAVES, nodes, roots)
    ordered, sizes = scheduled(circuit, outputs, largest)
    ordered.verify()
    assert sizes.sum() == len(nodes) and sizes.max() <= largest
    leaves = rng.uniform(0.7, 1, (LEAVES, 65)).astype(np.float32)
    exact = in_torch(circuit, torch.from_numpy(leaves).double())
    tape, found = tiled_tape(circuit, outputs, largest), np.empty(exact.shape, np.float32)
    tape.fill(tape.workspace(np.float32, double), leaves, found, 0, 65)
    np.testing.assert_allclose(found, exact, 1e-3, 1e-3)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(0, 5 * PIECE), min_size=1, max_size=8),
    st.integers(0, 2**32),
    st.integers(0, 2),
)
def test_running_totals_change_no_root(counts, seed, outputs):
    rng, first, nodes = np.random.default_rng(seed), FIRST_LEAF + LEAVES, []
    for count in counts:
        terms = rng.integers([first + len(nodes), first], size=(count, 2)).tolist()
        nodes.append(terms or [(FIRST_LEAF, RECIPROCAL)])
    circuit = circuit_of(LEAVES, nodes, np.arange(first + len(nodes))[::-1])
    split = with_running_totals(circuit, outputs)
    split.verify()
    assert outputs or np.diff(split.starts).max(initial=0) <= 2 * PIECE
    leaves = torch.from_numpy(rng.uniform(0.5, 1, (LEAVES, 3)))
    np.testing.assert_allclose(in_torch(split, leaves), in_torch(circuit, leaves))


@pytest.mark.parametrize("lanes", [0, 1, 32, 33, 64, 100, 128, 333])
@pytest.mark.parametrize("threads", [1, 3])
def test_any_number_of_lanes_may_be_shared_among_threads(lanes, threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(threaded, "WORTH_A_THREAD", 1)
    rng, first = np.random.default_rng(lanes), FIRST_LEAF + LEAVES
    nodes = [*family(rng, first, LARGEST_TILE + 1, 3, 2), [(first, RECIPROCAL)]]
    circuit = circuit_of(LEAVES, nodes, first + np.arange(len(nodes)))
    evaluator, leaves = threaded.ThreadedEvaluator(circuit), whole_leaves(rng, lanes)
    evaluator.may_double = True
    for overwrite in False, True:
        roots = evaluator(torch.tensor(leaves), overwrite)
        np.testing.assert_array_equal(roots, Tape.of(circuit)(leaves))


def test_a_circuit_may_have_no_inner_node():
    circuit = Circuit(1, *map(as_nodes, ([0], [], [], [2, 1])))
    assert tiled_tape(circuit)(np.float32([[3]])).tolist() == [[3], [1]]


def test_each_examples_gradient_is_taken_before_the_next_example():
    template, examples = terpy.load("block_decrement").lowered().circuit, 4
    bindings = FIRST_LEAF + np.arange(examples * template.leaves).reshape(examples, -1)
    forward = copies(template, bindings.size, as_nodes(bindings))
    circuit = with_gradient(forward, logarithmic=True)
    tape, plain = tiled_tape(circuit, len(forward.roots)), Tape.of(circuit)
    assert tape.rows < 0.7 * plain.rows
    leaves = np.random.default_rng(0).uniform(0.1, 0.2, (circuit.leaves, 5)).astype(np.float32)
    np.testing.assert_allclose(tape(leaves), plain(leaves), 1e-3, 1e-5)


@pytest.mark.parametrize(("outputs", "lowest"), [(None, False), (1, True)])
def test_only_a_gradient_takes_the_lowest_free_row(outputs, lowest):
    a, b, square, product = range(FIRST_LEAF, FIRST_LEAF + 4)
    left, right = as_nodes([a, a, square]), as_nodes([a, b, product])
    circuit = Circuit(2, as_nodes([0, 1, 2, 3]), left, right, as_nodes([a, product + 1]))
    tape = tiled_tape(circuit, outputs, largest=1)
    assert tape.roots[1] == (square if lowest else product)
