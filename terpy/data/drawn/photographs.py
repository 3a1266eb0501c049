"""Street photographs of a sign: perspective, clutter, light, blur and sensor noise."""

from collections.abc import Callable

import numpy as np
from PIL import Image

SIZE = 32
FACE = 40
"""The side of a face before it is put in perspective: near its final size, to avoid aliasing."""
PIXELS = np.arange(SIZE, dtype=np.float32)


def photograph(
    paint: Callable[[float], Image.Image], count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` uint8 pictures `[count, 32, 32, 3]` of the face that `paint(boldness)` gives."""
    faces = [paint(boldness).resize((FACE, FACE)).convert("RGBa") for boldness in (0.75, 1, 1.25)]
    seen = [
        faces[face].transform(
            (SIZE, SIZE), Image.Transform.PERSPECTIVE, view.tolist(), Image.Resampling.BILINEAR
        )
        for face, view in zip(rng.integers(len(faces), size=count), _views(count, rng), strict=True)
    ]
    signs = np.ascontiguousarray(np.stack(seen).transpose(0, 3, 1, 2), np.float32) / 255
    colour, cover = signs[:, :3], signs[:, 3:]
    scene = colour * _uniform(rng, 0.6, 1.1, count) + (1 - cover) * _street(count, rng)
    exposed = _blur(scene * _light(count, rng), rng) + _uniform(rng, 0, 0.1, count)
    exposed += _uniform(rng, 0.003, 0.02, count) * rng.standard_normal(exposed.shape, np.float32)
    return np.asarray(255 * exposed.clip(0, 1), np.uint8).transpose(0, 2, 3, 1)


def _uniform(
    rng: np.random.Generator, low: float, high: float, count: int, channels: int = 1
) -> np.ndarray:
    """One number for each picture, or for each of its channels."""
    return rng.uniform(low, high, (count, channels, 1, 1)).astype(np.float32)


def _views(count: int, rng: np.random.Generator) -> np.ndarray:
    """The eight coefficients of each homography from a picture's pixels to the face's."""
    view = np.eye(3) + rng.normal(0, 0.07, (count, 3, 3))
    view[:, :2] *= rng.uniform(1.05, 1.45, (count, 1, 1))
    from_picture = np.array([[2 / SIZE, 0, -1], [0, 2 / SIZE, -1], [0, 0, 1]])
    to_face = np.array([[FACE / 2, 0, FACE / 2], [0, FACE / 2, FACE / 2], [0, 0, 1]])
    view = to_face @ view @ from_picture
    return np.asarray(view / view[:, 2:, 2:]).reshape(count, 9)[:, :8]


def _street(count: int, rng: np.random.Generator) -> np.ndarray:
    """Boxes of muted colours, for walls, poles and sky."""

    def colour() -> np.ndarray:
        return np.asarray(_uniform(rng, 0.05, 1, count) * _uniform(rng, 0.65, 1.1, count, 3))

    def band() -> np.ndarray:
        distance = np.abs(PIXELS - _uniform(rng, 0, SIZE, count))
        return np.asarray(distance < _uniform(rng, 1, 14, count))

    street = colour()
    for _ in range(5):
        street = np.where(band() & band().swapaxes(2, 3), colour(), street)
    return street


def _light(count: int, rng: np.random.Generator) -> np.ndarray:
    """Exposure from dusk to glare, a colour cast, and the edge of a shadow."""
    across, down = (_uniform(rng, -0.4, 0.4, count) * (PIXELS - SIZE / 2) for _ in range(2))
    edge = across + down.swapaxes(2, 3) + _uniform(rng, -3, 3, count)
    shadow = 1 + _uniform(rng, 0, 0.35, count) * np.tanh(edge)
    exposure = np.exp(_uniform(rng, -2, 0.5, count)) * _uniform(rng, 0.85, 1.15, count, 3)
    return np.asarray(exposure * shadow)


def _blur(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Gaussian with its own width along each axis, as from poor focus and motion."""

    def kernel() -> np.ndarray:
        distance = (PIXELS[:, None] - PIXELS) / _uniform(rng, 0.3, 1.2, len(scene))
        weights = np.exp(-np.square(distance).clip(max=40) / 2)
        return np.asarray(weights / weights.sum(-1, keepdims=True))

    return np.asarray(kernel() @ scene @ kernel().swapaxes(2, 3))
