"""Labelled images that a spec draws from, and the files that they are read from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

import numpy as np

from terpy.data.images import as_tensor_layout, brightest, read_picture
from terpy.data.npz import load_arrays
from terpy.errors import DataError, unknown_name
from terpy.files import composed, without_leading_zeros
from terpy.language.types import Tensor
from terpy.runtime.overhead import uncharged

ALIKE = 0.85
"""Above this similarity a label may be a misspelt value: `cats` for `cat`, but not `car`."""

HELD_OUT_EVERY = 5
PICTURE_SUFFIXES = {
    f".{suffix}"
    for suffix in ("png", "jpg", "jpeg", "bmp", "gif", "tif", "tiff", "webp", "ppm", "pgm", "pbm")
}


@dataclass(frozen=True, eq=False)
class Pool:
    """Images in tensor layout, each with its label's position in the label type and its split."""

    images: np.ndarray
    labels: np.ndarray
    is_test: np.ndarray

    def draw(self, labels: np.ndarray, rng: np.random.Generator, held_out: bool) -> np.ndarray:
        """For each of `labels`, the row of a random image with that label, from one split."""
        rows, starts, counts = self._groups
        group = 2 * np.asarray(labels, np.int64) + held_out
        return np.asarray(rows[starts[group] + rng.integers(counts[group])])

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows in order of label and split, and where each such group starts, and its size."""
        group = 2 * self.labels + self.is_test
        counts = np.bincount(group)
        return np.argsort(group, kind="stable"), counts.cumsum() - counts, counts


def read_pool(
    path: Path, name: str, values: Sequence[str], first: int, shape: tuple[int, ...]
) -> Pool:
    """The pool in an `.npz` file, or in a folder with a subfolder of pictures for each value.

    `values` are the label type's values as text, and `first` is the integer that the first of them
    stands for.
    """
    with naming_pool(name), uncharged():
        if path.is_dir():
            return _read_folder(path, values, first, shape)
        images, labels, is_test = _read_npz(path, shape)
        positions = _positions(labels, values, first)
        kept = positions >= 0 if positions.min(initial=0) < 0 else slice(None)
        is_test = None if is_test is None else is_test[kept]
        return split_pool(images[kept], positions[kept], values, is_test)


@contextmanager
def naming_pool(name: str) -> Iterator[None]:
    """Put the pool's name in front of the message of any `DataError`."""
    try:
        yield
    except DataError as error:
        raise DataError(f"pool '{name}': {error}") from None


def split_pool(
    images: np.ndarray, labels: np.ndarray, values: Sequence[str], is_test: np.ndarray | None = None
) -> Pool:
    """A pool with every value in both splits. By default each class holds out every fifth image."""
    if is_test is None:
        is_test = np.zeros(len(labels), bool)
        for label in np.unique(labels):
            is_test[np.flatnonzero(labels == label)[::HELD_OUT_EVERY]] = True
    splits = {"": labels, "training ": labels[~is_test], "held-out ": labels[is_test]}
    for split, present in splits.items():
        missing = np.flatnonzero(np.bincount(present, minlength=len(values)) == 0)
        if len(missing):
            listed = ", ".join(values[position] for position in missing[:10])
            raise DataError(
                f"there is no {split}image of {listed}{', ...' * (len(missing) > 10)}; "
                "each value needs at least one to train on and one to hold out"
            )
    return Pool(images, labels, is_test)


PoolArrays = tuple[np.ndarray, np.ndarray, np.ndarray | None]
"""Images, their labels as written, and which are held out if the source says."""


