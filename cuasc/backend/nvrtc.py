"""Compiles CUDA C to a cubin with NVRTC, which needs no GPU.

CuPy's own compile path appends `-ftz=true`, which would flush float32 subnormals.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from cuasc.diagnostics import SetupError

OPTIONS = ("--std=c++17", "--fmad=false", "--ptxas-options=-v")
_RESIDENT_BLOCKS = re.compile(r"BLOCKS_PER_PROCESSOR = (\d+);")


class Compiled(NamedTuple):
    cubin: bytes
    log: str  # holds ptxas's count of registers and spills


def compile_cubin(source: str, capability: str) -> Compiled:
    """A kernel that asks for many resident blocks gets few registers. If that makes it spill, it gives way."""
    compiled = _compile(source, capability)
    if (
        (wish := _RESIDENT_BLOCKS.search(source))
        and int(wish[1]) > 1
        and re.search(r"[1-9]\d* bytes spill", compiled.log)
    ):
        return compile_cubin(source.replace(wish[0], f"BLOCKS_PER_PROCESSOR = {int(wish[1]) * 2 // 3};"), capability)
    return compiled


def _compile(source: str, capability: str) -> Compiled:
    from cupy_backends.cuda.libs import nvrtc  # not public API, so it is used here alone

    try:
        program = nvrtc.createProgram(source, "kernel.cu", (), ())
    except (OSError, RuntimeError) as error:
        raise SetupError(f"NVRTC cannot be loaded ({error}): install cuasc with its cuda12 or cuda13 extra") from None
    try:
        nvrtc.compileProgram(program, (*OPTIONS, f"--gpu-architecture=sm_{capability}"))
        return Compiled(nvrtc.getCUBIN(program), nvrtc.getProgramLog(program))
    except nvrtc.NVRTCError:
        raise SetupError(f"NVRTC refused a generated kernel:\n{nvrtc.getProgramLog(program)}") from None
    finally:
        nvrtc.destroyProgram(program)
