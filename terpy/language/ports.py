"""Inputs and outputs as plain arrays, which is how examples, circuits and modules hold lists.

A list is its length and its padded cells. With `xs: int(9)[2, ..4]`, there are two *fields*:
`len(xs[])`, an `int(5)[2]`, and then `xs`, an `int(9)[2, 4]`.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from terpy.language.types import Array, Int, List, Type, Value, axes, cell_type, filled, shape


class Field(NamedTuple):
    name: str
    type: Type
    """With no list in it."""


def fields(name: str, kind: Type) -> list[Field]:
    """The lengths along each axis that is a list, outermost first, and then the cells."""
    outer = axes(kind)
    lengths = [
        Field(f"len({name}{'[]' * depth})", _plain(Int(0, axis.length + 1), outer[:depth]))
        for depth, axis in enumerate(outer)
        if isinstance(axis, List)
    ]
    return [*lengths, Field(name, _plain(cell_type(kind), outer) if lengths else kind)]


def padded(value: Value, kind: Type) -> list[Value]:
    """The value of each field, with None wherever there is no item.

    >>> padded(((7,), ()), Array(List(Int(0, 9), 2), 2))
    [(1, 0), ((7, None), (None, None))]
    """
    if not isinstance(kind, Array):
        return [value]
    if value is None:
        return [filled(None, shape(field.type)) for field in fields("", kind)]
    lengths, missing = [len(value)] * isinstance(kind, List), kind.length - len(value)
    if not isinstance(kind.item, Array):
        return [*lengths, (*value, *[None] * missing)]
    items = [padded(item, kind.item) for item in value] + [padded(None, kind.item)] * missing
    return [*lengths, *zip(*items, strict=True)]


def unpadded(parts: Sequence[Value], kind: Type) -> Value:
    """The inverse of `padded`. A list whose length is None is None."""
    if not isinstance(kind, Array):
        return parts[0]
    length, parts = (parts[0], parts[1:]) if isinstance(kind, List) else (kind.length, parts)
    if length is None:
        return None
    if not isinstance(kind.item, Array):
        return tuple(parts[0][:length])
    return tuple(unpadded([part[at] for part in parts], kind.item) for at in range(length))


def _plain(cell: Type, outer: Sequence[Array]) -> Type:
    return reduce(lambda item, axis: Array(item, axis.length, axis.key), reversed(outer), cell)
