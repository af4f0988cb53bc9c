"""The instructions of the scalar unit and of SIMD functions, each one function over all the cores that issue it."""

# Importing a family declares its instructions.
from cuasc.ops import (  # noqa: F401
    copies,
    debug,
    library_maths,
    library_shaped,
    reg_arithmetic,
    reg_arrays,
    reg_casts,
    reg_indexed,
    reg_masks,
    reg_memory,
    reg_rearrange,
    reg_reductions,
    sorting,
    tensors,
    vector_arithmetic,
    vector_compare,
    vector_rearrange,
    vector_reductions,
)
from cuasc.ops.declare import INSTRUCTIONS, Instruction, Pipe, instruction

__all__ = ["INSTRUCTIONS", "Instruction", "Pipe", "instruction"]
