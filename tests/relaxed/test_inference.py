"""True probabilities, against enumeration with the reference interpreter."""

import math
import pickle
import random
from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import terpy
from terpy.circuit.lowering.program import lower, lower_with
from terpy.circuit.lowering.states import lower_by_states
from terpy.data.examples import Examples
from terpy.verify.learned import LearnedProgram
from tests.programs import random_program, without_hints

INPUTS = {"n": (4,), "k": (3,), "bits": (3, 2)}
WORLDS = np.array(list(product(range(4), range(3), *[range(2)] * 3)))
BATCH = 3


def random_logits(seed):
    generator = torch.Generator().manual_seed(seed)
    return {
        name: torch.randn(BATCH, *shape, generator=generator, dtype=torch.float64).requires_grad_()
        for name, shape in INPUTS.items()
    }


def softmaxed(logits):
    return {name: each.softmax(-1) for name, each in logits.items()}


def enumerated(program, chances):
    """Of the worlds that do not fault: the chances `[worlds, batch]`, and y, z[0] and z[1]."""
    columns = {"n": WORLDS[:, 0], "k": WORLDS[:, 1], "bits": WORLDS[:, 2:]}
    runs = list(program.run(Examples(columns, len(WORLDS))))
    fine = [row for row, run in enumerate(runs) if not isinstance(run, terpy.Fault)]
    cells = [chances["n"], chances["k"], *chances["bits"].unbind(1)]
    weights = math.prod(cell.T[WORLDS[fine, at]] for at, cell in enumerate(cells))
    return weights, torch.tensor([[runs[row][0], *runs[row][1]] for row in fine]).view(-1, 3)


def fixed_module(text, seed, **options):
    task = terpy.parse(text)
    candidate = np.random.default_rng(seed).integers(task.lowered().layout.choices.sizes)
    model = task.filled(candidate).module(restarts=1, seed=0, **options).double()
    return model, LearnedProgram(task, candidate)


def some_targets(outputs, rng):
    """Outputs that can happen, with cells left out in none, some or all of the examples."""
    targets = outputs[[rng.randrange(len(outputs)) for _ in range(BATCH)]].clone()
    for cell in range(3):
        targets[rng.choice([[], [], [1], list(range(BATCH))]), cell] = -1
    return targets, {"y": targets[:, 0], "z": targets[:, 1:]}


def joint_of(weights, outputs, targets):
    agree = ((outputs[:, None] == targets) | (targets < 0)).all(-1)
    return (weights * agree).sum(0)


def gradients(total, logits):
    total = total + 0 * sum(each.sum() for each in logits.values())
    found = torch.autograd.grad(total, list(logits.values()), retain_graph=True)
    return torch.cat([each.flatten() for each in found])


def test_marginals_joints_and_gradients_are_those_of_enumeration():
    kinds = Counter()

    @settings(max_examples=45)
    @given(st.integers(0, 2**32))
    def check(seed):
        rng, logits = random.Random(seed), random_logits(seed)
        model, program = fixed_module(random_program(rng), seed)
        chances = softmaxed(logits)
        weights, outputs = enumerated(program, chances)
        assert model.inference == "exact"
        torch.testing.assert_close(model.faultless(**chances)[0], weights.sum(0))
        kinds["always" if not len(outputs) else "never" if len(outputs) == 96 else "may"] += 1
        if not len(outputs):
            assert model.log_prob(chances).eq(-torch.inf).all()
            return
        found = model(**chances)
        found = torch.cat([found["y"][0], found["z"][0].flatten(1)], 1)
        one_hots = [
            nn.functional.one_hot(cell, n) for cell, n in zip(outputs.T, (4, 3, 3), strict=True)
        ]
        expected = (weights / weights.sum(0)).T @ torch.cat(one_hots, 1).double()
        targets, observed = some_targets(outputs, rng)
        pairs = [(found, expected)]
        pairs += [
            (model.log_prob(chances | observed)[0], joint_of(weights, outputs, targets).log())
        ]
        for ours, theirs in pairs:
            torch.testing.assert_close(ours, theirs)
            mix = torch.linspace(-1, 2, ours.numel()).view_as(ours)
            slopes = (gradients((each * mix).sum(), logits) for each in (ours, theirs))
            torch.testing.assert_close(*slopes)

    check()
    assert min(kinds["may"], kinds["never"]) >= 8, kinds


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_rewriting_a_program_changes_no_probability(seed):
    text = random_program(random.Random(seed))
    renamed = "let copy = [y, y]\nlet same = copy[n % 2] + n\ny = same - n\n"
    chances = softmaxed(random_logits(seed))
    first, *others = (
        fixed_module(each, seed)[0] for each in (text, without_hints(text), text + renamed)
    )
    fine = first.faultless(**chances)
    for other in others:
        torch.testing.assert_close(other.faultless(**chances), fine)
        if fine.all():
            torch.testing.assert_close(other(**chances), first(**chances))


