"""Checking calls of the built-in functions."""

from itertools import product
from math import prod

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.annotations import Annotations
from terpy.language.checker.context import describe
from terpy.language.diagnostics import Span, mistake
from terpy.language.interpreter import Fault, Interpreter
from terpy.language.types import (
    BOOL,
    MOST_LISTED,
    Array,
    Enum,
    Int,
    cell_count,
    cell_type,
    int_of,
    shape,
)

MOST_RANGE_WORK = 10_000


def check_arity(node: s.Call, least: int, most: int | None = None) -> None:
    most, given = most or least, len(node.arguments)
    if node.keywords:
        raise mistake(node.keywords[0].span, f"'{node.name.text}' takes no named arguments")
    if not least <= given <= most:
        wanted = str(least) if most == least else f"at least {least}" if given < least else most
        noun = "argument" if str(wanted).endswith(" 1") or str(wanted) == "1" else "arguments"
        raise mistake(node.span, f"'{node.name.text}' takes {wanted} {noun}, not {given}")


class Builtins(Annotations):
    def builtin(self, node: s.Call) -> t.Expression:
        name, span = node.name.text, node.span
        if name in ("int", "tensor"):
            hint = "true and false are already 1 and 0; choose(...) makes an unknown of a type"
            raise mistake(span, "this is a type, not a value", hint)
        check_arity(node, 1, {"min": 1000, "max": 1000, "range": 3}.get(name))
        if name == "random":
            self.only_in("spec", span, "'random'")
            return t.Random(span, self.discrete_annotation(node.arguments[0], "a random value"))
        if name == "len" and self.is_type(node.arguments[0]):
            kind = self.annotation(node.arguments[0])
            if isinstance(kind, Enum):
                return expect.constant_of(span, kind.size, Int(0, 1))

        first, *others = arguments = [self.expression(argument) for argument in node.arguments]
        expect.sound(*arguments)
        match name:
            case "range":
                return self.range(span, arguments)
            case "abs":
                return self.apply(span, name, first)
            case "index":
                if not isinstance(first.type, Enum):
                    message = f"expected a member of an enum, found {describe(first.type)}"
                    raise mistake(first.span, message)
                if isinstance(first, t.Constant):
                    return expect.constant_of(span, first.literal, Int(0, 1))
                return t.Apply(span, Int(0, first.type.size), "same", (first,))
            case "len":
                return _length(span, first)
        return _reduction(span, name, self.array_of(span, arguments) if others else first)

    def range(self, span: Span, arguments: list[t.Expression]) -> t.Expression:
        step = expect.constant_integer(arguments[2], "a step") if len(arguments) == 3 else 1
        if step == 0:
            raise mistake(arguments[2].span, "a step cannot be 0")
        bounds = [expect.constant_of(span, 0, Int(0, 1)), *arguments[:2]][-2:]
        for bound in bounds:
            if not expect.is_unrolled(bound):
                hint = "loop to the largest bound, with an 'if' inside; or use 'while'"
                raise mistake(bound.span, "a bound of a range must be a constant", hint)
        first, stop = (
            bound if bound.uses else expect.constant(bound, "a bound") for bound in bounds
        )

        starts, stops = expect.integer(first), expect.integer(stop)
        low, high = (starts.low, stops.high - 1) if step > 0 else (stops.low + 1, starts.high)
        longest = max(0, -((low - high) // abs(step)))
        item = Int(low, max(high, low + 1))
        expect.array_type(span, Array(item, longest))
        lengths = _range_lengths(first, stop, step) or {0, longest}
        if starts.size == stops.size == 1 and 0 < longest <= MOST_LISTED:
            item = int_of(range(starts.low, stops.low, step))
        kind = Array(item, max(lengths), ragged=len(lengths) > 1)
        return t.Range(span, kind, (first, stop), step)


def _range_lengths(first: t.Expression, stop: t.Expression, step: int) -> set[int]:
    """Every length that a range can have, if there are few cases to try: `range(i, i + 3)`."""
    counters = [used for used in first.uses | stop.uses if isinstance(used, t.Symbol)]
    kinds = [counter.type for counter in counters if isinstance(counter.type, Int | Enum)]
    work = prod(kind.size for kind in kinds) * (first.steps + stop.steps)
    if len(kinds) < len(counters) or work > MOST_RANGE_WORK:
        return set()
    bounds = [Interpreter().expression(bound) for bound in (first, stop)]
    lengths = set()
    for values in product(*(kind.possible() for kind in kinds)):
        now = dict(zip(counters, values, strict=True))
        try:
            lengths.add(len(range(bounds[0](now), bounds[1](now), step)))
        except Fault:
            continue
    return lengths


def _length(span: Span, array: t.Expression) -> t.Expression:
    kind = expect.array(array)
    if kind.ragged:
        return t.Reduce(span, Int(0, kind.length + 1), "len", array)
    if _cannot_fault(array):
        return expect.constant_of(span, kind.length, Int(0, 1))
    return t.Reduce(span, int_of([kind.length]), "len", array)


def _cannot_fault(array: t.Expression) -> bool:
    if isinstance(array, t.Index) and _cannot_fault(array.array):
        return all(
            _cannot_fault(index) and isinstance(index.type, Int) and index.type.within(0, length)
            for index, length in zip(array.indices, shape(array.array.type), strict=False)
        )
    return isinstance(array, t.Constant | t.Read)


def _reduction(span: Span, name: str, array: t.Expression) -> t.Expression:
    whole = expect.array(array)
    cell = t.Constant(array.span, cell_type(whole), 0)
    kind = expect.integer(expect.condition(cell) if name in ("any", "all") else cell)
    if name == "sum":
        count = cell_count(whole)
        ends = [end * times for end in (kind.low, kind.high - 1) for times in (count, 0)]
        ends = ends if whole.ragged else ends[::2]
        kind = Int(min(ends), max(ends) + 1)
    return t.Reduce(span, BOOL if name in ("any", "all") else kind, name, array)
