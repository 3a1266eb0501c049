"""The built-in pools, drawn in code so that every task runs with no download."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from terpy.data.drawn.glyphs import DIGITS, OPERATORS
from terpy.data.drawn.handwriting import handwrite
from terpy.data.drawn.photographs import photograph
from terpy.data.drawn.signs import SIGNS
from terpy.data.images import fit_picture
from terpy.data.pools import Pool, naming_pool, split_pool
from terpy.errors import DataError, unknown_name

__all__ = ["DRAWN", "drawn_pool"]

PER_CLASS = 600


@dataclass(frozen=True)
class Drawn:
    """A built-in source: its classes in order, and how to draw uint8 pictures of one of them."""

    classes: tuple[str, ...]
    draw: Callable[[str, np.random.Generator], np.ndarray]


DRAWN = {
    "drawn_signs": Drawn(tuple(SIGNS), lambda sign, rng: photograph(SIGNS[sign], PER_CLASS, rng)),
    "drawn_digits": Drawn(
        tuple(DIGITS), lambda digit, rng: handwrite(DIGITS[digit], PER_CLASS, rng)
    ),
    "drawn_operators": Drawn(
        tuple(OPERATORS), lambda operator, rng: handwrite(OPERATORS[operator], PER_CLASS, rng)
    ),
}


def drawn_pool(
    source: str, name: str, values: Sequence[str], first: int, shape: tuple[int, ...]
) -> Pool:
    """The built-in pool `source`, the same on every call. The other arguments are `read_pool`'s.

    A type with fewer values takes the first classes, except that digits keep their own values
    where they can: `int(1, 10)` takes the digits 1 to 9.

    >>> drawn_pool("drawn_digits", "bits", ["0", "1"], 0, (1, 14, 14)).images.shape
    (1200, 1, 14, 14)
    """
    with naming_pool(name):
        if source not in DRAWN:
            raise DataError(unknown_name("built-in pool", source, DRAWN))
        classes = DRAWN[source].classes
        if len(values) > len(classes):
            raise DataError(
                f"{source}() has {len(classes)} classes ({', '.join(classes)}), but the label type "
                f"has {len(values)} values; give your own images with --pool {name}=PATH"
            )
        numbers = [str(first + position) for position in range(len(values))]
        taken = numbers if set(numbers) <= set(classes) else classes[: len(values)]
        images = [_class_images(source, kind, tuple(shape)) for kind in taken]
        labels = np.repeat(np.arange(len(images), dtype=np.int64), len(images[0]))
        return split_pool(np.concatenate(images), labels, values)


@cache
def _class_images(source: str, kind: str, shape: tuple[int, ...]) -> np.ndarray:
    pictures = DRAWN[source].draw(kind, np.random.default_rng(list(f"{source} {kind}".encode())))
    return np.stack([fit_picture(Image.fromarray(picture), shape) for picture in pictures])
