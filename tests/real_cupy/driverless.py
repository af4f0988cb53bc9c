"""Imports the real CuPy with its driver replaced, and must come before any other import of it.

Device memory is host memory, and copies work. No kernel runs, so computed values mean nothing; argument checks, types,
shapes, strides and the CUDA text are real. STANDIN_GPUS lists the cards' capabilities, as for the stand-in.
"""

import ctypes
import os
import re
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from cupy_backends.cuda.api import driver, runtime

CAPABILITIES = [int(each) for each in os.environ.get("STANDIN_GPUS", "90").split()]
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # of cudaDeviceAttr
_C_TYPES = {"int": ctypes.c_int, "unsigned int": ctypes.c_uint, "PyObject *": ctypes.py_object}

kernels = []  # what CuPy has asked to have compiled, as (source, options, keywords)
products = []  # its calls of cuBLAS, as (name, arguments, the handle's math mode)
state = SimpleNamespace(
    device=0,
    math_mode=0,
    image=None,  # of the last module that was loaded
    count=None,  # while this is set, every copy gives it, in place of what a kernel would have counted
)
_PROPERTIES = {"name": b"no GPU", "multiProcessorCount": 4, "sharedMemPerBlockOptin": 99 << 10, "warpSize": 32}

_libc = ctypes.CDLL(None)
_libc.calloc.restype, _libc.calloc.argtypes = ctypes.c_size_t, (ctypes.c_size_t, ctypes.c_size_t)
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_set_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)


def _replace(module, **functions):
    """Cython modules call each other through capsules that are named for the C signature, and read at import."""
    for name, function in functions.items():
        setattr(module, name, function)
        if capsule := module.__pyx_capi__.get(name):
            words = re.split(r" ?\(|, |\)", _capsule_name(capsule).decode().replace(" __pyx_skip_dispatch", ""))[:-1]
            prototype = ctypes.PYFUNCTYPE(*(_C_TYPES.get(word, ctypes.c_size_t) for word in words if word != "void"))
            callback = prototype(function)
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))  # CuPy's destructors call it while Python ends
            _set_capsule(capsule, ctypes.cast(callback, ctypes.c_void_p))


def _giving(result, names):
    return dict.fromkeys(names.split(), lambda *_: result)


def _allocate(size, *_):
    return -(-_libc.calloc(size + 511, 1) // 512) * 512


def _copy(target, source, size, *_):
    ctypes.memmove(target, source if state.count is None else state.count.to_bytes(size, "little"), size)


def _fill(target, byte, size, *_):
    ctypes.memset(target, byte, size)


def _load(image, *_):
    state.image = image
    return 1


def _attribute(attribute, device, *_):
    major, minor = divmod(CAPABILITIES[device], 10)
    return {_CAPABILITY_MAJOR: major, _CAPABILITY_MINOR: minor}.get(attribute, 1024)


_replace(
    runtime,
    **_giving(None, "_ensure_context _deviceEnsurePeerAccess deviceSynchronize streamSynchronize free freeHost"),
    **_giving(None, "eventRecord eventSynchronize eventDestroy streamWaitEvent"),
    **_giving(0, "eventQuery streamIsCapturing deviceCanAccessPeer pointerGetMemoryType"),
    **_giving(1, "eventCreate eventCreateWithFlags"),
    **_giving(13000, "driverGetVersion runtimeGetVersion"),
    **_giving(len(CAPABILITIES), "getDeviceCount"),
    **_giving((1 << 32, 1 << 32), "memGetInfo"),
    **_giving(_PROPERTIES, "getDeviceProperties"),
    getDevice=lambda *_: state.device,
    setDevice=lambda device, *_: setattr(state, "device", device),
    deviceGetAttribute=_attribute,
    malloc=_allocate,
    hostAlloc=_allocate,
    memcpy=_copy,
    memcpyAsync=_copy,
    memset=_fill,
    memsetAsync=_fill,
)
_replace(
    driver,
    **_giving(None, "launchKernel moduleUnload funcSetAttribute"),
    **_giving(1, "ctxGetCurrent moduleGetFunction"),
    **_giving(1024, "funcGetAttribute"),
    moduleLoad=lambda path, *_: _load(Path(path).read_bytes()),
    moduleLoadData=_load,
)
os.environ["CUPY_ACCELERATORS"] = ""  # CUB, like Thrust, has a copy of the CUDA runtime inside it
os.environ["CUPY_CACHE_IN_MEMORY"] = "1"

import cupy  # noqa: E402
from cupy.cuda import compiler, cublas, thrust  # noqa: E402


def _note_kernel(source, options=(), **keywords):
    kernels.append((source, options, keywords))
    module = cupy.cuda.function.Module()
    module.load(b"")
    return module


def _noting_product(name):
    return lambda *arguments: products.append((name, arguments, state.math_mode))


compile_as_usual, compiler._compile_module_with_cache = compiler._compile_module_with_cache, _note_kernel
vars(thrust).update(_giving(None, "sort argsort"))
vars(cublas).update(
    {name: _noting_product(name) for name in vars(cublas) if "gemm" in name},
    **_giving(1, "create destroy"),
    **_giving(130000, "getVersion"),
    getMathMode=lambda handle: state.math_mode,
    setMathMode=lambda handle, mode: setattr(state, "math_mode", mode),
)


def ptx(source, options, keywords):
    """One of `kernels`, compiled with the options and headers that CuPy adds. It raises CompileException."""
    with mock.patch.object(compiler, "_get_arch_for_options_for_nvrtc", return_value=("-arch=compute_90", "ptx")):
        compile_as_usual(source, options, **keywords)
    return state.image.decode()
