import pickle
from itertools import product
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import terpy
from terpy.errors import TerpyError
from terpy.estimators import ESTIMATORS
from terpy.nn.binarizer import Binarizer
from terpy.nn.dnf import DNF
from terpy.nn.training import optimizer
from terpy.verify.learned import LearnedProgram

BITS = torch.tensor(list(product([0.0, 1.0], repeat=4)))
WANTED = [frozenset([(0, True), (1, False)]), frozenset([(2, True), (3, True)])]


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def evaluate(formula):
    return [any(all(row[bit] == value for bit, value in rule) for rule in formula) for row in BITS]


@pytest.mark.parametrize("method", ESTIMATORS)
def test_each_method_trains_it_and_the_formula_is_the_model(method):
    model = DNF(4, rules=3, method=method, restarts=3, generator=seeded())
    model.estimator.loss(lambda: (model(BITS) - BITS[:, 0]).square().mean(-1)).backward()
    assert model.literals.weight.grad.any()
    optimizer(model).step()
    expected = [evaluate(model.formula(restart)) for restart in range(3)]
    assert model.eval()(BITS).tolist() == expected
    assert model(BITS.bool()).tolist() == expected
    assert model(BITS.clone().requires_grad_()).tolist() == expected


@pytest.mark.parametrize("method", ["bop-noise", "ste-noise", "gumbel", "surrogate"])
def test_it_learns_a_formula(method):
    y = torch.tensor(evaluate(WANTED)).float()
    model = DNF(4, rules=16, method=method, generator=seeded())
    update = optimizer(model)
    for _ in range(200):
        update.zero_grad()
        (model(BITS) - y).square().mean().backward()
        update.step()
    assert model.formula() == WANTED


def test_noisy_bop_keeps_a_formula_once_its_noise_is_gone():
    y = torch.tensor(evaluate(WANTED)).float()
    model = DNF(4, rules=16, restarts=4, generator=seeded())
    update = optimizer(model, 0.005)
    for step in range(300):
        update.zero_grad()
        (-torch.log(1.3 - (model(BITS) - y).abs())).mean(-1).sum().backward()
        update.step()
        if step >= 100:
            assert [model.formula(restart) for restart in range(4)] == [WANTED] * 4
    assert model.switches.noise.min() <= 0


@pytest.mark.parametrize("through_inputs", [False, True])
def test_a_row_that_is_right_keeps_its_slope(through_inputs):
    model = DNF(4, rules=3, method="bop", generator=seeded())
    y = model.eval()(BITS)
    output = model.train()(BITS.clone().requires_grad_(through_inputs))
    (slope,) = torch.autograd.grad((output - y).abs().sum(), output)
    assert y.unique().tolist() == [0, 1]
    assert torch.equal(slope, 1 - 2 * y)


def test_the_matrix_product_agrees_with_the_direct_one():
    model = DNF(4, rules=5, method="surrogate", generator=seeded())
    outputs = [model(x) for x in (BITS, BITS.clone().requires_grad_())]
    fast, direct = (torch.autograd.grad(y.sum(), model.literals.weight)[0] for y in outputs)
    torch.testing.assert_close(*outputs, atol=1e-3, rtol=0)
    torch.testing.assert_close(fast, direct, atol=1e-3, rtol=0)


def test_input_gradients_are_right_even_at_exact_bits():
    model = DNF(4, rules=5, method="surrogate", generator=seeded()).double()
    assert torch.autograd.gradcheck(model, BITS.double().requires_grad_())


def test_the_language_reads_its_codes_the_same_way():
    model = DNF(4, rules=3, generator=seeded()).eval()
    task = terpy.parse("input x: bool[4]\noutput y: bool\ny = dnf(x, rules=3)")
    values = [*model.literals.chosen().flatten().tolist(), *model.switches.chosen().tolist()]
    program = LearnedProgram(task, values)
    assert model(BITS).unique().tolist() == [0, 1]
    assert [program(x=row)["y"] for row in BITS.int().tolist()] == model(BITS).tolist()


def test_a_state_dict_of_format_1_keeps_its_meaning_even_when_saved_again():
    state = load_file(Path(__file__).parents[1] / "fixtures" / "dnf-block-v1.safetensors")
    for _ in range(2):
        flipped, relaxed = DNF(4, 16), DNF(4, 16, "surrogate", restarts=2)
        model = torch.nn.ModuleDict({"flipped": flipped, "relaxed": relaxed})
        model.load_state_dict(state)
        assert flipped.formula() == relaxed.formula(0) == relaxed.formula(1) == WANTED
        assert relaxed(BITS)[0, :4].tolist() == pytest.approx(
            [0.0048, 0.0133, 0.0141, 0.9951], abs=2e-4
        )
        state = dict(model.state_dict())


def test_a_pickle_of_format_1_keeps_its_meaning_and_its_ties():
    old = DNF(3, rules=1, method="ste")
    del old.format
    old.literals.weight.data[0] = torch.tensor([[0.0, 1, 0], [0, 0, 1], [0, 1, 1]])
    old.switches.weight.data[0] = torch.tensor([0.0, 1])
    for _ in range(2):
        old = pickle.loads(pickle.dumps(old))
        assert old.rules() == [frozenset([(0, True), (1, False), (2, True)])]


def test_a_state_dict_saved_beside_its_block_is_converted_once(tmp_path):
    old = DNF(1, rules=1, method="ste")
    del old.format
    old.literals.weight.data[0] = torch.tensor([[0.0, 1, 0]])
    old.switches.weight.data[0] = torch.tensor([0.0, 1])
    torch.save([old, old.state_dict()], tmp_path / "both")
    block, state = torch.load(tmp_path / "both", weights_only=False)
    (fresh := DNF(1, rules=1, method="ste")).load_state_dict(state)
    assert block.rules() == fresh.rules() == [frozenset([(0, True)])]


def test_wrong_shapes_are_refused():
    with pytest.raises(TerpyError, match=r"takes \[batch, 3\], not \[16, 4\]"):
        DNF(3)(BITS)
    with pytest.raises(TerpyError, match="at least one"):
        DNF(3, rules=0)


def test_the_binarizer_makes_half_the_rows_hard_and_all_keep_a_gradient():
    features = torch.zeros(2000, 3, requires_grad=True)
    bits = Binarizer(noise=0.5, generator=seeded())(features)
    hard = (bits == 0) | (bits == 1)
    assert torch.equal(hard.any(1), hard.all(1))
    assert hard.float().mean().item() == pytest.approx(0.5, abs=0.05)
    assert ((bits[~hard] + 0.1) / 1.2).logit().std().item() == pytest.approx(0.5, abs=0.02)
    bits.sum().backward()
    assert (features.grad > 0).all()


def test_the_binarizers_sigmoid_saturates():
    features = torch.tensor([-2.5, 0.0, 2.5]).repeat(20, 1).requires_grad_()
    bits = Binarizer(noise=0, generator=seeded())(features)
    assert set(map(tuple, bits.round(decimals=5).tolist())) == {(0, 0, 1), (0, 0.5, 1)}
    bits.sum().backward()
    torch.testing.assert_close(features.grad, torch.tensor([0, 0.3, 0]).expand(20, 3))


def test_a_rule_that_fails_has_a_gradient_in_half_precision():
    dnf = DNF(4, 8, "bop", generator=torch.Generator().manual_seed(0)).bfloat16()
    output = dnf(BITS.bfloat16())
    output.sum().backward()
    slopes = dnf.literals.weight.grad
    assert output.dtype == torch.bfloat16 and slopes.isfinite().all() and slopes.any()
