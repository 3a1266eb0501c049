"""One training run by gradient: its step, its checks, and its growth to a larger grammar."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext

import torch
from torch import Tensor

from terpy.data.examples import Examples
from terpy.errors import TerpyError
from terpy.language.grammars import carried
from terpy.nn.perception import ConvNet
from terpy.nn.training import optimizer
from terpy.relaxed.module import TaskModule
from terpy.relaxed.restarts import ranked, replace_restarts
from terpy.runtime.hardware import reporting_memory
from terpy.runtime.ranks import ProcessGroup
from terpy.task import Task
from terpy.training.batch_sources import BatchSource
from terpy.training.centring import centred_gradients
from terpy.training.growth import GrowthSchedule
from terpy.training.holding import holding, is_held, takes_turns
from terpy.training.information_penalty import information_penalties
from terpy.training.plan import TENSORS_A_STEP, Plan
from terpy.training.plateau import CHECK_EVERY, PlateauSchedule
from terpy.training.specialisation import LEAST_ACCURACY, Specialisation
from terpy.training.whitening import Whitening

LEAST_GAIN = 5e-3
"""A fall in the loss, for each tensor of an example: about one misreading fewer in hundreds."""
LEAST_REAL_GAIN = 5e-4
"""The same, if an output is real. The loss is then a share of its variance, so this is in R²."""
YOUNGEST_REPLACED = 100
"""Steps. A new restart's loss says little until it has had two checks' worth."""
KEPT_SHARE = 0.25
"""The best restarts go on teaching the networks, while the others look for a better program."""
RANKING_BATCHES = 6
"""More would rank the restarts more surely, but each costs about half a step."""
RANKING_FROM = 2**40
"""The batches for ranking are those of steps that no run reaches."""


class Trainer:
    def __init__(
        self, model: TaskModule, source: BatchSource, ranks: ProcessGroup, plan: Plan
    ) -> None:
        self.source, self.ranks, self.plan = source, ranks, plan
        self._take(model)
        self.full_rate = plan.lr if any(plan.rates.values()) else None
        tensors = max(1, len(model.nets.places))
        step_cost = max(1, plan.batch_size * tensors / TENSORS_A_STEP)
        least_gain = LEAST_REAL_GAIN if model.layout.reals.outputs else LEAST_GAIN * tensors
        self.schedule = PlateauSchedule(least_gain, step_cost)
        self.growth = GrowthSchedule()
        self.outgrown: list[Sequence[float]] = []
        """The best program at each earlier size, as a candidate at the present one."""
        self.whitening = Whitening(model.nets if plan.whitened else torch.nn.Module(), ranks)
        self.centred = plan.centred
        self.steps = 0
        self.best = 0
        self.accuracy = 0.0
        """Of the best restart, on training examples. Real outputs count by their R²."""
        self.inference: str | None = None
        """What the objective's probabilities came from, when that was last looked at."""
        self.ranking_batches: list[Examples] = []
        self.started_at = torch.zeros(model.restarts, dtype=torch.int64)
        self.window = torch.zeros_like(model.epsilon)
        """Each restart's losses since the last check, summed."""

    def _take(self, model: TaskModule) -> None:
        self.model, self.parameters = model, list(model.parameters())
        own = {model.nets[name]: self.plan.lr * share for name, share in self.plan.rates.items()}
        self.optimizer = optimizer(model, rates=own)
        reals = {real.weight for real in model.params.real_parts}
        for part in self.optimizer.parts:
            for group in part.param_groups:
                if isinstance(part, torch.optim.Adam) or group["params"][0] in reals:
                    group["initial_lr"] = group["lr"]
        self.specialisation = Specialisation(model)

    def larger(self, task: Task, batch: Examples) -> TaskModule:
        """The model at a larger capacity, on the same networks and with the best program kept.

        It takes a gradient, so that a size that is past a limit or the memory fails here.
        """
        old, plan = self.model, self.plan
        nets, device = old.nets.by_name(), old.epsilon.device
        model = TaskModule(
            task, plan.method, plan.restarts, nets, plan.seed, device, plan.inference_options
        )
        model.nets = old.nets
        best = carried(old.task.program, old.program(self.best).candidate, task.program)
        model.params.place_whole(self.best, best)
        model.squared_error = old.squared_error
        with reporting_memory():
            if (loss := model.loss(batch)).requires_grad:
                loss.backward()
        return model

    def grow(self, model: TaskModule) -> None:
        """Go on with a model that `larger` gave."""
        old = self.model
        moments = {p: part.state[p] for part in self.optimizer.parts for p in part.state}
        kept = (*self.outgrown, old.program(self.best).candidate)
        self.outgrown = [carried(old.task.program, each, model.task.program) for each in kept]
        for net in model.nets.modules():
            # Images are moved by draws from the generator whose state a checkpoint holds.
            if isinstance(net, ConvNet) and net.generator is old.generator:
                net.generator = model.generator
        self._take(model)
        for part in self.optimizer.parts:
            own = (p for group in part.param_groups for p in group["params"])
            part.state.update({p: moments[p] for p in own if p in moments})
        self.specialisation.update(self.best, self.accuracy)
        self.started_at.fill_(self.steps)
        self.schedule.search_again(self.steps)
        self.growth.note_growth(self.steps)

    @property
    def lr(self) -> float | None:
        """At the latest step, of a network that started afresh."""
        # The decay may have been set to start just after it.
        share = min(1, self.schedule.rate(max(0, self.steps - 1)))
        return self.full_rate and self.full_rate * share

    @property
    def epoch(self) -> float | None:
        """The passes through the examples so far, if there is an end to them."""
        length = self.source.epoch_steps
        return None if length is None else float(self.steps / length)

    def recent_loss(self) -> float | None:
        """The best restart's mean since the last check, if there has been a step since."""
        count = self.steps % CHECK_EVERY
        return float(self.window.min()) / count if count else None

    def step(self, stop: bool) -> bool:
        """Learn from one batch. Every rank is told whether any asked to stop."""
        with holding(self.model, self._held()):
            return self._step(stop)

    def _held(self) -> slice | None:
        """The restarts to hold: all, in their turn and as training winds down; or a good best."""
        if not takes_turns(self.model):
            return None
        if is_held(self.steps) or self.schedule.cooling_from is not None:
            return slice(None)
        is_good = self.accuracy >= LEAST_ACCURACY and self.model.restarts > 1
        return slice(self.best, self.best + 1) if is_good else None

    def _step(self, stop: bool) -> bool:
        model, alone = self.model, self.specialisation.module_for(self.steps)
        for group in self.optimizer.param_groups:
            if "initial_lr" in group:
                group["lr"] = group["initial_lr"] * self.schedule.rate(self.steps)
        for parameter in self.parameters:
            parameter.grad = None
        searching = model.restarts > 1 and self.schedule.searching(self.steps, self.accuracy)
        batch = model.batch(self.source.batch(self.steps))
        with (
            self.whitening.measuring(self.steps),
            centred_gradients(model.nets) if self.centred else nullcontext(),
            information_penalties(model.nets, searching) as penalties,
        ):
            loss = (alone or model).loss(batch)
        if not self.inference or self.steps % CHECK_EVERY == 0:
            self.inference = (alone or model).inference_of_loss(batch)
        if (total := sum(penalties, loss)).requires_grad:
            total.backward()
        gradients = [p.grad for p in self.parameters if p.grad is not None]
        signals = torch.stack([loss.detach(), loss.new_tensor(stop)])
        scales = model.comparisons.log_scales, model.squared_error.moments
        self.ranks.average([signals, model.running_loss, *scales, *gradients])
        self.require_finite([signals])
        self.whitening.apply()
        self.optimizer.step()
        losses = model.running_loss.nan_to_num(torch.inf)
        if alone:
            losses[self.best] = signals[0]
        self.window += losses
        self.steps += 1
        return bool(signals[1])

    def require_finite(self, tensors: Iterable[Tensor] | None = None) -> None:
        """Fail unless these tensors, by default the parameters, are all numbers."""
        if all(tensor.isfinite().all() for tensor in tensors or self.parameters):
            return
        nets = [f"'{net.name}'" for net in self.model.task.program.nets]
        raise TerpyError(
            f"the loss became NaN at step {self.steps + 1}: a network ({', '.join(nets)}) gave NaN "
            "or infinity; look for a division or a logarithm in it, or huge values in its input"
        )

    def choose_best(self) -> None:
        """Rank the restarts' discrete programs on training examples; held-out ones have no say."""
        model, first = self.model, RANKING_FROM + RANKING_BATCHES * self.steps
        batches = [self.source.batch(first + number) for number in range(RANKING_BATCHES)]
        self.ranking_batches = batches
        errors = torch.stack([model.errors(b) for b in batches]).sum(0) / sum(map(len, batches))
        self.ranks.average([errors])
        self.best = int(ranked(errors.cpu().numpy(), model.running_loss)[0])
        self.accuracy = max(0.0, 1 - float(errors[self.best]))

    def check(self) -> float:
        """Replace stuck restarts and update the schedule. Gives the best recent loss."""
        self.choose_best()
        losses = self.window.cpu() / CHECK_EVERY
        loss, program = float(losses.min()), self.model.task.program
        self.schedule.update(self.steps, loss, self.accuracy)
        on_plateau = self.schedule.cooling_from == self.steps
        # Real outputs are never quite right, and what little is left is the steps' own noise.
        is_right = self.model.layout.reals.outputs and self.accuracy > 1 - LEAST_REAL_GAIN
        self.growth.update(program, self.steps, loss, 1 if is_right else self.accuracy, on_plateau)
        self.specialisation.update(self.best, self.accuracy)
        if not takes_turns(self.model) or is_held(self.steps - 1):
            self._replace_stuck(losses)
        self.window.zero_()
        return loss

    def _replace_stuck(self, losses: Tensor) -> None:
        model, worst_kept = self.model, losses.quantile(KEPT_SHARE, interpolation="lower")
        stuck = (self.steps - self.started_at >= YOUNGEST_REPLACED) & (losses > worst_kept)
        stuck[self.best] = False
        runs = stuck.nonzero().flatten()
        self.started_at[runs] = self.steps
        runs = runs.to(model.epsilon.device)
        replace_restarts(runs, model.params, self.optimizer, model.generator)
        model.comparisons.restart(runs)
        model.running_loss[runs] = torch.nan
