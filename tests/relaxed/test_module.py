"""A task as an `nn.Module`."""

import copy
import pickle
from itertools import product

import numpy as np
import pytest
import torch
from torch import nn

import terpy
from terpy.estimators import ESTIMATORS, Reinforce
from terpy.spec.dataset import Dataset
from terpy.verify.learned import LearnedProgram
from tests.training.small_task import TASK

X = torch.tensor(list(product([0, 1], repeat=2)))
XOR = {"x": X, "y": X.sum(1, keepdim=True) % 2}
GATE = terpy.parse('use "machines/circuit.terpy" with GATES = 1\nspec: y = x[0] != x[1]')


@pytest.mark.parametrize("method", ESTIMATORS)
def test_a_plain_loop_learns_a_checked_program(method):
    model = GATE.module(method, restarts=32, seed=0)
    optimizer = terpy.optimizer(model)
    for _ in range(40):
        optimizer.zero_grad()
        model.loss(XOR).backward()
        optimizer.step()
    result = model.result()
    assert (result.status, result.params["gate"]) == ("verified", ["XOR"])


def test_parameters_are_named_as_in_the_source():
    task = terpy.parse("param values: int(3)[2, 5]\nparam keys: bool\noutput y: bool\ny = keys")
    shapes = {name: tuple(p.shape) for name, p in task.module(restarts=4).named_parameters()}
    assert shapes == {"params.values.weight": (4, 2, 5, 3), "params.keys.weight": (4, 2)}


def test_in_eval_mode_each_restart_is_its_discrete_program():
    model = terpy.load("turing_invert").module(restarts=40, seed=0).eval()
    tape = [1, 0, 1, 2, 2]
    outputs = model(initial_tape=torch.tensor([tape]))["final_tape"].argmax(-1)
    faultless = model.faultless(initial_tape=torch.tensor([tape]))[:, 0]
    assert 0 < faultless.sum() < 40
    for restart in faultless.nonzero().flatten().tolist():
        assert (
            model.program(restart)(initial_tape=tape)["final_tape"] == outputs[restart, 0].tolist()
        )


def test_gradients_flow_back_through_probabilities():
    model = GATE.module("surrogate", restarts=2, seed=0).double()
    logits = torch.randn(3, 2, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: model(x=x.softmax(-1))["y"], logits)


def test_copies_pickles_and_state_dicts_keep_the_model():
    model = terpy.load("add2x2").module("bop-noise", restarts=3, seed=0).eval()
    grid = torch.rand(2, 2, 2, 1, 28, 28)
    loaded = terpy.load("add2x2").module("bop-noise", restarts=3, seed=1).eval()
    loaded.load_state_dict(model.state_dict())
    expected = model(grid=grid)["total"]
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), loaded):
        assert torch.equal(other(grid=grid)["total"], expected)


def test_a_seed_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    terpy.load("add2x2").module(seed=0).loss({"grid": torch.zeros(1, 2, 2, 1, 28, 28)})
    terpy.solve("turing_invert", "gumbel")
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "blank", [{}, {"y": -torch.ones(4, 1).long()}, {"y": torch.full((4, 1), torch.nan)}]
)
def test_unobserved_outputs_cost_nothing(blank):
    assert GATE.module().loss({"x": X} | blank) == 0


