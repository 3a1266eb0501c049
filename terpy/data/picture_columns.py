"""Tensor inputs that examples give as the paths of pictures."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.data.images import brightest, read_picture
from terpy.errors import DataError
from terpy.language import typed as t
from terpy.language.types import Tensor, cell_name, cell_type, full_shape, shape


def named_pictures(column: Any, port: t.Symbol) -> Iterator[str | PathLike[str]]:
    """The paths in a column, which has them in place of whole tensors."""

    def paths(value: Any, depth: int) -> Iterator[str | PathLike[str]]:
        if isinstance(value, str | PathLike):
            yield value
        elif depth and _is_row(value):
            for part in value:
                yield from paths(part, depth - 1)

    if isinstance(cell_type(port.type), Tensor):
        yield from paths(column, 1 + len(shape(port.type)))


def read_pictures(
    column: Sequence[Any], port: t.Symbol, folder: Path, place: Callable[[int], str]
) -> NDArray[np.uint8]:
    """Paths are relative to `folder`. `place` says where the n-th example is."""
    kind = cell_type(port.type)
    assert isinstance(kind, Tensor)
    peak = brightest({folder / path for path in named_pictures(column, port)})
    read = cache(lambda path: read_picture(folder / path, kind.shape, peak))
    pictures = np.empty((len(column), *full_shape(port.type)), np.uint8)
    for row, value in enumerate(column):
        try:
            for cell, path in _cells(value, port, ()):
                pictures[row, *cell] = read(fspath(path))
        except DataError as error:
            raise DataError(f"{place(row)}: {error}") from None
    return pictures


def _cells(
    value: Any, port: t.Symbol, cell: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...], str | PathLike[str]]]:
    lengths, name = shape(port.type)[len(cell) :], cell_name(port.name, cell)
    if not lengths:
        if not (isinstance(value, str | PathLike) and str(value)):
            raise DataError(f"{name} needs the path of a picture, since others are given so")
        yield cell, value
        return
    if not _is_row(value) or len(value) != lengths[0]:
        raise DataError(f"{name} needs a list of {lengths[0]}, with a path for each picture")
    for position, part in enumerate(value):
        yield from _cells(part, port, (*cell, position))


def _is_row(value: Any) -> bool:
    """Whether it is a sequence that could hold paths."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0 and value.dtype.kind in "UO"
    return isinstance(value, list | tuple)
