"""A program's true probabilities: from an exact circuit where that fits, or else from samples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from terpy.circuit.autograd import Differentiable
from terpy.circuit.inference.logarithms import SMALLEST, Logarithms, possible
from terpy.circuit.inference.queries import ALWAYS, NEVER, SOMETIMES, Queries, Query
from terpy.circuit.inference.sampling import Sampler
from terpy.circuit.lowering import Lowered
from terpy.errors import TerpyError
from terpy.language.diagnostics import LimitError
from terpy.runtime.options import FEWEST_HITS, InferenceOptions

MOST_PATTERNS = 16
"""Of observed cells, whose circuits are kept. Most runs have one."""

Method = Logarithms | Sampler


@dataclass(frozen=True)
class Run:
    """What one evaluation needs beside its leaves."""

    dtype: torch.dtype
    seed: Callable[[], int]
    lenient: bool = False
    """Whether an event that is too rare to sample counts as impossible, and is no error."""


class Inference:
    """Of one candidate; or, with none, over the choices too. Leaves are `[leaves, lanes]`."""

    def __init__(
        self, lowered: Lowered, candidate: ArrayLike | None, options: InferenceOptions
    ) -> None:
        self.arguments, self.options = (lowered, candidate, options), options
        self.queries, self.outputs = Queries(lowered, candidate), lowered.layout.outputs
        self.methods: dict[bytes | None, Method] = {}
        self.refusal: LimitError | None = None
        """Why some query is sampled, though an exact circuit was tried."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Inference, self.arguments

    def is_exact(self) -> bool:
        """Whether the marginals are, and the joint of all outputs, and all else asked so far."""
        self._method(None), self._method(np.full(self.outputs.cells, ALWAYS, np.int8))
        return self.options.name != "sampled" and self.refusal is None

    def _method(self, pattern: NDArray[np.int8] | None) -> Method:
        """For the joint of these observed cells; or, with none, for the marginals."""
        key = None if pattern is None else pattern.tobytes()
        if key not in self.methods:
            if len(self.methods) > MOST_PATTERNS:
                del self.methods[next(iter(self.methods))]
            query = self.queries.marginals if pattern is None else self.queries.joint(pattern)
            self.methods[key] = self._exact(query) or Sampler(query)
        return self.methods[key]

    def _exact(self, query: Query) -> Logarithms | None:
        if self.options.name == "sampled":
            return None
        try:
            return Logarithms(Differentiable(self.queries.exact(query)))
        except LimitError as refusal:
            if self.options.name == "exact":
                raise
            self.refusal = refusal
            return None

    def marginals(self, leaves: Tensor, run: Run) -> Tensor:
        """The outputs' probabilities given no fault; all 0 if every run faults."""
        method = self._method(None)
        if isinstance(method, Sampler):
            roots = self._sampled(method, leaves, run, "no fault")
        else:
            roots = method.circuit(leaves.to(run.dtype))
        faultless, rare = roots[-1], roots[-1] < SMALLEST**0.5
        given = roots[:-1] / faultless.masked_fill(rare, 1)
        if isinstance(method, Logarithms) and rare.any():
            logs = method(leaves[:, rare], run.dtype)
            given[:, rare] = (logs[:-1] - logs[-1].nan_to_num(neginf=0)).exp().to(given.dtype)
        return given

    def has_exact_loss(self, targets: Tensor) -> bool:
        certain = _certain(targets)
        joint = self._method(_pattern(self._seen(certain)))
        rest = joint if torch.equal(certain, targets) else self._method(None)
        return isinstance(joint, Logarithms) and isinstance(rest, Logarithms)

    def log_prob(self, leaves: Tensor, run: Run, targets: Tensor) -> Tensor:
        """`targets` is `[values, examples]`, and the lanes go through those again and again."""
        seen = self._seen(targets)
        pattern = _pattern(seen)
        if (pattern != ALWAYS).any():
            targets = self._with_blanks(targets, seen, pattern)
        targets = _for_each_lane(targets, leaves)
        method, leaves = self._method(pattern), torch.cat([leaves, targets])
        return self._logarithms(method, leaves, run, "what is observed")[0]

    def expected_log_prob(self, leaves: Tensor, run: Run, targets: Tensor) -> Tensor:
        """The joint of the cells that are certain, less each other cell's cross-entropy."""
        certain = _certain(targets)
        joint = self.log_prob(leaves, run, certain)
        if torch.equal(certain, targets):
            return joint
        weights = _for_each_lane(targets - certain, leaves)
        logs = self._logarithms(self._method(None), leaves, run, "no fault")
        finite = logs.where(logs.isfinite(), 0)
        total = joint + (weights * (finite[:-1] - finite[-1])).sum(0)
        return total.masked_fill((logs[:-1].isinf() & (weights > 0)).any(0), -torch.inf)

    def _logarithms(self, method: Method, leaves: Tensor, run: Run, event: str) -> Tensor:
        if isinstance(method, Logarithms):
            return method(leaves, run.dtype)
        chances = self._sampled(method, leaves, run, event)
        return chances.masked_fill(chances == 0, 1).log().masked_fill(chances == 0, -torch.inf)

    def _seen(self, targets: Tensor) -> NDArray[np.bool_]:
        """`[cells, examples]`."""
        flags = (targets != 0).cpu().numpy()
        return np.logical_or.reduceat(flags, self.outputs.offsets[:-1]) if len(flags) else flags

    def _with_blanks(self, targets: Tensor, seen: NDArray[np.bool_], pattern: Any) -> Tensor:
        """The leaves of the joint query's targets."""
        blanks = torch.from_numpy(~seen).to(targets)
        rows = self.queries.target_rows(
            pattern, np.arange(len(targets)), len(targets) + np.arange(len(seen))
        )
        return torch.cat([targets, blanks])[torch.from_numpy(rows)]

    def _sampled(self, sampler: Sampler, leaves: Tensor, run: Run, event: str) -> Tensor:
        """The last root must come up often enough, unless it is known to be impossible."""
        samples = self.options.samples
        roots = sampler(leaves, samples, run.seed()).masked_fill(leaves.isnan().any(0), torch.nan)
        rare = roots[-1] * samples < FEWEST_HITS - 0.5
        if run.lenient:
            return roots.masked_fill(rare, 0)
        if rare.any() and (rare := rare & possible(sampler.tape, leaves)[-1]).any():
            lane = int(rare.nonzero()[0])
            hits = round(float(roots[-1, lane].detach()) * samples)
            why = "an exact circuit would be too large, and " if self.refusal else ""
            raise TerpyError(
                f"{why}the chance of {event} is too rare to sample: it came up {hits} times in "
                f"{samples:,}; raise samples=, or use inference 'independent' for an approximation"
            )
        return roots


def _certain(targets: Tensor) -> Tensor:
    return (targets == 1).to(targets.dtype)


def _for_each_lane(targets: Tensor, leaves: Tensor) -> Tensor:
    rounds = leaves.shape[1] // targets.shape[1]
    return (targets.repeat(1, rounds) if rounds > 1 else targets).to(leaves.dtype)


def _pattern(seen: NDArray[np.bool_]) -> NDArray[np.int8]:
    """If any cell comes and goes, all may, so that such batches share one circuit."""
    ever = seen.any(1)
    if not seen[ever].all():
        return np.full(len(seen), SOMETIMES, np.int8)
    return np.where(ever, ALWAYS, NEVER).astype(np.int8)
