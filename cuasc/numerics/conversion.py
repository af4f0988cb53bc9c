"""Conversion between number types, with the chip's rules where C++ leaves the result undefined."""

from __future__ import annotations

from typing import Any

import numpy as np

from cuasc.numerics.types import DTYPES, Array, ArrayModule, Value, is_float

_BFLOAT16 = DTYPES["bfloat16"]


def convert(xp: ArrayModule, value: Value, target: np.dtype[Any]) -> Value:
    """Integers wrap, floats round to nearest even, and a float becomes an integer by truncating and clamping."""
    if isinstance(value, np.generic):
        return convert(np, np.asarray(value).reshape(1), target)[0]
    if is_float(value.dtype) and target.kind in "iu":
        return _float_to_integer(xp, value, target)
    if target == _BFLOAT16 and value.dtype != np.float32:
        value = _to_float32_rounding_to_odd(xp, value)
    elif value.dtype == _BFLOAT16:
        value = value.astype(np.float32)
    return value.astype(target)


def _float_to_integer(xp: ArrayModule, value: Array, target: np.dtype[Any]) -> Array:
    limits = np.iinfo(target)
    wide = value if value.dtype == np.float64 else value.astype(np.float32)
    too_high = wide >= wide.dtype.type(limits.max + 1)  # a power of two, so exact
    in_range = xp.where(too_high | xp.isnan(wide), wide.dtype.type(0), xp.maximum(wide, wide.dtype.type(limits.min)))
    return xp.where(too_high, target.type(limits.max), in_range.astype(target))


def _to_float32_rounding_to_odd(xp: ArrayModule, value: Array) -> Array:
    """A first rounding to odd keeps a second rounding, to a narrower type, from being wrong."""
    if value.dtype.itemsize < 4:
        return value.astype(np.float32)
    if value.dtype.kind in "iu" and value.dtype.itemsize == 8:
        # Fold the bits that float64 would round away into one sticky bit.
        low = value & value.dtype.type(0x7FF)
        sticky = (value - low) | ((low != 0).astype(value.dtype) << value.dtype.type(11))
        value = xp.where(xp.abs(value.astype(np.float64)) < 2.0**53, value, sticky)
    exact = value.astype(np.float64)
    nearest = exact.astype(np.float32)
    toward_zero = nearest.view(np.uint32) - (xp.abs(nearest) > xp.abs(exact)).astype(np.uint32)
    return (toward_zero | (nearest != exact).astype(np.uint32)).view(np.float32)
