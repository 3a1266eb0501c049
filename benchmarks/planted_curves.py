"""Learning curves on planted formulas of 5 rules × 3 literals over 10 bits.

python benchmarks/planted_curves.py [PLOT]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch
from planted import ALL_ROWS, planted_labels
from torch import nn

from terpy.nn.dnf import DNF
from terpy.nn.training import optimizer

SEEDS, STEPS, EVERY, BATCH = 5, 1500, 10, 64
SETTLED = 250
"""The step from which a curve should hold."""
MODELS = ["bop-noise", "bop", "ste-noise", "ste", "surrogate", "gumbel", "MLP", "linear"]


def build(name: str) -> tuple[nn.Module, torch.optim.Optimizer]:
    if name not in ("MLP", "linear"):
        formula = DNF(10, method=name)
        return formula, optimizer(formula)
    layers = (
        [nn.Linear(10, 64), nn.ReLU(), nn.Linear(64, 1)] if name == "MLP" else [nn.Linear(10, 1)]
    )
    network = nn.Sequential(*layers, nn.Sigmoid(), nn.Flatten(0))
    return network, optimizer(network, lr=0.03)


def curve(name: str, seed: int) -> list[float]:
    """The discrete model's accuracy on the quarter of all inputs that it is not trained on."""
    torch.manual_seed(seed)
    x = torch.tensor(ALL_ROWS).float()
    y = torch.tensor(planted_labels(ALL_ROWS, np.random.default_rng(seed))).float()
    train, test = torch.randperm(len(x)).split(768)
    model, update = build(name)
    accuracies = []
    for step in range(STEPS + 1):
        if step % EVERY == 0:
            accuracies.append(
                100 * float((model.eval()(x[test]).round() == y[test]).float().mean())
            )
            model.train()
        rows = train[torch.randint(len(train), (BATCH,))]
        update.zero_grad()
        (-torch.log(1.3 - (model(x[rows]) - y[rows]).abs())).mean().backward()
        update.step()
    return accuracies


def main() -> None:
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "docs/images/planted_curves.png")
    figure, axes = plt.subplots(figsize=(7.5, 4), layout="constrained")
    for name in MODELS:
        mean = np.mean([curve(name, seed) for seed in range(SEEDS)], 0)
        style = "--" if name in ("MLP", "linear") else "-"
        axes.plot(range(0, STEPS + 1, EVERY), mean, style, label=f"{name}, {mean[-1]:.1f}%")
        lowest = mean[SETTLED // EVERY :].min()
        print(f"{name}: {mean[-1]:.1f}% at the end, at least {lowest:.1f}% from step {SETTLED}")
    axes.set(xlabel=f"steps of {BATCH} rows", ylabel="held-out accuracy, %")
    axes.set_title(f"A planted formula of 5 rules × 3 literals, mean of {SEEDS} seeds")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()