@settings(max_examples=12)
@given(st.integers(0, 2**32))
def test_samples_are_within_their_standard_error_and_their_gradient_is_unbiased(seed):
    rng, logits, samples = random.Random(seed), random_logits(seed), 200_001
    model, program = fixed_module(random_program(rng), seed, inference="sampled", samples=samples)
    chances = softmaxed(logits)
    weights, outputs = enumerated(program, chances)
    assert model.inference == "sampled"
    if len(outputs):
        targets, observed = some_targets(outputs, rng)
        exact = joint_of(weights, outputs, targets)
        if exact.min() > 1e-3:
            estimate = model.log_prob(chances | observed)[0].exp()
            assert (
                (estimate - exact).abs() <= 5 * (exact * (1 - exact) / samples).abs().sqrt() + 1e-9
            ).all()
            slopes = (gradients(each.sum(), logits) for each in (estimate, exact))
            torch.testing.assert_close(*slopes, atol=0.005, rtol=0)


def chance_of(p):
    return torch.stack([1 - p, p], -1)


def test_a_gradient_from_two_samples_is_unbiased():
    from terpy.circuit.inference.queries import Queries
    from terpy.circuit.inference.sampling import Sampler

    task = terpy.parse("input a, b: bool\noutput y: bool\ny = a and b and a")
    p = torch.full((2, 4000), 0.3, requires_grad=True)
    leaves = chance_of(p).transpose(1, 2).flatten(0, 1)
    Sampler(Queries(task.lowered(), None).marginals)(leaves, 2, 0)[1].sum().backward()
    assert p.grad.mean(1).tolist() == pytest.approx([0.3, 0.3], abs=0.04)


FAIR = torch.full((1, 2), 0.5)
TWICE = terpy.parse("input a, b: bool\noutput y: bool\ny = a and b and a")
ALARM = """
input burglary, earthquake: bool
input rings: bool[2, 2]
input john, mary: bool[2]
output y: bool
let alarm = rings[burglary, earthquake]
require john[alarm] and mary[alarm]
y = burglary
"""


def test_a_variable_that_is_read_twice_has_one_value():
    assert TWICE.module()(a=FAIR, b=FAIR)["y"][0, 0].tolist() == [0.75, 0.25]
    relaxed = TWICE.module(inference="independent")
    assert (relaxed.inference, relaxed(a=FAIR, b=FAIR)["y"][0, 0, 1]) == ("independent", 0.125)


@pytest.mark.parametrize("inference", ["auto", "sampled"])
def test_a_require_acts_as_evidence(inference):
    tables = {"burglary": 0.001, "earthquake": 0.002, "rings": [[0.001, 0.29], [0.94, 0.95]]}
    tables |= {"john": [0.05, 0.9], "mary": [0.01, 0.7]}
    model = terpy.parse(ALARM).module(inference=inference, samples=4_000_000, seed=0)
    found = model(**{name: chance_of(torch.tensor([p])) for name, p in tables.items()})["y"]
    assert found[0, 0, 1] == pytest.approx(0.2842, abs=0.02 if inference == "sampled" else 1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("inference", ["auto", "independent"])
def test_log_prob_is_right_far_below_any_float(dtype, inference):
    task = terpy.parse("input x: int(10)[900]\noutput y: bool\ny = all([v == 3 for v in x])")
    logits = torch.randn(2, 900, 10, dtype=dtype, generator=torch.Generator().manual_seed(0))
    logits[1, :, 3] += 12
    logits.requires_grad_()
    model = task.module(restarts=1, inference=inference).to(dtype)
    found = model.log_prob({"x": logits.softmax(-1), "y": [1, 1]})[0]
    expected = logits.log_softmax(-1)[..., 3].sum(1)
    assert expected[0] < -2000 < -1 < expected[1]
    for pair in [
        (found, expected),
        [gradients(each.sum(), {"x": logits}) for each in (found, expected)],
    ]:
        torch.testing.assert_close(*pair, atol=1e-3, rtol=1e-5)


def test_probabilities_are_given_evidence_that_is_too_rare_for_a_float():
    task = terpy.parse(
        "input x: bool[400]\ninput a: bool\noutput y: bool\nrequire all(x)\ny = a and x[0]"
    )
    a = torch.tensor([0.3], requires_grad=True)
    found = task.module(restarts=1)(x=torch.full((1, 400, 2), 0.5), a=chance_of(a))["y"][0, 0, 1]
    assert (found.item(), torch.autograd.grad(found, a)[0].item()) == pytest.approx(
        (0.3, 1), abs=1e-4
    )


@pytest.mark.parametrize("cells", [16, 80])
@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("y = x == [3 for v in x]", {}),
        ("y = x == [3 for v in x]", {"inference": "independent"}),
        ("y = x == [choose(3, 3) for v in x]", {}),
        ("y = x == [choose(3, 3) for v in x]", {"method": "bop"}),
        ("y = x == [choose(3, 3) for v in x]", {"inference": "exact"}),
    ],
)
def test_no_example_loses_its_gradient_to_a_floor(cells, body, options):
    model = terpy.parse(f"input x: int(10)[{cells}]\noutput y: bool\n{body}").module(
        seed=0, **options
    )
    logits = torch.zeros(1, cells, 10, requires_grad=True)
    loss = model.loss({"x": logits.softmax(-1), "y": [1]}) / model.restarts
    assert loss.item() == pytest.approx(cells * math.log(10), rel=0.05)
    assert torch.autograd.grad(loss, logits)[0][0, :, 3].max() < -0.8


