"""The Python API: compile kernels, and launch them on arrays."""

from cuasc.api.module import Kernel, Module, compile

__all__ = ["Kernel", "Module", "compile"]
