"""One training run: its step, its checks, and the state that resumes it."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from terpy.errors import TerpyError
from terpy.model.module import TaskModule
from terpy.nn.training import optimizer
from terpy.search.team import Team
from terpy.training.dullness import dullness
from terpy.training.feeds import Feed
from terpy.training.pace import CHECK_EVERY, Pace

import os

P = lambda k, d: float(os.environ.get(k, d))
NETWORK_RATE = 2e-3
LEAST_GAIN = 1e-3
"""Of the loss, for each tensor in an example."""
YOUNGEST_REPLACED = 100
VALIDATION_BATCHES = 6


class Trainer:
    def __init__(self, model: TaskModule, feed: Feed, team: Team, rates: dict[str, float]) -> None:
        """`rates` gives each network's share of the full learning rate."""
        self.model, self.feed, self.team = model, feed, team
        own = {model.nets[name]: P("LR", NETWORK_RATE) * share for name, share in rates.items()}
        self.optimizer = optimizer(model, rates=own)
        for part in self.optimizer.parts:
            for group in part.param_groups if isinstance(part, torch.optim.Adam) else ():
                group["initial_lr"] = group["lr"]
        self.pace = Pace(P("LG", LEAST_GAIN) * max(1, len(model.nets.places)))
        self.steps = 0
        self.best = 0
        self.accuracy = 0.0
        self.births = torch.zeros(model.restarts, dtype=torch.int64)
        self.window = torch.zeros_like(model.epsilon)
        """Each restart's losses since the last check, summed."""

    def step(self, stop: bool) -> bool:
        """Learn from one batch. Every rank is told whether any asked to stop."""
        model = self.model
        for group in self.optimizer.param_groups:
            if "initial_lr" in group:
                group["lr"] = group["initial_lr"] * self.pace.rate(self.steps)
        self.optimizer.zero_grad()
        searching = self.steps >= CHECK_EVERY and self.pace.searching(self.steps, self.accuracy)
        with dullness(model.nets, searching) as penalties:
            loss = model.loss(self.feed.batch(self.steps))
        loss = sum(penalties, loss)
        if loss.requires_grad:
            loss.backward()
        gradients = [p.grad for p in model.parameters() if p.grad is not None]
        signals = torch.stack([loss.detach(), loss.new_tensor(stop)])
        self.team.average([signals, model.running_loss, *gradients])
        self.require_finite([signals])
        self.optimizer.step()
        self.window += model.running_loss
        self.steps += 1
        return bool(signals[1])

    def require_finite(self, tensors: Iterable[Tensor] | None = None) -> None:
        """Fail unless these tensors, by default the parameters, are all numbers."""
        if all(tensor.isfinite().all() for tensor in tensors or self.model.parameters()):
            return
        nets = [f"'{net.name}'" for net in self.model.task.program.nets]
        raise TerpyError(
            f"the loss became NaN at step {self.steps + 1}: a network ({', '.join(nets)}) gave NaN "
            "or infinity; look for a division or a logarithm in it, or huge values in its input"
        )

    def choose_best(self) -> None:
        """Rank the restarts' discrete programs on training examples; held-out ones have no say."""
        model, first = self.model, 2**40 + VALIDATION_BATCHES * self.steps
        batches = [self.feed.batch(first + i) for i in range(VALIDATION_BATCHES)]
        errors = sum(model.mistakes(batch) for batch in batches) / sum(map(len, batches))
        assert isinstance(errors, Tensor)
        self.team.average([errors])
        self.best = int(np.lexsort((model.running_loss.cpu().numpy(), errors.cpu().numpy()))[0])
        self.accuracy = 1 - float(errors[self.best])

    def check(self) -> float:
        """Replace stuck restarts and set the pace; give the best loss since the last check."""
        self.choose_best()
        losses = self.window.cpu() / CHECK_EVERY
        self.pace.note(self.steps, float(losses.min()), self.accuracy)
        self._replace_stuck(losses)
        self.window.zero_()
        return float(losses.min())

    def _replace_stuck(self, losses: Tensor) -> None:
        model = self.model
        stuck = (self.steps - self.births >= P("YOUNG", YOUNGEST_REPLACED)) & (
            losses > losses.quantile(P("Q", 0.25))
        )
        stuck[self.best] = False
        runs = stuck.nonzero().flatten()
        self.births[runs] = self.steps
        runs = runs.to(model.epsilon.device)
        model.params.restart(runs, model.generator)
        self.optimizer.forget(runs)
        model.running_loss[runs] = torch.nan

    def state_dict(self) -> dict[str, Any]:
        return {
            "model": {
                k: v for k, v in self.model.state_dict().items() if not k.startswith("nets.")
            },
            "optimizer": self.optimizer.state_dict(),
            "generator": self.model.generator.get_state(),
            "global_generator": torch.default_generator.get_state(),
            "pace": asdict(self.pace),
            **{
                name: getattr(self, name)
                for name in ("steps", "best", "accuracy", "births", "window")
            },
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(self.model.state_dict() | state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        for part in self.optimizer.parts:
            for parameter, moments in part.state.items():
                # The layout in memory decides how sums are rounded, as well as the speed.
                for name in [name for name in moments if moments[name].shape == parameter.shape]:
                    moments[name] = torch.empty_like(parameter).copy_(moments[name])
        self.model.generator.set_state(state["generator"])
        torch.default_generator.set_state(state["global_generator"])
        self.pace = Pace(**state["pace"])
        self.steps, self.births = state["steps"], state["births"]
        self.best, self.accuracy = state["best"], state["accuracy"]
        self.window = state["window"].to(self.window)
