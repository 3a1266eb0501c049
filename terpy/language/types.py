"""Types, and the values that they hold.

At run time a bool is 0 or 1, an enum member is its position, a real is a finite float, and an
array or a list is a tuple of its own length.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

Value = Any
"""An int, a float, a tensor's handle, None where nothing is assigned, or a tuple of values."""

MOST_LISTED = 64


@dataclass(frozen=True)
class Int:
    """The values of `range(low, high)`; or, if some are `listed`, only those."""

    low: int
    high: int
    boolean: bool = False
    listed: frozenset[int] | None = None

    @property
    def size(self) -> int:
        return self.high - self.low

    def possible(self) -> Sequence[int]:
        return range(self.low, self.high) if self.listed is None else sorted(self.listed)

    def within(self, low: int, high: int) -> bool:
        return low <= self.low and self.high <= high

    def meets(self, low: int, high: int) -> bool:
        if self.listed is None:
            return max(low, self.low) < min(high, self.high)
        return any(low <= value < high for value in self.listed)

    def __str__(self) -> str:
        if self.boolean:
            return "bool"
        return f"int({self.high})" if self.low == 0 else f"int({self.low}, {self.high})"


BOOL = Int(0, 2, boolean=True)


def int_of(values: Iterable[int], boolean: bool = False) -> Int:
    """The narrowest type that holds these values."""
    listed = frozenset(values)
    low, high = min(listed), max(listed) + 1
    gaps = len(listed) < high - low and len(listed) <= MOST_LISTED
    return Int(low, high, boolean, listed if gaps else None)


@dataclass(frozen=True)
class Enum:
    name: str
    members: tuple[str, ...]
    low = 0

    @property
    def high(self) -> int:
        return len(self.members)

    size = high

    def possible(self) -> Sequence[int]:
        return range(self.size)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Real:
    range: tuple[float, float] | None = None
    """Where draws and first guesses lie. It is no bound."""

    def __str__(self) -> str:
        return f"real({self.range[0]!r}, {self.range[1]!r})" if self.range else "real"


REAL = Real()


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"tensor({', '.join(map(str, self.shape))})"


@dataclass(frozen=True)
class Array:
    item: "Type"
    length: int
    key: Enum | None = None
    ragged: bool = False
    """Whether the length changes with a loop's variable; then `length` is the longest."""
    text: bool = False

    def __str__(self) -> str:
        sizes = (f"{'..' * isinstance(axis, List)}{axis.length}" for axis in axes(self))
        return f"{cell_type(self)}[{', '.join(sizes)}]"


@dataclass(frozen=True)
class List(Array):
    """Of up to `length` items. Its `shape` and `cell_count` are those of the longest."""


EMPTY = Array(Int(0, 1), 0)


@dataclass(frozen=True)
class Broken:
    """The type of an expression that already has an error. It raises no more."""


BROKEN = Broken()
Discrete = Int | Enum
Type = Int | Enum | Real | Tensor | Array | Broken


def cell_type(kind: Type) -> Type:
    return cell_type(kind.item) if isinstance(kind, Array) else kind


def discrete_cell(kind: Type) -> Discrete:
    cell = cell_type(kind)
    assert isinstance(cell, Discrete), kind
    return cell


def bit_count(kind: Discrete) -> int:
    return (kind.size - 1).bit_length()


def is_discrete(kind: Type) -> bool:
    return isinstance(cell_type(kind), Discrete)


def is_real(kind: Type) -> bool:
    return isinstance(cell_type(kind), Real)


def is_tensor(kind: Type) -> bool:
    return isinstance(cell_type(kind), Tensor)


def axes(kind: Type) -> tuple[Array, ...]:
    """Outermost first."""
    return (kind, *axes(kind.item)) if isinstance(kind, Array) else ()


def has_list(kind: Type) -> bool:
    return any(isinstance(axis, List) for axis in axes(kind))


def shape(kind: Type) -> tuple[int, ...]:
    return (kind.length, *shape(kind.item)) if isinstance(kind, Array) else ()


def full_shape(kind: Type) -> tuple[int, ...]:
    """The array's shape, and then its tensors'."""
    cell = cell_type(kind)
    return shape(kind) + (cell.shape if isinstance(cell, Tensor) else ())


def cell_count(kind: Type) -> int:
    return prod(shape(kind))


def cell_paths(kind: Type) -> Iterator[tuple[int, ...]]:
    return product(*map(range, shape(kind)))


def cell_name(name: str, path: Sequence[int]) -> str:
    return f"{name}[{', '.join(map(str, path))}]" if path else name


