"""The instructions of the scalar unit and of SIMD functions, each one function over all the cores that issue it."""

from cuasc.ops import copies, debug, reg_arithmetic, reg_arrays, reg_masks, reg_memory, tensors
from cuasc.ops.declare import INSTRUCTIONS, Instruction, Pipe, instruction

__all__ = ["INSTRUCTIONS", "Instruction", "Pipe", "instruction"]
_FAMILIES = (
    copies,
    debug,
    reg_arithmetic,
    reg_arrays,
    reg_masks,
    reg_memory,
    tensors,
)  # importing one declares its instructions
