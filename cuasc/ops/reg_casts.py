"""Converting the lanes of a vector register. A change of width leaves each value in the bytes of the wider lane."""

from __future__ import annotations

from typing import Any

import numpy as np

from cuasc.numerics.conversion import convert
from cuasc.numerics.small_floats import ENCODINGS, decode, encode
from cuasc.numerics.types import DTYPES, Array, ArrayModule, is_float
from cuasc.ops.declare import Context, instruction
from cuasc.ops.reg_lanes import as_register, resized, words

_FOUR_BITS = ("int4", "e2m1", "e1m2")
_NIBBLE, _LOW_NIBBLE = np.uint8(4), np.uint8(15)


def _storage(format: str) -> np.dtype[Any]:
    return DTYPES.get(format, DTYPES["uint8"])


def _decoded(xp: ArrayModule, format: str, stored: Array) -> Array:
    if format in _FOUR_BITS:
        stored = xp.stack([stored & _LOW_NIBBLE, stored >> _NIBBLE], axis=2).reshape(len(stored), -1)
    if format == "int4":
        return (stored << _NIBBLE).view(np.int8) >> np.int8(_NIBBLE)
    return decode(xp, stored, format) if format in ENCODINGS else stored


def _encoded(xp: ArrayModule, format: str, values: Array, rounding: str, overflow: str) -> Array:
    clamps = overflow == "clamp"
    if format in ENCODINGS:
        return encode(xp, values, format, rounding, clamps)
    target = DTYPES["int8" if format == "int4" else format]
    if is_float(values.dtype) and not is_float(target):
        if overflow == "wrap":
            values = convert(xp, values, target if target.itemsize == 8 else DTYPES["int64"], rounding)
        else:
            clamps = True
    result = convert(xp, values, target, rounding, clamps)
    if format == "int4":
        return (xp.clip(result, np.int8(-8), np.int8(7)) if clamps else result).view(np.uint8) & _LOW_NIBBLE
    return result


@instruction("reg.cast")
def cast(cx: Context, target: str, source: str, rounding: str, overflow: str, slot: int, register: Array) -> Array:
    """`slot` is the narrow lane's place in the wide one. `overflow` is "clamp", "wrap", or empty for the usual way."""
    stored, width = register.view(_storage(source)), _storage(target).itemsize
    ratio = max(1, (width << (source in _FOUR_BITS)) // stored.itemsize)
    if ratio > 1:
        stored = stored[:, slot::ratio]
    result = _encoded(cx.xp, target, _decoded(cx.xp, source, stored), rounding, overflow)
    if target in _FOUR_BITS:
        result = result[:, ::2] | (result[:, 1::2] << _NIBBLE)
    if (wide := register.shape[1] // result.shape[1]) > width:
        result = resized(words(result, width), wide)
        result = result << result.dtype.type(8 * width * slot)
    return as_register(cx, result)
