"""Explicit SIMD for Numba: one row of lanes, as floats in (+, ×) or as bits in (or, and).

Left to itself, Numba reloads and stores a sum for every term. A row held as one LLVM vector stays
in registers, and LLVM splits it to suit whatever processor this is.
"""

import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model
from numpy.typing import NDArray

from terpy.circuit.ir import TINY

FLOAT_LANES = 32
WORDS = 8
BIT_LANES = 64 * WORDS
ALIGNMENT = 64
FLUSH_DENORMALS = 0x8040

VECTORS = {
    types.float32: ir.VectorType(ir.FloatType(), FLOAT_LANES),
    types.float64: ir.VectorType(ir.DoubleType(), FLOAT_LANES),
    types.uint64: ir.VectorType(ir.IntType(64), WORDS),
}


def vector_of(rows: Any) -> Any:
    """The LLVM type of one of these rows. Those of an array `[rows, 2, lanes]` are double."""
    single = VECTORS[rows.dtype]
    return ir.VectorType(single.element, 2 * single.count) if rows.ndim == 3 else single


def aligned_rows(
    rows: int, dtype: type[np.floating] | type[np.uint64], double: bool = False
) -> NDArray[Any]:
    """Zeroed rows of lanes, starting on a cache line."""
    width = (WORDS if dtype is np.uint64 else FLOAT_LANES) * (1 + double)
    size = rows * width * np.dtype(dtype).itemsize
    raw = np.zeros(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(rows, width)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's own annotation counts the typing context among a caller's arguments."""
    return extending.intrinsic(definition)


class Row(types.Type):
    def __init__(self, rows: Any) -> None:
        self.dtype, self.floating = rows.dtype, rows.dtype != types.uint64
        self.vector = vector_of(rows)
        super().__init__(name=f"Row({self.vector})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, row.vector)  # type: ignore[no-untyped-call]


def address(context: Any, builder: Any, rows: Any, array: Any, position: Any) -> Any:
    data = context.make_array(rows)(context, builder, array).data
    first = builder.bitcast(data, vector_of(rows).as_pointer())
    return builder.gep(first, [position], inbounds=True)


@intrinsic
def load(_: Any, rows: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(address(context, builder, rows, *given), align=ALIGNMENT)

    return Row(rows)(rows, types.intp), generate


@intrinsic
def store(_: Any, rows: Any, position: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[2], address(context, builder, rows, *given[:2]), align=ALIGNMENT)

    return types.void(rows, types.intp, row), generate


@intrinsic
def times(_: Any, left: Any, right: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.fmul(*given, flags=["contract"]) if left.floating else builder.and_(*given)

    return left(left, right), generate


@intrinsic
def plus(_: Any, left: Any, right: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.fadd(*given, flags=["contract"]) if left.floating else builder.or_(*given)

    return left(left, right), generate


@intrinsic
def copy_lanes(_: Any, target: Any, source: Any, width: Any) -> Any:
    """Between the starts of two arrays. A whole row takes a few moves, and no call or loop."""
    assert target.dtype == source.dtype and target.layout == source.layout == "C"

    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        data = [context.make_array(target)(context, builder, array).data for array in given[:2]]
        whole, size = given[2].type(VECTORS[target.dtype].count), target.dtype.bitwidth // 8
        with builder.if_else(builder.icmp_unsigned("==", given[2], whole)) as branches:
            for branch, lanes in zip(branches, (whole, given[2]), strict=True):
                with branch:
                    cgutils.raw_memcpy(builder, data[0], data[1], lanes, size)

    return types.void(target, source, types.intp), generate


@intrinsic
def lane_sum(_: Any, row: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        vector, lanes = given[0], row.vector.count
        while lanes := lanes // 2:
            kind = ir.VectorType(ir.IntType(32), lanes)
            halves = (ir.Constant(kind, list(range(at, at + lanes))) for at in (0, lanes))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, h) for h in halves))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return row.dtype(row), generate


@intrinsic
def complement(_: Any, row: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        if row.floating:
            return builder.fsub(ir.Constant(row.vector, 1.0), given[0])
        return builder.not_(given[0])

    return row(row), generate


@intrinsic
def reciprocal(_: Any, row: Any, slope: Any) -> Any:
    """`1 / max(row, TINY)`, or with `slope` its derivative."""

    def generate(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        if not row.floating:
            return ir.Constant(row.vector, [-1] * WORDS)
        zero, tiny, one = (ir.Constant(row.vector, x) for x in (0.0, TINY, 1.0))
        clear = builder.fcmp_ordered(">", given[0], tiny)
        inverse = builder.fdiv(one, builder.select(clear, given[0], tiny))
        derivative = builder.select(clear, builder.fneg(builder.fmul(inverse, inverse)), zero)
        return builder.select(given[1], derivative, inverse)

    return row(row, types.boolean), generate


@intrinsic
def swap_float_mode(_: Any, mode: Any, add: Any) -> Any:
    """Set x86's floating-point mode to `mode`, or with `add` its bits; return the mode before.

    Other processors handle denormals at full speed.
    """

    def generate(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return given[0]
        register = cgutils.alloca_once(builder, ir.IntType(32))
        pointer = builder.bitcast(register, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type])
        read, write = (
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{name}")
            for name in ("stmxcsr", "ldmxcsr")
        )
        builder.call(read, [pointer])
        before = builder.load(register)
        builder.store(builder.select(given[1], builder.or_(before, given[0]), given[0]), register)
        builder.call(write, [pointer])
        return before

    return types.uint32(types.uint32, types.boolean), generate