@pytest.mark.parametrize("method", ["reinforce", "rloo", "muprop", "local-expectation"])
def test_unbiased_methods_match_the_exact_gradient(method):
    # `p` is used twice, so the circuit is not multilinear; and it cannot reach `z`.
    task = terpy.parse(
        "input a: int(3)\noutput y, z: int(3)\nparam p: int(3)\nparam q: bool\n"
        "let s = (a + p + q) % 3\ny = s * p % 3\nz = q + (a > 0)"
    )
    batch, runs = {"a": [0, 1, 2], "y": [1, 2, 0], "z": [1, 2, 1]}, 20_000
    model = task.module(
        Reinforce(normalise=False) if method == "reinforce" else method, runs, seed=0
    )
    logits = [torch.tensor(v, requires_grad=True) for v in ([0.2, -0.4, 0.5], [0.3, -0.1])]
    for choice, shared in zip(model.params.parts, logits, strict=True):
        choice.weight.data[:] = shared.detach()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model.loss(batch).backward()

    expected = 0
    for p, q in product(range(3), range(2)):
        outputs = [LearnedProgram(task, [p, q])(a=a) for a in batch["a"]]
        wrong = sum(out[name] != batch[name][i] for i, out in enumerate(outputs) for name in "yz")
        expected = expected + logits[0].softmax(0)[p] * logits[1].softmax(0)[q] * wrong / 3
    for choice, exact in zip(
        model.params.parts, torch.autograd.grad(expected, logits), strict=True
    ):
        torch.testing.assert_close(choice.weight.grad.mean(0), exact, atol=0.015, rtol=0)


STAGED = """
input t: tensor(2)[2]
output y: bool[2]
param which: int(2)
net embed: tensor(2) -> tensor(3) = mlp()
net read: tensor(3) -> bool[2] = mlp()
y = read([embed(t[0]), embed(t[1])][which])
"""


def test_selecting_tensor_results_takes_their_weighted_mean():
    nets = {
        "embed": nn.Linear(2, 3),
        "read": nn.Sequential(nn.Linear(3, 4), nn.Unflatten(1, (2, 2))),
    }
    model, t = terpy.parse(STAGED).module("surrogate", 3, nets, seed=0), torch.randn(5, 2, 2)
    weights = model.params["which"].weight.softmax(-1)
    mean = torch.einsum("rk,bkd->rbd", weights, nets["embed"](t))
    expected = nets["read"](mean.flatten(0, 1)).softmax(-1).view(3, 5, 2, 2)
    torch.testing.assert_close(model(t=t)["y"], expected)
    discrete = model.eval()(t=t)["y"].argmax(-1)
    for restart, row in product(range(3), range(5)):
        assert model.program(restart)(t=t[row].numpy())["y"] == discrete[restart, row].tolist()


def test_bytes_are_channels_last_and_scaled():
    model = terpy.load("shortest_path", N=1).module("surrogate", 1, seed=0).eval()
    pixels = torch.randint(256, (2, 1, 1, 32, 32, 3), dtype=torch.uint8)
    as_floats = pixels.movedim(-1, -3) / 255
    torch.testing.assert_close(model.batch({"grid": pixels}).tensors["grid"], as_floats)


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        ({"y": XOR["y"]}, "no values for the input 'x'"),
        ({"x": X, "yy": X}, "did you mean 'y'"),
        ({"x": X + 1}, "cannot be 2"),
        ({"x": X[:, :1]}, r"needs \[batch, 2\]"),
        ({"x": torch.ones(4, 2, 3) / 3}, r"\[batch, 2\] for values, or floats \[batch, 2, 2\]"),
        ({"x": X[:0]}, "'x' has none"),
        ({"x": X, "y": XOR["y"][:2]}, "one row for each example"),
        ((X, X), "a dict of tensors"),
    ],
)
def test_a_bad_batch_is_named(batch, words):
    with pytest.raises(terpy.DataError, match=words):
        GATE.module().loss(batch)


def test_a_network_of_the_wrong_size_is_named():
    net = nn.Sequential(nn.Flatten(), nn.Linear(784, 9))
    with pytest.raises(terpy.TerpyError, match=r"'digit' gave shape \[4, 9\].*\[4, 10\]"):
        terpy.load("add2x2").module(nets={"digit": net})(grid=torch.zeros(1, 2, 2, 1, 28, 28))