def _read_npz(path: Path, shape: tuple[int, ...]) -> PoolArrays:
    arrays = load_arrays(path)
    for key in ("images", "labels"):
        if key not in arrays:
            raise DataError(f"in {path}, {unknown_name('array', key, arrays)}")
    images = as_tensor_layout(arrays["images"], shape, f"'images' in {path}")
    if images.ndim != len(shape) + 1:
        raise DataError(
            f"'images' in {path} has shape {arrays['images'].shape}, "
            f"which is not a list of images for {Tensor(shape)}"
        )
    for key in ("labels", "is_test"):
        if key in arrays and arrays[key].shape not in ((len(images),), (len(images), 1)):
            raise DataError(
                f"'{key}' in {path} has shape {arrays[key].shape}, "
                f"but needs one entry for each of the {len(images)} images"
            )
    is_test = arrays.get("is_test")
    if is_test is not None:
        if is_test.dtype.kind not in "biuf" or not np.isin(is_test, (0, 1)).all():
            raise DataError(f"'is_test' in {path} must hold only true and false")
        is_test = is_test.ravel().astype(bool)
    return images, arrays["labels"].ravel(), is_test


def picture_files(path: Path) -> list[Path]:
    """The files that a pool's folder holds, relative to it."""
    found = (file.relative_to(path) for file in _pictures_under(path, frozenset()))
    return sorted(file for file in found if len(file.parts) > 1)


def _pictures_under(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Links are followed, unless they lead back to a folder above."""
    if (real := folder.resolve()) in above:
        return
    for entry in folder.glob("*"):
        # Archivers and editors leave hidden copies that have a picture's suffix.
        if entry.name.startswith((".", "__")):
            continue
        if entry.is_dir():
            yield from _pictures_under(entry, above | {real})
        elif entry.suffix.lower() in PICTURE_SUFFIXES and entry.is_file():
            yield entry


def _read_folder(path: Path, values: Sequence[str], first: int, shape: tuple[int, ...]) -> Pool:
    if not (files := picture_files(path)):
        raise DataError(f"{path} has no subfolder with pictures; it needs one for each value")
    positions = _positions(np.array([file.parts[0] for file in files]), values, first)
    paths = [path / file for file, position in zip(files, positions, strict=True) if position >= 0]
    peak = brightest(paths)
    images = np.stack([read_picture(each, shape, peak) for each in paths])
    return split_pool(images, positions[positions >= 0], values)


def _positions(labels: np.ndarray, values: Sequence[str], first: int) -> np.ndarray:
    """Each label's position in the type. Numbers are read all as values or all as positions.

    If every value is there by name, the labels of further classes give -1.
    """
    distinct, inverse = np.unique(labels, return_inverse=True)
    texts = [_label_text(label) for label in distinct.tolist()]
    by_position = {str(position): position for position in range(len(values))}
    by_value = {str(first + position): position for position in range(len(values))}
    by_value |= {value.casefold(): position for position, value in enumerate(values)}
    by_value |= {value: position for position, value in enumerate(values)}
    for reading in (by_value, by_position):
        found = [reading.get(text, reading.get(text.casefold())) for text in texts]
        if None not in found:
            return np.array(found, np.int64)[inverse]
    by_name = {value.casefold(): position for position, value in enumerate(values)}
    named = [by_name.get(text.casefold(), -1) for text in texts]
    is_whole = distinct.dtype.kind != "f" or (distinct % 1 == 0).all()
    if is_whole and set(named) >= set(range(len(values))):
        further = (text for text, position in zip(texts, named, strict=True) if position < 0)
        stray = next((t for t in further if any(_may_misspell(t, v) for v in values)), None)
        if stray is None:
            return np.array(named, np.int64)[inverse]
    else:
        stray = next(text for text in texts if not {text, text.casefold()} & by_value.keys())
    raise DataError(f"a label is outside its type: {unknown_name('value', stray, values)}")


def _may_misspell(label: str, value: str) -> bool:
    """`cats` may be `cat` and `1b` may be `1`, but `max_50` is not `max_30`."""
    label, value = label.casefold(), value.casefold()
    if [*filter(str.isdecimal, label)] != [*filter(str.isdecimal, value)]:
        return False
    if value.isdecimal():
        return label != f"-{value}"
    return sorted(label) == sorted(value) or SequenceMatcher(None, label, value).ratio() > ALIKE


def _label_text(label: object) -> str:
    """One spelling for 7, 7.0, b"7" and "00007"."""
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    if isinstance(label, int | float) and float(label).is_integer():
        return str(int(label))
    return without_leading_zeros(composed(text.strip()))
