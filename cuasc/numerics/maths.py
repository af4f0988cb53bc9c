"""The maths library, and fused multiply-add. Each works in float64, so that its result is rounded only once."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from cuasc.numerics.conversion import convert
from cuasc.numerics.rounding import finish
from cuasc.numerics.types import ArrayModule, Value, is_float, reinterpret, widen


def _ufunc(name: str) -> Callable[..., Value]:
    return lambda xp, *operands: getattr(xp, name)(*operands)


def _one_by_one(function: Callable[..., float], failed: Callable[..., float] | None = None) -> Callable[..., Value]:
    """For what NumPy lacks. Python raises where C returns a special value, which `failed` then gives."""

    def guarded(*numbers: float) -> float:
        try:
            return function(*numbers)
        except (ValueError, OverflowError):
            return failed(*numbers) if failed else math.nan

    def apply(xp: ArrayModule, *operands: Value) -> Value:
        if xp is not np:
            return xp.asarray(apply(np, *map(xp.asnumpy, operands)))
        return np.asarray(np.frompyfunc(guarded, len(operands), 1)(*operands), np.float64)[()]

    return apply


def _gamma_failed(x: float) -> float:
    return math.copysign(math.inf, x) if x > -1 else math.nan


# By C's name. Each takes `xp` and float64 operands.
LIBRARY: dict[str, Callable[..., Value]] = {
    **{name: _ufunc(name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "hypot")},
    **{name: _ufunc(name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": _ufunc(f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    # Given one exponent of 0.5 for all lanes, NumPy takes the square root, which differs for -0 and -infinity.
    "pow": lambda xp, a, b: xp.power(xp.where((b == 0.5) & ((a == 0) | xp.isinf(a)), xp.abs(a), a), b)[()],
    "erf": _one_by_one(math.erf),
    "erfc": _one_by_one(math.erfc),
    "tgamma": _one_by_one(math.gamma, _gamma_failed),
    "lgamma": _one_by_one(math.lgamma, lambda x: math.inf),
    "remainder": _one_by_one(math.remainder),
}
OF_TWO = ("hypot", "atan2", "pow", "remainder")


def in_float64(function: Callable[..., Value]) -> Callable[..., Value]:
    def apply(xp: ArrayModule, *operands: Value) -> Value:
        return function(xp, *(operand.astype(np.float64) for operand in operands)).astype(operands[0].dtype)

    return apply


def _exact_fma(a: float, b: float, c: float) -> float:
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    return float(exact) if exact else a * b + c


_fma_in_float64 = _one_by_one(_exact_fma, lambda a, b, c: c if math.isinf(c) and math.isfinite(a + b) else a * b + c)


def fused_multiply_add(xp: ArrayModule, a: Value, b: Value, c: Value) -> Value:
    if not is_float(a.dtype):
        return a * b + c
    if a.dtype == np.float64:
        return finish(xp, _fma_in_float64(xp, a, b, c), a.dtype)
    x, y, addend = (widen(operand).astype(np.float64) for operand in (a, b, c))
    product = x * y  # exact
    total = product + addend
    # Knuth's two-sum gives what the addition lost. Rounding to odd then keeps the second rounding from being wrong.
    part = total - product
    lost = (product - (total - part)) + (addend - part)
    toward_zero = reinterpret(total, np.dtype(np.uint64)) - (lost * total < 0).astype(np.uint64)
    odd = toward_zero | (xp.abs(lost) > 0).astype(np.uint64)
    return convert(xp, reinterpret(odd, total.dtype), a.dtype)