def join(first: Type, second: Type) -> Type | None:
    """The narrowest type that holds both, if there is one."""
    if first == second:
        return first
    if BROKEN in (first, second):
        return BROKEN
    if isinstance(first, Int) and isinstance(second, Int):
        boolean = first.boolean and second.boolean
        if all(kind.listed or kind.size <= MOST_LISTED for kind in (first, second)):
            return int_of([*first.possible(), *second.possible()], boolean)
        return Int(min(first.low, second.low), max(first.high, second.high), boolean)
    if isinstance(first, Int | Real) and isinstance(second, Int | Real):
        return REAL
    if isinstance(first, Array) and isinstance(second, Array):
        return _joined_arrays(first, second)
    return None


def _joined_arrays(first: Array, second: Array) -> Array | None:
    item = join_items(first, second)
    if item is None:
        return None
    length, text = max(first.length, second.length), first.text and second.text
    if isinstance(first, List) or isinstance(second, List):
        return List(item, length, text=text)
    ragged = first.ragged or second.ragged or first.length != second.length
    return Array(item, length, first.key if first.key == second.key else None, ragged, text)


def join_items(first: Array, second: Array) -> Type | None:
    if is_empty(first) or is_empty(second):
        return second.item if is_empty(first) else first.item
    return join(first.item, second.item)


def is_empty(kind: Type) -> bool:
    """Whether this is the type of `[]`, which goes with items of any type."""
    return isinstance(kind, Array) and (kind.item, kind.length) == (EMPTY.item, EMPTY.length)


Outline = tuple[int, bool, bool]


def outline(kind: Type) -> Outline:
    """Its count of axes, whether its cells are not ints, and whether they are reals.

    These are what `join` can add to an int or to `[]`, so a greater outline is a wider type.
    """
    return len(axes(kind)), not isinstance(cell_type(kind), Int), is_real(kind)


def is_fixed(kind: Array) -> bool:
    """Whether it always has `length` items."""
    return not (kind.ragged or isinstance(kind, List))


def is_ragged(kind: Type) -> bool:
    return isinstance(kind, Array) and (kind.ragged or is_ragged(kind.item))


def needs_conversion(given: Type, wanted: Type) -> bool:
    """Whether they differ in being real, or in which axes are lists and of what capacity."""

    def layout(kind: Type) -> tuple[bool, dict[int, int]]:
        lists = {at: axis.length for at, axis in enumerate(axes(kind)) if isinstance(axis, List)}
        return is_real(kind), lists

    return layout(given) != layout(wanted)


def flatten(value: Value) -> list[Value]:
    if not isinstance(value, tuple):
        return [value]
    if value and isinstance(value[0], tuple):
        return [cell for item in value for cell in flatten(item)]
    return list(value)


def nest(cells: Sequence[Value], lengths: Sequence[int]) -> Value:
    """The inverse of `flatten`."""
    for length in reversed(lengths):
        cells = [tuple(cells[start : start + length]) for start in range(0, len(cells), length)]
    return cells[0]


def filled(cell: Value, lengths: Sequence[int]) -> Value:
    for length in reversed(lengths):
        cell = (cell,) * length
    return cell


def unassigned(kind: Type) -> Value:
    """None in each cell of an array, and None for a list as a whole."""
    if isinstance(kind, Array) and not isinstance(kind, List):
        return (unassigned(kind.item),) * kind.length
    return None


def with_cell(kind: Type, cell: Type) -> Type:
    return replace(kind, item=with_cell(kind.item, cell)) if isinstance(kind, Array) else cell


def to_python(value: Value, kind: Type) -> Any:
    """A value as users see it: lists, bools, and enum members' names."""
    if value is None:
        return None
    if isinstance(kind, Array):
        if isinstance(kind.item, Int) and None not in value:
            return list(map(bool if kind.item.boolean else int, value))
        return [to_python(item, kind.item) for item in value]
    if isinstance(kind, Real):
        return float(value)
    if isinstance(kind, Enum):
        return kind.members[value]
    if isinstance(kind, Int):
        return bool(value) if kind.boolean else int(value)
    return str(kind)


def to_text(value: Value, kind: Type) -> str:
    """A value as it is written in source."""
    if isinstance(kind, Array) and value is not None:
        if kind.text:
            return "".join(map(chr, value))
        return f"[{', '.join(to_text(item, kind.item) for item in value)}]"
    shown = to_python(value, kind)
    return "_" if shown is None else str(shown).lower() if isinstance(shown, bool) else str(shown)
