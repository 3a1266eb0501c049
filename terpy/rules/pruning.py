"""Cutting proposed rules down to a short formula for one class."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from terpy.formulas import Rule
from terpy.rules.rows import Rows, count, covered, leave_one_out, literal_rows

MOST_SWEEPS = 2
RULES_AT_ONCE = 32
EXCHANGES_TO_TRY = 6
SLACK = 1e-9
SWAP_SHARE = 0.3
"""Of a literal's price: what an exchange must gain, since one of many will gain by chance."""


class Pool:
    """Rules to choose from, and the rows that each covers."""

    def __init__(self, truth: Rows, rules: Iterable[Rule]) -> None:
        self.rules = sorted(set(rules), key=sorted)
        self.sizes = np.array([len(rule) + 1 for rule in self.rules])
        self.covers = np.empty((len(self.rules), truth.shape[-1]), np.uint64)
        for position, rule in enumerate(self.rules):
            self.covers[position] = covered(truth, rule)


def trimmed(truth: Rows, rules: Iterable[Rule], wanted: Rows, unwanted: Rows) -> set[Rule]:
    """The rules without the literals that add nothing to their smoothed precision."""

    def precision(cover: Rows) -> NDArray[np.float64]:
        right = count(cover & wanted)
        return right / (right + count(cover & unwanted) + 2)

    by_length: dict[int, set[Rule]] = defaultdict(set)
    for rule in rules:
        by_length[len(rule)].add(rule)
    kept: set[Rule] = set()
    for length in range(max(by_length, default=0), 1, -1):
        waiting = list(by_length[length])
        for start in range(0, len(waiting), RULES_AT_ONCE):
            group = waiting[start : start + RULES_AT_ONCE]
            literals = literal_rows(truth, group)
            rests = leave_one_out(literals)
            whole, without = precision(rests[0] & literals[0]), precision(rests)
            for rule, own, best, spare in zip(
                group, whole, without.max(0), without.argmax(0), strict=True
            ):
                if own > best:
                    kept.add(rule)
                elif best > 0:
                    by_length[length - 1].add(rule - {sorted(rule)[spare]})
    return kept | by_length[1]


@dataclass(frozen=True)
class Goal:
    """A `reward` for each wanted row, a `fine` for each unwanted, a `price` a rule or literal."""

    wanted: Rows
    unwanted: Rows
    reward: float
    fine: float
    price: float

    def worth(self, covers: Rows, sizes: NDArray[np.int64] | int) -> NDArray[np.float64]:
        earned = self.reward * count(covers & self.wanted) - self.fine * count(
            covers & self.unwanted
        )
        return earned - self.price * sizes

    def outside(self, rows: Rows) -> "Goal":
        return Goal(self.wanted & ~rows, self.unwanted & ~rows, self.reward, self.fine, self.price)


def improved(truth: Rows, rules: list[Rule], pool: Pool, goal: Goal, swaps: bool) -> list[Rule]:
    """Drop, replace and add rules, one at a time, while that makes the formula worth more.

    Rules come from the pool. They may lose literals or, with `swaps`, exchange them. None grows.
    """
    covers = {rule: covered(truth, rule) for rule in rules}

    def fill(old: Rule | None) -> bool:
        taken = np.bitwise_or.reduce([np.zeros_like(goal.wanted), *covers.values()])
        new = _best_rule(truth, old, pool, goal.outside(taken), swaps)
        if new is not None:
            covers[new] = covered(truth, new)
        return new is not None

    for _ in range(MOST_SWEEPS):
        before = set(covers)
        while fill(None):
            pass
        for rule in list(covers)[::-1]:
            del covers[rule]
            fill(rule)
        if set(covers) == before:
            break
    return list(covers)


def _best_rule(truth: Rows, old: Rule | None, pool: Pool, goal: Goal, swaps: bool) -> Rule | None:
    """The old rule or the pool's best, each polished; None if neither is worth its price."""
    starts = [] if old is None else [old]
    if pool.rules:
        starts.append(pool.rules[goal.worth(pool.covers, pool.sizes).argmax()])
    best, most = None, 0.0
    for start in dict.fromkeys(starts):
        rule, worth = (_exchanged if swaps else _shortened)(truth, start, goal)
        if worth > most + SLACK:
            best, most = rule, worth
    return best


def _shortened(truth: Rows, rule: Rule, goal: Goal) -> tuple[Rule, float]:
    """The rule without the literals that do not pay, and its worth."""
    worth = float(goal.worth(covered(truth, rule), len(rule) + 1))
    while len(rule) > 1:
        without = goal.worth(_rests(truth, rule), len(rule))
        if without.max() <= worth:
            break
        rule, worth = rule - {sorted(rule)[without.argmax()]}, without.max()
    return rule, worth


def _exchanged(truth: Rows, rule: Rule, goal: Goal) -> tuple[Rule, float]:
    """The rule after every exchange of a literal that pays, and its worth."""
    rule, worth = _shortened(truth, rule, goal)
    while True:
        literals = sorted(rule)
        worths = np.array([goal.outside(~rest).worth(truth, 0) for rest in _rests(truth, rule)])
        worths[:, [bit for bit, _ in literals], [int(value) for _, value in literals]] = -np.inf
        # An exchange that gains nothing in itself may let another literal go, so try several.
        leading = np.argsort(-worths, axis=None, kind="stable")[:EXCHANGES_TO_TRY]
        tried = [
            _shortened(truth, (rule - {literals[old]}) | {(int(bit), bool(value))}, goal)
            for old, bit, value in zip(*np.unravel_index(leading, worths.shape), strict=True)
        ]
        best, most = max(tried, key=lambda trial: trial[1])
        if most <= worth + SWAP_SHARE * goal.price:
            return rule, worth
        rule, worth = best, most


def _rests(truth: Rows, rule: Rule) -> Rows:
    return leave_one_out(literal_rows(truth, [rule])[:, 0])
