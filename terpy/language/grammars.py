"""A grammar's learned expression: out of its slots, and into those of another capacity."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, starmap

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.choices import by_name, candidate_of, values_of
from terpy.language.productions import (
    WHOLE,
    Grammar,
    Pointer,
    Position,
    Production,
    Slot,
    constant_name,
    operand_name,
    positions,
)
from terpy.language.types import Value, to_python
from terpy.language.values import literal


@dataclass(frozen=True, eq=False)
class Derivation:
    """A production, with its operands and the values of its `choose(T)`s. Equal ones are shared."""

    production: Production
    operands: "tuple[Derivation, ...]"
    constants: tuple[Value, ...]

    def parts(self) -> "list[Derivation]":
        """Each once, operands first, and this one last."""
        ordered: dict[Derivation, None] = {}

        def visit(part: Derivation) -> None:
            for operand in part.operands:
                if operand not in ordered:
                    visit(operand)
            ordered[part] = None

        visit(self)
        return list(ordered)

    @property
    def size(self) -> int:
        return sum(not part.production.is_term for part in self.parts())

    def applied(self, operands: Sequence[s.Expression]) -> s.Expression:
        """The production, with these in place of its mentions."""
        pairs = zip(self.constants, self.production.constants, strict=True)
        given: dict[s.Node, s.Expression] = {
            **{operand_name(at): operand for at, operand in enumerate(operands)},
            **{constant_name(at): literal(to_python(*pair)) for at, pair in enumerate(pairs)},
        }
        return s.rewrite(self.production.syntax, given.get, again=False)


class Decoding:
    """What a grammar's slots hold, when its unknowns have these values."""

    def __init__(self, grammar: Grammar, values: Mapping[str, Value]) -> None:
        self.grammar, self.values = grammar, values
        self.in_use: dict[Slot, Derivation] = {}
        self._shared = cache(Derivation)
        self.derivation = self._follow(grammar.root)

    @property
    def size(self) -> int:
        """What `size` gives in the task."""
        return min(len(self.in_use), self.grammar.largest_size)

    @property
    def is_allowed(self) -> bool:
        """Whether the start derives it, in no more slots than levels. If not, every run faults."""
        grammar, pairs = self.grammar, combinations(self.in_use.values(), 2)
        heads: dict[Derivation, frozenset[str]] = {}
        for part in self.derivation.parts():
            heads[part] = part.production.heads([heads[operand] for operand in part.operands])
        repeats = grammar.is_sized and any(starmap(_repeats, pairs))
        too_many = len(self.in_use) > grammar.levels
        return grammar.start.name in heads[self.derivation] and not repeats and not too_many

    def _follow(self, pointer: Pointer) -> Derivation:
        position: int = self.values[pointer.choice]
        if position < len(pointer.terms):
            return self._derive(pointer.terms[position], {}, pointer.constants)
        target = pointer.slots[position - len(pointer.terms)]
        if target not in self.in_use:
            production = target.productions[self.values[target.choice]]
            self.in_use[target] = self._derive(production, target.operands, target.constants)
        return self.in_use[target]

    def _derive(
        self,
        production: Production,
        pointers: Mapping[Position, Pointer],
        constants: Mapping[Position, str],
    ) -> Derivation:
        operands = tuple(self._follow(pointers[at]) for at in positions(production.operands))
        chosen = tuple(self.values[constants[at]] for at in positions(production.constants))
        derive = Derivation if production.chooses_a_real else self._shared
        return derive(production, operands, chosen)


def _repeats(first: Derivation, second: Derivation) -> bool:
    is_alike = first.production is second.production and first.constants == second.constants
    is_alike &= not first.production.chooses_a_real
    return is_alike and all(map(_same_operand, first.operands, second.operands))


def _same_operand(first: Derivation, second: Derivation) -> bool:
    """Constants of one value are the same, written or chosen, if one can serve for both."""
    if first.production.chooses_a_real or second.production.chooses_a_real:
        return False
    one, other = (
        part.constants[0] if part.production.is_term and part.constants else part.production.literal
        for part in (first, second)
    )
    is_equal = one is not None and one == other
    return first is second or (is_equal and first.production.nests_with(second.production))


