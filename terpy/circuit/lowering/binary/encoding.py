"""The binary encoding: as the one-hot one, but with a word wherever that is cheaper."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import chain
from typing import Any

from terpy.circuit.ir import ZERO
from terpy.circuit.lowering.binary import conversion, operators
from terpy.circuit.lowering.binary.words import Word, Words
from terpy.circuit.lowering.builder import Node
from terpy.circuit.lowering.deferred import Distribution, base_of, outcomes_of
from terpy.circuit.lowering.distributions import Distributions
from terpy.circuit.lowering.encoding import (
    ASSIGNED,
    KNOWN,
    NONZERO,
    Cell,
    Condition,
    Facts,
    Outcome,
    Tuples,
    Within,
)
from terpy.circuit.lowering.interruption import interruptible
from terpy.circuit.lowering.one_hot import OneHotEncoding
from terpy.circuit.representation import LeafRole, Representation
from terpy.language.types import Discrete, bit_count

VALUES_PER_CASE = 16
"""A `match` lists a word's values if they are at most so many for each case, or else compares."""


class BinaryEncoding(OneHotEncoding):
    """Implements `Encoding`. A word has at least three values, so conditions stay one-hot."""

    # A repeated operand would be split on to lower a whole multiplier for each of its values.
    splits_repeats = False

    def __init__(self, distributions: Distributions, representation: Representation) -> None:
        super().__init__(distributions)
        self._representation = representation
        self._words = words = Words(distributions.builder)
        self._word = partial(conversion.as_word, words, distributions)

    def tables(self) -> list[dict[Any, Any]]:
        return [self._words.shared, *super().tables()]

    def _cell(self, word: Word) -> Cell:
        return word if word.kind.size > 2 else self.listed(word)

    def leaves(self, kind: Discrete, count: int, role: LeafRole) -> list[Cell]:
        if not self._representation.in_bits(kind, role):
            return super().leaves(kind, count, role)
        step, wraps = 2 * bit_count(kind), self._representation.wraps(role)
        self._builder.expect(step * count)
        firsts = interruptible(self._builder.leaves(step * count)[::step], self._interrupt, step)
        return [self._cell(conversion.from_leaves(self._words, kind, at, wraps)) for at in firsts]

    def roots(self, kind: Discrete, cells: Sequence[Cell]) -> list[Node]:
        if not self._representation.in_bits(kind):
            return super().roots(kind, cells)
        self._builder.expect(2 * bit_count(kind) * len(cells))
        digits = chain.from_iterable(self.digits(kind, cell) for cell in cells)
        return [digit.get(value, ZERO) for digit in digits for value in (0, 1)]

    def digits(self, kind: Discrete, cell: Cell) -> list[Mapping[Outcome, Node]]:
        if not self._representation.in_bits(kind):
            return super().digits(kind, cell)
        self._interrupt()
        assigned, product = self.chances(self.test(cell, ASSIGNED)), self._builder.product
        yes, no = assigned.get(1, ZERO), assigned.get(0, ZERO)
        bits = conversion.position_bits(self._words, kind, self._word(cell))
        digits = [{0: product(yes, zero), 1: product(yes, one), None: no} for zero, one in bits]
        return [{value: node for value, node in digit.items() if node} for digit in digits]

    def count(self, cell: Cell) -> int:
        if not isinstance(cell, Word):
            return super().count(cell)
        return cell.kind.size + int(cell.assigned != 1)

    def values(self, cell: Cell) -> Collection[Outcome]:
        return super().values(self.listed(cell))

    def chances(self, cell: Cell) -> Mapping[Outcome, Node]:
        return super().chances(self.listed(cell))

    def summands(self, cell: Cell) -> Iterable[tuple[Node, int]]:
        if not isinstance(cell, Word):
            return super().summands(cell)
        return conversion.summands(self._words, cell)

    def always(self, cell: Cell, condition: Condition) -> bool:
        if not isinstance(cell, Word):
            return super().always(cell, condition)
        if isinstance(condition, Within):
            return condition.holds(cell.kind.low) and condition.holds(cell.kind.high - 1)
        if condition == ASSIGNED:
            return bool(cell.assigned == 1)
        return not cell.kind.low <= condition.other < cell.kind.high

    def implies(self, facts: Facts, cell: Cell, condition: Condition) -> bool:
        if not isinstance(cell, Word):
            return False
        return all(self.given(test, facts) == 1 for test in self._tests(cell, condition))

    def chance(self, cell: Cell, condition: Condition) -> Node:
        if isinstance(cell, Word):
            cell, condition = self.test(cell, condition), NONZERO
        return super().chance(cell, condition)

    def apply(self, operator: str, operands: Sequence[Cell], kind: Discrete | None = None) -> Cell:
        if operator == "admits" or not self._is_wide(operands):
            result = super().apply(operator, list(map(self.listed, operands)), kind)
        elif operator in operators.NEGATIONS:
            result = super().apply("not", [self.apply(operators.NEGATIONS[operator], operands)])
        else:
            self._interrupt()
            result = self._cell(operators.apply(self._words, operator, *map(self._word, operands)))
        # A word's range has no gaps, so what is worked out from it may seem wider than its type.
        if kind is None or self.always(result, Within(kind.low, kind.high)):
            return result
        return self.fit(result, kind.low, kind.high)

    def _is_wide(self, operands: Sequence[Cell]) -> bool:
        if any(isinstance(operand, Word) for operand in operands):
            return True
        bases = {base_of(operand) for operand in operands if isinstance(operand, Distribution)}
        pairs = self.count(operands[0]) * self.count(operands[-1])
        return len(bases) > 1 and pairs > self._representation.most_pairs

    def listed(self, cell: Cell) -> Cell:
        return conversion.as_distribution(self._words, self._distributions, cell)

    def test(self, cell: Cell, condition: Condition) -> Cell:
        if not isinstance(cell, Word):
            return super().test(cell, condition)
        return reduce(lambda *both: self.apply("&", both), self._tests(cell, condition))

    def _tests(self, word: Word, condition: Condition) -> list[Cell]:
        """Boolean cells that all hold just where the condition does."""
        if isinstance(condition, Within):
            high = min(condition.high, word.kind.high)
            return [self.apply(">=", (word, condition.low)), self.apply("<", (word, high))]
        if condition == ASSIGNED:
            return [word.assigned]
        return [self.apply("!=", (word, condition.other))]

    def fit(self, cell: Cell, low: int, high: int) -> Cell:
        if not isinstance(cell, Word):
            return super().fit(cell, low, high)
        return self._cell(self._words.clipped(cell, low, high))

    def lookup(self, cell: Cell, table: Mapping[int, int], default: int) -> Cell:
        if not isinstance(cell, Word) or self.count(cell) <= VALUES_PER_CASE * len(table):
            return super().lookup(self.listed(cell), table, default)
        result: Cell = default
        for value, found in table.items():
            chances = self.chances(self.apply("==", (cell, value))).items()
            result = super().mix([(mass, found if same else result) for same, mass in chances])
        return result

    def select(self, selector: Cell, items: Mapping[Outcome, Cell], facts: Facts) -> Cell:
        return super().select(self.listed(selector), items, facts)

    def mix(self, parts: Iterable[tuple[Node, Cell]]) -> Cell:
        parts = tuple(parts)
        cells = dict.fromkeys(cell for _, cell in parts)
        if len(cells) == 1 or not self._are_many(cells):
            return super().mix(parts)
        if parts not in self._words.shared:
            self._words.shared[parts] = self._mixed_words(parts)
        return self._words.shared[parts]

    def _are_many(self, cells: Collection[Cell]) -> bool:
        if any(isinstance(cell, Word) for cell in cells):
            return True
        most = max(self._representation.widest, self._representation.most_pairs, 3)
        if sum(map(self.count, cells)) <= most:
            return False
        return len(set().union(*map(outcomes_of, cells))) > most

    def _mixed_words(self, parts: Sequence[tuple[Node, Cell]]) -> Word:
        stand_in, weights = next(c for _, c in parts if c is not None), dict[Word, list[Node]]()
        for weight, cell in interruptible(parts, self._interrupt):
            weights.setdefault(self._word(stand_in if cell is None else cell), []).append(weight)
        word = self._words.mix([*map(self._builder.sum, weights.values())], [*weights])
        word.assigned = super().mix([(weight, self.test(cell, ASSIGNED)) for weight, cell in parts])
        return word

    def with_field(self, tuples: Tuples, whole: Cell, position: int, item: Cell) -> Cell:
        return super().with_field(tuples, self.listed(whole), position, self.listed(item))

    def field(self, tuples: Tuples, whole: Cell, position: int) -> Cell:
        return super().field(tuples, self.listed(whole), position)

    def cases(self, cell: Cell, facts: Facts) -> Iterator[tuple[Outcome, Node, Facts]]:
        return super().cases(self.listed(cell), facts)

    def given(self, cell: Cell, facts: Facts) -> Cell:
        if not isinstance(cell, Word):
            return super().given(cell, facts)
        # A fact can show a word's whole value, but narrows none of its bits.
        value = cell if cell.listed is None else super().given(cell.listed, facts)
        return value if isinstance(value, KNOWN) else cell