LOGITS = torch.randn(4, 2, 2, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (LOGITS, "logits"),
        (LOGITS.log_softmax(-1), "log-probabilities"),
        (torch.tensor([-1.0, 2.0]).expand(4, 2, 2), "holds -1"),
        (LOGITS.softmax(-1).index_fill(0, torch.tensor(3), torch.nan), "holds NaN"),
        (LOGITS.exp() * torch.inf, "sums to inf"),
        (torch.full((4, 2, 2), 0.4), "sums to 0.8, not 1"),
    ],
)
def test_what_are_not_probabilities_are_refused(name, wrong, words):
    given = wrong if name == "x" else wrong[:, -1:]
    with pytest.raises(terpy.DataError, match=f"'{name}' has the shape of probabilities.*{words}"):
        GATE.module().loss(XOR | {name: given})


def test_a_row_of_zeros_is_an_unobserved_output_but_no_input():
    assert GATE.module().loss({"x": X, "y": torch.zeros(4, 1, 2)}) == 0
    with pytest.raises(terpy.DataError, match="sums to 0"):
        GATE.module()(x=torch.zeros(4, 2, 2))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_rounded_probabilities_are_taken(dtype):
    model = terpy.parse("input x: int(500)\noutput y: int(500)\ny = x").module(restarts=1)
    chances = (3 * torch.randn(64, 500, generator=torch.Generator().manual_seed(0))).softmax(-1)
    chances[0] = torch.tensor([1.004, -0.004, *[0] * 498])
    for rounded in (chances.to(dtype), chances.to(dtype).float()):
        assert 0 < model.loss({"x": rounded, "y": torch.ones(64)}) < torch.inf


def test_gradcheck_may_nudge_probabilities_even_at_zero():
    model = GATE.module("surrogate", restarts=2, seed=0).double()
    chances = nn.functional.one_hot(X).double().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: model.loss(XOR | {"x": x}), chances)


def test_seeds_and_counts_may_be_numpy_integers_or_none():
    def weights(**options):
        return GATE.module(**options).params["gate"].weight

    assert torch.equal(weights(restarts=np.int64(3), seed=np.int64(1)), weights(restarts=3, seed=1))
    assert not torch.equal(weights(seed=None), weights(seed=None))
    for options in ({"seed": 0.5}, {"restarts": 0}, {"restarts": 2.5}):
        with pytest.raises(terpy.TerpyError, match="whole number"):
            GATE.module(**options)


SEEN = 4 * torch.eye(3)[torch.tensor(list(product(range(3), repeat=2)))]
SUMS = {"seen": SEEN, "y": 2 * SEEN.argmax(-1).sum(1)}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
@pytest.mark.parametrize(("task", "batch"), [(GATE, XOR), (TASK, SUMS)])
def test_a_result_in_any_precision_is_saved_and_predicts_the_same(dtype, task, batch, tmp_path):
    model = task.module(seed=0)
    model.loss(batch)
    model.to(dtype).loss(batch).backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    result = model.result()
    result.save(tmp_path / "model")
    restored, name = terpy.restore(tmp_path / "model"), task.program.inputs[0].name
    assert model.epsilon.dtype == dtype
    for row in batch[name].tolist():
        assert restored.program(**{name: row}) == result.program(**{name: row})


def test_a_loop_has_a_finite_gradient_in_half_precision():
    task = terpy.load("assembly_list_k")
    model = task.module(restarts=8, seed=0).half()
    model.loss(Dataset(task.program).spec.sample(8, np.random.default_rng(0))).backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_chance_of_0_has_a_finite_gradient_in_half_precision():
    task = terpy.parse("input x: int(5)\noutput y: int(5)\nparam p: int(5)\ny = (x + p) % 5")
    model = task.module(method="ste", restarts=8, seed=0).half()
    model.loss({"x": torch.arange(5), "y": (torch.arange(5) + 3) % 5}).backward()
    slopes = model.params["p"].weight.grad
    assert slopes.isfinite().all() and slopes.any()


