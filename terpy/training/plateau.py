"""The learning rate's schedule: a warm-up, a constant, and from a plateau a linear decay to 0."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

CHECK_EVERY = 50
"""Steps. A check costs a few steps, and its mean loss needs many batches to be steady."""
WARM_UP = 20
"""Steps, while Adam's estimates of the gradient's size settle."""
GOOD_ACCURACY = 0.75
"""Below this, a plateau may only be a wrong program, so it is waited out for longer."""
LONG_WAIT = 3000
"""Steps. A longer wait finds few more programs, and makes every hopeless run slower."""
LEAST_SHARE = 0.1
"""A gain of a smaller share of the loss is less than the decay would bring in the same time."""
LEAST_SHARE_WHILE_POOR = 0.01
"""Where many readings make one answer, much accuracy comes of a small gain in the loss."""
ACCURACY_DECAY = 0.9
"""Of the running accuracy. One check may have only two dozen examples."""
COOLING = 0.6
"""The decay's length, as a share of the steps before it. Most of the last accuracy comes then."""


@dataclass
class PlateauSchedule:
    """Training is on a plateau when its last third was little better than the third before."""

    least_gain: float
    step_cost: float = 1.0
    """As a multiple of a usual step's."""
    losses: list[float] = field(default_factory=list)
    """The best restart's mean loss between each check and the one before."""
    searched_until: int = 0
    accuracy: float = 0.0
    cooling_from: int | None = None
    last_step: float = math.inf

    def rate(self, step: int) -> float:
        """The share of the full learning rate to use."""
        if self.cooling_from is None:
            return min(1, (step + 1) / WARM_UP)
        return (self.last_step - step) / (self.last_step - self.cooling_from)

    def searching(self, step: int, accuracy: float) -> bool:
        """Whether the program may well be still to find."""
        return accuracy < GOOD_ACCURACY and step < LONG_WAIT and self.cooling_from is None

    def search_again(self, step: int) -> None:
        """There are new programs to find, so the losses so far show no plateau."""
        self.searched_until, self.cooling_from, self.last_step = step, None, math.inf

    def update(self, step: int, loss: float, accuracy: float) -> None:
        self.losses.append(loss)
        self.accuracy += max(1 - ACCURACY_DECAY, 1 / len(self.losses)) * (accuracy - self.accuracy)
        third = len(self.losses) // 3
        if self.searching(step, accuracy):
            self.searched_until = step
        # A program that has only just been found has not yet had its effect on the mean.
        if self.cooling_from is not None or third < 2 or 3 * self.searched_until > 2 * step:
            return
        before, after = sum(self.losses[-2 * third : -third]), sum(self.losses[-third:])
        # A loss can go on falling slowly for ever, so a long run must gain more to be worth it.
        bar = max(1, step * self.step_cost / LONG_WAIT)
        if step >= LONG_WAIT and self.accuracy < GOOD_ACCURACY:
            worthwhile = LEAST_SHARE_WHILE_POOR * bar * before
        else:
            worthwhile = max(LEAST_SHARE * before, self.least_gain * bar * third)
        gain = before - after + _standard_error(self.losses[-2 * third :])
        # However fast it fell, a loss cannot fall by more than is left of it.
        if min(gain, after) < worthwhile:
            self.cooling_from = step
            self.last_step = step + CHECK_EVERY * math.ceil(COOLING * step / CHECK_EVERY)


def _standard_error(losses: list[float]) -> float:
    """Of the first half's sum less the second's. Neighbours differ mostly by noise."""
    variance = sum((a - b) ** 2 for a, b in pairwise(losses)) / (2 * (len(losses) - 1))
    return math.sqrt(len(losses) * variance)
