"""Run unmodified Ascend C kernels on an NVIDIA GPU through CuPy, or anywhere through NumPy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cuasc.diagnostics import CompileError, KernelFault, KernelWarning

if TYPE_CHECKING:
    from cuasc.api import compile

__version__ = "0.1.0"
__all__ = ["CompileError", "KernelFault", "KernelWarning", "compile"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `cuasc --help` does not wait for NumPy.
    if name == "compile":
        from cuasc.api import compile

        return compile
    raise AttributeError(f"module 'cuasc' has no attribute {name!r}")
