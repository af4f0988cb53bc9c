"""Matrix products in full float32, on either backend."""

from __future__ import annotations

import numpy as np

from cuasc.diagnostics import SetupError, reason_of
from cuasc.numerics.types import Array, ArrayModule

_PEDANTIC_MATH = 2  # of cublasMath_t; CuPy has no name for it


def matmul(xp: ArrayModule, a: Array, b: Array) -> Array:
    """`a @ b` over the last two axes. It never uses TF32, which has one bit less even than HF32."""
    if xp is np:
        return np.matmul(a, b)
    try:
        cublas, handle = xp.cuda.cublas, xp.cuda.Device().cublas_handle
    except (ImportError, RuntimeError) as error:  # from 14.3 on, CuPy looks for the library at the first call
        raise SetupError(
            f"cuBLAS does not start ({reason_of(error)}); "
            "a matrix product needs it, and the cuda12 and cuda13 extras bring it"
        ) from None
    # CUPY_TF32 and CuPy's compute type apply only to single matrices. Batches follow this thread's handle.
    mode = cublas.getMathMode(handle)
    cublas.setMathMode(handle, _PEDANTIC_MATH)
    try:
        return xp.matmul(a[None], b[None])[0]
    finally:
        cublas.setMathMode(handle, mode)
