"""Relevant slicing: which cells of the unknowns a run's outcome can depend on.

A dynamic slice follows only what a run did. A relevant slice adds what it might have done, so
the cells outside it can all change at once, to any values, and the outcome stays the same.

- A branch's test flows into all that any of its arms assigns, whether or not that arm ran.
- An index of a write flows into the whole array.
- A variable that holds a list is followed as a whole, and a loop over a list is a branch.
- A value that can decide a fault is relevant at once: see `Risks.guards`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import TypeAlias, cast

from terpy.language import typed as t
from terpy.language.interpreter import Interpreter
from terpy.language.risks import Risks, indexes_list, returns_in, steers
from terpy.language.runs import Evaluate, Execute, Variables, replaced, settled
from terpy.language.types import Value, has_list, shape

Path = tuple[int, ...]
Part = tuple[t.Symbol, Path]
"""A cell of an unknown; or, with a shorter path, all the cells of a row or of the whole."""
Sources: TypeAlias = "list[Part | Sources]"
"""What a value depends on. Lists are shared, never merged, so a run takes linear time."""


def parts_in(sources: Sources) -> set[Part]:
    parts, seen, pending = set(), set(), [sources]
    while pending:
        for source in pending.pop():
            if isinstance(source, tuple):
                parts.add(source)
            elif id(source) not in seen:
                seen.add(id(source))
                pending.append(source)
    return parts


class CellSet:
    """Cells of unknowns, held as parts, so that a whole table costs no more than one cell."""

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self.parts: set[Part] = set()
        self._enclosing: set[Part] = set()
        self.update(parts)

    def update(self, parts: Iterable[Part]) -> None:
        for part in set(parts) - self.parts:
            self.parts.add(part)
            self._enclosing.update(_enclosing(part))

    def meets(self, parts: Iterable[Part]) -> bool:
        return any(p in self._enclosing or not self.parts.isdisjoint(_enclosing(p)) for p in parts)


def _enclosing(part: Part) -> Iterator[Part]:
    symbol, path = part
    return ((symbol, path[:depth]) for depth in range(len(path) + 1))


class Slicer(Interpreter):
    """An interpreter that also follows what each value depends on.

    Without `faults` it starts sooner, but only `reads` and `flow` are of use.
    """

    def __init__(self, faults: bool = True) -> None:
        super().__init__()
        self._follows_faults = faults
        self.reads: list[Part] = []
        """What this run has read from the unknowns themselves, in order."""
        self.flow: Sources = []
        """What the tests around the running statement have read, and then what it has."""
        self.relevant = CellSet()
        """What was relevant to the runs so far. It need not be followed again."""
        self._deciding: Sources = []
        self._leaving: Sources = []
        """What decides where the running function returns, and what it returns."""
        self._held: dict[t.Symbol, dict[Path, Sources]] = {}
        """For each variable, the sources of the cells under each path."""
        self._risks = Risks()
        self._targets: dict[t.Node, list[tuple[t.Symbol, list[Evaluate]]]] = {}
        # These are needed only while nodes are being turned into closures.
        self._function: t.Function | None = None
        self._guards: set[t.Expression] = set()
        self._arguments: set[t.Expression] = set()
        self._loop_symbols: dict[t.Expression, t.Symbol] = {}

    def finish_run(self, outputs: Iterable[t.Symbol] = ()) -> list[Part]:
        """Add the slice of these outputs, or of an expression, to `relevant`. Gives `reads`."""
        held = [sources for output in outputs for sources in self._held.get(output, {}).values()]
        self.relevant.update(parts_in([*held, self.flow, self._deciding]))
        reads, self.reads = self.reads, []
        for state in (self.flow, self._deciding, self._leaving, self._held):
            state.clear()
        return reads

    def _take(self, start: int) -> Sources:
        taken = self.flow[start:]
        del self.flow[start:]
        return taken

    def _add(self, symbol: t.Symbol, path: Path, sources: Sources) -> None:
        held = self._held.setdefault(symbol, {})
        held[path] = [held[path], sources] if path in held else sources

    def _bind(self, symbol: t.Symbol, sources: Sources) -> None:
        self._held[symbol] = {(): sources} if sources else {}

    def _prepare(self, node: t.Node) -> None:
        if self._follows_faults:
            self._guards.update(self._risks.guards(node, self._function))
        if isinstance(node, t.For | t.Comprehension):
            self._loop_symbols[node.over] = node.symbol

    def expression(self, node: t.Expression) -> Evaluate:
        self._prepare(node)
        evaluate, flow = super().expression(node), self.flow
        decides, symbol = node in self._guards, self._loop_symbols.get(node)
        if not (decides or symbol or node in self._arguments):
            return evaluate

        def grouped(now: Variables) -> Value:
            start = len(flow)
            value = evaluate(now)
            sources = self._take(start)
            if decides:
                self._deciding.extend(sources)
            if symbol:
                self._bind(symbol, sources)
            if sources or node in self._arguments:
                flow.append(sources)
            return value

        return grouped

    def read(self, node: t.Node, symbol: t.Symbol, indices: Sequence[t.Expression]) -> Evaluate:
        if symbol.role in ("input", "counter"):
            return super().read(node, symbol, indices)
        if symbol.role in ("let", "deferred") or has_list(symbol.type):
            return self._read_whole(symbol, super().read(node, symbol, indices))
        path = self.path(symbol, indices)
        if symbol.role == "param":
            return self._read_unknown(symbol, path)
        flow, is_cell = self.flow, len(indices) == len(shape(symbol.type))

        def followed(now: Variables) -> Value:
            start = len(flow)
            place = tuple(path(now))
            if held := self._held.get(symbol):
                paths = [place[:depth] for depth in range(len(place) + 1)] if is_cell else held
                flow.extend([held[key] for key in paths if key in held])
            if symbol.role == "var":
                return reduce(getitem, place, now[symbol])
            # Reading an output faults unless that cell has been assigned.
            self._deciding.extend(flow[start:])
            return settled(now, symbol, place, node.span)

        return followed

    def _read_whole(self, symbol: t.Symbol, read: Evaluate) -> Evaluate:
        def followed(now: Variables) -> Value:
            start = len(self.flow)
            if held := self._held.get(symbol):
                self.flow.append(held[()])
            value = read(now)
            if symbol.role == "output":
                self._deciding.extend(self.flow[start:])
            return value

        return followed

    def _read_unknown(self, symbol: t.Symbol, path: Callable[[Variables], list[int]]) -> Evaluate:
        def followed(now: Variables) -> Value:
            place = tuple(path(now))
            self.reads.append(part := (symbol, place))
            if part not in self.relevant.parts:
                self.flow.append(part)
            return reduce(getitem, place, now[symbol])

        return followed

    def assign(
        self, node: t.Node, symbol: t.Symbol, indices: Sequence[t.Expression], new: t.Expression
    ) -> Execute:
        if indices and has_list(symbol.type):
            store = super().assign(node, symbol, indices, new)
            return self._store_in_list(symbol, store, indexes_list(symbol.type, indices))
        value, path, flow = self.expression(new), self.path(symbol, indices), self.flow

        def whole(now: Variables) -> None:
            start = len(flow)
            now[symbol] = value(now)
            self._bind(symbol, self._take(start))

        def part(now: Variables) -> None:
            start = len(flow)
            stored, sources = value(now), self._take(start)
            place = tuple(path(now))
            now[symbol] = replaced(now[symbol], place, stored)
            if sources:
                self._held.setdefault(symbol, {})[place] = sources
            elif symbol in self._held:
                self._held[symbol].pop(place, None)
            if len(flow) > start:
                self._add(symbol, (), self._take(start))

        return part if indices else whole

    def _store_in_list(self, symbol: t.Symbol, store: Execute, checks_length: bool) -> Execute:
        def followed(now: Variables) -> None:
            start = len(self.flow)
            if checks_length:
                self._deciding.extend(self._held.get(symbol, {}).values())
            store(now)
            self._add(symbol, (), self._take(start))

        return followed

    def statement(self, node: t.Statement) -> Execute:
        self._prepare(node)
        run, flow = super().statement(node), self.flow
        if isinstance(node, t.Block | t.Declare | t.Assign | t.Perform | t.Hint):
            return run
        is_steering = steers(node)
        leaves = is_steering and self._function is not None and any(returns_in(node))

        def scoped(now: Variables) -> tuple[Value] | None:
            start = len(flow)
            returned = run(now)
            # Inner statements tidy up after themselves, so what is left is this one's own.
            if len(flow) > start and (sources := self._take(start)) and is_steering:
                self._spread(node, now, sources)
                if leaves:
                    self._leaving.append(sources)
            return returned

        return scoped

    def _spread(self, node: t.Node, now: Variables, sources: Sources) -> None:
        """Make all that `node` might assign depend on these sources."""
        if node not in self._targets:
            self._targets[node] = [
                (
                    write.symbol,
                    [*map(Interpreter().expression, self._risks.known_path(write, node))],
                )
                for write in self._risks.assignments(node)
            ]
        for symbol, indices in self._targets[node]:
            self._add(symbol, tuple([index(now) for index in indices]), sources)

    def call(self, node: t.Call) -> Evaluate:
        self._arguments.update(node.arguments)
        if node.function not in self.functions:
            caller, self._function = self._function, node.function
            self.functions[node.function] = self._body(node.function)
            self._function = caller
        return super().call(node)

    def _body(self, function: t.Function) -> Execute:
        run, flow = self.statement(function.body), self.flow

        def followed(now: Variables) -> tuple[Value] | None:
            # Each argument has left one list of sources.
            for parameter in reversed(function.parameters):
                self._bind(parameter, cast("Sources", flow.pop()))
            outer, self._leaving = self._leaving, []
            returned = run(now)
            sources, self._leaving = self._leaving, outer
            if sources:
                self._spread(function, now, sources)
                if function.returns is not None:
                    flow.append(sources)
            return returned

        return followed
