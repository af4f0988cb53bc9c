"""What indexing an array of registers at run time comes down to. See `frontend/register_arrays.py`."""

from __future__ import annotations

from cuasc.numerics.types import Array
from cuasc.ops.declare import Context, instruction


@instruction("reg.choose")
def choose(cx: Context, index: int, *registers: Array) -> Array:
    return registers[index]
