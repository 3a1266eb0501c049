"""When to cool the learning rate down, and when to stop."""

import math
from dataclasses import dataclass, field

CHECK_EVERY = 50
WARM_UP = 20
GOOD = 0.75
"""Below this accuracy a plateau may only be a wrong program, so it is waited out for longer."""
LONG_WAIT = 3000
LEAST_SHARE = 0.1
COOLING = 0.6
"""The cool-down's length, as a share of the steps before it."""


@dataclass
class Pace:
    """Training is on a plateau when its last third was little better than the third before."""

    least_gain: float
    losses: list[float] = field(default_factory=list)
    """The best restart's mean loss between each check and the one before."""
    searched_until: int = 0
    cooling_from: int | None = None
    last_step: float = math.inf

    def rate(self, step: int) -> float:
        """The share of the full learning rate to use."""
        if self.cooling_from is None:
            return min(1, (step + 1) / WARM_UP)
        return (self.last_step - step) / (self.last_step - self.cooling_from)

    def searching(self, step: int, accuracy: float) -> bool:
        """Whether the program may well be still to find."""
        return accuracy < GOOD and step < LONG_WAIT and self.cooling_from is None

    def note(self, step: int, loss: float, accuracy: float) -> None:
        self.losses.append(loss)
        third = len(self.losses) // 3
        if self.searching(step, accuracy):
            self.searched_until = step
        # A program that has only just been found has not yet had its effect on the mean.
        if self.cooling_from is not None or third < 2 or 3 * self.searched_until > 2 * step:
            return
        before, after = sum(self.losses[-2 * third : -third]), sum(self.losses[-third:])
        # A loss can go on falling slowly for ever, so a long run must gain more to be worth it.
        worthwhile = self.least_gain * max(1, step / LONG_WAIT)
        if before - after < max(LEAST_SHARE * before, worthwhile * third):
            self.cooling_from = step
            self.last_step = step + CHECK_EVERY * math.ceil(COOLING * step / CHECK_EVERY)
