"""One short run of each `terpy.nn` block on a pool of digits, as Markdown tables.

python benchmarks/blocks.py digits.npz [--only cell binary l0 belief cnn] [--seeds 3]
"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from terpy.data.images import to_float
from terpy.data.pools import read_pool
from terpy.errors import TerpyError
from terpy.estimators import Estimator, Gumbel, Reinforce, Schedule, Surrogate, as_estimator
from terpy.nn import BinaryLinear, Cell, L0Gate, StochasticBinary, cnn
from terpy.nn.cell import FixedCell
from terpy.nn.training import optimizer

Rows = Iterator[tuple[str, dict[str, float]]]
"""An experiment's results for one seed: each variant's name and figures."""
Costs = Callable[[Tensor, Tensor], Tensor]


@dataclass
class Data:
    images: Tensor
    labels: Tensor
    test_images: Tensor
    test_labels: Tensor

    def batch(self, size: int) -> tuple[Tensor, Tensor]:
        rows = torch.randint(len(self.labels), (size,))
        return self.images[rows], self.labels[rows]


def load(path: Path, classes: int, shape: tuple[int, ...]) -> Data:
    pool = read_pool(path, "images", [str(value) for value in range(classes)], 0, shape)
    images, labels = torch.from_numpy(to_float(pool.images)), torch.from_numpy(pool.labels)
    is_test = torch.from_numpy(pool.is_test)
    return Data(images[~is_test], labels[~is_test], images[is_test], labels[is_test])


def train(
    model: nn.Module, method: Estimator, costs: Costs, data: Data, steps: int, batch: int = 128
) -> float:
    """Train with a rate of 0.003 that falls to 0 over the second half. Returns the CPU seconds."""
    optimiser = optimizer(model, lr=3e-3)
    rate = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 2 - 2 * step / steps))
    started = time.process_time()
    for _ in range(steps):
        optimiser.zero_grad()
        backward(method, costs, *data.batch(batch))
        optimiser.step()
        rate.step()
    return time.process_time() - started


def backward(method: Estimator, costs: Costs, images: Tensor, labels: Tensor) -> None:
    method.loss(lambda: costs(images, labels)).backward()


def classify(
    model: nn.Module,
    data: Data,
    steps: int,
    method: Estimator | None = None,
    penalty: Callable[[], Tensor | float] = lambda: 0,
    batch: int = 128,
) -> dict[str, float]:
    def costs(images: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(model(images), labels) + penalty()

    seconds = train(model, method or Surrogate(), costs, data, steps, batch)
    with torch.no_grad():
        read = torch.cat([model.eval()(part).argmax(-1) for part in data.test_images.split(500)])
    return {"accuracy, %": 100 * (read == data.test_labels).float().mean().item(), "s": seconds}


def cell(data: Data) -> Rows:
    """Every cell, searched or not, is scored after the same training from scratch."""
    width, nodes, steps = 16, 3, 300

    def operations() -> dict[str, nn.Module]:
        def conv(size: int) -> nn.Module:
            layer = nn.Conv2d(width, width, size, padding=size // 2)
            return nn.Sequential(layer, nn.BatchNorm2d(width), nn.ReLU())

        return {
            "skip": nn.Identity(),
            "pool": nn.MaxPool2d(3, 1, 1),
            "1x1": conv(1),
            "3x3": conv(3),
        }

    def around(middle: nn.Module) -> nn.Module:
        head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.BatchNorm1d(width), nn.Linear(width, 10)
        model = nn.Sequential(nn.Conv2d(1, width, 4, 4), nn.ReLU(), middle, *head)
        return nn.utils.convert_conv2d_weight_memory_format(model, torch.channels_last)

    def score(name: Callable[[tuple[int, int]], str]) -> dict[str, float]:
        edges = [[operations()[name((i, j))] for i in range(j)] for j in range(1, nodes + 1)]
        return classify(around(FixedCell(edges)), data, steps, batch=64)

    for title, method in {"DARTS": Surrogate(), "SNAS": Gumbel(Schedule(1, 0.3, steps))}.items():
        searched = Cell(operations, nodes, method)
        seconds = classify(around(searched), data, steps, method, batch=64)["s"]
        figures = score(searched.chosen().__getitem__)
        yield f"searched, {title}", figures | {"s": seconds + figures["s"]}
    for _ in range(4):
        yield "random", score(lambda _: random.choice(list(operations())))
    yield "3x3 on every edge", score(lambda _: "3x3")


def binary(data: Data) -> Rows:
    for name in ("bop", "bop-noise", "ste", "ste-noise", "float"):
        method = None if name == "float" else as_estimator(name)
        first, second = (
            nn.Linear(*sizes) if method is None else BinaryLinear(*sizes, method)
            for sizes in ((784, 128), (128, 10))
        )
        model = nn.Sequential(nn.Flatten(), first, nn.BatchNorm1d(128), nn.ReLU(), second)
        yield name, classify(model, data, 800, method)


def l0(data: Data) -> Rows:
    def run(strength: float) -> dict[str, float]:
        method = Gumbel(2 / 3)
        pixels, units = L0Gate(784, method), L0Gate(128, method)
        model = nn.Sequential(
            nn.Flatten(), pixels, nn.Linear(784, 128), nn.ReLU(), units, nn.Linear(128, 10)
        )
        figures = classify(
            model, data, 1000, method, lambda: strength * (pixels.penalty() + units.penalty())
        )
        inputs, hidden = (int(gate.gates().count_nonzero()) for gate in (pixels, units))
        kept = 100 * (inputs + 10) * hidden / ((784 + 10) * 128)
        return {"pixels": inputs, "units": hidden, "weights kept, %": kept} | figures

    for strength in (0, 1e-4, 1e-3, 3e-3, 1e-2):
        yield f"penalty {strength:g}", run(strength)


class BeliefNet(nn.Module):
    """Two layers of 100 random bits over the pixels, with an inference network."""

    def __init__(self, method: Estimator) -> None:
        super().__init__()
        self.units = StochasticBinary(method, runs=True)
        self.up = nn.ModuleList([nn.Linear(784, 100), nn.Linear(100, 100)])
        self.down = nn.ModuleList([nn.Linear(100, 784), nn.Linear(100, 100)])
        self.prior = nn.Parameter(torch.zeros(100))

    def forward(self, images: Tensor, _labels: Tensor) -> Tensor:
        """One sample of each image's bound on `-log p(x)`."""

        def surprise(logits: Tensor, bits: Tensor) -> Tensor:
            return (functional.softplus(logits) - logits * bits).sum(-1)

        below, bound = images.flatten(1).round(), torch.zeros(len(images))
        for up, down in zip(self.up, self.down, strict=True):
            logits = up(below)
            above = self.units(logits)
            bound = bound + surprise(down(above), below) - surprise(logits, above)
            below = above
        return bound + surprise(self.prior, below)


