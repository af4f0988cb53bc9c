"""The CuPy backend. All work goes to the current stream of its GPU, which callers make current with `active`."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import math
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from cuasc.backend.host import HOST, Backend
from cuasc.backend.nvrtc import OPTIONS, compile_cubin, target_for
from cuasc.cache import Cache, digest
from cuasc.diagnostics import SetupError, reason_of
from cuasc.numerics.types import DTYPES, Array, ArrayModule, Value, unsigned_type

OLDEST_CAPABILITY = 70  # the first with 16-bit atomics and grid-constant parameters
_CHECKSUM_CHUNK = 1 << 26
_HOST_REGISTER_MAPPED = 2  # cudaHostRegisterMapped


def require_driver() -> None:
    """Importing CuPy takes longer than a small program runs, so `auto` looks for a driver first."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise SetupError("there is no NVIDIA driver, and so no GPU") from None


@contextlib.contextmanager
def _as_setup_error(subject: str) -> Iterator[None]:
    try:
        yield
    except SetupError:
        raise
    except Exception as error:  # a broken driver or install fails in many ways
        raise SetupError(f"{subject} ({reason_of(error)})") from None


def _working_cupy() -> ArrayModule:
    if importlib.util.find_spec("cupy") is None:
        raise SetupError("CuPy is not installed (the cuda12 and cuda13 extras bring it)")
    with _as_setup_error("CuPy does not work"):
        import cupy

        if not cupy.cuda.is_available():
            raise SetupError("CuPy finds no GPU")
    return cupy


def gpu_count() -> int:
    """Raises SetupError where there is none."""
    return _working_cupy().cuda.runtime.getDeviceCount()


def device_bytes(address: int, size: int, owner: object, gpu: int) -> Array:
    """A view of GPU memory that `owner` keeps alive."""
    import cupy

    memory = cupy.cuda.UnownedMemory(address, size, owner, gpu)
    return cupy.ndarray((size,), np.uint8, cupy.cuda.MemoryPointer(memory, 0))


