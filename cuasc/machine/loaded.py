"""A module on a backend: its static data, and the code emitted for it so far."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from cuasc.backend import Backend
from cuasc.chips import STATIC_DATA_START
from cuasc.ir.nodes import Function, Module
from cuasc.machine.memory import Region
from cuasc.machine.program import Program
from cuasc.numerics.types import Array

if TYPE_CHECKING:
    from cuasc.emit.cuda import CudaCode


def _emit_cuda(function: Function, threads: int) -> CudaCode:
    from cuasc.emit.cuda import emit_cuda

    return emit_cuda(function, threads)


class LoadedModule:
    def __init__(self, module: Module, backend: Backend) -> None:
        self.module, self.backend = module, backend
        data = backend.to_device(np.frombuffer(module.static_data, np.uint8).copy())
        self.static_data = Region("the file's constants", STATIC_DATA_START, data.size, data, backend)
        self.program: Callable[[Function, bool], Program] = cache(Program)
        self.cuda_code: Callable[[Function, int], CudaCode] = cache(_emit_cuda)
        self._constants: dict[tuple[Any, ...], Array] = {}

    def constant(self, make: Callable[..., Array], *arguments: Any) -> Array:
        key = (make, *arguments)
        if key not in self._constants:
            self._constants[key] = self.backend.to_device(make(*arguments))
        return self._constants[key]
