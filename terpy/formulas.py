"""Formulas in disjunctive normal form: an OR of rules, each an AND of literals.

The language's `dnf` and `terpy.nn.DNF` both hold one as a code for each bit of each rule, and a
switch for each rule.
"""

from collections.abc import Iterable

Literal = tuple[int, bool]
"""The position of a bit, and the value that it must have."""

Rule = frozenset[Literal]
"""An AND of literals. The empty rule always holds."""

CODES = ABSENT, NEGATIVE, POSITIVE = range(3)
"""How a bit stands in a rule: left out, needed false, or needed true. Saved models hold these."""

FIRST_LITERALS = 3
"""A rule's mean length at the start. With many more, it holds on no row and gets no signal."""


def code_prior(bits: int) -> tuple[float, float, float]:
    """The chance of each code at the start, in a rule over so many bits.

    >>> code_prior(12)
    (0.75, 0.125, 0.125)
    """
    present = min(0.5, FIRST_LITERALS / bits)
    return 1 - present, present / 2, present / 2


def admits(code: int, bit: int) -> bool:
    """Whether a rule with this code for a bit can hold when the bit has this value."""
    return code in (ABSENT, POSITIVE if bit else NEGATIVE)


def decode(codes: Iterable[Iterable[int]], switches: Iterable[int]) -> list[Rule]:
    """The rules that are switched on, from a row of codes for each.

    >>> [sorted(rule) for rule in decode([[2, 0, 1], [1, 1, 1]], [True, False])]
    [[(0, True), (2, False)]]
    """
    return [
        frozenset((bit, code == POSITIVE) for bit, code in enumerate(row) if code != ABSENT)
        for row, on in zip(codes, switches, strict=True)
        if on
    ]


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
