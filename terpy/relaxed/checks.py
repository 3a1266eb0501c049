"""Checking what a module is given for one input or output."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from terpy.circuit.digits import Digits
from terpy.data.columns import has_mask
from terpy.data.examples import UNOBSERVED
from terpy.data.images import as_tensor_layout, to_float
from terpy.data.raw_columns import refuse_rounded
from terpy.errors import DataError
from terpy.language import typed as t
from terpy.language import types
from terpy.language.types import BOOL, Discrete, discrete_cell, shape
from terpy.language.values import LEAST_ROUNDED, cell_from_python
from terpy.relaxed.networks import to_numpy

ROUNDING = 0.02
"""How far probabilities may be off. That allows for bfloat16, and for 0.33 as a third."""
NUDGE = 1e-6
"""`torch.autograd.gradcheck`'s step. A probability no further below 0 is left as it is."""
SUMMED = 1e-5
"""Rows that sum to 1 within this are as a softmax leaves them. Others are rescaled."""


def unmasked(value: Any, port: t.Symbol) -> Any:
    """With NaN or None for each masked cell. Torch would read what is under the mask."""
    if types.is_tensor(port.type) or not has_mask(value, len(shape(port.type)) + 1):
        return value
    if not isinstance(value, np.ma.MaskedArray):
        return [unmasked(item, port) for item in value]
    if not value.mask.any():
        return value.data[()]
    kind = value.dtype.kind
    fits_floats = kind in "bf" or (
        kind in "iu" and abs(value.filled(0) * 1.0).max() < LEAST_ROUNDED
    )
    cells = value.data.astype(float if fits_floats else object)
    cells[value.mask] = np.nan if fits_floats else None
    return cells[()]


def as_tensor(value: Any, port: t.Symbol) -> Tensor:
    try:
        if types.is_real(port.type) and not isinstance(value, Tensor):
            # Torch would round Python's floats to float32, and knows no None.
            array = np.array(value)
            value = array.astype(float, casting="unsafe" if array.dtype == object else "same_kind")
        tensor = torch.as_tensor(value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        raise DataError(f"'{port.name}' must be a tensor of numbers") from None
    require_rows(len(tensor) if tensor.ndim else 1, port)
    return tensor


def require_rows(count: int, port: t.Symbol) -> None:
    if not count:
        raise DataError(f"the batch needs one row for each example, and '{port.name}' has none")


def reals(tensor: Tensor, port: t.Symbol) -> Tensor:
    """In an output, NaN is unobserved."""
    if tensor.ndim == 0 or tensor.shape[1:] != shape(port.type):
        raise wrong_shape(tensor, port, batch_of(shape(port.type)))
    bad = tensor.isinf() if port.role == "output" else ~tensor.isfinite()
    if (bad := bad | tensor.is_complex()).any():
        raise DataError(f"{port.name} is a real, and cannot be {tensor[bad][0].item()}")
    return tensor.double()


def floats(tensor: Tensor, port: t.Symbol, kind: types.Tensor) -> Tensor:
    if tensor.dtype == torch.uint8:
        pixels = as_tensor_layout(tensor.cpu().numpy(), kind.shape, f"'{port.name}'")
        tensor = torch.from_numpy(to_float(pixels))
    if tensor.ndim == 0 or tensor.shape[1:] != types.full_shape(port.type):
        raise wrong_shape(tensor, port, batch_of(types.full_shape(port.type)))
    return tensor


def positions(values: NDArray[Any], port: t.Symbol, kind: Discrete) -> NDArray[np.int64]:
    known = ~np.isnan(values)
    if kind.low >= 0:
        known &= values != UNOBSERVED
    with np.errstate(invalid="ignore"):
        whole = values.real.astype(np.int64)
    good = (whole == values) & (whole >= kind.low) & (whole < kind.high)
    bad = ~good & known if port.role == "output" else ~good
    if bad.any():
        raise DataError(f"{port.name} is {kind}, and cannot be {values[bad][0].item()}")
    return np.where(good, whole - kind.low, UNOBSERVED)


def wide_positions(value: Any, port: t.Symbol) -> NDArray[Any] | None:
    """As `positions`, for values that may not fit a tensor. None unless it has their shape."""
    if not isinstance(value, Tensor | np.ndarray):
        with suppress(TypeError, ValueError, RuntimeError):
            value = np.array(value, object)
    lengths, kind = getattr(value, "shape", ()), discrete_cell(port.type)
    if not lengths or not lengths[0] or lengths[1:] != shape(port.type):
        return None
    values = to_numpy(value) if isinstance(value, Tensor) else value
    refuse_rounded(values, port.name)

    def position(cell: Any) -> int:
        if hasattr(cell, "tolist"):
            refuse_rounded(cell, port.name)
            cell = cell.tolist()
        is_blank = cell is None or cell != cell or (cell == UNOBSERVED and kind.low >= 0)
        if is_blank and port.role == "output":
            return UNOBSERVED
        return cell_from_python(cell, kind, port.name) - kind.low

    return np.array(list(map(position, values.ravel().tolist())), object).reshape(lengths)


def bits(tensor: Tensor, port: t.Symbol, digits: Digits) -> NDArray[np.int64]:
    """`[batch, digits]`. Any one bit of an output may be unobserved."""
    given = positions(to_numpy(tensor), replace(port, name=f"a bit of {port.name}"), BOOL)
    given = given.reshape(len(given), -1)
    least = given.clip(0)
    if (digits.split(digits.join(least)) != least).any():
        raise DataError(f"{port.name} is {discrete_cell(port.type)}, and its bits are past the end")
    return given


def probabilities(tensor: Tensor, port: t.Symbol) -> Tensor:
    """Checked with one wait for the device. An output's cell may be all 0, and so unobserved."""
    plain = tensor.detach().float()
    # Over a short last axis, a product is several times as fast as `sum`.
    sums = plain.flatten(0, -2).mv(plain.new_ones(plain.shape[-1]))
    errors = (sums - 1).abs_()
    if port.role == "output":
        errors = errors.where(sums != 0, 0)
    least, worst = torch.stack([plain.min(), errors.max()]).tolist()
    if least >= -ROUNDING and worst <= ROUNDING:
        if least >= -NUDGE and worst <= SUMMED:
            return tensor
        totals = (tensor := tensor.clamp(min=0)).sum(-1, keepdim=True)
        return tensor / totals.where(totals > 0, 1)
    if plain.isnan().any():
        fault = "holds NaN"
    elif least < -ROUNDING:
        fault = f"holds {least:.3g}; for logits or log-probabilities, apply softmax(-1) first"
    else:
        total = float(sums[errors.argmax()])
        fault = f"has a row that sums to {total:.3g}, not 1; for logits, apply softmax(-1) first"
    raise DataError(f"'{port.name}' has the shape of probabilities, but {fault}")


def batch_of(lengths: tuple[int, ...]) -> str:
    return f"[{', '.join(['batch', *map(str, lengths)])}]"


def wrong_shape(tensor: Tensor, port: t.Symbol, wanted: str) -> DataError:
    return DataError(
        f"'{port.name}' has shape {list(tensor.shape)}, but {port.type} needs {wanted}"
    )
