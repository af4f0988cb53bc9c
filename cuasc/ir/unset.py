"""Variables with no initialiser. Each starts as `select(IS_TRIAL, garbage, what it held)`, which only a check keeps."""

from __future__ import annotations

from cuasc.ir.nodes import IS_TRIAL, RETURN, Const, Function, Instr, Operand
from cuasc.ir.reach import reachable
from cuasc.ir.simplify import simplify, substitute


def is_mark(instr: Instr) -> bool:
    return instr.op == "select" and instr.args[0] == IS_TRIAL


def drop_marks(function: Function) -> None:
    """As in the chip's compiler, a variable that is either unset or has one value then has that value."""
    marks = [instr for instr in function.instructions() if is_mark(instr)]
    if not marks:
        return
    substitute(function, {mark.result: mark.args[2] for mark in marks if mark.result})
    choices: dict[Operand, list[Operand]] = {}
    homes: dict[Operand, int] = {}
    for label, block in function.blocks.items():
        choices.update((var, list(incoming.values())) for var, incoming in block.phis.items())
        choices.update((i.result, list(i.args[1:])) for i in block.body if i.result and i.op == "select")
        homes.update((var, label) for var in (*block.phis, *(instr.result for instr in block.body)) if var)
    unset: set[Operand] = {each for values in choices.values() for each in values if _is_unset(each)}
    while more := {var for var, values in choices.items() if var not in unset and not unset.isdisjoint(values)}:
        unset |= more
    same = {}
    for var in unset & choices.keys():
        values = _set_values(var, choices, unset)
        if len(values) == 1 and ((value := values.pop()) not in homes or _precedes(function, homes[value], homes[var])):
            same[var] = value
    substitute(function, same)
    simplify(function, merges=False)


def _is_unset(operand: Operand) -> bool:
    return isinstance(operand, Const) and operand.is_unset


def _set_values(var: Operand, choices: dict[Operand, list[Operand]], unset: set[Operand]) -> set[Operand]:
    return reachable([var], lambda value: choices.get(value, ()) if value in unset else ()) - unset


def _precedes(function: Function, first: int, later: int) -> bool:
    """Whether every path to the block `later` has been through `first` before."""
    blocks = function.blocks
    return later not in reachable([next(iter(blocks))], lambda at: () if at in (RETURN, first) else blocks[at].targets)
