"""Lowering expressions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from terpy.circuit.ir import ZERO
from terpy.circuit.lowering.branching import RESULT
from terpy.circuit.lowering.builder import Builder
from terpy.circuit.lowering.distributions import Cell, Distribution, Outcome, outcomes_of
from terpy.circuit.lowering.repeats import repeated
from terpy.circuit.lowering.variables import Variables
from terpy.language import typed as t
from terpy.language.diagnostics import Span
from terpy.language.interpreter import Evaluate, Fault, Interpreter
from terpy.language.operators import FAULTS, OPERATORS, REDUCTIONS, UNDEFINED
from terpy.language.types import (
    Discrete,
    Type,
    Value,
    cell_type,
    discrete_cell,
    filled,
    flatten,
    shape,
)

MOST_REPEAT_SPLITS = 256


def each_cell(value: Value, function: Callable[[Cell], Cell]) -> Value:
    if isinstance(value, tuple):
        return tuple([each_cell(item, function) for item in value])
    return function(value)


def stand_in(kind: Type) -> Value:
    cell = cell_type(kind)
    return filled(cell.low if isinstance(cell, Discrete) else 0, shape(kind))


class Expressions(Variables):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self.repeats: dict[t.Node, list[t.Expression]] = {}
        self.splits = 1
        self.function: t.Function | None = None
        self.interpreted: dict[t.Function, Evaluate] = {}
        self.lowerers: dict[type, Callable[[Any], Value]] = {
            t.Constant: lambda node: node.literal,
            t.Read: lambda node: self.assigned(node.symbol, self.read(node.symbol), node.span),
            t.Index: lambda node: self.unrepeated(node, node.indices, self.index),
            t.Apply: lambda node: self.unrepeated(node, node.operands, self.apply),
            t.Reduce: self.reduce,
            t.Select: self.select,
            t.ArrayOf: lambda node: tuple(map(self.value, node.items)),
            t.Range: self.range,
            t.Comprehension: self.comprehension,
            t.Call: self.call,
            t.Fit: self.fit,
        }

    def block(self, node: t.Block) -> None:
        raise NotImplementedError

    def value(self, node: t.Expression) -> Value:
        return self.lowerers[type(node)](node)

    def assigned(self, symbol: t.Symbol, value: Value, span: Span) -> Value:
        """A value that was read from `symbol`, which faults where an output is unassigned."""
        if symbol.role != "output":
            return value
        low = discrete_cell(symbol.type).low

        def settle(cell: Cell) -> Cell:
            cell = self.narrowed(cell)
            if None not in outcomes_of(cell):
                return cell
            self.note_fault(span, cell, lambda outcome: outcome is not None)
            return self.algebra.image(cell, lambda outcome: low if outcome is None else outcome)

        return each_cell(value, settle)

    def unrepeated(
        self, node: t.Node, operands: Sequence[t.Expression], lower: Callable[[Any], Value]
    ) -> Value:
        """`lower(node)`, split on any variable that two of its operands share."""
        if node not in self.repeats:
            self.repeats[node] = repeated(operands)
        atoms = self.repeats[node]
        return self._split_atoms(atoms, partial(lower, node)) if atoms else lower(node)

    def _split_atoms(self, atoms: Sequence[t.Expression], lower: Callable[[], Value]) -> Value:
        for position, atom in enumerate(atoms):
            # Only look: any fault in the atom is noted when the operands are lowered.
            outer, self.state = self.state, self.state.fork()
            cell = self.value(atom)
            self.state, ways = outer, len(outcomes_of(cell))
            if ways > 1 and ways * self.splits <= MOST_REPEAT_SPLITS:
                self.splits *= ways
                rest = partial(self._split_atoms, atoms[position + 1 :], lower)
                result = self.split(cell, lambda _: rest())  # noqa: B023
                self.splits //= ways
                return result
        return lower()

    def path(self, indices: Sequence[t.Expression], lengths: Sequence[int]) -> list[Cell]:
        return [
            self.position(self.value(index), length, index.span)
            for index, length in zip(indices, lengths, strict=False)
        ]

    def index(self, node: t.Index) -> Value:
        source = node.array
        array = self.read(source.symbol) if isinstance(source, t.Read) else self.value(source)
        path = self.path(node.indices, (len(array), *shape(source.type)[1:]))
        value = self.pick(array, path) if array else stand_in(node.type)
        return (
            self.assigned(source.symbol, value, node.span) if isinstance(source, t.Read) else value
        )

    def apply(self, node: t.Apply) -> Cell:
        name, left = node.operator, self.value(node.operands[0])
        if len(node.operands) == 1:
            return self.algebra.image(left, OPERATORS[name])
        right = self.value(node.operands[1])
        if isinstance(left, tuple):
            same = self.equal(left, right)
            return same if name == "==" else self.algebra.image(same, OPERATORS["not"])
        if name not in FAULTS:
            return self.algebra.combine(name, OPERATORS[name], left, right)
        self.note_fault(node.span, right, bool if name in ("//", "%") else lambda by: by >= 0)
        return self.algebra.combine(name, partial(_or_else, name, stand_in(node.type)), left, right)

    def equal(self, left: Value, right: Value) -> Cell:
        if not isinstance(left, tuple):
            return self.algebra.combine("==", OPERATORS["=="], *map(self.narrowed, (left, right)))
        if len(left) != len(right):
            return 0
        return self.fold("&", [1, *map(self.equal, left, right)])

    def fold(self, name: str, cells: Sequence[Cell]) -> Cell:
        total, *others = map(self.narrowed, cells)
        for cell in self.builder.forecasting(others):
            total = self.algebra.combine(name, OPERATORS[name], total, cell)
        return total

    def reduce(self, node: t.Reduce) -> Cell:
        array = self.value(node.array)
        if node.function == "len":
            return len(array)
        operator, empty = REDUCTIONS[node.function]
        if cells := flatten(array):
            return self.fold(operator, cells)
        self.note_fault(node.span, empty is not None, bool)
        return stand_in(node.type) if empty is None else empty

    def range(self, node: t.Range) -> Value:
        first, stop = map(self.value, node.bounds)
        return tuple(range(first, stop, node.step))

    def select(self, node: t.Select) -> Value:
        selector = self.value(node.selector)
        return self.split(selector, lambda chosen: self.value(node.alternatives[chosen]))

    def comprehension(self, node: t.Comprehension) -> Value:
        items = []
        for item in self.builder.forecasting(self.value(node.over)):
            self.state.values[node.symbol] = item
            items.append(self.value(node.item))
        self.state.values.pop(node.symbol, None)
        return tuple(items)

    def fit(self, node: t.Fit) -> Value:
        value = self.value(node.value)
        if node.checked:
            kind = discrete_cell(node.type)

            def clamp(cell: Cell) -> Cell:
                cell = self.narrowed(cell)
                self.note_fault(node.span, cell, lambda outcome: kind.low <= outcome < kind.high)
                return self.algebra.image(cell, lambda v: max(kind.low, min(v, kind.high - 1)))

            value = each_cell(value, clamp)
        return filled(value, node.fill)

    def call(self, node: t.Call) -> Value:
        function = node.function
        arguments = dict(zip(function.parameters, map(self.value, node.arguments), strict=True))
        if not function.uses and not any(map(_is_uncertain, arguments.values())):
            try:
                return self.interpret(node, arguments)
            except Fault:
                pass
        outer, self.state = self.state, self.state.fork()
        self.state.values |= arguments
        caller, self.function = self.function, function
        self.block(function.body)
        inner = self.state
        if inner.alive:
            self.leave(None)
        self.state, self.function = outer, caller
        self.join(inner.returns)
        return outer.values.pop(RESULT)

    def interpret(self, node: t.Call, arguments: dict[t.Symbol, Value]) -> Value:
        """A call on constants, which the interpreter runs several times faster."""
        function = node.function
        if function not in self.interpreted:
            reads = tuple(t.Read(node.span, name.type, name) for name in function.parameters)
            call = t.Call(node.span, node.type, function, reads)
            self.interpreted[function] = Interpreter().expression(call)
        return self.interpreted[function](dict(arguments))

    def leave(self, result: Value) -> None:
        function = self.function
        assert function, "the checker allows 'return' only in a function"
        if result is None and function.returns is not None:
            self.note_fault(function.span, 0, bool)
            result = stand_in(function.returns)
        left = self.state.fork()
        left.values[RESULT] = result
        self.state.returns.append((self.state.alive, left))
        self.state.alive = ZERO


def _or_else(name: str, instead: int, left: int, right: int) -> Outcome:
    try:
        return OPERATORS[name](left, right)
    except UNDEFINED:
        return instead


def _is_uncertain(value: Value) -> bool:
    return any(isinstance(cell, Distribution) for cell in flatten(value))
