"""What `train` does to the networks' gradients before Adam sees them."""

import json
from dataclasses import replace

import pytest
import torch
from torch import nn

import terpy
from terpy.data.archive import read_archive
from terpy.runtime.ranks import ProcessGroup
from terpy.training.centring import UNDAMPED_READINGS, centred_gradients
from terpy.training.whitening import MEASURE_EVERY, Whitening
from tests.training.small_task import RISING, TASK, codes, weights


def train(**options):
    """On a task with no unknowns, since a search is not whitened."""
    return terpy.train(RISING, pools={"codes": codes()}, threads=1, **options)


def gradients(layer, inputs, slopes):
    """The weights' gradient as it is, and once the whitening has settled."""
    whitening = Whitening(layer, ProcessGroup())
    for measurement in range(40):
        layer.zero_grad()
        with whitening.measuring(measurement * MEASURE_EVERY):
            (layer(inputs) * slopes).sum().backward()
        plain = layer.weight.grad.clone()
        whitening.apply()
    return plain.flatten(1), layer.weight.grad.flatten(1)


def inverse_root(rows):
    moments, directions = torch.linalg.eigh(rows.T @ rows / len(rows))
    return directions * (1 + moments / moments.mean()).rsqrt() @ directions.T


def test_a_dense_layers_gradient_is_divided_by_the_root_of_its_inputs_moments():
    torch.manual_seed(0)
    inputs = torch.randn(500, 4) * torch.tensor([8.0, 4, 2, 1]) @ torch.randn(4, 4)
    plain, whitened = gradients(nn.Linear(4, 3), inputs, torch.randn(500, 3))
    torch.testing.assert_close(whitened, plain @ inverse_root(inputs), rtol=0.01, atol=0.01)


def test_a_convolutions_inputs_are_its_patches():
    torch.manual_seed(0)
    images = torch.randn(20, 2, 5, 5) * torch.tensor([3.0, 1])[:, None, None] + 2
    layer = nn.Conv2d(2, 3, (1, 3), padding="same").to(memory_format=torch.channels_last)
    plain, whitened = gradients(layer, images, torch.randn(20, 3, 5, 5))
    patches = nn.functional.unfold(images, (1, 3), padding=(0, 1)).mT.flatten(0, 1)
    torch.testing.assert_close(whitened, plain @ inverse_root(patches), rtol=0.02, atol=0.5)


def test_inputs_that_are_all_zero_give_no_nan():
    assert not gradients(nn.Linear(4, 3), torch.zeros(9, 4), torch.ones(9, 3))[1].any()


class Quadratic(nn.Linear):
    def forward(self, tensors):
        return super().forward(torch.cat([tensors, tensors[:, :2] ** 2], 1))


class Mapped(nn.Sequential):
    def forward(self, tensors):
        return torch.vmap(self[0])(tensors)


class Sparse(nn.Sequential):
    def forward(self, tensors):
        return self[0](tensors.to_sparse())


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.utils.parametrizations.weight_norm(nn.Linear(3, 3)),
        lambda: nn.LazyLinear(3),
        lambda: nn.Sequential(
            nn.Unflatten(1, (3, 1, 1)), nn.Conv2d(3, 3, 1, groups=3), nn.Flatten()
        ),
        lambda: nn.Sequential(shared := nn.Linear(3, 3), nn.ReLU(), shared),
        lambda: Quadratic(5, 3),
        lambda: Mapped(nn.Linear(3, 3)),
        lambda: Sparse(nn.Linear(3, 3)),
    ],
)
def test_unusual_layers_still_learn(build):
    torch.manual_seed(0)
    losses = [record["loss"] for record in train(nets={"read": build()}, steps=150).history[1:]]
    assert losses[-1] < 0.8 * losses[0]


def test_a_layer_is_measured_only_if_it_read_something_in_every_rank():
    class WithAnother(ProcessGroup):
        def gather(self, item):
            return [item, ["1", "2"]]

    layers = nn.Sequential(*(nn.Linear(3, 3) for _ in range(3)))
    whitening = Whitening(layers, WithAnother())
    with whitening.measuring(0):
        layers[2](layers[:2](torch.ones(4, 3))[:0])
    whitening.apply()
    assert list(whitening.state) == ["1"]


@pytest.mark.parametrize(
    "damage", [lambda parts: parts[:2], lambda parts: parts[::-1], lambda _: [1, 2, 3]]
)
def test_a_save_with_a_damaged_whitening_is_refused(damage, tmp_path):
    train(steps=1, save=(path := tmp_path / "model"))
    archive = read_archive(path)
    state = json.loads(archive.fields["training"])
    layer = dict(state["items"])["whitening"]["items"][0]
    layer[1] = damage(layer[1])
    with path.open("wb") as file:
        replace(archive, fields=archive.fields | {"training": json.dumps(state)}).write(file)
    with pytest.raises(terpy.DataError, match=r"is damaged.*whitening"):
        train(steps=2, resume=path)


@pytest.mark.parametrize("readings", [2, 40])
def test_only_what_many_readings_share_is_damped(readings):
    torch.manual_seed(0)
    networks = TASK.module(nets={"read": nn.Identity()}).nets
    tensors = torch.zeros(1, 5, readings, 3, requires_grad=True)
    slopes = torch.randn_like(tensors) + 1
    with centred_gradients(networks):
        (networks(TASK.program.nets[0], tensors) * slopes).sum().backward()
    given, got = slopes.mean((0, 1, 2)), tensors.grad.mean((0, 1, 2))
    torch.testing.assert_close(got, given * min(1, UNDAMPED_READINGS / readings))
    torch.testing.assert_close(tensors.grad - got, slopes - given)


def test_a_whitened_run_resumes_exactly(tmp_path):
    train(steps=13, save=(path := tmp_path / "model"))
    assert (weights(train(steps=25, resume=path)) == weights(train(steps=25))).all()
