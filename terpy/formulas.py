"""Pure logic on formulas in disjunctive normal form: an OR of rules, each an AND of literals."""

from collections.abc import Iterable

Literal = tuple[int, bool]
"""The position of a bit, and the value that it must have."""

Rule = frozenset[Literal]
"""An AND of literals. The empty rule always holds."""


def simplify(rules: Iterable[Rule]) -> list[Rule]:
    """A formula with exactly the same meaning and no rule or literal to spare, shortest first.

    >>> a, not_a, b = (0, True), (0, False), (1, True)
    >>> [sorted(rule) for rule in simplify([frozenset([a]), frozenset([not_a, b])])]
    [[(0, True)], [(1, True)]]
    """
    kept = _ordered(rule for rule in rules if not _contradicts(rule, rule))
    for position, rule in enumerate(kept):
        for literal in sorted(rule):
            if implies(kept[position] - {literal}, kept):
                kept[position] -= {literal}
    kept = _ordered(kept)
    for rule in kept[::-1]:
        others = [other for other in kept if other != rule]
        if implies(rule, others):
            kept = others
    return kept


def implies(rule: Rule, rules: Iterable[Rule], most_splits: int = 200) -> bool:
    """Whether the formula holds wherever `rule` does.

    That is coNP-complete, so a proof that needs more than `most_splits` case splits is given up,
    and the answer is False.
    """
    cases = [_given(rule, rules)]
    for _ in range(2 * most_splits + 1):
        case = _without_one_sided(cases.pop())
        if not case:
            return False
        if shortest := min(case, key=len):
            bit, _ = min(shortest)
            cases += [_given(frozenset([(bit, value)]), case) for value in (False, True)]
        if not cases:
            return True
    return False


def _ordered(rules: Iterable[Rule]) -> list[Rule]:
    return sorted(set(rules), key=lambda rule: (len(rule), sorted(rule)))


def _contradicts(rule: Rule, other: Rule) -> bool:
    return any((bit, not value) in other for bit, value in rule)


def _given(known: Rule, rules: Iterable[Rule]) -> list[Rule]:
    """What remains of a formula once these literals are known to hold."""
    return [rule - known for rule in rules if not _contradicts(rule, known)]


def _without_one_sided(rules: list[Rule]) -> list[Rule]:
    """Drop rules with a literal whose opposite is in no rule: a counterexample can deny it."""
    while True:
        opposites = {(bit, not value) for rule in rules for bit, value in rule}
        kept = [rule for rule in rules if rule <= opposites]
        if len(kept) == len(rules):
            return kept
        rules = kept
