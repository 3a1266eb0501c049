"""The reference interpreter, made to run once for each value of the uncertain cells it reads."""

from collections.abc import Iterator
from functools import partial

from terpy.circuit.ir import ONE
from terpy.circuit.lowering.arrays import map_cells
from terpy.circuit.lowering.builder import Node
from terpy.circuit.lowering.context import Context
from terpy.circuit.lowering.encoding import KNOWN, Cell, Outcome
from terpy.circuit.lowering.interruption import STRIDE
from terpy.language import typed as t
from terpy.language.diagnostics import too_large
from terpy.language.interpreter import Interpreter
from terpy.language.runs import Evaluate, Execute, Variables
from terpy.language.types import Array, Discrete, Value, flatten, shape

MOST_STEPS = 40_000_000
"""Several seconds' work, which is the most that a refusal waits for this."""
COPIED_IN_A_STEP = 16
"""Items of a tuple, which Python copies or hashes far faster than it runs an operator."""


class SplittingInterpreter(Interpreter):
    """Arrays may hold uncertain cells. One is decided only when its value is needed, so that
    `[digit(image) for image in images]` splits nothing."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._prepared: dict[t.Node, Evaluate] = {}
        self._items: set[t.Expression] = set()
        """The items of comprehensions, which may stay uncertain."""
        self._operands: set[t.Expression] = set()
        """Arrays all of whose cells are needed."""
        self._decided: dict[Cell, Outcome] = {}
        self._trail: list[tuple[Cell, Node, Iterator[tuple[Outcome, Node]]]] = []
        """Each decided cell, the chance of the decisions before it, and its values yet to try."""
        self.chance = ONE
        """The chance of the decisions that the present run has made."""
        self._steps = self._next_check = 0

    def prepared(self, node: t.Expression | t.Statement) -> Evaluate:
        if node not in self._prepared:
            run = self.expression(node) if isinstance(node, t.Expression) else self.statement(node)
            self._prepared[node] = self._counted(node, run)
        return self._prepared[node]

    def backtrack(self) -> bool:
        """Change the last decision that has another value left, if one has."""
        while self._trail:
            cell, before, values = self._trail[-1]
            for self._decided[cell], mass in values:
                self.chance = self._context.builder.product(before, mass)
                return True
            del self._decided[cell], self._trail[-1]
        self.chance = ONE
        return False

    def decided(self, value: Value) -> Value:
        """With each of its cells at one value."""
        self.spend(len(flatten(value)))
        return map_cells(self._context, value, self._value)

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > self._next_check:
            self._next_check = self._steps + STRIDE
            self._context.interrupt()
            if self._steps > MOST_STEPS:
                message = f"going through the states takes more than {MOST_STEPS:,} steps"
                raise too_large(self._context.builder.span, message)

    def expression(self, node: t.Expression) -> Evaluate:
        self._context.interrupt()
        match node:
            case t.Comprehension():
                self._items.add(node.item)
            case t.Apply():
                self._operands.update(node.operands)
            case t.Reduce() if node.function != "len":
                self._operands.add(node.array)
            case t.Sorted():
                self._operands.add(node.array)
            case t.Fit(checked=True):
                self._operands.add(node.value)
        # A node may stand in two places, and be an item in only one.
        is_item, is_operand = node in self._items, node in self._operands
        self._items.discard(node)
        evaluate = super().expression(node)
        if is_item:
            evaluate = self._counted(node, evaluate)
        if isinstance(node.type, Array):
            return (lambda now: self.decided(evaluate(now))) if is_operand else evaluate
        if is_item or not _may_be_uncertain(node):
            return evaluate
        if isinstance(node, t.Read) and is_remembered(node.symbol):
            return partial(self._remember, node.symbol)
        value = self._value
        return lambda now: cell if isinstance(cell := evaluate(now), KNOWN) else value(cell)

    def statement(self, node: t.Statement) -> Execute:
        run = super().statement(node)
        return self._counted(node, run) if isinstance(node, t.Block) else run

    def _value(self, cell: Cell) -> Outcome:
        if isinstance(cell, KNOWN):
            return cell
        if cell not in self._decided:
            values = iter(self._context.encoding.chances(cell).items())
            self._trail.append((cell, self.chance, values))
            self.backtrack()
        return self._decided[cell]

    def _remember(self, symbol: t.Symbol, now: Variables) -> Outcome:
        now[symbol] = self._value(now[symbol])
        return now[symbol]

    def _counted(self, node: t.Node, run: Evaluate) -> Evaluate:
        spend, steps = self.spend, _own_steps(node)

        def counted(now: Variables) -> Value:
            spend(steps)
            return run(now)

        return counted


def is_remembered(symbol: t.Symbol) -> bool:
    """Whether a state keeps the value that it decides for this. A loop's item is a `let`."""
    return symbol.role in ("input", "let") and isinstance(symbol.type, Discrete)


def _may_be_uncertain(node: t.Expression) -> bool:
    if isinstance(node, t.Read):
        return node.symbol.role == "param" or is_remembered(node.symbol)
    return isinstance(node, t.Index | t.Perceive)


def _own_steps(node: t.Node) -> int:
    """Unlike `steps`, without the blocks inside, which are counted only as often as they run."""
    inner = (child for child in node.children() if not isinstance(child, t.Block))
    copied = 0
    if isinstance(node, t.Range | t.Fit | t.Slice | t.Concatenate | t.Flatten | t.Sorted):
        copied = sum(shape(node.type))
    elif isinstance(node, t.Assign):
        copied = sum(shape(node.symbol.type))
    return 1 + copied // COPIED_IN_A_STEP + sum(map(_own_steps, inner))
