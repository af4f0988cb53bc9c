"""How a kernel's or vector function's C++ parameters map to LLVM's, and to bytes in a packed argument buffer.

The platform's calling convention splits a small struct into pieces and passes a large one by address.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from cuasc.chips import align_up
from cuasc.frontend.debug_info import DebugInfo, Node
from cuasc.frontend.llvm_module import FunctionText, LlvmModule
from cuasc.ir.nodes import Parameter

WORD = 8
MEMCPY = "@llvm.memcpy.p0.p0.i64"
_TYPE_TEXT = re.compile(r"[\[{<].*[\]}>](?= )|\S+")
_LARGEST_IN_REGISTERS = 16
_UNTYPED_POINTEES = ("uint8", None)  # GM_ADDR, void* and struct pointers take an array of any type


class Piece(NamedTuple):
    """One LLVM parameter."""

    type: str
    offset: int
    indirect_bytes: int = 0  # when it is the address of a struct passed by value

    @property
    def carried_type(self) -> str:
        """The type that holds the argument itself."""
        return f"[{align_up(self.indirect_bytes, WORD) // WORD} x i64]" if self.indirect_bytes else self.type

    def store(self, declaration: str, address: str) -> str:
        """An instruction that puts the parameter declared by `declaration` at `address`."""
        name = declaration.rsplit(" ", 1)[-1]
        if self.indirect_bytes:
            return f"call void {MEMCPY}(ptr align 8 {address}, ptr {name}, i64 {self.indirect_bytes}, i1 false)"
        return f"store {self.type} {name}, ptr {address}, align 8"


@dataclass
class Signature:
    parameters: list[Parameter]
    pieces: list[Piece]
    size: int


def declare_memcpy(module: LlvmModule) -> None:
    if not any(MEMCPY in line for line in module.trailer):
        module.trailer.append(f"declare void {MEMCPY}(ptr, ptr, i64, i1)")


def read_signature(module: LlvmModule, debug: DebugInfo, function: FunctionText) -> Signature:
    remaining = function.parameters()
    signature = Signature([], [], 0)
    for name, type in debug.parameters(debug.subprogram(function.header)):
        dtype, start = debug.dtype(type), signature.size
        is_pointer = debug.is_pointer(type)
        pointee = debug.number_type(debug.node(debug.plain(type).get("baseType"))) if is_pointer else None
        pointee = None if pointee in _UNTYPED_POINTEES else pointee
        signature.parameters.append(Parameter(name, debug.spelling(type), start, dtype, is_pointer, pointee))
        signature.size += align_up(dtype.itemsize, WORD)
        if _is_indirect(debug.plain(type), dtype.itemsize, remaining):
            signature.pieces.append(Piece(remaining.pop(0).split()[0], start, dtype.itemsize))
            continue
        covered = 0
        while covered < _data_end(debug, debug.plain(type)):
            text = _TYPE_TEXT.findall(remaining.pop(0))[0]
            signature.pieces.append(Piece(text, start + covered))
            covered += align_up(module.cursor(text).type().size, WORD)
    return signature


def _is_indirect(type: Node, size: int, remaining: list[str]) -> bool:
    if type.get("kind") != "DICompositeType" or not remaining or not remaining[0].startswith("ptr"):
        return False
    is_large = size > _LARGEST_IN_REGISTERS
    return is_large or "PassByReference" in type.get("flags", "") or (size > 1 and "byval(" in remaining[0])


def _data_end(debug: DebugInfo, type: Node) -> int:
    """Padding at the end of a struct is not passed, and so an empty struct is not passed at all."""
    dtype = debug.dtype(type)
    if dtype.fields is None or any("BitField" in node.get("flags", "") for node in debug.items(type.get("elements"))):
        return dtype.itemsize
    return max((field[1] + field[0].itemsize for field in dtype.fields.values()), default=0)
