"""Checking types as written, and values on their way into them."""

from math import prod

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.context import AlreadyReportedError, describe
from terpy.language.checker.expressions import Expressions
from terpy.language.diagnostics import mistake, too_large
from terpy.language.types import (
    BROKEN,
    Array,
    Discrete,
    Enum,
    Int,
    Tensor,
    Type,
    cell_type,
    flatten,
    is_ragged,
    shape,
)

TYPE_FORMS = "a type is int(N), int(LO, HI), bool, an enum, tensor(...) or an array T[N]"


class Annotations(Expressions):
    def is_type(self, node: s.Expression) -> bool:
        match node:
            case s.Name(text):
                return isinstance(self.scope.get(text), Discrete | Tensor | Array)
            case s.Call(s.Name("int" | "tensor" as text)):
                return text not in self.scope
            case s.Index(array):
                return self.is_type(array)
        return False

    def annotation(self, node: s.Expression) -> Type:
        """The type that is written; after reporting any mistake in it, the broken one."""
        with self.recovering():
            return self._annotation(node)
        return BROKEN

    def discrete_annotation(self, node: s.Expression, what: str) -> Type:
        kind = self.annotation(node)
        if isinstance(cell_type(kind), Tensor):
            self.report(mistake(node.span, f"{what} cannot be a tensor", "only networks read them"))
            return BROKEN
        return kind

    def _annotation(self, node: s.Expression) -> Type:
        match node:
            case s.Name("int") if "int" not in self.scope:
                raise mistake(node.span, "'int' needs its range", "int(8) holds 0 to 7")
            case s.Name() if isinstance(meaning := self.lookup(node), Type):
                return meaning
            case s.Call(s.Name("int"), arguments, ()) if len(arguments) in (1, 2):
                bounds = [self.size(argument, "a bound of a type", None) for argument in arguments]
                low, high = [0, *bounds][-2:]
                if low >= high:
                    raise mistake(node.span, "this type has no values", "its end is left out")
                return Int(low, high)
            case s.Call(s.Name("tensor"), arguments, ()) if arguments:
                lengths = tuple(self.size(argument, "a tensor's size") for argument in arguments)
                if prod(lengths) > limits.TENSOR_FLOATS:
                    message = f"a tensor may have at most {limits.TENSOR_FLOATS:,} floats"
                    raise too_large(node.span, message)
                return Tensor(lengths)
            case s.Index(item, dimensions):
                kind = self.annotation(item)
                for dimension in reversed(dimensions):
                    kind = expect.array_type(node.span, self._array(kind, dimension))
                return BROKEN if cell_type(kind) == BROKEN else kind
        raise mistake(node.span, "this is not a type", TYPE_FORMS)

    def _array(self, item: Type, dimension: s.Expression) -> Array:
        if not self.is_type(dimension):
            return Array(item, self.size(dimension, "an array's length"))
        key = self.annotation(dimension)
        if key == BROKEN:
            raise AlreadyReportedError
        if not isinstance(key, Discrete) or key.low != 0:
            hint = "use a length, an enum or an int type that starts at 0"
            raise mistake(dimension.span, f"{key} cannot be a dimension", hint)
        return Array(item, key.size, key if isinstance(key, Enum) else None)

    def size(self, node: s.Expression, what: str, least: int | None = 1) -> int:
        value = expect.constant_integer(self.expression(node), what)
        if least is not None and value < least:
            raise mistake(node.span, f"{what} must be at least {least}, not {value}")
        return value

    def fit(self, value: t.Expression, kind: Type, target: str) -> t.Expression:
        """`value` as stored in something of type `kind`, whose name is `target`."""
        expect.sound(value)
        if kind == BROKEN:
            raise AlreadyReportedError
        given, wanted = cell_type(value.type), cell_type(kind)
        numbers = isinstance(given, Int) and isinstance(wanted, Int)
        same_shape = shape(value.type) in ((), shape(kind)) and not is_ragged(value.type)
        if not same_shape or not (numbers or given == wanted):
            hint = "index(...) gives a member's position" if isinstance(given, Enum) else ""
            hint = (
                f"its members are {', '.join(wanted.members)}" if isinstance(wanted, Enum) else hint
            )
            message = f"{target} is {kind}, but this is {describe(value.type)}"
            raise mistake(value.span, message, hint if same_shape else "the shapes must match")

        checked = False
        if isinstance(given, Int) and isinstance(wanted, Int):
            checked = not given.within(wanted.low, wanted.high)
            if checked and any(not cell.meets(wanted.low, wanted.high) for cell in _cells(value)):
                hint = f"it holds {wanted.low} to {wanted.high - 1}; nothing wraps unless you use %"
                self.evident_fault(value.span, f"this never fits {target}, which is {kind}", hint)
        fill = () if shape(value.type) else shape(kind)
        return t.Fit(value.span, kind, value, target, checked, fill) if checked or fill else value


def _cells(value: t.Expression) -> list[Int]:
    """What is known of each cell of a number or an array of numbers."""
    if isinstance(value, t.Constant):
        return [Int(cell, cell + 1) for cell in set(flatten(value.literal))]
    if isinstance(value, t.ArrayOf):
        return [cell for item in value.items for cell in _cells(item)]
    kind = cell_type(value.type)
    return [kind] if isinstance(kind, Int) else []
