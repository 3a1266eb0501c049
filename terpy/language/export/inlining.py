"""Moving a value that is used once to the place of its use, while the result stays short."""

import math
from collections import Counter
from dataclasses import replace

from terpy.language.export import arrays, terms
from terpy.language.export import residual as r
from terpy.language.export.residual import Term, Variable
from terpy.language.types import Array, Real

LARGEST_TERM = 13
"""In operators and atoms: about half a line. Past it, a value keeps its name."""
LARGEST_FORMULA = 27
"""Likewise for an `and`, an `or`, or a part of a formula, where a name would say nothing."""


def inlined(body: list[r.Statement]) -> list[r.Statement]:
    statements = list(r.walk(body))
    writes = Counter(target for statement in statements for target in statement.targets)
    parts = (part for each in statements for term in each.terms for part in term.walk())
    reads = Counter(part.value for part in parts if part.form == "variable")
    return _block(body, {each for each in writes if writes[each] == reads[each] == 1})


def _block(block: list[r.Statement], single: set[Variable]) -> list[r.Statement]:
    inliner = Inliner(single)
    for at, statement in enumerate(block):
        blocks = tuple(_block(inner, single) for inner in statement.blocks)
        values = tuple(map(inliner.filled, statement.terms))
        statement = _as_conditional(replace(statement, terms=values, blocks=blocks))
        inliner.add(at, inliner.as_comprehension(statement))
    return list(inliner.statements.values())


class Inliner:
    """The statements so far of one block. `single` variables are assigned once and read once."""

    def __init__(self, single: set[Variable]) -> None:
        self.single = single
        self.statements: dict[int, r.Statement] = {}
        self.last_writes: dict[Variable, int] = {}
        self.last_exit = -1
        """A value that may fault cannot move past this `return` or `break`."""

    def add(self, at: int, statement: r.Statement) -> None:
        self.statements[at] = statement
        self.last_writes |= {each: at for inner in r.walk([statement]) for each in inner.targets}
        if any(isinstance(inner, r.Return | r.Break) for inner in r.walk([statement])):
            self.last_exit = at

    def as_comprehension(self, loop: r.Statement) -> r.Statement:
        """A loop that does nothing but fill a new list, as one assignment."""
        match loop:
            case r.Loop(terms=(over,), blocks=([r.If(terms=tests, blocks=([store], []))],)):
                pass
            case r.Loop(terms=(over,), blocks=([store],)):
                tests = ()
            case _:
                return loop
        if not isinstance(store, r.Store) or len(store.terms) > 1:
            return loop
        del self.statements[self.last_writes[store.targets[0]]]
        items = arrays.comprehension(loop.targets, over, store.terms[0], *tests)
        return r.Assign((items,), store.targets)

    def filled(self, term: Term) -> Term:
        """A bare name can give way to any value, and each item of a list has room of its own."""
        if term.form == "variable":
            return self._take(term.value, math.inf) or term
        if term.form in ("dict", "list", "copy"):
            return _rebuilt(term, list(map(self.filled, term.parts)))
        return self._within(term, LARGEST_TERM - term.size)

    def _within(self, term: Term, room: int, is_sure: bool = True) -> Term:
        """`is_sure` says that the term is evaluated in full whenever its statement is."""
        if term.form == "variable":
            return self._take(term.value, room + 1, is_sure) or term
        parts = list(term.parts)
        if term.form == "comprehension" and any(map(self._is_comprehension, parts[0].variables)):
            return term
        # A value in a comprehension's item would be worked out again each time.
        for position, part in enumerate(parts[:1] if term.form == "comprehension" else term.parts):
            parts[position] = self._within(part, room, is_sure and _always_reads(term, position))
            room -= parts[position].size - part.size
        return _rebuilt(term, parts)

    def _is_comprehension(self, variable: Variable) -> bool:
        """One that another goes over is clearer on a line of its own."""
        value = plain_value(self.statements.get(self.last_writes.get(variable, -1)))
        return value is not None and value.form == "comprehension"

    def _take(self, variable: Variable, largest: float, is_sure: bool = True) -> Term | None:
        at = self.last_writes.get(variable, -1)
        value = plain_value(self.statements.get(at)) if variable in self.single else None
        if not value or is_tree(value):
            return None
        is_formula = variable.temporary and isinstance(value.type, Real)
        if value.size > largest + is_formula * (LARGEST_FORMULA - LARGEST_TERM):
            return None
        if value.may_fault and (at < self.last_exit or not is_sure):
            return None
        if any(self.last_writes.get(read, -1) > at for read in value.variables):
            return None
        del self.statements[at]
        return value


def is_tree(term: Term) -> bool:
    """Whether it is too large a nest of conditional expressions to read as one."""
    is_nested = term.form == "if" and any(arm.form == "if" for arm in term.parts[1:])
    return is_nested and term.size > LARGEST_TERM


def _always_reads(term: Term, position: int) -> bool:
    if term.form in ("if", "and", "or", "within"):
        return position < 1 + (term.form == "within")
    return term.form != "fill" and not (term.form == "call" and term.value in ("any", "all"))


def plain_value(statement: r.Statement | None) -> Term | None:
    return statement.terms[0] if isinstance(statement, r.Assign) and not statement.effect else None


def _rebuilt(term: Term, parts: list[Term]) -> Term:
    """Moving a value may bring a copy to a place that needs none."""
    if all(new is old for new, old in zip(parts, term.parts, strict=True)):
        return term
    if term.form == "copy":
        return arrays.fresh(parts[0])
    if term.form == "not":
        return terms.negation(parts[0])
    if not isinstance(term.type, Array) and term.form not in ("dict", "perform"):
        parts = list(map(arrays.borrowed, parts))
    return replace(term, parts=tuple(parts))


def _as_conditional(statement: r.Statement) -> r.Statement:
    """An `if` whose arms only assign one variable, as one assignment."""
    if not isinstance(statement, r.If) or any(len(block) != 1 for block in statement.blocks):
        return statement
    (test,), ((first,), (second,)) = statement.terms, statement.blocks
    yes, no = plain_value(first), plain_value(second)
    if not (yes and no and first.targets == second.targets):
        return statement
    stays = any(
        arm.form == "variable" and arm.value.stem == first.targets[0].stem for arm in (yes, no)
    )
    is_logic = any(arm.is_constant and terms.is_boolean(arm) for arm in (yes, no))
    largest = LARGEST_FORMULA if is_logic else LARGEST_TERM
    too_long = "if" in (yes.form, no.form) or test.size + yes.size + no.size > largest
    if stays or too_long or yes.partial or no.partial:
        return statement
    value = terms.select(test, yes, no)
    is_folded = yes == no or value.is_constant
    if is_folded and any(part.may_fault for part in (test, yes, no)):
        return statement
    return r.Assign((value,), first.targets)
