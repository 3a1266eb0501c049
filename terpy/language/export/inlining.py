"""Moving a value that is used once to the place of its use, while the result stays short."""

import math
from collections import Counter
from dataclasses import replace

from terpy.language.export import arrays, terms
from terpy.language.export import residual as r
from terpy.language.export.residual import Term, Variable
from terpy.language.types import BROKEN, Array

LARGEST_TERM = 13
"""In operators and atoms: about half a line. Past it, a value keeps its name."""


def inlined(body: list[r.Statement]) -> list[r.Statement]:
    statements = list(r.walk(body))
    writes = Counter(target for statement in statements for target in statement.targets)
    parts = (part for each in statements for term in each.terms for part in term.walk())
    reads = Counter(part.value for part in parts if part.form == "variable")
    return _block(body, {each for each in writes if writes[each] == reads[each] == 1})


def _block(block: list[r.Statement], single: set[Variable]) -> list[r.Statement]:
    earlier = Earlier(single)
    for at, statement in enumerate(block):
        blocks = tuple(_block(inner, single) for inner in statement.blocks)
        values = tuple(map(earlier.filled, statement.terms))
        earlier.add(at, _as_conditional(replace(statement, terms=values, blocks=blocks)))
    return list(earlier.statements.values())


class Earlier:
    """The statements so far of one block. `single` variables are assigned once and read once."""

    def __init__(self, single: set[Variable]) -> None:
        self.single = single
        self.statements: dict[int, r.Statement] = {}
        self.last_writes: dict[Variable, int] = {}

    def add(self, at: int, statement: r.Statement) -> None:
        self.statements[at] = statement
        self.last_writes |= {each: at for inner in r.walk([statement]) for each in inner.targets}

    def filled(self, term: Term) -> Term:
        """A bare name can give way to any value, and each item of a list has room of its own."""
        if term.form == "variable":
            return self._take(term.value, math.inf) or term
        if term.form in ("dict", "list", "copy"):
            return _rebuilt(term, list(map(self.filled, term.parts)))
        return self._within(term, LARGEST_TERM - term.size)

    def _within(self, term: Term, room: int) -> Term:
        if term.form == "variable":
            return self._take(term.value, room + 1) or term
        parts = list(term.parts)
        # A value in a comprehension's item would be worked out again each time.
        for position, part in enumerate(parts[:1] if term.form == "comprehension" else term.parts):
            parts[position] = self._within(part, room)
            room -= parts[position].size - part.size
        return _rebuilt(term, parts)

    def _take(self, variable: Variable, largest: float) -> Term | None:
        at = self.last_writes.get(variable, -1)
        value = _plain_value(self.statements.get(at)) if variable in self.single else None
        if not value or value.size > largest:
            return None
        if any(self.last_writes.get(read, -1) > at for read in value.variables):
            return None
        del self.statements[at]
        return value


def paired(block: list[r.Statement]) -> list[r.Statement]:
    """With one line for a swap, or for two operators on the same two atoms."""
    done: list[r.Statement] = []
    for statement in block:
        first, second = _plain_value(done[-1] if done else None), _plain_value(statement)
        if first and second and _go_together(done[-1].targets, first, second):
            targets = done.pop().targets + statement.targets
            done.append(r.Assign((Term("pair", BROKEN, (first, second)),), targets))
        else:
            done.append(replace(statement, blocks=tuple(map(paired, statement.blocks))))
    return done


def _go_together(targets: tuple[Variable, ...], first: Term, second: Term) -> bool:
    if len(targets) > 1 or targets[0] in second.variables:
        return False
    if first.form == second.form == "variable":
        return bool(second.value.stem == targets[0].stem and first.value.stem != targets[0].stem)
    return first.parts == second.parts and first.size == 3


def _plain_value(statement: r.Statement | None) -> Term | None:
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
    yes, no = _plain_value(first), _plain_value(second)
    if not (yes and no and first.targets == second.targets):
        return statement
    stays = any(
        arm.form == "variable" and arm.value.stem == first.targets[0].stem for arm in (yes, no)
    )
    too_long = "if" in (yes.form, no.form) or test.size + yes.size + no.size > LARGEST_TERM
    if stays or too_long or yes.partial or no.partial:
        return statement
    return r.Assign((terms.select(test, yes, no),), first.targets)