def belief(data: Data) -> Rows:
    """Variances are all taken at the weights that MuProp reached, over fresh batches."""
    common = None
    for name in ("muprop", "reinforce", "ste"):
        net = BeliefNet(as_estimator(name))
        seconds = train(net, net.units.estimator, net, data, 1000, batch=64)
        with torch.no_grad():
            bound = net.eval()(data.test_images, data.test_labels).mean().item()
        common = common or net.train()
        method = Reinforce(normalise=False) if name == "reinforce" else as_estimator(name)
        common.units.estimator, gradients = method, []
        for _ in range(120):
            common.zero_grad()
            backward(method, common, *data.batch(64))
            parts = [p.grad.flatten() for p in common.up.parameters() if p.grad is not None]
            gradients.append(torch.cat(parts) / 64)
        # The first batches only warm the running baseline.
        variance = torch.stack(gradients[20:]).var(0).sum().item()
        yield name, {"bound, nats": bound, "gradient variance": variance, "s": seconds}


def built_in_cnn(data: Data, lengths: list[int]) -> Rows:
    for steps in lengths:
        model = cnn(data.images.shape[1:], int(data.labels.max()) + 1)
        yield f"{steps} steps", classify(model, data, steps)


def report(title: str, experiment: Callable[[Data], Rows], data: Data, seeds: int) -> None:
    """Print each figure's mean, and its range over the runs."""
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(seeds):
        torch.manual_seed(seed)
        random.seed(seed)
        for variant, figures in experiment(data):
            for column, figure in figures.items():
                results[variant][column].append(figure)
    print(f"\n| {title} |", " | ".join(figures), "|\n" + "| --- " * (len(figures) + 1) + "|")
    for variant, columns in results.items():
        cells = [f"{np.mean(x):.4g} ({min(x):.4g} to {max(x):.4g})" for x in columns.values()]
        print(f"| {variant} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    experiments: dict[str, Callable[[Data], Rows]] = {
        "cell": cell,
        "binary": binary,
        "l0": l0,
        "belief": belief,
        "cnn": lambda data: built_in_cnn(data, options.steps),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pool", type=Path, help="MNIST as a pool; cnn takes any pool")
    parser.add_argument("--only", nargs="+", choices=experiments, default=list(experiments))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, nargs="+", default=[200], help="for cnn")
    parser.add_argument("--classes", type=int, default=10, help="for cnn")
    parser.add_argument("--shape", type=int, nargs="+", default=[1, 28, 28], help="for cnn")
    options = parser.parse_args()
    torch.set_num_threads(1)
    try:
        data = load(options.pool, options.classes, tuple(options.shape))
    except TerpyError as error:
        parser.error(str(error))
    for title in options.only:
        report(title, experiments[title], data, options.seeds)


if __name__ == "__main__":
    main()
