"""The reference interpreter, which defines what a program means.

Each node becomes a closure over its children's closures, once; a run then calls them with a dict
of the variables, which is always called `now`. Operations that need only their operands' values
are in `primitives.py`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from terpy.language import typed as t
from terpy.language.diagnostics import Span
from terpy.language.primitives import applied, fitted, formatted, reduced
from terpy.language.runs import (
    RANDOM,
    Evaluate,
    Execute,
    Fault,
    Unmet,
    Variables,
    World,
    items_at,
    random_value,
    replaced,
    settled,
)
from terpy.language.types import (
    Value,
    axes,
    is_fixed,
)


class Interpreter:
    """With `in_spec`, an input is drawn at random when it is first read."""

    def __init__(self, in_spec: bool = False) -> None:
        self.lazy_roles = ("output", "input") if in_spec else ("output",)
        self.functions: dict[t.Function, Execute] = {}
        self.deferred: dict[t.Symbol, Execute] = {}

    def expression(self, node: t.Expression) -> Evaluate:
        match node:
            case t.Constant(literal=value):
                return lambda _: value
            case t.Read(symbol=symbol):
                return self.read(node, symbol, ())
            case t.Index(array=t.Read(symbol=symbol)):
                return self.read(node, symbol, node.indices)
            case t.Index():
                return self.index(self.expression(node.array), node.indices)
            case t.Slice():
                return self.slice(node)
            case t.Concatenate():
                head, tail = map(self.expression, node.parts)
                return lambda now: head(now) + tail(now)
            case t.Flatten():
                rows = self.expression(node.rows)
                return lambda now: tuple(chain.from_iterable(rows(now)))
            case t.Sorted():
                unsorted = self.expression(node.array)
                return lambda now: tuple(sorted(unsorted(now)))
            case t.Apply():
                return applied(node, *map(self.expression, node.operands))
            case t.Reduce():
                return reduced(node, self.expression(node.array))
            case t.Select():
                selector = self.expression(node.selector)
                alternatives = [self.expression(item) for item in node.alternatives]
                return lambda now: alternatives[selector(now)](now)
            case t.ArrayOf():
                items = [self.expression(item) for item in node.items]
                return lambda now: tuple([item(now) for item in items])
            case t.Range(step=step):
                first, stop = map(self.expression, node.bounds)
                return lambda now: tuple(range(first(now), stop(now), step))
            case t.Comprehension():
                return self.comprehension(node)
            case t.Call():
                return self.call(node)
            case t.Perceive(net=net):
                tensors = list(map(self.expression, node.tensors))
                return lambda now: now[World].perceive(net, *[each(now) for each in tensors])
            case t.Random(type=kind):
                purpose = f"{RANDOM} {node.span.line}"
                return lambda now: random_value(kind, purpose, now[World])
            case t.Draw(pool=pool):
                label = self.expression(node.label)
                return lambda now: now[World].draw(pool, label(now))
            case t.Fit():
                return fitted(node, self.expression(node.value))
            case t.Lazy():
                return self.lazy(node)
            case t.Force():
                return self.force(node)
        raise AssertionError(node)

    def read(self, node: t.Node, symbol: t.Symbol, indices: Sequence[t.Expression]) -> Evaluate:
        if symbol.role not in self.lazy_roles:
            return self.index(lambda now: now[symbol], indices)
        path = self.path(symbol, indices)
        return lambda now: settled(now, symbol, path(now), node.span)

    def index(self, array: Evaluate, indices: Sequence[t.Expression]) -> Evaluate:
        if not indices:
            return array
        rows, last = self.index(array, indices[:-1]), self.expression(indices[-1])
        span = indices[-1].span

        def item(now: Variables) -> Value:
            items, position = rows(now), last(now)
            if 0 <= position < len(items):
                return items[position]
            raise _out_of_range(span, position, len(items))

        return item

    def path(
        self, symbol: t.Symbol, indices: Sequence[t.Expression]
    ) -> Callable[[Variables], list[int]]:
        """Evaluates indices into a variable, of which some parts may be unassigned."""
        steps = [
            (self.expression(index), axis.length if is_fixed(axis) else None, index.span)
            for index, axis in zip(indices, axes(symbol.type), strict=False)
        ]

        def positions(now: Variables) -> list[int]:
            found: list[int] = []
            for index, fixed, span in steps:
                length = len(items_at(now, symbol, found, span)) if fixed is None else fixed
                position = index(now)
                if not 0 <= position < length:
                    raise _out_of_range(span, position, length)
                found.append(position)
            return found

        return positions

    def slice(self, node: t.Slice) -> Evaluate:
        array, step = self.expression(node.array), node.step
        first, stop = (self.expression(bound) if bound else lambda _: None for bound in node.bounds)
        return lambda now: array(now)[first(now) : stop(now) : step]

    def comprehension(self, node: t.Comprehension) -> Evaluate:
        symbol, over, item = node.symbol, self.expression(node.over), self.expression(node.item)
        if node.condition is None:
            return lambda now: tuple([item(now) for now[symbol] in over(now)])
        test = self.expression(node.condition)
        return lambda now: tuple([item(now) for now[symbol] in over(now) if test(now)])

    def call(self, node: t.Call) -> Evaluate:
        function = node.function
        if function not in self.functions:
            self.functions[function] = self.statement(function.body)
        body = self.functions[function]
        arguments = [self.expression(argument) for argument in node.arguments]

        def called(now: Variables) -> Value:
            # Without recursion, a function's parameters can live beside the other variables.
            now.update(zip(function.parameters, [given(now) for given in arguments], strict=True))
            returned = body(now)
            if function.returns is None:
                return None
            if returned is None or returned[0] is None:
                raise Fault(function.span, f"'{function.name}' ended without returning a value")
            return returned[0]

        return called

    def lazy(self, node: t.Lazy) -> Evaluate:
        for declaration in node.declarations:
            self.deferred[declaration.symbol] = self.statement(declaration)
        unset = dict.fromkeys(declaration.symbol for declaration in node.declarations)
        result = self.expression(node.result)

        def run(now: Variables) -> Value:
            now.update(unset)
            return result(now)

        return run

    def force(self, node: t.Force) -> Evaluate:
        symbol = node.symbol
        declare, read = self.deferred[symbol], self.read(node, symbol, ())

        def forced(now: Variables) -> Value:
            if now[symbol] is None:
                declare(now)
            return read(now)

        return forced

    def statement(self, node: t.Statement) -> Execute:
        match node:
            case t.Block():
                return self.block(node)
            case t.Declare():
                return self.assign(node, node.symbol, (), node.value)
            case t.Assign():
                return self.assign(node, node.symbol, node.indices, node.value)
            case t.Perform():
                return self.call(node.call)
            case t.If():
                return self.branch(node)
            case t.Match(positions=positions):
                subject = self.expression(node.subject)
                bodies = [self.statement(body) for body in node.bodies]
                return lambda now: bodies[positions.get(subject(now), -1)](now)
            case t.For():
                return self.for_loop(node)
            case t.While():
                return self.while_loop(node)
            case t.Require():
                return self.require(node)
            case t.Fail():
                return partial(_fail, node)
            case t.Return(value=None):
                return lambda _: (None,)
            case t.Return(value=t.Expression() as returned):
                value = self.expression(returned)
                return lambda now: (value(now),)
            case t.Hint():
                return self.statement(node.body)
            case t.Print():
                return self.print(node)
        raise AssertionError(node)

    def block(self, node: t.Block) -> Execute:
        statements = [self.statement(statement) for statement in node.statements]
        if len(statements) == 1:
            return statements[0]

        def run(now: Variables) -> tuple[Value] | None:
            for statement in statements:
                if returned := statement(now):
                    return returned
            return None

        return run

    def assign(
        self, node: t.Node, symbol: t.Symbol, indices: Sequence[t.Expression], new: t.Expression
    ) -> Execute:
        value, path = self.expression(new), self.path(symbol, indices)

        def whole(now: Variables) -> None:
            now[symbol] = value(now)

        def part(now: Variables) -> None:
            stored, place = value(now), path(now)
            now[symbol] = replaced(now[symbol], place, stored)

        return part if indices else whole

    def branch(self, node: t.If) -> Execute:
        arms = [(self.expression(test), self.statement(body)) for test, body in node.arms]
        otherwise = self.statement(node.otherwise)

        def run(now: Variables) -> tuple[Value] | None:
            for test, body in arms:
                if test(now):
                    return body(now)
            return otherwise(now)

        return run

    def for_loop(self, node: t.For) -> Execute:
        symbol, over, body = node.symbol, self.expression(node.over), self.statement(node.body)

        def run(now: Variables) -> tuple[Value] | None:
            for value in over(now):
                now[symbol] = value
                if returned := body(now):
                    return returned
            return None

        return run

    def while_loop(self, node: t.While) -> Execute:
        test, body = self.expression(node.condition), self.statement(node.body)

        def run(now: Variables) -> tuple[Value] | None:
            for _ in range(node.limit):
                if not test(now):
                    return None
                if returned := body(now):
                    return returned
            if test(now):
                raise Fault(node.span, f"still looping after {node.limit} rounds")
            return None

        return run

    def require(self, node: t.Require) -> Execute:
        test = self.expression(node.condition)

        def run(now: Variables) -> None:
            if not test(now):
                raise Unmet(node.span, "a 'require' failed")

        return run

    def print(self, node: t.Print) -> Execute:
        def piece(part: str | tuple[t.Expression, str]) -> Callable[[Variables], str]:
            if isinstance(part, str):
                return lambda _: part
            return formatted(self.expression(part[0]), part[0].type, part[1])

        pieces = [piece(part) for part in node.parts]
        return lambda now: now[World].print("".join(piece(now) for piece in pieces))


def _fail(node: t.Fail, _: Variables) -> None:
    raise Fault(node.span, node.reason)


def _out_of_range(span: Span, position: int, length: int) -> Fault:
    return Fault(span, f"index {int(position)} is out of range for length {length}")
