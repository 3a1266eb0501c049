"""Source that spells out what the checker does unasked: a store's check, or a conversion.

A learned program has lost the declarations and the alternatives that called for those.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.productions import Nonterminal
from terpy.language.types import (
    EMPTY,
    REAL,
    Array,
    List,
    Type,
    Value,
    axes,
    flatten,
    is_real,
    outline,
    to_python,
)
from terpy.language.values import literal


class Casts:
    """The functions that check a value's type. `fresh` gives an unused name from a stem."""

    def __init__(self, fresh: Callable[[str], s.Name]) -> None:
        self.fresh = fresh
        self.functions: dict[Nonterminal, s.Def] = {}

    def stored(self, value: s.Expression, store: Nonterminal) -> s.Expression:
        """The value in the store's type. It faults if it does not fit that."""
        if store not in self.functions:
            name, held = self.fresh(f"as_{store.name}"), self.fresh("value")
            checked = s.Variables("var", (held,), store.annotation, held)
            self.functions[store] = s.Def(name, (held,), (checked, s.Return(held)))
        return s.Call(self.functions[store].name, (value,))


def as_real(number: s.Expression) -> s.Expression:
    match number:
        case s.Number(value):
            return s.Float(float(value))
        case s.Unary("-", s.Number(value)) if value:
            return s.Unary("-", s.Float(float(value)))
        case s.Float() | s.Unary("-", s.Float()):
            return number
    return s.Binary(s.Float(1.0), "*", number)


def has_same_form(given: Type, wanted: Type) -> bool:
    """Whether they agree in being real, and in which axes are lists."""
    first, second = ([isinstance(axis, List) for axis in axes(kind)] for kind in (given, wanted))
    return first == second and is_real(given) == is_real(wanted)


def chosen_alternative(
    unknown: t.Unknown, alternatives: Sequence[s.Expression], chosen: int
) -> s.Expression:
    """One alternative of a `choose`, written so that it keeps the type that all of them shared.

    So the 1 of `choose(1, 0.5)` is `1.0`, and the `[]` of `choose([], [[x]])` still holds rows.
    """
    widest = {each.index(max(each)) for each in unknown.outlines if each[chosen] < max(each)}
    if widest and all(max(each) == outline(REAL) for each in unknown.outlines):
        return as_real(alternatives[chosen])
    return reduce(_in_type_of, (alternatives[at] for at in sorted(widest)), alternatives[chosen])


def typed_literal(written: s.Expression, value: Value, kind: Type) -> s.Expression:
    """A list with no cells does not show what it would hold, and `[]` is taken to hold ints."""
    if flatten(value) or outline(kind) == outline(EMPTY):
        return written
    return _in_type_of(written, _sample(kind))


def _in_type_of(value: s.Expression, other: s.Expression) -> s.Expression:
    """`value if true else other`, which holds at each call whatever the types are there."""
    return s.Conditional(then=value, condition=s.Truth(True), otherwise=other)


def _sample(kind: Type) -> s.Expression:
    if not isinstance(kind, Array):
        return literal(to_python(0, kind))
    row = s.Array((_sample(kind.item),))
    return row if isinstance(kind, List) else s.Binary(row, "*", s.Number(kind.length))
