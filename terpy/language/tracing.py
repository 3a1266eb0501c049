"""An interpreter that reports each assignment as it happens."""

from collections.abc import Callable, Sequence

from terpy.language import typed as t
from terpy.language.interpreter import Execute, Interpreter, Variables
from terpy.language.types import to_text


class Tracer(Interpreter):
    def __init__(self, report: Callable[[str], None]) -> None:
        super().__init__()
        self.report = report

    def assign(
        self, node: t.Node, symbol: t.Symbol, indices: Sequence[t.Expression], new: t.Expression
    ) -> Execute:
        assign = super().assign(node, symbol, indices, new)

        def reported(now: Variables) -> None:
            assign(now)
            self.report(
                f"line {node.span.line}: {symbol.name} = {to_text(now[symbol], symbol.type)}"
            )

        return reported
