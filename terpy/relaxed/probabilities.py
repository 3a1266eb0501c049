"""Which inference a module uses, and its true probabilities for each restart."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from terpy.circuit.real_layout import NO_REALS
from terpy.language.types import is_discrete
from terpy.relaxed.choices import Choices
from terpy.relaxed.comparisons import Comparisons
from terpy.relaxed.feed import Feed
from terpy.relaxed.inference import Inference, Run
from terpy.relaxed.networks import is_half
from terpy.relaxed.question import Question
from terpy.runtime.options import InferenceOptions
from terpy.task import Task

MOST_CANDIDATES = 64
"""Whose circuits are kept. In eval mode, each restart may have a program of its own."""

Ask = Callable[[Inference, Tensor, Run], Tensor]
"""Gives `[..., lanes]` from leaves."""


class Probabilities(nn.Module):
    """It has no weights of its own: each question brings the choices and the networks."""

    def __init__(self, task: Task, options: InferenceOptions, generator: torch.Generator) -> None:
        super().__init__()
        self.task, self.options, self.generator = task, options, generator
        self.layout = task.lowered().layout
        self.has_choices = bool(self.layout.choices.cells)
        self.inferences: dict[tuple[bytes | None, tuple[int, ...]], Inference] = {}
        self.uncertain: tuple[int, ...] = ()
        """As the latest question had it. Whether reals can be split depends on it."""
        self.feed: Feed | None = None

    @property
    def over_choices(self) -> bool:
        """Whether the choices are random variables too, and not fixed at their arg max."""
        return self.has_choices and self.training

    @property
    def in_use(self) -> bool:
        """Left to `auto`, open unknowns are searched for with the independent relaxation."""
        name, is_open = self.options.name, self.has_choices or self.layout.reals.params
        return name != "independent" and (name != "auto" or not (is_open and self.training))

    def name(self, params: Choices) -> str:
        if not self.in_use:
            return "independent"
        return "exact" if all(one.is_exact() for one in self._groups(params)[0]) else "sampled"

    def answers(self, question: Question) -> bool:
        """Whether to ask this. With nothing uncertain, the relaxation is exact and far cheaper."""
        self.uncertain = question.uncertain
        guesses = question.soft and any(is_discrete(net.gives) for net in self.task.program.nets)
        is_random = question.batch.soft or guesses or self.over_choices or question.has_soft_steps
        return self.in_use and bool(is_random)

    def is_objective(self, question: Question) -> bool:
        """Whether the loss comes from here: if it is exact, or if samples were asked for.

        Otherwise the relaxation is used, since it learns better than samples would.
        """
        if not self.answers(question) or self.options.name == "sampled":
            return self.answers(question)
        if self.options.name == "auto" and question.has_soft_steps:
            # With no floor, a few wrong labels would rule the loss once the steps are sharp.
            return False
        inferences = self._groups(question.params)[0]
        return all(one.has_exact_loss(question.batch.targets) for one in inferences)

    def marginals(self, question: Question) -> Tensor:
        """The rows of `Inference.marginals`, each `[restarts, batch]`."""
        return self._asker(question, Inference.marginals)()

    def log_prob(self, question: Question) -> Tensor:
        return self._asker(question, partial(Inference.log_prob, targets=question.batch.targets))()

    def predictions(self, question: Question) -> Callable[[], Tensor]:
        """Each call draws the choices afresh. It gives the discrete outputs' log-likelihood, and
        then the real ones' means, each `[restarts, batch]`."""

        def ask(inference: Inference, leaves: Tensor, run: Run) -> Tensor:
            logs = inference.expected_log_prob(leaves, run, question.batch.targets)[None]
            if not self.layout.reals.outputs:
                return logs
            means = inference.marginals(leaves, run)[self.layout.outputs.rows : -1]
            return torch.cat([logs, means])

        return self._asker(question, ask, lenient=True)

    def _groups(self, params: Choices) -> tuple[list[Inference], np.ndarray]:
        """The inferences that are needed, and the position of each restart's among them."""
        if self.over_choices or not self.has_choices:
            return [self._inference(None)], np.zeros(params.restarts, np.intp)
        candidates, groups = np.unique(params.candidates(), axis=0, return_inverse=True)
        return list(map(self._inference, candidates)), groups.ravel()

    def _inference(self, candidate: np.ndarray | None) -> Inference:
        key = None if candidate is None else candidate.tobytes(), self.uncertain
        if key not in self.inferences:
            if len(self.inferences) >= MOST_CANDIDATES:
                del self.inferences[next(iter(self.inferences))]
            lowered = self.task.lowered(blending=False)
            self.inferences[key] = Inference(lowered, candidate, self.options, self.uncertain)
        return self.inferences[key]

    def _asker(self, question: Question, ask: Ask, lenient: bool = False) -> Callable[[], Tensor]:
        """The networks run now, and only once, however often the result is called."""
        inputs, (restarts, size) = question.batch.inputs, question.lanes
        inputs = inputs.float() if is_half(inputs) else inputs
        run, feed = Run(inputs.dtype, self._seed, lenient), self._feed(question)
        has_reals = self.layout.reals != NO_REALS
        # In float32, a confident network's softmax would have zeros, which no answer can explain.
        dtype = torch.float64 if feed.perception.calls or has_reals else inputs.dtype
        like = inputs.new_zeros(0, 1, size, dtype=dtype)
        readings = feed.readings(replace(question, shares=None), like)

        def for_each_candidate() -> Tensor:
            inferences, groups = self._groups(question.params)
            leaves = torch.cat([inputs.to(dtype), question.shared(readings[:, 0])])
            answers = [ask(inference, leaves, run).unsqueeze(-2) for inference in inferences]
            if restarts == 1:
                return answers[0]
            return torch.cat(answers, -2)[..., torch.from_numpy(groups), :]

        def for_each_restart() -> Tensor:
            inferences, groups = self._groups(question.params)
            choices = question.params().to(dtype)[:, :, None].expand(-1, -1, size)
            leaves = feed(question, choices, question.weighted(readings.expand(-1, restarts, -1)))
            leaves = leaves if self.over_choices else leaves[len(choices) :]
            order = torch.from_numpy(np.argsort(groups, kind="stable"))
            leaves = leaves[:, order] if inferences[1:] else leaves
            parts = zip(inferences, leaves.split([*np.bincount(groups)], 1), strict=True)
            answer = torch.cat([ask(one, own.flatten(1), run) for one, own in parts], -1)
            return answer.view(*answer.shape[:-1], restarts, size)[..., order.argsort(), :]

        return for_each_restart if self.over_choices or has_reals else for_each_candidate

    def _feed(self, question: Question) -> Feed:
        """A network reads no mean here, so a program that blends tensors has another circuit."""
        if not self.feed:
            lowered, own = self.task.lowered(blending=False), None
            if lowered is not self.task.lowered():
                own = Comparisons(lowered, question.params.restarts, saved=False)
            self.feed = Feed(lowered, own).to(question.batch.inputs.device)
        return self.feed

    def _seed(self) -> int:
        device = self.generator.device
        return int(torch.randint(2**62, (), generator=self.generator, device=device))
