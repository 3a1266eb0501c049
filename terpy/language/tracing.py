"""An interpreter that reports each assignment as it happens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from terpy.language import typed as t
from terpy.language.interpreter import Interpreter
from terpy.language.runs import Execute, Variables
from terpy.language.types import to_text


@dataclass(frozen=True)
class Assignment:
    line: int
    symbol: t.Symbol
    source: t.Expression
    variables: Variables
    """As they are just after it. The run goes on to change them."""

    @property
    def value(self) -> str:
        return to_text(self.variables[self.symbol], self.symbol.type)

    def __str__(self) -> str:
        return f"line {self.line}: {self.symbol.name} = {self.value}"


class Tracer(Interpreter):
    def __init__(self, report: Callable[[Assignment], None]) -> None:
        super().__init__()
        self.report = report

    def assign(
        self, node: t.Node, symbol: t.Symbol, indices: Sequence[t.Expression], new: t.Expression
    ) -> Execute:
        assign = super().assign(node, symbol, indices, new)

        def reported(now: Variables) -> None:
            assign(now)
            self.report(Assignment(node.span.line, symbol, new, now))

        # What the checker declares to hold a value, as for a swap, has that value's place.
        is_own = symbol.role != "deferred" and symbol.span != new.span
        return reported if is_own else assign
