"""An interpreter that follows where the value of each param's cell goes."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import count
from operator import or_

from terpy.language import typed as t
from terpy.language.interpreter import Evaluate, Execute, Interpreter, Variables, replaced
from terpy.language.types import Value, cell_count, filled, flatten, nest, shape


class Slicer(Interpreter):
    """Sets of cells are bit masks. They err towards saying that a cell was used."""

    def __init__(self, params: Iterable[t.Symbol]) -> None:
        super().__init__()
        bits = (1 << position for position in count())
        self.params = {
            param: nest([next(bits) for _ in range(cell_count(param.type))], shape(param.type))
            for param in params
        }
        self.sources: dict[t.Symbol, Value] = {}
        self.current = 0
        """What the statement that is running depends on."""
        self.reads: list[int] = []
        """The cells that this run has read from the params themselves, in order."""
        self.deciding = 0
        """What decides whether a run ends without a fault."""
        self.depth = 0

    def begin(self) -> None:
        self.sources, self.reads = dict(self.params), []
        self.current = self.depth = self.deciding = 0

    def reaching(self, symbols: Iterable[t.Symbol]) -> int:
        masks = (mask for symbol in symbols for mask in flatten(self.sources.get(symbol, 0)))
        return reduce(or_, masks, self.deciding)

    def read(self, node: t.Node, symbol: t.Symbol, indices: Sequence[t.Expression]) -> Evaluate:
        path = self.path(symbol.type, indices)

        def followed(now: Variables) -> Value:
            value, masks = now[symbol], self.sources.get(symbol)
            for position in path(now):
                value, masks = value[position], masks and masks[position]
            cells = reduce(or_, flatten(masks or 0), 0)
            self.current |= cells
            if symbol in self.params:
                self.reads.append(cells)
            return value

        return followed

    def assign(
        self, node: t.Node, symbol: t.Symbol, indices: Sequence[t.Expression], new: t.Expression
    ) -> Execute:
        value, path, lengths = (
            self.expression(new),
            self.path(symbol.type, indices),
            shape(symbol.type),
        )

        def followed(now: Variables) -> None:
            stored, place = value(now), path(now)
            now[symbol] = replaced(now.get(symbol), place, stored)
            masks = self.sources.get(symbol) or filled(0, lengths)
            self.sources[symbol] = replaced(
                masks, place, filled(self.current, lengths[len(place) :])
            )

        return followed

    def statement(self, node: t.Statement) -> Execute:
        run, decides = super().statement(node), isinstance(node, t.While | t.Require)

        def scoped(now: Variables) -> tuple[Value] | None:
            before = self.current
            returned = run(now)
            self.deciding |= self.current if decides else 0
            # All that a function reads may flow into what it returns.
            if not self.depth:
                self.current = before
            return returned

        return scoped

    def call(self, node: t.Call) -> Evaluate:
        call, gives_value = super().call(node), node.function.returns is not None

        def nested(now: Variables) -> Value:
            self.depth += gives_value
            value = call(now)
            self.depth -= gives_value
            return value

        return nested
