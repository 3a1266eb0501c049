"""Tests of one feature's codes, and rules as sets of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.rules.conditions import Condition
from terpy.rules.features import Feature, Features
from terpy.rules.histograms import Flags, Rows


class Literal(NamedTuple):
    """It holds on the `named` codes or, if `negated`, on the others.

    Of an ordered feature, `named` is the first and the last code of a range that starts at 0 or 1.
    """

    feature: int
    named: tuple[int, ...]
    negated: bool


Rule = frozenset[Literal]


def from_bins(features: Features, position: int, passing: Flags) -> Literal:
    """The literal that holds on a feature's bins, given flags for the bins of all features."""
    feature, offsets = features.all[position], features.coarse.offsets
    passing = passing[offsets[position] : offsets[position + 1]]
    negated = bool(passing[-1 if feature.ordered else 0])
    named = np.flatnonzero(passing != negated)
    if feature.ordered:
        return Literal(
            position, (int(named[0]), int(feature.bin_starts[named[-1] + 1]) - 1), negated
        )
    return Literal(position, tuple(named.tolist()), negated)


def holds(features: Features, literal: Literal, rows: Rows) -> Flags:
    feature = features.all[literal.feature]
    codes, named = feature.codes.take(rows), literal.named
    if feature.ordered:
        inside = (codes <= named[1]) & (codes >= named[0])
    elif len(named) == 1:
        inside = codes == named[0]
    else:
        table = np.zeros(len(feature.levels) + 1, bool)
        table[list(named)] = True
        inside = table.take(codes)
    return ~inside if literal.negated else inside


def covered(features: Features, rule: Rule, rows: Rows) -> Rows:
    for literal in rule:
        rows = rows.compress(holds(features, literal, rows))
    return rows


def length(features: Features, literal: Literal) -> float:
    """In nats: what it takes to name this literal among all."""
    members = 0 if features.all[literal.feature].ordered else len(literal.named)
    return float(features.coarse.nats[features.coarse.offsets[literal.feature] + members])


def rule_length(features: Features, rule: Rule) -> float:
    """A rule costs as much as one more literal, so that a long rule is preferred to two."""
    return sum(length(features, literal) for literal in sorted(rule)) + features.shortest


def as_condition(feature: Feature, literal: Literal) -> Condition:
    if isinstance(feature.levels, np.ndarray):
        return _as_threshold(feature, feature.levels, literal)
    if feature.is_bit and literal.negated:
        literal = Literal(literal.feature, (3 - literal.named[0],), False)
    values = tuple(feature.levels[code - 1] for code in literal.named)
    if len(values) > 1:
        return Condition(feature.column, "not in" if literal.negated else "in", values)
    return Condition(feature.column, "!=" if literal.negated else "=", values[0])


def _as_threshold(feature: Feature, levels: NDArray[np.float64], literal: Literal) -> Condition:
    (first, last), column = literal.named, feature.column
    if last == 0:
        return Condition(column, "!=" if literal.negated else "=", None)
    cut = column.cut_between(float(levels[last - 1]), float(levels[last]))
    or_missing = feature.has_zero and (first == 0) != literal.negated
    return Condition(column, ">" if literal.negated else "<=", cut, or_missing)
