"""A learned formula in disjunctive normal form."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from terpy.errors import TerpyError
from terpy.estimators import Estimator, as_estimator
from terpy.formulas import ABSENT, CODES, NEGATIVE, POSITIVE, Rule, code_prior, decode, simplify
from terpy.nn.choice import Choice

FORMAT = 2
"""Kept in the `state_dict`. Format 1 had no such entry, and its positive code came first."""

FLOOR = 1e-4
"""Added to a factor inside a logarithm, so that a rule that fails still has a gradient."""

MARGIN = 1e-4
"""How far a training output stays from 0 and 1: too little to move a loss, yet clear of rounding.

A right rule learns to have no noise. Its rows would then be exactly at their target, where a loss
on `abs(output - target)` has no slope, and with nothing to hold the rule, Bop would flip it away.
"""

LEAST_LOG = -30.0
"""Smaller products would become denormal numbers, which are very slow."""

FIRST_NOISE = 4.0
"""A rule's noise at the start, in all. With more, no rule of a wide input holds."""

BOP_SETTINGS = {"gamma": 0.85, "threshold": 1e-7, "flip_rate": 0.12}
"""Rules compete for rows. Flipping all at once, or on old gradients, they chase the same ones."""


class DNF(nn.Module):
    """An OR of at most `rules` ANDs over `inputs` bits and their negations (Lu, Neural DNF).

    Rule j is `r_j = Π_i (1 - P_ji (1 - x_i) - N_ji x_i)`, where each input chooses to be absent,
    positive (P) or negative (N). The output is `1 - Π_j (1 - S_j r_j)`, where S switches rules on.

    It maps bits or probabilities `[batch, inputs]` to `[batch]`. With `restarts`, that many
    independent formulas give `[restarts, batch]`, and each may have a batch of its own. In
    training mode the output is never exactly 0 or 1.

    >>> DNF(inputs=10, restarts=4)(torch.ones(32, 10)).shape
    torch.Size([4, 32])
    """

    def __init__(
        self,
        inputs: int,
        rules: int = 64,
        method: str | Estimator = "bop-noise",
        *,
        restarts: int | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if min(inputs, rules, 1 if restarts is None else restarts) < 1:
            raise TerpyError("a DNF needs at least one input, one rule and one restart")
        self.inputs = inputs
        self.estimator = as_estimator(method, generator)
        runs = restarts is not None
        shape = (rules,) if restarts is None else (restarts, rules)
        prior = torch.tensor(code_prior(inputs)).log()
        self.literals = Choice(
            len(CODES),
            (*shape, inputs),
            self.estimator,
            prior=prior,
            runs=runs,
            generator=generator,
        )
        self.switches = Choice(2, shape, self.estimator, runs=runs, generator=generator)
        if (noise := getattr(self.literals, "noise", None)) is not None:
            noise.data.clamp_(max=FIRST_NOISE / inputs)
        if self.estimator.flips:
            for choice in (self.literals, self.switches):
                choice.settings.update(BOP_SETTINGS)
        self._mark_format()

    def _mark_format(self) -> None:
        self.register_buffer("format", torch.tensor(FORMAT, device=self.literals.weight.device))
        self.register_load_state_dict_pre_hook(_read_format_1)  # type: ignore[no-untyped-call]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickled block may be of format 1 too."""
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        if not hasattr(self, "format"):
            # Not in place: a state dict in the same pickle may share the old weights.
            weight = self.literals.weight
            weight.data = torch.empty_like(weight).copy_(_recoded(weight))
            self._mark_format()

    def forward(self, x: Tensor) -> Tensor:
        return self.output_and_size(x)[0]

    def output_and_size(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The output, and the count of rules and literals that are on, to use as a penalty."""
        if x.ndim < 2 or x.shape[-1] != self.inputs:
            raise TerpyError(f"this DNF takes [batch, {self.inputs}], not {list(x.shape)}")
        codes = self.literals().unbind(-1)
        positive, negative = codes[POSITIVE], codes[NEGATIVE]
        on = self.switches()[..., 1]
        are_bits = not x.is_floating_point() or not (x.requires_grad or (x * (1 - x)).any())
        conjoin = self._conjoin_bits if are_bits else _conjoin
        holds = conjoin(x.to(on.dtype), positive, negative)
        size = (on * (1 + (positive + negative).sum(-1))).sum(-1)
        none_holds = (1 - on[..., None] * holds).prod(-2)
        margin = MARGIN if self.training else 0
        return torch.rsub(none_holds, 1 - margin, alpha=1 - 2 * margin), size

    def _conjoin_bits(self, x: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        """`_conjoin` as one matrix product. Its gradient is right for the weights, not for x."""
        if not self.training:
            broken = (negative - positive) @ x.mT + positive.sum(-1, keepdim=True)
            return (broken == 0).to(x.dtype)
        at_0, at_1 = (torch.log(1 - weight + FLOOR) for weight in (positive, negative))
        offset = at_0.sum(-1, keepdim=True) - self.inputs * math.log1p(FLOOR)
        return ((at_1 - at_0) @ x.mT + offset).clamp(LEAST_LOG, None).exp()

    def rules(self, restart: int = 0) -> list[Rule]:
        """The rules that are switched on, as they stand."""
        literals, on = (
            (choice.weight[restart] if choice.runs else choice.weight).numpy(force=True).argmax(-1)
            for choice in (self.literals, self.switches)
        )
        return decode(literals.tolist(), on.tolist())

    def formula(self, restart: int = 0) -> list[Rule]:
        """The simplified rules: exactly what the block computes in eval mode."""
        return simplify(self.rules(restart))


def _read_format_1(_: DNF, state: dict[str, Tensor], prefix: str, *__: object) -> None:
    if (key := f"{prefix}literals.weight") in state and f"{prefix}format" not in state:
        state[key], state[f"{prefix}format"] = _recoded(state[key]), torch.tensor(FORMAT)


def _recoded(old: Tensor) -> Tensor:
    """The weights of format 1's literals, in the order of `CODES`."""
    absent, positive, negative = old.detach().unbind(-1)
    # A tie goes to the first code, which was the positive one. Clipped latents do tie.
    tied = (negative == positive) & (negative > absent)
    negative = torch.where(tied, negative.nextafter(absent), negative)
    weights = {ABSENT: absent, NEGATIVE: negative, POSITIVE: positive}
    return torch.stack([weights[code] for code in CODES], -1)


def _conjoin(x: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """How far each rule holds of each row: `[..., rules, batch]`."""
    positive, negative, x = positive.unsqueeze(-2), negative.unsqueeze(-2), x.unsqueeze(-3)
    return torch.addcmul(1 - positive, positive - negative, x).prod(-1)
