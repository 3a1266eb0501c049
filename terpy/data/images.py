"""Images as tensors: bytes come channels-last and are scaled to [0, 1]; floats pass unchanged."""

import struct
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from terpy.errors import DataError
from terpy.language.types import Tensor

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
"""Pillow's mode for each number of channels."""

DEPTHS = (8, 12, 16, 24, 32)
"""The bits that deep greys may use. Their files seldom say."""

UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What undoes each EXIF orientation."""


def as_tensor_layout(array: np.ndarray, shape: tuple[int, ...], what: str) -> np.ndarray:
    """`array` as `[..., *shape]`: uint8 if it came as uint8, and float32 otherwise.

    >>> as_tensor_layout(np.zeros((7, 4, 5, 3), np.uint8), (3, 4, 5), "photos").shape
    (7, 3, 4, 5)
    """
    if array.dtype.kind not in "biuf":
        raise DataError(f"{what} must hold numbers only")
    if array.dtype != np.uint8:
        with np.errstate(over="ignore"):
            array = array.astype(np.float32, copy=False)
        if not np.isfinite(array).all():
            raise DataError(f"{what} must be finite, but there is a NaN or an infinity")
    channels_last = array.dtype == np.uint8 and len(shape) == 3
    expected = (*shape[1:], shape[0]) if channels_last else shape
    if array.shape[array.ndim - len(shape) :] == expected:
        return np.ascontiguousarray(np.moveaxis(array, -1, -3)) if channels_last else array
    if channels_last and shape[0] == 1 and array.shape[-2:] == shape[1:]:
        return np.expand_dims(array, -3)
    raise DataError(
        f"{what} has shape {array.shape}, but {Tensor(shape)} needs one that ends in "
        f"{expected}" + (", since uint8 images are channels-last" if channels_last else "")
    )


def to_float(array: np.ndarray) -> np.ndarray:
    """The float32 values that a network sees.

    >>> to_float(np.array([0, 255], np.uint8))
    array([0., 1.], dtype=float32)
    """
    if array.dtype == np.uint8:
        return np.asarray(np.divide(array, 255, dtype=np.float32))
    return array.astype(np.float32, copy=False)


def read_picture(path: Path, shape: tuple[int, ...], peak: float = 0) -> np.ndarray:
    """`peak` is the `brightest` of the pictures that must share a scale with this one."""
    with _opened(path) as picture:
        return fit_picture(picture, shape, peak)


def brightest(paths: Iterable[Path]) -> float:
    """The highest level in those pictures that have more than 8 bits of grey."""
    peak = 0.0
    for path in paths:
        # Reading a picture is what reports its damage.
        with suppress(DataError), _opened(path) as picture:
            if _is_deep(picture):
                peak = max(peak, float(_levels(picture).max()))
    return peak


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        # Pillow warns of each damaged tag that it skips.
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            Image.open(path) as picture,
        ):
            yield picture
    except DataError:
        raise
    except (OSError, SyntaxError, ValueError, struct.error, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"cannot read the picture {path} ({reason})") from None


def fit_picture(picture: Image.Image, shape: tuple[int, ...], peak: float = 0) -> np.ndarray:
    """Any picture, turned upright and resized, as uint8 of the tensor shape `shape`."""
    channels = shape[0] if len(shape) == 3 else 1
    if len(shape) not in (2, 3) or channels not in MODES:
        raise DataError(
            f"pictures cannot fill {Tensor(shape)}; "
            "declare tensor(channels, height, width), with 1 to 4 channels"
        )
    picture = _eight_bit(_upright(picture), peak)
    if picture.has_transparency_data and "A" not in MODES[channels]:
        # On grey, both dark and light strokes stay visible.
        ground = Image.new("RGBA", picture.size, "grey")
        picture = Image.alpha_composite(ground, picture.convert("RGBA"))
    resized = picture.convert(MODES[channels]).resize(
        (shape[-1], shape[-2]), Image.Resampling.BILINEAR
    )
    return np.atleast_3d(np.asarray(resized)).transpose(2, 0, 1).reshape(shape)


def _upright(picture: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes the other tags back, and fails on a malformed one."""
    # Loading turns a TIFF, and drops its tag.
    picture.load()
    try:
        turn = UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except IndexError:  # The tag has no value.
        return picture
    return picture if turn is None else picture.transpose(turn)


def _is_deep(picture: Image.Image) -> bool:
    return picture.mode[0] in "IF"


def _levels(picture: Image.Image) -> np.ndarray:
    return np.asarray(np.nan_to_num(np.asarray(picture, float), posinf=0, neginf=0))


def _eight_bit(picture: Image.Image, peak: float) -> Image.Image:
    """Pillow's own conversion clips deep greys at 255, where they need scaling."""
    if not _is_deep(picture):
        return picture
    levels = _levels(picture)
    peak = max(peak, levels.max())
    # Filters leave floats a little over white, so only twice that means another scale.
    if picture.mode == "F":
        whites = [1, *(2**bits - 1 for bits in DEPTHS)]
        white = next((white for white in whites if peak < 2 * white), peak)
    else:
        white = next((2**bits - 1 for bits in DEPTHS if peak < 2**bits), peak)
    return Image.fromarray((levels * (255 / white)).round().clip(0, 255).astype(np.uint8))