def test_an_impossible_example_has_no_chance_and_a_finite_loss():
    model = terpy.parse("input a: bool\noutput y: int(3)\ny = a").module(restarts=1)
    logits = torch.zeros(2, 2, requires_grad=True)
    batch = {"a": logits.softmax(-1), "y": [2, 1]}
    assert model.log_prob(batch)[0].tolist() == pytest.approx([-math.inf, math.log(0.5)])
    (loss := model.loss(batch)).backward()
    assert loss.isfinite() and logits.grad.tolist() == [[0, 0], [0.25, -0.25]]


def test_outputs_given_as_probabilities_cost_their_cross_entropy():
    batch = {"a": FAIR, "b": FAIR, "y": torch.tensor([[0.4, 0.6]])}
    expected = -0.4 * math.log(0.75) - 0.6 * math.log(0.25)
    assert TWICE.module(restarts=1).loss(batch).item() == pytest.approx(expected)


CHOSEN = terpy.parse(
    "input a, b: bool\noutput y: bool\nparam p: bool\ny = a and (b or p) and a and (p or b)"
)


def test_open_choices_are_searched_independently_and_evaluated_exactly():
    model = CHOSEN.module(restarts=8, seed=0)
    assert (model.inference, model.eval().inference) == ("independent", "exact")
    chosen = model.params["p"].chosen()
    assert 0 < chosen.sum() < 8
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert torch.equal(copy(a=FAIR, b=FAIR)["y"][:, 0, 1], 0.25 + 0.25 * chosen)


def test_exact_inference_can_go_over_the_choices_too():
    model = CHOSEN.module("surrogate", 3, seed=0, inference="exact")
    p = model.params["p"]()[:, 1]
    torch.testing.assert_close(model(a=FAIR, b=FAIR)["y"][:, 0, 1], 0.25 + 0.25 * p)


