"""Makes the calls that the stand-in wrote down of the real CuPy, and prints those that come out differently.

Usage: python -m real_cupy.replay FILE
"""

import functools
import io
import pickle
import re
import sys
from pathlib import Path

import numpy as np

from real_cupy import driverless
from real_cupy.driverless import cupy

# CuPy tests its kernels for NumPy's own types. Those for bfloat16 have gaps, and ours are ours to test.
_DOUBTFUL = re.compile(r"bfloat16|__global__ void cuasc")
_NAME_AND_TYPES = re.compile(r"__global__ void \w+|typedef .*;")


class _Unpickler(pickle.Unpickler):
    counts = ()  # of the masks among the arrays

    def persistent_load(self, description):
        device, dtype, shape, strides, count = description
        if count is not None:
            self.counts += (count,)
        reaches = [stride * max(size - 1, 0) for size, stride in zip(shape, strides, strict=True)]
        start, size = -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + dtype.itemsize
        if device is None:
            return np.ndarray(shape, dtype, np.zeros(size, np.uint8), start, strides)
        with cupy.cuda.Device(device):
            memory = cupy.cuda.alloc(size) + start
            return cupy.ndarray(shape, f"u{dtype.itemsize}", memory, strides).view(dtype)


def _outcome(result, arguments):
    """As in the stand-in's `_calls.py`."""
    if isinstance(result, tuple):
        return tuple(_outcome(each, arguments) for each in result)
    if isinstance(result, np.ndarray):
        return "host", result.dtype.name, result.shape
    if not isinstance(result, cupy.ndarray):
        return type(result).__name__
    is_view = any(isinstance(each, cupy.ndarray) and each.data.mem is result.data.mem for each in arguments)
    strides = tuple(stride for size, stride in zip(result.shape, result.strides, strict=True) if size > 1)
    return result.device.id, result.dtype.name, result.shape, *((strides, is_view) if result.size else ())


def _shown(value):
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_shown, value))})"
    if isinstance(value, np.ndarray | cupy.ndarray):
        return f"{type(value).__module__}.{value.dtype}{list(value.shape)} by {value.strides}"
    return repr(value)


def _records(path):
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _compile_the_doubtful(compiled):
    while driverless.kernels:
        source, options, keywords = driverless.kernels.pop()
        if _DOUBTFUL.search(source) and (kernel := tuple(_NAME_AND_TYPES.findall(source))) not in compiled:
            compiled.add(kernel)
            driverless.ptx(source, (*options, "--fdevice-syntax-only"), keywords)


def mismatches(path):
    calls, compiled = {}, set()
    for signature, *call in _records(path):
        calls.setdefault(signature, call)
    for name, device, pickled, expected, caller in calls.values():
        arguments, options = (unpickler := _Unpickler(io.BytesIO(pickled))).load()
        indexes = name.endswith("item__") and unpickler.counts  # a mask decides the shape
        driverless.state.count = unpickler.counts[-1] if indexes else None
        try:
            with cupy.cuda.Device(device):
                result = functools.reduce(getattr, name.split("."), cupy)(*arguments, **options)
            found = _outcome(result, (*arguments, *options.values()))
            _compile_the_doubtful(compiled)
        except Exception as error:
            found = expected if isinstance(expected, type) and isinstance(error, expected) else repr(error)
        if found != expected:
            call = f"cupy.{name}{_shown((*arguments, *options.items()))}"
            yield f"{call}\n  at {caller}\n  the stand-in gives {expected}\n  CuPy gives {found}"
    print(f"{len(calls)} distinct calls of the stand-in were made of CuPy, and {len(compiled)} of its kernels compiled")


if __name__ == "__main__":
    sys.exit("\n".join(mismatches(Path(sys.argv[1]))) or None)
