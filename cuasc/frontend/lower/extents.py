"""Tells each load and store which variable it must stay in, where its address shows that."""

from __future__ import annotations

from cuasc.chip.address_map import PRIVATE_START
from cuasc.frontend.llvm.debug_info import DebugInfo, Node
from cuasc.frontend.transforms.register_arrays import keeps_registers_in_memory
from cuasc.ir.builder import Builder
from cuasc.ir.nodes import Const, Extent, Operand, Var
from cuasc.ir.private_memory import offset_in
from cuasc.ir.reach import reachable


class Extents:
    """It works before `simplify`, after which the end of one variable is the start of the next."""

    def __init__(self, builder: Builder, debug: DebugInfo) -> None:
        self._builder, self._debug = builder, debug
        self._extents: dict[Operand, Extent] = {}  # by a pointer from which others are made
        self._types: dict[Operand, Node] = {}  # of the locals among them

    def declare_local(self, base: Operand, offset: int, size: int, variable: Node) -> None:
        """`base` is a start of private memory that only this local's addresses are made from."""
        extent = self._extent(PRIVATE_START + offset, variable)
        if extent and extent.size == size:  # else it names a part, as in a structured binding or an anonymous union
            self._extents[base], self._types[base] = extent, self._debug.node(variable["type"])

    def index_static(self, pointer: Operand, start: int, variable: Node) -> None:
        if isinstance(pointer, Var) and (extent := self._extent(start, variable)):
            self._extents[pointer] = extent

    def _extent(self, start: int, variable: Node) -> Extent | None:
        size = self._size(self._debug.node(variable.get("type")))
        return Extent(start, size, variable["name"]) if size and self._is_named(variable) else None

    def _is_named(self, node: Node) -> bool:
        return "name" in node and self._debug.is_users(node)

    def _size(self, type: Node) -> int:
        return int(self._debug.plain(type).get("size", 0)) // 8

    def subscript(self, element: Operand, array: Operand, size: int) -> None:
        """An array in a struct has an extent of its own. A row has none, since code may run on into the next."""
        base, offset = array, 0
        while (made := self._builder.definition(base)) and made.op == "add" and isinstance(made.args[1], Const):
            base, offset = made.args[0], offset + made.args[1].bits
        if base in self._types and element != array:
            wanted = range(PRIVATE_START + offset, PRIVATE_START + offset + size)
            if extent := self._array_around(wanted, self._extents[base], self._types[base]):
                self._extents[element] = extent

    def _array_around(self, wanted: range, whole: Extent, type: Node) -> Extent | None:
        debug, type = self._debug, self._debug.plain(type)
        if type.get("tag") == "array_type":
            return whole
        is_open = type.get("tag") in ("structure_type", "class_type") and debug.is_users(type)
        for member in debug.data_members(type) if is_open else ():
            inner, start = debug.node(member["baseType"]), whole.start + int(member.get("offset", 0)) // 8
            part = Extent(start, self._size(inner), ".".join(filter(None, (whole.name, member.get("name")))))
            if start <= wanted.start and wanted.stop <= start + part.size:
                return self._array_around(wanted, part, inner)
        return None

    def attach(self) -> None:
        """To the accesses that may leave theirs."""
        if not self._extents:
            return
        function = self._builder.function
        definitions = function.definitions()
        sources = {
            result: instr.args[:1] if instr.op == "add" else instr.args[1:]
            for result, instr in definitions.items()
            if instr.op in ("add", "select")
        }
        for block in function.blocks.values():
            sources.update((var, tuple(incoming.values())) for var, incoming in block.phis.items())
        sources = {pointer: each for pointer, each in sources.items() if pointer not in self._extents}
        for instr in function.instructions():
            is_access = instr.op in ("load", "store") and not keeps_registers_in_memory(instr)
            if is_access and (extent := self._sole_extent(instr.args[0], sources)):
                offset = offset_in(instr.args[0], definitions)
                if offset is None or not 0 <= PRIVATE_START + offset - extent.start <= extent.size - instr.access_bytes:
                    instr.extent = extent

    def _sole_extent(self, address: Operand, sources: dict[Operand, tuple[Operand, ...]]) -> Extent | None:
        pointers = reachable([address], lambda pointer: sources.get(pointer, ()))
        found = {self._extents.get(pointer) for pointer in pointers - sources.keys()}
        return found.pop() if len(found) == 1 else None
