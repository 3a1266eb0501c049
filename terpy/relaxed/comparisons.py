"""How sharp each comparison of reals is, in each restart."""

import torch
from torch import Tensor, nn

from terpy.circuit.autograd import Differentiable
from terpy.circuit.lowering import Lowered
from terpy.circuit.pruning import pruned

FIRST_SHARPNESS, LAST_SHARPNESS = 2.0, 32.0
"""The logit at a typical margin. At first nearly every example has a slope, and at last few do."""
SHARPENING_STEPS = 500
"""From one to the other. Sooner, a threshold would settle before its program was found."""
STAGE = 10
"""Steps with the same sharpness, so that a gradient can be checked against the next few losses."""
SCALE_DECAY = 0.9
"""Of the running scale. It evens out the batches, and still follows a network as it learns."""


class Comparisons(nn.Module):
    """A smooth one holds with the chance `sigmoid(sharpness * margin / scale)`.

    Its scale is a running median of the margin's size, so the data's units do not matter. The
    sharpness grows with the restart's age, which counts backward passes.
    """

    log_scales: Tensor
    """`[comparisons, restarts]`; NaN until first measured."""
    ages: Tensor

    def __init__(self, lowered: Lowered, restarts: int, saved: bool = True) -> None:
        super().__init__()
        layout, circuit = lowered.layout, lowered.circuit
        self.count = layout.reals.comparisons
        margins = layout.real_roots(circuit.roots).margins
        self.margins = Differentiable(pruned(circuit, margins) if self.count else circuit)
        self.latest: Tensor | None = None
        """The other leaves of the last smooth run, until a backward pass has learned from it."""
        saved = saved and bool(self.count)
        self.register_buffer("log_scales", torch.full((self.count, restarts), torch.nan), saved)
        self.register_buffer("ages", torch.zeros(restarts, dtype=torch.int64), saved)

    def forward(self, others: Tensor, smooth: bool) -> Tensor:
        """As `after`, for a run whose margins count towards the scales."""
        if not (smooth and self.count):
            return self.after(others, smooth=False)
        self.latest = others.detach()
        if (unmeasured := self.log_scales.isnan()).any():
            measured = self._measured(self.latest).nan_to_num(0)
            self.log_scales.copy_(measured.where(unmeasured, self.log_scales))
        return self.counting(self.after(others, smooth=True))

    def after(self, others: Tensor, smooth: bool) -> Tensor:
        """All the other leaves, and then those of the comparisons: `[leaves, restarts, batch]`."""
        if not self.count:
            return others
        rows = others.new_zeros(2 + self.count, len(self.ages))
        rows[0 if smooth else 1] = 1
        if smooth:
            progress = ((self.ages - self.ages % STAGE) / SHARPENING_STEPS).clamp(max=1)
            sharpness = FIRST_SHARPNESS * (LAST_SHARPNESS / FIRST_SHARPNESS) ** progress
            rows[2:] = (sharpness / self.log_scales.to(rows).nan_to_num(0).exp()).nan_to_num()
        return torch.cat([others, rows[:, :, None].expand(-1, -1, others.shape[2])])

    def counting(self, result: Tensor) -> Tensor:
        """A backward pass through `result` will count as a step."""
        if self.count and result.requires_grad:
            result.register_hook(lambda _: self._advance())
        return result

    def restart(self, runs: Tensor) -> None:
        self.log_scales[:, runs], self.ages[runs] = torch.nan, 0

    def sharpen(self) -> None:
        """Be as sharp as at the end of training."""
        self.ages.fill_(SHARPENING_STEPS)

    def follow(self, other: "Comparisons", restart: int) -> None:
        """Be as sharp as one restart of another module."""
        self.log_scales.copy_(other.log_scales[:, [restart]])
        self.ages.copy_(other.ages[restart])

    def _advance(self) -> None:
        if self.latest is not None:
            change = (self._measured(self.latest) - self.log_scales).nan_to_num(0)
            self.log_scales.add_(change, alpha=1 - SCALE_DECAY)
            self.ages += 1
            self.latest = None

    def _measured(self, others: Tensor) -> Tensor:
        """A tie, as between two cells of padding, says nothing of the scale. All ties give NaN."""
        leaves = self.after(others, smooth=False).flatten(1)
        sizes = self.margins.run("forward", leaves)[0].unflatten(1, others.shape[1:]).abs()
        medians: Tensor = sizes.masked_fill(sizes == 0, torch.nan).nanmedian(2).values
        return medians.log().to(self.log_scales)
