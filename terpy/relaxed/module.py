"""A task as a torch module."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from terpy.data.examples import Examples
from terpy.errors import DataError
from terpy.estimators import Estimator
from terpy.relaxed.batches import Batch
from terpy.relaxed.choices import MOST_CHANCES, Choices
from terpy.relaxed.comparisons import Comparisons
from terpy.relaxed.networks import Networks, evaluating, is_half
from terpy.relaxed.ports import Ports
from terpy.relaxed.probabilities import Probabilities
from terpy.relaxed.question import Question
from terpy.relaxed.relaxation import Relaxation
from terpy.relaxed.restarts import ranked, shares
from terpy.relaxed.squared_error import SquaredError
from terpy.relaxed.tuning import SEARCHING, TRAINING, draw_tuning
from terpy.result.result import Result
from terpy.result.scoring import first_fitting
from terpy.runtime.hardware import reporting_memory
from terpy.runtime.options import InferenceOptions, as_seed, check_counts
from terpy.spec.dataset import is_checkable
from terpy.task import Task
from terpy.verify.learned import LearnedProgram

DEFAULT_METHOD = "gumbel"
LOSS_DECAY = 0.9
"""Of each restart's running loss. Ten steps even out the batches, and still follow a discovery."""
REMEMBERED_EXAMPLES = 256
"""`result` ranks the restarts on about so many; or on one batch, if it has tensors to keep."""

Given = Mapping[str, Any] | Examples | Batch


