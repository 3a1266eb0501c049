"""Putting the classes' formulas in order, so that the first rule that holds decides."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from terpy.rules.covering import Covering, Search
from terpy.rules.labelled import Formulas, Labelled, standard_error
from terpy.rules.literals import Rule, covered
from terpy.runtime.budget import StoppedError

Pools = Mapping[int, set[Rule]]
"""The proposals for each class."""

HOPELESS_RATIO, HOPELESS_NATS = 1.3, 60
"""The complement of a short formula is mostly endless, so it is given up once it is this long."""
STARTS = (1, 1 / 2, 1 / 4)
"""Multiples of the strictness. A more lenient start finds rules that a broad one would blur."""
RARE_DISCOUNT = 0.5
"""On the length of a rare class's formula, which is the one that people want to read."""


def is_rare(data: Labelled, label: int) -> bool:
    """Under half of an even share."""
    return bool(2 * data.sizes[label] < data.sizes.mean())


def selected(data: Labelled, pools: Pools, search: Search) -> Formulas:
    """Rarest class first; but either of two classes may have the rules."""
    order = np.argsort(data.sizes, kind="stable").tolist()
    if len(order) > 2:
        return revised(data, {label: [] for label in order}, pools, search)
    rare, common = (_covering(data, label, [], pools, search) for label in order)
    with suppress(StoppedError):
        _race(rare, common)
    winner = common if _common_wins(data, order, rare, common) else rare
    with suppress(StoppedError):
        _complete(winner)
    first, last = order if winner is rare else order[::-1]
    return {first: winner.rules, last: []}


def _common_wins(data: Labelled, order: list[int], rare: Covering, common: Covering) -> bool:
    found = {order[0]: rare.rules, order[1]: []}, {order[1]: common.rules, order[0]: []}
    losses = [data.losses(formulas) for formulas in found]
    price = data.costs.sum() * min(rare.goal().price, common.goal().price)
    behind = losses[0].sum() - losses[1].sum() + price * (rare.length - common.length)
    if is_rare(data, order[0]):
        behind -= standard_error(*losses) / 2 + price * RARE_DISCOUNT * rare.length
    rare_stake, common_stake = (data.sizes * data.costs)[order]
    return bool(common.rules or rare_stake > common_stake * (1 + 1e-9)) and behind > 1e-6


def reselected(data: Labelled, formulas: Formulas, pools: Pools, search: Search) -> Formulas:
    """The shortest description from several starts, since small rules leave many local optima."""

    def description_length(formulas: Formulas) -> float:
        turns = data.in_turn(formulas)
        return sum(_covering(x, c, formulas[c], {}, search).description_length for c, x in turns)

    found = [revised(data, formulas, pools, search)]
    for factor in STARTS:
        start = selected(data, pools, replace(search, strictness=factor * search.strictness))
        found.append(revised(data, start, pools, search))
    return min(found, key=description_length)


def revised(data: Labelled, formulas: Formulas, pools: Pools, search: Search) -> Formulas:
    """Improve each class's rules in turn, on the rows that earlier classes leave."""
    formulas = dict(formulas)
    for label, left in data.in_turn(formulas):
        covering = _covering(left, label, formulas[label], pools, search)
        with suppress(StoppedError):
            _complete(covering)
        formulas[label] = covering.rules
    return formulas


def at_most(count: int, data: Labelled, formulas: Formulas, search: Search) -> Formulas:
    """Drop the rules that are least missed, and let the others spread."""
    listed = [(label, rule) for label, rules in formulas.items() for rule in rules]
    if len(listed) <= count:
        return formulas
    covers = np.zeros((len(data.labels), len(listed) + 1), bool)
    for position, (_, rule) in enumerate(listed):
        covers[covered(data.features, rule, data.rows), position] = True
    covers[:, -1] = True
    answers = np.array([*(label for label, _ in listed), list(formulas)[-1]])
    stakes, kept = data.stakes, list(range(len(listed)))
    while len(kept) > count:
        first = covers.argmax(1)
        second = (covers & (np.arange(len(answers)) > first[:, None])).argmax(1)
        lost = stakes * (answers[first] == data.labels) - stakes * (answers[second] == data.labels)
        least = min(kept, key=np.bincount(first, lost, len(answers)).__getitem__)
        kept.remove(least)
        covers[:, least] = False
    formulas = {c: [listed[at][1] for at in kept if listed[at][0] == c] for c in formulas}
    return revised(data, formulas, {}, replace(search, widths=()))


def centred(data: Labelled, formulas: Formulas, search: Search) -> Formulas:
    formulas = dict(formulas)
    for label, left in data.in_turn(formulas):
        covering = _covering(left, label, formulas[label], {}, search)
        covering.centre_thresholds()
        formulas[label] = covering.rules
    return formulas


def _covering(
    data: Labelled, label: int, rules: list[Rule], pools: Pools, search: Search
) -> Covering:
    covering = Covering(data.sample(label), data.bar(label), search, rules)
    covering.propose(pools.get(label, ()))
    return covering


def _race(*rivals: Covering) -> None:
    """Extend whichever is shorter, until both are finished or one cannot win."""
    running = list(rivals)
    while running:
        shorter = min(running, key=lambda covering: covering.length)
        other = rivals[shorter is rivals[0]]
        is_hopeless = (
            other not in running
            and shorter.length > HOPELESS_RATIO * other.length + HOPELESS_NATS
            and shorter.description_length > other.description_length
        )
        if is_hopeless or not shorter.extend():
            running.remove(shorter)
            if not is_hopeless:
                shorter.sweep(final=False)


def _complete(covering: Covering) -> None:
    """Add rules and polish them, while that shortens the description."""
    shortest = np.inf
    while (length := covering.description_length) < shortest:
        shortest, before = length, covering.rules
        while covering.extend():
            pass
        if covering.rules != before:
            covering.sweep(final=False)
    covering.merge()
    covering.sweep()
