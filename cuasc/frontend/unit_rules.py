"""Which instructions each unit of a core can run. Checked after inlining, when a function's unit is certain."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from cuasc.chips import Chip
from cuasc.diagnostics import CompileError, Diagnostic
from cuasc.ir.nodes import Const, Function, Text, Unit

# The start of an instruction's name: the only unit that has it, and what the user knows it as.
_OWNERS = {
    "warp.": (Unit.SIMT, "a warp function"),
    "atomic": (Unit.SIMT, "a SIMT atomic"),
    "fence": (Unit.SIMT, "a thread fence"),
    "input.thread": (Unit.SIMT, "threadIdx or blockDim"),
    "input.lane": (Unit.SIMT, "the lane number"),
    "reg.": (Unit.SIMD, "the Reg API"),
    "core.": (Unit.SCALAR, "a copy, flag or allocation"),
    "vf_call": (Unit.SCALAR, "starting a vector function"),
}
_PLACES = {Unit.SCALAR: "__aicore__ code", Unit.SIMT: "a __simt_vf__ function", Unit.SIMD: "a __simd_vf__ function"}


def check_unit(function: Function, vector_functions: Mapping[str, Function], chip: Chip) -> None:
    breaches = {
        breach.location and breach.location[:2]: breach for breach in _breaches(function, vector_functions, chip)
    }
    if breaches:
        raise CompileError(*breaches.values())


def _breaches(function: Function, vector_functions: Mapping[str, Function], chip: Chip) -> Iterator[Diagnostic]:
    if function.unit is not Unit.SCALAR and not chip.has_simt:
        message = f"{function.name} is a {function.unit.value}, and {chip.arch_name} has no vector functions"
        yield Diagnostic("language-rule", message, function.location, hint="build for dav-3510")
        return
    if function.launch_bound is not None and not 1 <= function.launch_bound <= chip.max_threads:
        message = f"the launch bound of {function.name} is {function.launch_bound}, not in 1 to {chip.max_threads}"
        yield Diagnostic("language-rule", message, function.location)
    uses = [
        (*_OWNERS[prefix], instr.location)
        for instr in function.instructions()
        for prefix in _OWNERS
        if instr.op.startswith(prefix)
    ]
    uses += [(Unit.SIMT, "a thread barrier", block.location) for block in function.blocks.values() if block.barrier]
    for unit, what, location in uses:
        if unit is not function.unit:
            message = f"{what} is allowed only in {_PLACES[unit]}, and this runs in {_PLACES[function.unit]}"
            yield Diagnostic("language-rule", message, location)
    for instr in function.instructions():
        if instr.op == "vf_call" and function.unit is Unit.SCALAR and isinstance(name := instr.args[0], Text):
            callee = vector_functions[name.text]
            if (instr.args[1:4] == (Const("uint32", 0),) * 3) == (callee.unit is Unit.SIMT):
                form = "asc_vf_call<f>(dim3(threads), ...)" if callee.unit is Unit.SIMT else "asc_vf_call<f>(...)"
                message = f"the {callee.unit.value} {callee.name} must be started as {form}"
                yield Diagnostic("language-rule", message, instr.location)
