"""A masked cell of a NumPy array is unobserved, whatever is under its mask."""

import numpy as np
import pytest

import terpy

MASK = [[False, True], [False, False]]


def module(kind):
    task = terpy.parse(f"input x: int(4)\noutput y: {kind}\ny = [x, x]")
    return task.module(restarts=1, seed=0).eval()


@pytest.mark.filterwarnings("ignore:Creating a tensor from a list")
@pytest.mark.parametrize("kind", ["int(4)[2]", "real[2]", "int(2 ** 64)[2]", "int(4)[..2]"])
@pytest.mark.parametrize("form", [np.ma.array, list])
def test_the_loss_skips_masked_cells(kind, form):
    model, rows = module(kind), np.ma.array([[1, 3], [2, 2]], mask=MASK)
    assert model.loss({"x": [1, 2], "y": rows.data}) > 0.1
    assert model.loss({"x": [1, 2], "y": form(rows)}) < 1e-4


def test_wide_cells_beside_a_masked_one_keep_every_digit():
    model = terpy.parse("input x: int(2 ** 64)\noutput y: int(2 ** 64)\ny = x").module(restarts=1)
    x = np.array([2**63 + 1, 5], np.uint64)
    assert model.mistakes({"x": x, "y": np.ma.array(x - np.uint64([0, 1]), mask=[0, 1])}) == 0


def test_a_masked_input_is_refused():
    with pytest.raises(terpy.DataError, match="x is int"):
        module("int(4)[2]")(x=np.ma.array([1, 2], mask=[0, 1]))
