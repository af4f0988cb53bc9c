"""Mask registers. A mask has a bit for each byte of a register, and a lane is governed by its lowest byte's bit."""

from __future__ import annotations

import numpy as np

from cuasc.chips import VECTOR_BYTES
from cuasc.numerics.types import Array, Value
from cuasc.ops.declare import Context, instruction


def _pattern(width: int, count: int, step: int = 1) -> Array:
    mask = np.zeros((1, VECTOR_BYTES), np.uint8)
    mask[0, : count * width : step * width] = 1
    return mask


def _prefixes(width: int) -> Array:
    return np.concatenate([_pattern(width, count) for count in range(VECTOR_BYTES // width + 1)])


def is_full(cx: Context, mask: Array, width: int) -> bool:
    """A cheap test for the usual mask, which looks at no data and so may miss an equal one."""
    return mask is cx.constant(_pattern, width, VECTOR_BYTES // width)


def active_lanes(mask: Array, width: int) -> Array:
    return mask[:, ::width] != 0


@instruction("reg.mask_first")
def mask_first(cx: Context, width: int, count: Value) -> Array:
    count = np.minimum(count, VECTOR_BYTES // width)
    if (least := count.min()) == count.max():
        return cx.constant(_pattern, width, int(least))
    return cx.constant(_prefixes, width)[cx.column(count)[:, 0]]


@instruction("reg.mask_every")
def mask_every(cx: Context, width: int, step: int) -> Array:
    return cx.constant(_pattern, width, VECTOR_BYTES // width, step)