class TaskModule(nn.Module):
    """Many restarts of a program's unknowns, in `params`, over one set of networks, in `nets`.

    In eval mode every choice and every network is at its arg max, and comparisons are hard.

    >>> import terpy
    >>> model = terpy.load("full_adder").module(restarts=4)
    >>> model(x=torch.tensor([[1, 0, 1]]))["y"].shape
    torch.Size([4, 1, 2, 2])
    """

    epsilon: Tensor
    running_loss: Tensor

    @reporting_memory()
    def __init__(
        self,
        task: Task,
        method: str | Estimator,
        restarts: int,
        nets: Mapping[str, nn.Module],
        seed: int | None,
        device: torch.device | str = "cpu",
        inference: InferenceOptions = InferenceOptions(),  # noqa: B008
    ) -> None:
        super().__init__()
        check_counts(restarts=restarts)
        # As for any torch module, `torch.manual_seed` fixes one that has no seed of its own.
        seed = int(torch.randint(2**62, ())) if seed is None else as_seed(seed)
        self.task, self.restarts, lowered = task, int(restarts), task.lowered()
        self.layout, self.ports = lowered.layout, Ports(task.program, lowered.representation)
        self.generator = torch.Generator(device).manual_seed(seed)
        ranges = TRAINING if task.program.nets else SEARCHING
        method = DEFAULT_METHOD if method == "auto" else method
        tuning = draw_tuning(method, self.restarts, ranges, self.generator)
        self.estimator = tuning.estimator
        self.params = Choices(lowered.open_cells, tuning, True, task.program.real_unknowns)
        self.nets = Networks(task.program, nets, self.generator)
        self.comparisons = Comparisons(lowered, self.restarts)
        self.squared_error = SquaredError(task.program.outputs)
        self.relaxation = Relaxation(lowered, self.params)
        self.probabilities = Probabilities(task, inference, self.generator)
        self.recent: list[Batch] = []
        self.register_buffer("epsilon", tuning.epsilon)
        self.register_buffer("running_loss", torch.full((self.restarts,), torch.nan))
        self.to(device)

    @property
    def inference(self) -> str:
        """`exact`, `sampled` or `independent`: what gives the probabilities in the present mode."""
        return self.probabilities.name(self.params)

    def inference_of_loss(self, given: Given) -> str:
        """Given the networks' soft answers. This builds no circuit beyond the loss's own."""
        if (name := self.probabilities.options.name) != "auto":
            return name
        question = self._question(self.batch(given), soft=True)
        return "exact" if self.probabilities.is_objective(question) else "independent"

    def _question(self, batch: Batch, soft: bool) -> Question:
        """Comparisons are smooth only for training, and only if a gradient can pass them."""
        reals, arguments = self.layout.reals, (self.params, self.nets, self.comparisons, batch)
        learns = self.layout.choices.cells or reals.params or reals.readings
        smooth = self.training and bool(learns or batch.reals.requires_grad)
        uncertain = self.ports.uncertain(batch.soft) if reals.leaves else ()
        return Question(*arguments, soft, smooth, uncertain)

    def forward(self, /, **inputs: Any) -> dict[str, Tensor]:
        """Each output's probabilities given no fault, `[restarts, batch, *array shape, values]`.

        A real output is its mean, with no last axis. A list has its lengths too, as `len(NAME)`.
        """
        return self.marginals(self.batch(inputs), self.training)

    @reporting_memory()
    def marginals(self, batch: Batch, soft: bool) -> dict[str, Tensor]:
        """As calling the module; `soft` says whether the networks give more than their arg max."""
        question = self._weighted(self._question(batch, soft))
        if self.probabilities.answers(question):
            marginals = self.probabilities.marginals(question)
            rows, faults = marginals[:-1], marginals[-1] == 0
            if len(rows) and faults.any():
                # Where every run faults, there are only the values that stand in.
                rows = rows.where(~faults, self.relaxation.outputs(question).to(rows.dtype))
        else:
            rows = self.relaxation.outputs(question)
        counts = [self.layout.outputs.rows, self.layout.reals.outputs]
        return self.ports.by_output(*rows.to(self.epsilon.dtype).split(counts))

    @reporting_memory()
    def faultless(self, /, **inputs: Any) -> Tensor:
        """The chance that a run does not fault, `[restarts, batch]`."""
        batch = self.batch(inputs).unobserved()
        question = self._weighted(self._question(batch, self.training))
        if self.probabilities.answers(question):
            return self.probabilities.log_prob(question).to(self.epsilon.dtype).exp()
        return self.relaxation.roots(question)[0].faultless.prod(0).to(self.epsilon.dtype)

    def log_prob(self, given: Given) -> Tensor:
        """The log of the chance of all observed outputs and no fault, `[restarts, batch]`."""
        if not (batch := self.batch(given)).real_targets.isnan().all():
            raise DataError("a real output has no log_prob: leave it out of the batch, or use loss")
        return self.joint(batch, self.training)

    @reporting_memory()
    def joint(self, batch: Batch, soft: bool) -> Tensor:
        """As `log_prob`, of the discrete outputs alone. `soft` is as for `marginals`."""
        question = self._question(batch, soft)
        source = self.probabilities if self.probabilities.answers(question) else self.relaxation
        return source.log_prob(question).to(self.epsilon.dtype)

    def batch(self, given: Given) -> Batch:
        if isinstance(given, Batch):
            return given.to(self.epsilon)
        return self.ports.batch(given, self.epsilon)

    @reporting_memory()
    def loss(self, given: Given) -> Tensor:
        """`-log_prob`, or its relaxation: the mean over the batch, summed over the restarts.

        Each cell of a real output adds its squared error, over that output's variance.
        An output that is left out is unobserved, and so is a cell that is -1 or NaN.
        """
        batch, seen = self.batch(given), list[Tensor]()
        question = self._weighted(self._question(batch, self.training))
        if self.training and self.layout.reals.outputs:
            self.squared_error.note(batch.real_targets)
        costs: Callable[[], Tensor]
        if self.probabilities.is_objective(question):
            costs = partial(self._true_costs, question, self.probabilities.predictions(question))
        else:
            costs = self.relaxation.costs(question, self.epsilon, self.squared_error)

        def each_restarts() -> Tensor:
            each = costs().view(-1, *question.lanes).sum(2).T
            seen[:] = [each.detach()]
            return each

        total = self.estimator.loss(each_restarts)
        if self.training:
            self._remember(batch, seen[0].sum(1))
        return self.comparisons.counting(total)

    def _true_costs(self, question: Question, predictions: Callable[[], Tensor]) -> Tensor:
        costs = -(rows := predictions())[0]
        if self.layout.reals.outputs:
            costs = costs + self.squared_error(rows[1:], question.batch.real_targets).sum(0)
        costs = costs.to(self.epsilon.dtype) / question.batch.size
        if not (impossible := costs.isinf()).any():
            return costs
        # The relaxation has a floor, and a slope at 0; but it would draw the choices again.
        if self.probabilities.over_choices and self.estimator.unbiased:
            return costs.where(~impossible, -self.epsilon.log()[:, None] / question.batch.size)
        relaxed = self.relaxation.costs(question, self.epsilon, self.squared_error)()
        return costs.where(~impossible, relaxed.sum(0))

    def _weighted(self, question: Question) -> Question:
        """The networks learn mostly from the best restarts, and not from those just begun."""
        if self.restarts == 1 or not self.task.program.nets:
            return question
        return replace(question, shares=shares(self.running_loss, bool(self.layout.reals.outputs)))

    def _remember(self, batch: Batch, losses: Tensor) -> None:
        before = torch.where(self.running_loss.isnan(), losses, self.running_loss)
        self.running_loss = losses.lerp(before, LOSS_DECAY)
        kept = REMEMBERED_EXAMPLES // batch.size if not batch.tensors else 0
        self.recent = [batch.detached(), *self.recent[:kept]]

    def mistakes(self, given: Given) -> Tensor:
        """How many examples of the batch each restart's discrete program gets wrong."""
        wrong, reals = self._outcomes(batch := self.batch(given))
        return (wrong | self.squared_error.misses(reals, batch.real_targets)).sum(1)

    def errors(self, given: Given) -> Tensor:
        """As `mistakes`, but an example's reals count by the mean of their scaled squared errors.

        That ranks restarts where none is within the tolerance. Over the batch's size, it is 1 - R².
        """
        wrong, reals = self._outcomes(batch := self.batch(given))
        cells = (~batch.real_targets.isnan()).sum(0).clamp(min=1)
        errors: Tensor = self.squared_error(reals, batch.real_targets).sum(0) / cells
        return (wrong.float() + errors.float()).sum(1)

    @reporting_memory()
    def _outcomes(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """In eval mode: where a run faults or has a discrete output wrong; and the real outputs."""
        with evaluating(self):
            roots, reals = self.relaxation.roots(self._question(batch, soft=False))
        missed = torch.cat([batch.targets[:, None] * (1 - roots.outputs), 1 - roots.faultless])
        return missed.sum(0) > 0.5, reals

    def program(self, restart: int) -> LearnedProgram:
        """One restart's discrete program, on the module's own networks."""
        networks = self.nets if self.task.program.nets else None
        return LearnedProgram(self.task, next(self.params.whole_candidates([restart])), networks)

    @torch.inference_mode(False)
    def result(self) -> Result:
        """The restart with the least `errors` on the latest batches.

        Without networks it is checked on the task's own examples and spec, and is `verified` or
        `fits` if it passes. Otherwise it is `trained`.
        """
        if is_half(self.epsilon):
            # Half precision cannot count far, and a restored model's networks are float32.
            return deepcopy(self).float().result()
        mistakes = sum(map(self.errors, self.recent), self.epsilon * 0).cpu().numpy()
        ranking, method = ranked(mistakes, self.running_loss), self.estimator.name
        if is_checkable(self.task.program):
            level = ranking[mistakes[ranking] == mistakes.min()]
            if result := first_fitting(self.task, self.params.whole_candidates(level), method):
                return result
        learned, chances = deepcopy(self.program(int(ranking[0]))), {}
        if self.layout.choices.rows <= MOST_CHANCES:
            chances[int(self.estimator.steps)] = self.params.chances()[:, ranking[0]].tolist()
        return Result(learned, learned.as_trained(learned.unchecked()), method, chances=chances)