def test_a_result_in_half_precision_has_choices_that_it_cannot_count_to():
    model = terpy.parse("param p: int(999)\noutput y: int(999)\ny = p").module(restarts=1)
    model.params["p"].weight.data[0, 777] = 99
    assert model.bfloat16().result().params == {"p": 777}


@pytest.mark.parametrize(("task", "batch"), [(GATE, XOR), (TASK, SUMS)])
def test_a_result_before_any_step_or_in_inference_mode_leaves_all_usable(task, batch):
    model = task.module(restarts=500, seed=0)
    assert model.result().status == ("verified" if task is GATE else "trained")
    model.loss(batch)
    with torch.inference_mode():
        result = model.result()
    model.loss(batch).backward()
    if networks := result.program.networks:
        networks["read"](SEEN[0].clone().requires_grad_()).sum().backward()


def test_an_unchecked_result_reports_its_cost():
    task = terpy.parse("param p: int(4)\noutput y: int(4)\ny = p\nminimize 10 + p")
    result = task.module(seed=0).result()
    assert (result.status, result.cost) == ("trained", 10 + result.params["p"])


def test_running_out_of_memory_is_a_plain_error(monkeypatch):
    def exhaust(*_, **__):
        return torch.empty(2**60, dtype=torch.uint8)

    network = nn.Linear(3, 3)
    network.forward = exhaust
    model = TASK.module(nets={"read": network})
    monkeypatch.setattr("terpy.nn.choice.gumbel_noise", exhaust)
    for attempt in (lambda: model.loss(SUMS), lambda: model(seen=SEEN), GATE.module):
        with pytest.raises(terpy.TerpyError, match=r"^out of memory"):
            attempt()


def test_tensors_that_fit_one_by_one_but_not_together_are_refused_at_once(monkeypatch):
    """On a machine with room for one tensor of this step's leaves, and for no more."""
    task = terpy.parse("param t: bool[50]\ninput x: int(50)\noutput y: bool\ny = t[x]")
    model, batch = task.module(restarts=10), {"x": torch.arange(50)}
    empty, room = torch.empty, 150 * 10 * 50
    monkeypatch.setattr("terpy.relaxed.memory.SURELY_FITS", 0)
    monkeypatch.setattr(torch, "empty", lambda n, **kw: empty(n if n <= room else 2**58, **kw))
    for attempt in (lambda: model.loss(batch), lambda: task.module(restarts=500)):
        with pytest.raises(terpy.TerpyError, match=r"^out of memory"):
            attempt()


def test_a_module_makes_no_object_for_each_cell(monkeypatch):
    monkeypatch.setattr("terpy.language.choices.OpenCell", None)
    task = terpy.parse("param t: bool[1000]\noutput y: bool[1000]\ny = t")
    assert task.module("rloo", 2).params["t"].weight.shape == (2, 1000, 2)
    assert terpy.train(task, [{"y": [True] * 1000}], method="gumbel", steps=1).steps == 1


@pytest.mark.parametrize("row", [[1.015, 0, 0], [1.015, -0.015, 0]])
def test_rounded_probabilities_give_no_negative_loss(row):
    model = terpy.parse("input x: int(3)[20]\noutput y: int(3)[20]\ny = x").module(restarts=1)
    batch = {"x": torch.tensor(row).expand(1, 20, 3), "y": torch.zeros(1, 20)}
    assert model.loss(batch).item() == pytest.approx(0, abs=0.01)


def test_an_unobserved_row_beside_rounded_ones_costs_nothing():
    model = terpy.parse("input x: int(3)\noutput y: int(3)\ny = x").module(restarts=1)
    y = torch.tensor([[0.1, 0.2, 0.7], [0, 0, 0]]).half()
    both, first = (model.loss({"x": [0, 1][:n], "y": y[:n]}).item() for n in (2, 1))
    assert both == pytest.approx(first / 2)
