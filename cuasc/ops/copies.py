"""Copies between GM and UB. All sizes and strides are in bytes, and strides run from start to start."""

from __future__ import annotations

import numpy as np

from cuasc.chips import BLOCK_BYTES, align_up
from cuasc.numerics.types import Value
from cuasc.ops.declare import Context, Pipe, Space, instruction
from cuasc.ops.tensors import check_limit


def _starts(address: Value, count: int, stride: int) -> Value:
    return (
        address if count == 1 else np.reshape(address, (-1, 1)) + np.arange(count, dtype=np.uint64) * np.uint64(stride)
    )


def _span(count: Value, size: Value, stride: Value) -> Value:
    return (count - 1) * stride + size


def _footprint(
    target: Value, source: Value, count: Value, size: Value, target_stride: Value, source_stride: Value, *_: Value
) -> list[tuple[Value, Value]]:
    return [(target, _span(count, size, target_stride)), (source, _span(count, size, source_stride))]


def _alignment(space: Space) -> int:
    return BLOCK_BYTES if space is Space.UB else 1


def _declare_copy(name: str, pipe: Pipe, target_space: Space, source_space: Space) -> None:
    @instruction(name, pipe, _footprint)
    def copy(
        cx: Context,
        target: Value,
        source: Value,
        count: int,
        size: int,
        target_stride: int,
        source_stride: int,
        target_limit: Value,
        source_limit: Value,
    ) -> None:
        if count == 0 or size == 0:
            return
        if size == target_stride == source_stride:
            count, size = 1, count * size
        if size == source_stride:  # packed bursts need not each start on a block
            data = cx.read(source, count * size, source_space, _alignment(source_space), block_copy=True)
            data = data.reshape(-1, count, size) if count > 1 else data
        else:
            data = cx.read(_starts(source, count, source_stride), size, source_space, _alignment(source_space), True)
        check_limit(cx, source, _span(count, size, source_stride), source_limit, writing=False)
        check_limit(cx, target, _span(count, size, target_stride), target_limit, writing=True)
        if target_space is source_space:
            data = data.copy()
        cx.write(_starts(target, count, target_stride), data, target_space, _alignment(target_space))


_declare_copy("core.copy_in", Pipe.MTE2, Space.UB, Space.GM)
_declare_copy("core.copy_out", Pipe.MTE3, Space.GM, Space.UB)
_declare_copy("core.copy_within", Pipe.V, Space.UB, Space.UB)


@instruction("core.copy_in_padded", Pipe.MTE2, _footprint)
def copy_in_padded(
    cx: Context,
    target: Value,
    source: Value,
    count: int,
    size: int,
    target_stride: int,
    source_stride: int,
    left: int,
    right: int,
    repeated: int,
) -> None:
    """Each burst becomes left pad, data, right pad and filler up to a whole block.

    The filler repeats the burst's first `repeated` bytes. With none, pads and filler are the pad register's zeros.
    """
    if count == 0 or size == 0:
        return
    data = cx.read(_starts(source, count, source_stride), size, Space.GM, block_copy=True)
    if count > 1 and size == target_stride and not (left or right):  # packed, with filler only after the last
        data, count, size = data.reshape(-1, count * size), 1, count * size
    padded_size = align_up(left + size + right, BLOCK_BYTES)
    if padded_size != size:
        padded = cx.xp.zeros((*data.shape[:-1], padded_size), np.uint8)
        if 0 < repeated <= size:
            padded.reshape(*data.shape[:-1], -1, repeated)[...] = data[..., None, :repeated]
        padded[..., left : left + size] = data
        data = padded
    cx.write(_starts(target, count, target_stride), data, Space.UB, BLOCK_BYTES)
