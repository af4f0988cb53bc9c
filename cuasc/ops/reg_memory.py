"""Moving vector registers to and from UB."""

from __future__ import annotations

from cuasc.chips import BLOCK_BYTES, VECTOR_BYTES
from cuasc.numerics.types import Array, Value
from cuasc.ops.declare import Context, Space, instruction
from cuasc.ops.reg_masks import active_lanes, is_full


@instruction("reg.load")
def load(cx: Context, address: Value) -> Array:
    return cx.read(address, VECTOR_BYTES, Space.UB, BLOCK_BYTES).copy()


@instruction("reg.store")
def store(cx: Context, width: int, address: Value, register: Array, mask: Array) -> None:
    written = None if is_full(cx, mask, width) else active_lanes(mask, width).repeat(width, axis=1)
    cx.write(address, register, Space.UB, BLOCK_BYTES, written)