def test_a_long_run_of_a_machine_is_exact_by_its_states(monkeypatch):
    monkeypatch.setattr("terpy.circuit.inference.diagrams.MOST_DIAGRAMS", 500)
    task = terpy.parse("""
input x: tensor(10)[30]
output y: int(9)
net read: tensor(10) -> int(10)
let digits = [read(each) for each in x]
y = 0
for digit in reversed(digits):
    if digit > y // 2: y = (y + digit) % 10
""")
    x = torch.randn(30, 10, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    forward = torch.eye(9, dtype=torch.float64)[0]
    for chances in x.flip(0).softmax(-1):
        after = torch.zeros(10, dtype=torch.float64)
        for y, digit in product(range(9), range(10)):
            after[(y + digit) % 10 if digit > y // 2 else y] += forward[y] * chances[digit]
        forward = after[:9]
    model = task.module(restarts=1, nets={"read": nn.Identity()}, inference="exact").double()
    torch.testing.assert_close(model(x=x[None])["y"][0, 0], forward / forward.sum())
    found = model.log_prob({"x": x.expand(2, -1, -1), "y": [4, -1]})[0]
    torch.testing.assert_close(found, torch.stack([forward[4], forward.sum()]).log())


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr("terpy.circuit.inference.diagrams.MOST_DIAGRAMS", 500)
    text = (
        "input x: int(9)[9]\noutput y: bool\ny = true\nfor i in range(9):\n    for j in range(i):\n"
    )
    return terpy.parse(text + "        y = y and x[i] != x[j]")


def test_past_its_budget_auto_samples_and_exact_names_the_line(small_budget):
    x = (4 * torch.eye(9)).softmax(-1)[None]
    model = small_budget.module(restarts=1, seed=0)
    assert model.inference == "sampled"
    exact = terpy.parse(small_budget.source).module(restarts=1, inference="exact")
    with pytest.raises(terpy.TaskError, match=r"<text>:7:.*exact inference needs more"):
        exact(x=x)
    again = small_budget.module(restarts=1, seed=0)
    assert torch.equal(model(x=x)["y"], again(x=x)["y"])


def test_an_event_too_rare_to_sample_is_an_error_and_loss_still_learns(small_budget):
    model = small_budget.module(restarts=1, seed=0)
    logits = (5 * torch.eye(9)[:1].expand(9, 9)[None]).requires_grad_()
    batch = {"x": logits.softmax(-1), "y": [1]}
    with pytest.raises(terpy.TerpyError, match=r"exact circuit would be too large.*too rare"):
        model.log_prob(batch)
    assert torch.autograd.grad(model.loss(batch), logits)[0][0, :, 0].min() > 0.1
    certain = {"x": torch.eye(9)[:1].expand(9, 9)[None], "y": [1]}
    assert model.log_prob(certain).item() == -math.inf


@pytest.mark.parametrize("inference", ["exact", "sampled", "independent"])
def test_a_network_that_gives_nan_gives_no_probability(inference):
    task = terpy.parse("input t: tensor(2)\noutput y: bool\nnet f: tensor(2) -> bool\ny = not f(t)")
    net = nn.Threshold(0, math.nan)
    model = task.module(restarts=1, nets={"f": net}, inference=inference)
    t = torch.tensor([[1.0, 1.0], [1.0, -1.0]])
    assert model(t=t)["y"][0].isnan().tolist() == [[False, False], [True, True]]
    assert model.log_prob({"t": t, "y": [1, 1]})[0].isnan().tolist() == [False, True]


def test_what_plainly_cannot_happen_is_not_too_rare_to_sample():
    task = terpy.parse("input a, ok: bool\noutput y: bool\nrequire ok\ny = a")
    model = task.module(restarts=1, seed=0, inference="sampled")
    inputs = {"a": FAIR.repeat(2, 1), "ok": [1, 0]}
    assert model.faultless(**inputs).tolist() == [[1, 0]]
    assert model(**inputs)["y"].flatten().tolist() == pytest.approx([0.5] * 4, abs=0.02)


def test_a_choice_among_networks_tensors_is_not_their_mean():
    task = terpy.parse(
        "input t: tensor(2)[2]\ninput which: bool\noutput y: bool\n"
        "net embed: tensor(2) -> tensor(2)\nnet read: tensor(2) -> bool\n"
        "y = read([embed(t[0]), embed(t[1])][which])"
    )
    model = task.module(restarts=1, nets={"embed": nn.Identity(), "read": nn.Identity()})
    t = torch.tensor([[[0.0, 9.0], [0.0, -1.0]]])
    torch.testing.assert_close(model(t=t, which=FAIR)["y"][0], t.softmax(-1).mean(1))


def test_a_confident_network_can_still_be_corrected():
    task = terpy.parse(
        "input t: tensor(2)\noutput y: bool\nnet read: tensor(2) -> bool\ny = read(t)"
    )
    t = torch.tensor([[300.0, 0.0]], requires_grad=True)
    loss = task.module(restarts=1, nets={"read": nn.Identity()}).loss({"t": t, "y": [1]})
    assert (loss.item(), torch.autograd.grad(loss, t)[0].tolist()) == (300, [[1, -1]])


@pytest.mark.parametrize("options", [{"inference": "exakt"}, {"samples": 9}])
def test_a_bad_option_is_named(options):
    with pytest.raises(terpy.TerpyError, match=next(iter(options))):
        TWICE.module(**options)


def test_a_program_lowered_by_its_states_has_the_same_probabilities(monkeypatch):
    def by_states(program, interrupt, blending):
        """The task with its choices open is lowered too, and may have too many states."""
        if program.unknowns:
            return lower(program, interrupt, blending)
        return lower_with(lower_by_states, program, interrupt, blending)

    monkeypatch.setattr("terpy.circuit.lowering.lower", by_states)
    test_marginals_joints_and_gradients_are_those_of_enumeration()


def test_formula_is_exact():
    assert terpy.load("formula").module(inference="exact").inference == "exact"
