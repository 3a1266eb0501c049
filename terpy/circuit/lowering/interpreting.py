"""The reference interpreter, made to call `interrupt` during a long run."""

from dataclasses import dataclass, replace

from terpy.circuit.lowering.interruption import STRIDE, Interrupt, interruptible
from terpy.language import typed as t
from terpy.language.interpreter import Interpreter
from terpy.language.runs import Evaluate, Execute, Variables
from terpy.language.types import Value, cell_count

LARGE_ARRAY = 256
"""A step may copy an array. A stride of steps that copy this many cells is still milliseconds."""


@dataclass(frozen=True, eq=False)
class _InStrides(t.Expression):
    """The array that a loop goes over, and the steps that each round takes."""

    array: t.Expression
    round_steps: int


class InterruptibleInterpreter(Interpreter):
    """Interrupts between the strides of a long loop, and between the parts of any other long node.

    A call in every round would double the time of a tight loop.
    """

    def __init__(self, interrupt: Interrupt) -> None:
        super().__init__()
        self._interrupt = interrupt
        self._parts_of_long: set[t.Node] = set()

    def expression(self, node: t.Expression) -> Evaluate:
        if isinstance(node, _InStrides):
            array, steps = self.expression(node.array), node.round_steps
            return lambda now: interruptible(array(now), self._interrupt, steps)
        slow = self._visit(node) or cell_count(node.type) > LARGE_ARRAY
        if isinstance(node, t.Comprehension) and node.steps > STRIDE:
            node = replace(node, over=_in_strides(node.over, node.item, node.condition))
        evaluate = super().expression(node)
        return self._after_interrupt(evaluate) if slow else evaluate

    def statement(self, node: t.Statement) -> Execute:
        slow = self._visit(node)
        slow |= isinstance(node, t.Assign) and cell_count(node.symbol.type) > LARGE_ARRAY
        if isinstance(node, t.For) and node.steps > STRIDE:
            node = replace(node, over=_in_strides(node.over, node.body))
        execute = super().statement(node)
        return self._after_interrupt(execute) if slow else execute

    def _visit(self, node: t.Node) -> bool:
        """Whether to interrupt before the node. Preparing it takes time too."""
        self._interrupt()
        if node.steps > STRIDE and not isinstance(node, t.For | t.Comprehension):
            # One interrupt for each round of a `while` is enough.
            parts = [node.body] if isinstance(node, t.While) else node.children()
            self._parts_of_long.update(parts)
        return node.steps > STRIDE or node in self._parts_of_long

    def _after_interrupt(self, run: Evaluate) -> Evaluate:
        interrupt = self._interrupt

        def interrupt_and_run(now: Variables) -> Value:
            interrupt()
            return run(now)

        return interrupt_and_run


def _in_strides(array: t.Expression, *each_round: t.Node | None) -> _InStrides:
    steps = sum(node.steps for node in each_round if node)
    return _InStrides(array.span, array.type, array, max(1, steps))