class CupyBackend(Backend):
    name = "cupy"

    def __init__(self, cache: Cache, gpu: int | None = None) -> None:
        """With no `gpu`, it takes the one that is current now."""
        self.xp = _working_cupy()
        if gpu is not None and gpu >= (count := gpu_count()):
            raise SetupError(f"there is no GPU {gpu}: CuPy finds {count}, and numbers them from 0")
        with _as_setup_error("CuPy does not work"):
            self._device = self.xp.cuda.Device(gpu)
            self.capability: str = self._device.compute_capability
        if int(self.capability) < OLDEST_CAPABILITY:
            raise SetupError(f"the GPU's compute capability is {self.capability}, and {OLDEST_CAPABILITY} is the least")
        self._target = target_for(self.capability)
        if self._target.is_ptx:
            # Left alone, CuPy gives such a card the machine code of an older one. This is CUPY_COMPILE_WITH_PTX.
            self.xp.cuda.compiler._use_ptx = True
            with _as_setup_error(f"CuPy cannot compile for compute capability {self.capability}"), self.active():
                self.xp.arange(1)
        self._marks: list[Any] | None = None
        self._cache = cache
        self._kernels: dict[tuple[str, str], Any] = {}

    def properties(self) -> dict[str, Any]:
        return self.xp.cuda.runtime.getDeviceProperties(self._device.id)

    def describe(self) -> str:
        code = f"sm_{self.capability}, from PTX" if self._target.is_ptx else f"sm_{self.capability}"
        return f"CuPy {self.xp.__version__} on {self.properties()['name'].decode()} ({code})"

    def active(self) -> contextlib.AbstractContextManager[Any]:
        return self._device

    def holds(self, array: Array) -> bool:
        return isinstance(array, self.xp.ndarray) and array.device.id == self._device.id

    def to_device(self, value: Value) -> Value:
        return self.xp.asarray(value) if isinstance(value, np.ndarray) else value

    def to_host(self, value: Value) -> Value:
        return value.get() if isinstance(value, self.xp.ndarray) else value

    def allocate(self, size: int) -> Array:
        return self.xp.empty(size, np.uint8)  # its OutOfMemoryError is a MemoryError

    def map_host_memory(self, memory: Array) -> Array:
        runtime, address = self.xp.cuda.runtime, memory.ctypes.data
        try:
            runtime.hostRegister(address, memory.size, _HOST_REGISTER_MAPPED)
        except runtime.CUDARuntimeError:
            raise MemoryError from None
        owner = memory.view()
        weakref.finalize(owner, lambda _pages: runtime.hostUnregister(address), memory).atexit = False
        return device_bytes(runtime.pointerGetAttributes(address).devicePointer, memory.size, owner, self._device.id)

    def memory(self) -> tuple[int, int]:
        free, total = self._device.mem_info
        return free + self.xp.get_default_memory_pool().free_bytes(), total

    def release_unused(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()

    def address_of(self, array: Array) -> int:
        return array.data.ptr

    def _row_indices(self, xp: ArrayModule, memory: Array, offsets: Array, size: int) -> tuple[Array, Array]:
        """`memory` as the widest words that every row is made of, and each row's indices in it as an array of `xp`."""
        width = math.gcd(8, size, self.address_of(memory), int(np.bitwise_or.reduce(offsets, axis=None)))
        words = memory[: memory.size // width * width].view(DTYPES[unsigned_type(width)])
        return words, xp.asarray(offsets // width)[..., None] + xp.arange(size // width)

    def gather_rows(self, memory: Array, offsets: Array, size: int) -> Array:
        words, indices = self._row_indices(self.xp, memory, offsets, size)
        return words[indices].view(np.uint8)

    def scatter_rows(self, memory: Array, offsets: Array, rows: Array) -> None:
        size = rows.shape[-1]
        overlap = (np.diff(np.sort(offsets, axis=None, kind="stable")) < size).any()
        words, indices = self._row_indices(np if overlap else self.xp, memory, offsets, size)
        values = rows.copy().view(words.dtype)  # the copy is aligned, and overlaps nothing
        if overlap:  # CuPy would let any store to a word win
            values = self.xp.broadcast_to(values, indices.shape).reshape(-1)
            indices, from_the_end = np.unique(indices.reshape(-1)[::-1], return_index=True)
            indices, values = self.to_device(indices), values[self.to_device(len(values) - 1 - from_the_end)]
        words[indices] = values

    def checksum(self, memory: Array) -> bytes:
        starts = range(0, memory.size, _CHECKSUM_CHUNK)
        return b"".join(HOST.checksum(memory[start : start + _CHECKSUM_CHUNK].get()) for start in starts)

    def synchronize(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def launch(self, kernel: Any, blocks: int, threads: int, *arguments: Any, shared: int = 0) -> None:
        self.mark()
        kernel((blocks,), (threads,), arguments, shared_mem=shared)
        self.mark()

    @contextlib.contextmanager
    def marking(self) -> Iterator[list[Any]]:
        """Collects an event from before and after each launch, for timing."""
        self._marks = []
        try:
            yield self._marks
        finally:
            self._marks = None

    def mark(self) -> None:
        if self._marks is not None:
            self._marks.append(self.xp.cuda.Event())
            self._marks[-1].record()

    def raw_kernel(self, source: str, name: str, is_large: bool = False) -> Any:
        if (source, name) not in self._kernels:
            key = digest("cubin", source, OPTIONS, is_large, *self._target)
            cubin = self._cache.get_or_build(key, lambda: compile_cubin(source, self.capability, is_large).cubin)
            # CuPy reads the file when the function is asked for, and keeps the module under the file's name.
            suffix = ".ptx" if self._target.is_ptx else ".cubin"
            with tempfile.NamedTemporaryFile(prefix=key[:16], suffix=suffix) as file:
                file.write(cubin)
                file.flush()
                kernel = self._kernels[source, name] = self.xp.RawModule(path=file.name).get_function(name)
            kernel.max_dynamic_shared_size_bytes = (
                self.properties()["sharedMemPerBlockOptin"] - kernel.shared_size_bytes
            )
        return self._kernels[source, name]
