"""The state of a run: its variables, what it may ask of the outside, and how it goes wrong."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from terpy.errors import TerpyError
from terpy.language import typed as t
from terpy.language.diagnostics import Span
from terpy.language.types import (
    Array,
    Int,
    Type,
    Value,
    axes,
    cell_name,
    cell_type,
    flatten,
    is_fixed,
    is_tensor,
    unassigned,
)

Variables = dict[Any, Value]
Evaluate = Callable[[Variables], Value]
Execute = Callable[[Variables], tuple[Value] | None]
"""Gives what a `return` returned, in a tuple; or None to go on."""

RANDOM = "random on line"
"""How the purpose of a `random` starts. That of an input's cell is its name."""


class Fault(TerpyError):  # noqa: N818
    """A run went wrong."""

    def __init__(self, span: Span, reason: str) -> None:
        super().__init__(span, reason)
        self.span = span
        self.reason = reason

    def __str__(self) -> str:
        return f"line {self.span.line} of {self.span.source.name}: {self.reason}"


class Unmet(Fault):
    """A `require` failed. In a spec, that rejects the draw."""


@dataclass
class World:
    """What a run may ask of the outside. Each kind of block needs only some of it."""

    perceive: Callable[..., Value] | None = None
    """Takes a network, and then the number of each of its tensors."""
    random: Callable[..., Value] | None = None
    """Takes the type of a cell and a text that says what it is for, and gives a value."""
    draw: Callable[[t.Pool, int], Value] | None = None
    print: Callable[[str], None] | None = None


def start(program: t.Program, values: Mapping[t.Symbol, Value], world: World) -> Variables:
    """The variables at the start of a run: the given values, with the outputs unassigned."""
    variables: Variables = {output: unassigned(output.type) for output in program.outputs}
    return {**variables, **values, World: world}


def replaced(array: Value, path: Sequence[int], value: Value) -> Value:
    """A copy of a nested tuple with the item at `path` changed."""
    if not path:
        return value
    items = list(array)
    items[path[0]] = replaced(items[path[0]], path[1:], value)
    return tuple(items)


def settled(now: Variables, symbol: t.Symbol, path: Sequence[int], span: Span) -> Value:
    """Part of an output, which must be assigned; or of a spec's input, which is drawn if not."""
    value = now[symbol]
    for position in path:
        value = value[position]
    if value is None:
        value = _drawn(now, symbol, path, span)
    if isinstance(value, tuple) and None in flatten(value):
        return tuple([settled(now, symbol, [*path, item], span) for item in range(len(value))])
    return value


def items_at(now: Variables, symbol: t.Symbol, path: Sequence[int], span: Span) -> Value:
    """A list in a variable. Its length is settled, but its items need not be."""
    value = reduce(getitem, path, now[symbol])
    return _drawn(now, symbol, path, span) if value is None else value


def _drawn(now: Variables, symbol: t.Symbol, path: Sequence[int], span: Span) -> Value:
    """Draw an unassigned cell of a spec's input; or the length of a list, but not its items."""
    name, inner = cell_name(symbol.name, path), axes(symbol.type)[len(path) :]
    if symbol.role == "output" or is_tensor(symbol.type):
        raise Fault(span, f"{name} was never assigned")
    if inner:
        value = (unassigned(inner[0].item),) * _random_length(inner[0], f"len({name})", now[World])
    else:
        value = random_value(cell_type(symbol.type), name, now[World])
    now[symbol] = replaced(now[symbol], path, value)
    return value


def random_value(kind: Type, purpose: str, world: World) -> Value:
    if isinstance(kind, Array):
        length = _random_length(kind, purpose, world)
        return tuple([random_value(kind.item, purpose, world) for _ in range(length)])
    assert world.random
    return world.random(kind, purpose)


def _random_length(kind: Array, purpose: str, world: World) -> Value:
    return kind.length if is_fixed(kind) else random_value(Int(0, kind.length + 1), purpose, world)
