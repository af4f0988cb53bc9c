"""Copies between GM and UB. All sizes and strides are in bytes, and strides run from start to start."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cuasc.chips import BLOCK_BYTES, align_up
from cuasc.numerics.types import DTYPES, Array, Value
from cuasc.ops.declare import Context, Pipe, Space, instruction
from cuasc.ops.tensors import check_limit

# A special register holds the position in one of these.
_ATOMIC_OPERATIONS = ("exchange", "add", "max", "min")
_ATOMIC_TYPES = ("float32", "float16", "bfloat16", "int8", "int16", "int32")
_WORD_BYTES = 8
_FILL_BYTES = 1 << 22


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


def _write_gm(cx: Context, address: Value, data: Array) -> None:
    """Write in each core's atomic mode."""
    operations = cx.special("atomic_operation")
    if not np.count_nonzero(operations):
        cx.write(address, data, Space.GM)
        return
    modes = operations * np.uint64(len(_ATOMIC_TYPES)) + cx.special("atomic_type")
    for mode in np.unique(modes).tolist():
        operation, type = divmod(mode, len(_ATOMIC_TYPES))
        dtype, cores = DTYPES[_ATOMIC_TYPES[type] if operation else "uint8"], modes == mode
        message = f"this atomic copy of {data.shape[-1]} bytes does not hold whole {dtype.name} elements"
        cx.fault(cores & (data.shape[-1] % dtype.itemsize != 0), "misaligned", message)
        whole = data[..., : data.shape[-1] - data.shape[-1] % dtype.itemsize]
        cx.combine(address, whole, _ATOMIC_OPERATIONS[operation], dtype, cores)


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
        if target_space is Space.GM:
            _write_gm(cx, _starts(target, count, target_stride), data)
        else:
            cx.write(_starts(target, count, target_stride), data, Space.UB, BLOCK_BYTES)


_declare_copy("core.copy_in", Pipe.MTE2, Space.UB, Space.GM)
_declare_copy("core.copy_out", Pipe.MTE3, Space.GM, Space.UB)
_declare_copy("core.copy_within", Pipe.V, Space.UB, Space.UB)


def _padded_footprint(
    target: Value, source: Value, count: Value, size: Value, target_stride: Value, source_stride: Value, *pads: Value
) -> list[tuple[Value, Value]]:
    padded = align_up(_span(count, size + pads[0] + pads[1], target_stride), BLOCK_BYTES)
    return [(target, padded), (source, _span(count, size, source_stride))]


def _repeat(cx: Context, pattern: Value, size: int) -> Array:
    """Rows of `size` bytes, filled with each core's 64-bit word."""
    words = cx.xp.empty((np.size(pattern), -(-size // _WORD_BYTES)), np.uint64)
    words[...] = cx.column(pattern)
    return words.view(np.uint8)[:, :size]


def _declare_padded_copy(name: str, filler_of: Callable[[Context, int], tuple[int, Value]]) -> None:
    @instruction(name, Pipe.MTE2, _padded_footprint)
    def copy(
        cx: Context,
        target: Value,
        source: Value,
        count: int,
        size: int,
        target_stride: int,
        source_stride: int,
        left: int,
        right: int,
        filler: int,
    ) -> None:
        """Each burst becomes left pad, data, right pad and filler up to a whole block."""
        if count == 0 or size == 0:
            return
        data = cx.read(_starts(source, count, source_stride), size, Space.GM, block_copy=True)
        if count > 1 and size == target_stride and not (left or right):  # packed, with filler only after the last
            data, count, size = data.reshape(-1, count * size), 1, count * size
        if (padded_size := align_up(left + size + right, BLOCK_BYTES)) != size:
            repeated, pattern = filler_of(cx, filler)
            padded = cx.xp.empty((max(len(data), np.size(pattern)), *data.shape[1:-1], padded_size), np.uint8)
            tail = (left + size) // BLOCK_BYTES * BLOCK_BYTES
            for part in (padded[..., : align_up(left, BLOCK_BYTES)], padded[..., tail:]):
                if 0 < repeated <= size:
                    part[...] = cx.xp.tile(data[..., :repeated], part.shape[-1] // repeated)
                elif part.size:
                    rows = _repeat(cx, pattern, part.shape[-1])
                    part[...] = rows[:, None] if count > 1 else rows
            padded[..., left : left + size] = data
            data = padded
        cx.write(_starts(target, count, target_stride), data, Space.UB, BLOCK_BYTES)


def _first_bytes_or_register(cx: Context, repeated: int) -> tuple[int, Value]:
    return repeated, np.uint64(0) if repeated else cx.special("pad_value")


# The last operand is how many of the burst's first bytes the filler repeats. With none, it is the pad register's value.
_declare_padded_copy("core.copy_in_padded", _first_bytes_or_register)
# The last operand is the word that pads and filler repeat.
_declare_padded_copy("core.copy_in_filled", lambda cx, pattern: (0, np.uint64(pattern)))


@instruction("core.fill_gm", Pipe.MTE3, lambda target, size, pattern: [(target, size)])
def fill_gm(cx: Context, target: Value, size: int, pattern: Value) -> None:
    """In pieces, so that a wild size is reported before it takes any memory."""
    for start in range(0, size, _FILL_BYTES):
        _write_gm(cx, target + np.uint64(start), _repeat(cx, pattern, min(_FILL_BYTES, size - start)))


# A mode is set by the scalar unit, for the copies issued after it. So here it changes in order with those copies.
@instruction("core.set_pad_value", Pipe.MTE2)
def set_pad_value(cx: Context, pattern: Value) -> None:
    cx.set_special("pad_value", pattern)


@instruction("core.set_atomic_operation", Pipe.MTE3)
def set_atomic_operation(cx: Context, name: str) -> None:
    cx.set_special("atomic_operation", np.uint64(_ATOMIC_OPERATIONS.index(name)))


@instruction("core.set_atomic_type", Pipe.MTE3)
def set_atomic_type(cx: Context, name: str) -> None:
    cx.set_special("atomic_type", np.uint64(_ATOMIC_TYPES.index(name)))
