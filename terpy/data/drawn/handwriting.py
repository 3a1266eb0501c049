"""Glyphs written by many hands: light ink on black, as in MNIST."""

from collections.abc import Sequence

import numpy as np

SIZE = 28
POINTS_A_SPAN = 10


def handwrite(styles: Sequence[str], count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` uint8 pictures `[count, 28, 28]` of a glyph, in an even mix of its styles."""
    each = -(-count // len(styles))
    pictures = np.concatenate([_write(style, each, rng) for style in styles])
    return rng.permutation(pictures)[:count]


def _write(style: str, count: int, rng: np.random.Generator) -> np.ndarray:
    strokes = [np.array([list(point) for point in s.split()], float) for s in style.split("|")]
    knots = _in_a_hand(np.concatenate(strokes) / 4.5 - 1, count, rng)
    ends = np.cumsum([len(stroke) for stroke in strokes])[:-1]
    paths = [_spline(stroke) for stroke in np.split(knots, ends, axis=1)]
    dots = np.concatenate([(path[:, 1:] + path[:, :-1]) / 2 for path in paths], 1)
    lengths = np.concatenate([np.linalg.norm(np.diff(path, axis=1), axis=-1) for path in paths], 1)
    return _ink(dots, lengths, rng)


def _in_a_hand(knots: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Knots in [-1, 1] as `count` writers would place them, in pixels."""
    waves = knots @ rng.normal(0, 1.5, (count, 2, 2)) + rng.uniform(0, 2 * np.pi, (count, 1, 2))
    bent = knots + 0.13 * np.sin(waves) + rng.normal(0, 0.05, (count, *knots.shape))
    stretch = np.eye(2) * rng.uniform((0.7, 0.85), (1.15, 1.05), (count, 1, 2))
    slant = rng.normal(0, ((0, 0.09), (0.15, 0)), (count, 2, 2))
    return np.asarray(9 * bent @ (stretch + slant) + rng.normal((SIZE - 1) / 2, 0.7, (count, 1, 2)))


def _spline(knots: np.ndarray) -> np.ndarray:
    """Points along the cubic Hermite curves through `[count, knots, 2]`."""
    t = np.linspace(0, 1, POINTS_A_SPAN, endpoint=False)[:, None]
    at, slope = knots[:, :, None], np.gradient(knots, axis=1)[:, :, None]
    spans = (
        at[:, :-1]
        + (at[:, 1:] - at[:, :-1]) * t**2 * (3 - 2 * t)
        + (slope[:, :-1] * (1 - t) - slope[:, 1:] * t) * t * (1 - t)
    )
    return np.concatenate([spans.reshape(len(knots), -1, 2), knots[:, -1:]], 1)


def _ink(dots: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Gaussian nib is separable, so all the dots of a picture are one matrix product."""
    count = len(dots)
    nib = rng.uniform(0.5, 1.15, (count, 1, 1))
    offsets = (np.arange(SIZE) - dots[..., None]) / nib[..., None]
    # The cap keeps the products clear of denormals, which are slow.
    spread = np.exp(-np.square(offsets, dtype=np.float32).clip(max=40) / 2)
    swing = np.linspace(0, rng.uniform(2, 9, count), dots.shape[1], axis=1)
    pressure = 1 + 0.3 * np.sin(swing + rng.uniform(0, 2 * np.pi, (count, 1)))
    flow = ((lengths * pressure)[..., None] / nib).astype(np.float32)
    ink = (spread[:, :, 1] * flow).transpose(0, 2, 1) @ spread[:, :, 0]
    grain = 1 + 0.1 * rng.standard_normal(ink.shape, np.float32)
    darkness = (0.8 * ink * grain - 0.25).clip(0, 1) * rng.uniform(0.8, 1, (count, 1, 1))
    return np.asarray(255 * darkness, np.uint8)
