"""Tells from a launch's arguments which vector functions its scalar code can reach."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

from cuasc.ir.fold import fold
from cuasc.ir.nodes import RETURN, Const, Function, Instr, Operand, Text
from cuasc.ir.reach import reachable
from cuasc.numerics.elementwise import is_elementwise
from cuasc.numerics.types import size_of


class _Step(NamedTuple):
    deciding: list[Instr]
    starts: list[str]
    targets: tuple[int, ...]
    condition: Operand | None


class Dispatch:
    """It follows the branches that the arguments alone decide, and takes both sides of any other."""

    def __init__(self, entry: Function, candidates: Set[str]) -> None:
        operands: dict[Operand, tuple[Operand, ...]] = {
            var: instr.args for var, instr in entry.definitions().items() if is_elementwise(instr.op)
        }
        conditions = (block.condition for block in entry.blocks.values() if block.condition)
        deciding = reachable(conditions, lambda operand: operands.get(operand, ()))
        self._params = {
            param.var: slice(param.offset, param.offset + size_of(param.var.type))
            for param in entry.params
            if param.var in deciding
        }
        self._steps = {
            label: _Step(
                [instr for instr in block.body if instr.result in deciding and is_elementwise(instr.op)],
                [name for instr in block.body if (name := started_by(instr)) in candidates],
                block.targets,
                block.condition,
            )
            for label, block in entry.blocks.items()
        }

    def key(self, packed: bytes) -> tuple[bytes, ...]:
        """All that `reachable` depends on."""
        return tuple(packed[place] for place in self._params.values())

    def reachable(self, packed: bytes) -> list[str]:
        known: dict[Operand | None, Operand] = {
            var: Const(var.type, int.from_bytes(packed[place], "little")) for var, place in self._params.items()
        }
        starts, visited, frontier = set[str](), {RETURN}, [next(iter(self._steps))]
        while frontier:  # a block comes after those that dominate it, and so after the definitions that it uses
            if (label := frontier.pop()) in visited:
                continue
            visited.add(label)
            step = self._steps[label]
            for instr in step.deciding:
                args = tuple(known.get(arg, arg) for arg in instr.args)
                if all(isinstance(arg, Const) and not arg.is_unset for arg in args):
                    known[instr.result] = fold(Instr(instr.op, instr.result, args), {})  # type: ignore[assignment]
            starts.update(step.starts)
            condition = known.get(step.condition)
            frontier += [step.targets[not condition.bits]] if isinstance(condition, Const) else step.targets
        return sorted(starts)


def started_by(instr: Instr) -> str:
    """The vector function, if it starts one."""
    return instr.args[0].text if instr.op == "vf_call" and isinstance(instr.args[0], Text) else ""
