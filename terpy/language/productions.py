"""A checked grammar: its productions, and the straight line of slots that stands for it.

Nonterminals of one type make a *sort*. Each level of the line has a slot for each sort, which
chooses a production. Its operands each point to a *term* (a name or a constant, which is free) or
to a slot of an earlier level. Slots do not choose a nonterminal: which ones derive a slot's
expression follows from its production and its operands, as in a bottom-up tree automaton.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language.diagnostics import Span
from terpy.language.types import Type, Value, is_real

FIRST_LEVELS = 4
"""For a grammar with no `limit`, until a search asks for more."""


@dataclass(frozen=True)
class Capacity:
    """How much of its grammars a program holds. A search tries small and cheap parts first."""

    levels: int | None = None
    """At most so many; or, with None, as many as each `limit` allows."""
    most_gates: float = math.inf
    """Dearer productions are left out."""


WHOLE = Capacity()


def largest_size(limit: int | None) -> int:
    return limits.GRAMMAR_SIZE if limit is None else limit


def operand_name(position: int) -> s.Name:
    """Stands for a mention of a nonterminal in a production. No source can hold this name."""
    return s.Name(f"#operand{position}")


def constant_name(position: int) -> s.Name:
    """Likewise for a `choose(T)`."""
    return s.Name(f"#constant{position}")


class Rule(NamedTuple):
    """Each of `heads` derives the production, if each of `mentions` derives its operand."""

    heads: frozenset[str]
    mentions: tuple[str, ...]


@dataclass(frozen=True)
class Nonterminal:
    name: str
    type: Type
    annotation: s.Expression


@dataclass(frozen=True, eq=False)
class Production:
    syntax: s.Expression
    """With an `operand_name` for each mention, and a `constant_name` for each `choose(T)`."""
    operands: tuple[Type, ...]
    constants: tuple[Type, ...]
    stores: tuple[Nonterminal, ...]
    """Its value must fit each one's type in turn. Chain rules between types make several."""
    rules: tuple[Rule, ...]
    number: int
    """Its position among all the grammar's productions, which is the same at every capacity."""
    gates: int = 0
    """A rough count of those in its circuit; 0 for a term."""
    literal: Value = None
    """Its value, if it is a constant."""

    @property
    def type(self) -> Type:
        return self.stores[-1].type

    @property
    def is_term(self) -> bool:
        return not self.gates

    @property
    def chooses_a_real(self) -> bool:
        """If it does, no two uses of it are the same expression, whatever values the reals have."""
        return any(map(is_real, self.constants))

    def heads(self, operands: Sequence[frozenset[str]]) -> frozenset[str]:
        """The nonterminals that derive it, given those that derive each operand."""
        fitting = (r for r in self.rules if all(map(frozenset.__contains__, operands, r.mentions)))
        return frozenset().union(*(rule.heads for rule in fitting))

    def nests_with(self, other: "Production") -> bool:
        """Whether one of these two terms may stand wherever the other may."""
        own, others = self.heads(()), other.heads(())
        return own <= others or others <= own


@dataclass(frozen=True, eq=False)
class Sort:
    terms: tuple[Production, ...]
    operations: tuple[Production, ...]
    """The productions that take a slot. Those that need fewer levels below them come first."""


Position = tuple[Type, int]
"""A slot's productions share its operands and constants: the first of a type, the second, ..."""


def positions(kinds: Sequence[Type]) -> list[Position]:
    """
    >>> positions(["word", "bool", "word"])
    [('word', 0), ('bool', 0), ('word', 1)]
    """
    return [(kind, kinds[:before].count(kind)) for before, kind in enumerate(kinds)]


@dataclass(frozen=True, eq=False)
class Pointer:
    """A choice of operand: a term or an earlier slot. Its strings are the names of unknowns."""

    choice: str
    """A position among `terms` and then `slots`."""
    terms: tuple[Production, ...]
    slots: "tuple[Slot, ...]"
    constants: Mapping[Position, str]
    """For the terms that are a `choose(T)`."""

    def position(self, slot: "Slot") -> int:
        return len(self.terms) + self.slots.index(slot)


@dataclass(frozen=True, eq=False)
class Slot:
    level: int
    type: Type
    choice: str
    """A position among `productions`."""
    productions: tuple[Production, ...]
    operands: Mapping[Position, Pointer]
    constants: Mapping[Position, str]


class Analysis(NamedTuple):
    """What the checker makes of a production on operands of narrower types."""

    type: Type
    may_fault: bool


@dataclass(frozen=True, eq=False)
class Grammar:
    syntax: s.Grammar
    start: Nonterminal
    limit: int | None
    levels: int
    sorts: Mapping[Type, Sort]
    slots: tuple[Slot, ...]
    """Level by level."""
    root: Pointer
    result: Nonterminal
    """The type that a call gives."""
    is_sized: bool
    """Whether `size` is asked of it. Then no two slots in use may hold the same expression."""
    analyse: Callable[[Production, Sequence[Type], Sequence[Value]], Analysis]
    """Takes the types of the operands, and the constants."""
    checked_parameters: set[str]
    """Those that some call may give a value outside their types, or a cell to fill them with."""
    size_sites: set[Span]

    @property
    def name(self) -> str:
        return self.syntax.name.text

    @property
    def largest_size(self) -> int:
        """The same at every capacity."""
        return largest_size(self.limit)

    @property
    def has_rules(self) -> bool:
        """Whether some sort has several nonterminals, so that types alone do not keep to it."""
        return len(self.syntax.nonterminals) > len(self.sorts)

    @property
    def holders(self) -> list[Slot | Pointer]:
        """Every slot and pointer; each has a `choice`."""
        operands = (pointer for slot in self.slots for pointer in slot.operands.values())
        return [*self.slots, *operands, self.root]

    def is_size(self, call: s.Call) -> bool:
        """Whether this is `size` of this grammar, and no function of the task's own."""
        return call.span in self.size_sites and call == s.Call(s.Name("size"), (self.syntax.name,))
