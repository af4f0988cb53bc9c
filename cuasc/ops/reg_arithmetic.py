"""Lane-by-lane work on vector registers, by the table in `numerics.elementwise`."""

from __future__ import annotations

import numpy as np

from cuasc.chips import VECTOR_BYTES
from cuasc.numerics.elementwise import evaluate
from cuasc.numerics.types import DTYPES, Array, Value, bits_dtype, reinterpret, unsigned_type
from cuasc.ops.declare import Context, instruction
from cuasc.ops.reg_masks import active_lanes, is_full


def words(register: Array, width: int) -> Array:
    return register.view(DTYPES[unsigned_type(width)])


@instruction("reg.compute")
def compute(cx: Context, operation: str, type: str, *operands: Value) -> Array:
    dtype = DTYPES[type]
    lanes = (operand.view(dtype) if operand.ndim == 2 else cx.column(operand) for operand in operands)
    return evaluate(cx.xp, operation, dtype, *lanes).view(np.uint8)


@instruction("reg.select")
def select(cx: Context, width: int, mask: Array, active: Array, inactive: Array) -> Array:
    if is_full(cx, mask, width):
        return active
    return cx.xp.where(active_lanes(mask, width), words(active, width), words(inactive, width)).view(np.uint8)


@instruction("reg.zero_inactive")
def zero_inactive(cx: Context, width: int, mask: Array, register: Array) -> Array:
    if is_full(cx, mask, width):
        return register
    return (words(register, width) * active_lanes(mask, width)).view(np.uint8)


@instruction("reg.fill")
def fill(cx: Context, value: Value) -> Array:
    bits = reinterpret(value, bits_dtype(value.dtype))  # CuPy would turn a float's -0 into +0
    register = cx.xp.empty((np.size(bits), VECTOR_BYTES // bits.dtype.itemsize), bits.dtype)
    register[...] = cx.column(bits)
    return register.view(np.uint8)