def derivation(grammar: Grammar, values: Mapping[t.Symbol, Value]) -> Derivation | None:
    """The learned expression; None if the grammar does not allow it."""
    decoding = Decoding(grammar, by_name(values))
    return decoding.derivation if decoding.is_allowed else None


def expression(whole: Derivation) -> s.Expression:
    """As one tree, with no check of types. A shared part is one object, met several times."""
    trees: dict[Derivation, s.Expression] = {}
    for part in whole.parts():
        trees[part] = part.applied([trees[operand] for operand in part.operands])
    return trees[whole]


def is_whole(program: t.Program) -> bool:
    """Whether the program's slots can hold every expression that its grammars allow."""
    has_all = program.capacity.most_gates == WHOLE.most_gates
    return all(has_all and grammar.levels == grammar.limit for grammar in program.grammars)


def levels_within(program: t.Program, most: int) -> int | None:
    """`most`, as a `Capacity` takes it: None if every grammar has a `limit` that is no higher."""
    is_enough = all(each.limit is not None and each.limit <= most for each in program.grammars)
    return None if is_enough else most


def is_cost_its_size(program: t.Program) -> bool:
    """Whether the task has one grammar, and minimises just the size of that."""
    costs = (item.cost for item in program.syntax if isinstance(item, s.Minimize))
    return len(program.grammars) == 1 and any(
        isinstance(cost, s.Call) and program.grammars[0].is_size(cost) for cost in costs
    )


def holds_the_cheapest(program: t.Program) -> bool:
    """Whether no expression that the slots cannot hold is cheaper than one that they can."""
    has_all = program.capacity.most_gates == WHOLE.most_gates
    return is_whole(program) or (has_all and is_cost_its_size(program))


def sizes(program: t.Program, candidate: Sequence[float]) -> list[int]:
    """The size of each grammar's expression."""
    values = by_name(values_of(program, candidate))
    return [Decoding(grammar, values).derivation.size for grammar in program.grammars]


def carried(source: t.Program, candidate: Sequence[float], target: t.Program) -> list[Value]:
    """The same program, as a candidate of the same task at a capacity that can hold it.

    Each expression takes the first slots, one for each distinct part.
    """
    values = by_name(values_of(source, candidate))
    others = (u.symbol.name for u in target.declared_unknowns if not u.is_in_grammar)
    kept = {name: values[name] for name in others}
    for old, new in zip(source.grammars, target.grammars, strict=True):
        # Several sorts can hold more than the levels, in a candidate that is not allowed.
        if (whole := Decoding(old, values).derivation).size <= new.levels:
            kept.update(_placed(whole, new))
    return candidate_of(target, kept)


def _placed(whole: Derivation, grammar: Grammar) -> Iterator[tuple[str, Value]]:
    """The values of the unknowns that put an expression in this grammar's slots."""
    slots = {(slot.level, slot.type): slot for slot in grammar.slots}
    homes: dict[Derivation, Slot] = {}

    def choose(
        part: Derivation, choice: str, among: Sequence[Production], names: Mapping[Position, str]
    ) -> Iterator[tuple[str, Value]]:
        yield choice, [production.number for production in among].index(part.production.number)
        constants = (names[position] for position in positions(part.production.constants))
        yield from zip(constants, part.constants, strict=True)

    def point(pointer: Pointer, part: Derivation) -> Iterator[tuple[str, Value]]:
        if part.production.is_term:
            yield from choose(part, pointer.choice, pointer.terms, pointer.constants)
        else:
            yield pointer.choice, pointer.position(homes[part])

    for level, part in enumerate(p for p in whole.parts() if not p.production.is_term):
        slot = homes[part] = slots[level, part.production.type]
        yield from choose(part, slot.choice, slot.productions, slot.constants)
        for at, operand in zip(positions(part.production.operands), part.operands, strict=True):
            yield from point(slot.operands[at], operand)
    yield from point(grammar.root, whole)
