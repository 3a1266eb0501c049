"""When to give more slots to the grammars that have no `limit`."""

import math
from dataclasses import dataclass

from terpy.language import limits
from terpy.language import typed as t
from terpy.language.productions import Capacity
from terpy.training.plateau import CHECK_EVERY, GOOD_ACCURACY, LEAST_SHARE

PATIENCE = 100
"""Steps with no gain, for each level. Fewer would not let a network get started."""
TRIES_WHILE_POOR = 2
"""Doublings that may bring no gain. A good program gets one, as its mistakes may be only noise."""
RECENT = 3 * CHECK_EVERY
"""Steps. One check may have too few examples to show a mistake."""


@dataclass
class GrowthSchedule:
    """The size doubles when the loss stalls and mistakes are left, for as long as that helps."""

    least_loss: float = math.inf
    waiting_since: int = 0
    """The step of the last gain or growth."""
    erred_at: int = 0
    tries: int = 0
    """Doublings since the last gain."""
    is_due: bool = False
    is_over: bool = False

    def update(
        self, program: t.Program, step: int, loss: float, accuracy: float, on_plateau: bool
    ) -> None:
        """`on_plateau` says that training is about to wind down."""
        if loss < (1 - LEAST_SHARE) * self.least_loss:
            self.least_loss, self.waiting_since, self.tries = loss, step, 0
        if accuracy < 1:
            self.erred_at = step
        levels = _free_levels(program)
        can_grow = 0 < levels < limits.GRAMMAR_SIZE and not self.is_over
        may_help = self.tries < (TRIES_WHILE_POOR if accuracy < GOOD_ACCURACY else 1)
        has_stalled = on_plateau or step - self.waiting_since >= PATIENCE * levels
        self.is_due = can_grow and may_help and has_stalled and step - self.erred_at < RECENT
        self.is_over |= on_plateau and not self.is_due

    def note_growth(self, step: int) -> None:
        self.waiting_since, self.tries, self.is_due = step, self.tries + 1, False

    def give_up(self) -> None:
        self.is_due, self.is_over = False, True


def doubled(program: t.Program) -> Capacity:
    """A grammar that has a `limit` keeps all of its slots."""
    wanted = max(2 * _free_levels(program), *(grammar.levels for grammar in program.grammars))
    return Capacity(min(wanted, limits.GRAMMAR_SIZE))


def _free_levels(program: t.Program) -> int:
    return max((g.levels for g in program.grammars if g.limit is None), default=0)
