"""Element-by-element work on LocalTensors: arithmetic, conversions, comparisons and selection."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from cuasc.numerics.conversion import convert
from cuasc.numerics.elementwise import evaluate
from cuasc.numerics.types import DTYPES, Array, ArrayModule, Value, is_float, widen
from cuasc.ops.declare import Context
from cuasc.ops.reg_arithmetic import _without_subnormals
from cuasc.ops.reg_casts import _decoded, _encoded
from cuasc.ops.vector_layout import Sweep, positions
from cuasc.ops.vector_operands import Tensor, apply, vector_instruction

# Numbered as RoundMode and CMPMODE.
_ROUNDINGS = ("rint", "rint", "floor", "ceil", "round", "trunc", "odd")
_RELATIONS = ("lt", "gt", "ge", "eq", "ne", "le")


def row(xp: ArrayModule, name: str, *operands: Value) -> Value:
    """A row of `numerics.elementwise`, in the type of the first operand, which Python numbers take too."""
    dtype = next(operand.dtype for operand in operands if hasattr(operand, "dtype"))
    return evaluate(xp, name, dtype, *(each if hasattr(each, "dtype") else dtype.type(each) for each in operands))


def narrowed(xp: ArrayModule, type: str, values: Array, rounding: str = "rint") -> Array:
    """A number that is too large becomes the largest there is, but infinities and NaN stay what they are."""
    if type not in DTYPES or not (is_float(DTYPES[type]) and is_float(values.dtype)):
        return _encoded(xp, type, values, rounding, "clamp")
    plain = convert(xp, values, DTYPES[type], rounding)
    if DTYPES[type].itemsize > values.itemsize or (xp is np and not np.isinf(widen(plain)).any()):
        return plain
    return xp.where(xp.isfinite(widen(values)), convert(xp, values, DTYPES[type], rounding, saturate=True), plain)


def _relu(xp: ArrayModule, a: Array) -> Array:
    return row(xp, "max", a, 0)


def _multiply_add(xp: ArrayModule, a: Value, b: Value, addend: Array) -> Array:
    return row(xp, "fma", a.astype(addend.dtype, copy=False), b.astype(addend.dtype, copy=False), addend)


def _shift_right_rounding(xp: ArrayModule, a: Array, count: Value) -> Array:
    last_out = row(xp, "shr", a, count - count.dtype.type(1)) & (count > 0).astype(a.dtype)
    return row(xp, "shr", a, count) + last_out


# What `cuasc::map` takes beside the rows of `numerics.elementwise`. Each is a function of `xp` and the sources.
FORMULAS: dict[str, Callable[..., Value]] = {
    "copy": lambda xp, a: a.copy(),
    "not": lambda xp, a: ~a,
    "reciprocal": lambda xp, a: row(xp, "div", 1, a),
    "relu": _relu,
    "leaky_relu": lambda xp, a, slope: xp.where(widen(a) < 0, row(xp, "mul", a, slope), a),
    "add_relu": lambda xp, a, b: _relu(xp, row(xp, "add", a, b)),
    "sub_relu": lambda xp, a, b: _relu(xp, row(xp, "sub", a, b)),
    "mul_add_dst": _multiply_add,
    "mul_then_add_dst": lambda xp, a, b, old: row(xp, "add", row(xp, "mul", a, b).astype(old.dtype), old),
    "mul_dst_add": lambda xp, a, b, old: row(xp, "fma", a, old, b),
    "mul_dst_add_relu": lambda xp, a, b, old: _relu(xp, row(xp, "fma", a, old, b)),
    "shr_rounding": _shift_right_rounding,
}
_READ_THE_TARGET = ("mul_add_dst", "mul_then_add_dst", "mul_dst_add", "mul_dst_add_relu")


@vector_instruction("vector.map")
def map_elements(cx: Context, name: str, flushes: int, sweep: Sweep, target: Tensor, *sources: Value) -> None:
    xp, dtype = cx.xp, DTYPES[target.type]
    formula = partial(FORMULAS[name], xp) if name in FORMULAS else partial(row, xp, name)

    def flush(values: Array) -> Array:
        return _without_subnormals(cx, target.type, values).view(dtype)

    def compute(*values: Value) -> Value:
        if flushes and is_float(dtype):
            return flush(formula(*map(flush, values)))
        result = formula(*values)
        return result if result.dtype == dtype else narrowed(xp, target.type, result)

    apply(cx, sweep, compute, target, *sources, *[target] * (name in _READ_THE_TARGET))


def _is_known(cx: Context, mode: int, modes: tuple[str, ...], title: str) -> bool:
    if not 0 <= mode < len(modes):
        cx.fault(True, "unsupported-api", f"cuasc does not implement the {title} with the value {mode}")
    return 0 <= mode < len(modes)


@vector_instruction("vector.cast")
def cast(cx: Context, _: str, mode: int, sweep: Sweep, target: Tensor, source: Tensor, *scale: Value) -> None:
    xp = cx.xp

    def compute(stored: Array, *scale: Value) -> Array:
        values, rounding = _decoded(xp, source.type, stored)[:, :: 1 + (source.layout.bits < 8)], _ROUNDINGS[mode]
        if scale:
            values = values.astype(np.float64) * scale[0].astype(np.float64)
        if source.type != target.type:
            return narrowed(xp, target.type, values, rounding)
        return row(xp, rounding, values) if mode and rounding != "odd" and is_float(stored.dtype) else stored.copy()

    if _is_known(cx, mode, _ROUNDINGS, "RoundMode"):
        apply(cx, sweep, compute, target, source, *scale)


def comparison(cx: Context, mode: int, a: Value, b: Value) -> Array:
    relation = _RELATIONS[mode if _is_known(cx, mode, _RELATIONS, "CMPMODE") else 0]
    return evaluate(cx.xp, relation, DTYPES["bool"], a, b).view(np.uint8)


@vector_instruction("vector.compare")
def compare(cx: Context, _: str, mode: int, sweep: Sweep, target: Tensor, a: Value, b: Value) -> None:
    apply(cx, sweep, partial(comparison, cx, mode), target, a, b)


@vector_instruction("vector.select")
def select(cx: Context, _: str, reuses: int, sweep: Sweep, target: Tensor, bits: Tensor, a: Value, b: Value) -> None:
    bits = bits.laid_out(repeat_stride=0) if reuses else bits
    apply(cx, sweep, lambda chosen, a, b: cx.xp.where(chosen != 0, a, b), target, bits, a, b)


@vector_instruction("vector.ramp")
def ramp(cx: Context, _: str, __: int, sweep: Sweep, target: Tensor, first: Value) -> None:
    dtype = DTYPES[target.type]
    exact = np.float64 if is_float(dtype) else np.int64
    steps = cx.xp.asarray(positions(sweep).astype(exact)[None])
    target.write(cx, sweep, convert(cx.xp, steps + cx.column(widen(first).astype(exact)), dtype))
