"""The Python API: compile kernels, and launch them on arrays."""

from cuasc.api.module import Kernel, Module, compile
from cuasc.api.operators import Operator, Tiling, operator

__all__ = ["Kernel", "Module", "Operator", "Tiling", "compile", "operator"]
