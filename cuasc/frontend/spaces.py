"""Execution spaces: what kind each function is, and who may call whom. Checked on the IR as clang wrote it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum

from cuasc.diagnostics import CompileError, Diagnostic, Location
from cuasc.frontend.debug_info import DebugInfo
from cuasc.frontend.llvm_module import GLOBAL_NAME, LlvmModule

_CALLEE = re.compile(rf"\b(?:call|invoke) [^@]*({GLOBAL_NAME.pattern})\(")


class Space(Enum):
    """Each value is the qualifier's annotation. Where a function has several, the first here decides."""

    KERNEL = "global"
    SIMT_VF = "simt_vf"
    SIMD_VF = "simd_vf"
    SIMT_CALLEE = "simt_callee"
    SIMD_CALLEE = "simd_callee"
    AICORE = "aicore"
    HOST = "host"

    def __str__(self) -> str:
        return f"__{self.value}__"


VECTOR_FUNCTIONS = (Space.SIMT_VF, Space.SIMD_VF)


class Spaces:
    def __init__(self, module: LlvmModule, debug: DebugInfo) -> None:
        self.module = module
        self.debug = debug
        self.qualifiers = module.annotations()

    def of(self, name: str) -> Space | None:
        """None for a function with no qualifier."""
        return next((space for space in Space if space.value in self.qualifiers.get(name, ())), None)

    def defined_in(self, *spaces: Space) -> list[str]:
        return [name for name in self.module.functions if self.of(name) in spaces]

    def location(self, name: str) -> Location | None:
        function = self.module.functions.get(name)
        return self.debug.location_of(function.header) if function else None

    def display_name(self, name: str) -> str:
        function = self.module.functions.get(name)
        return (self.debug.subprogram(function.header).get("name") if function else None) or name[1:]

    def calls(self, name: str) -> Iterator[tuple[str, str]]:
        """Each direct callee, with the instruction that calls it."""
        function = self.module.functions.get(name)
        for line in function.body if function else ():
            if match := _CALLEE.search(line):
                yield match[1], line

    def check(self) -> None:
        breaches = [*self._bad_kernels(), *self._bad_host_calls()]
        if breaches:
            raise CompileError(*dict.fromkeys(breaches))

    def _bad_kernels(self) -> Iterator[Diagnostic]:
        for name in self.defined_in(Space.KERNEL, *VECTOR_FUNCTIONS):
            if not self.module.functions[name].returns_void:
                message = f"the {self.of(name)} function {self.display_name(name)} must return void"
                yield Diagnostic("language-rule", message, self.location(name), hint="write results through a pointer")
            qualifiers = self.qualifiers[name]
            if "cube" in qualifiers or any(qualifiers.get("mix", ())[:1]):
                message = f"cuasc runs kernels on vector cores only, and {self.display_name(name)} needs cube cores"
                yield Diagnostic("unsupported-api", message, self.location(name))

    def _bad_host_calls(self) -> Iterator[Diagnostic]:
        # An inline function with no qualifier takes its caller's space, so it is host code only if host code calls it.
        frontier: list[tuple[str, Location | None]] = [
            (name, None)
            for name, function in self.module.functions.items()
            if self.of(name) is Space.HOST
            or (self.of(name) is None and not re.search(r"\b(linkonce_odr|internal)\b", function.header))
        ]
        visited = {name for name, _ in frontier}
        while frontier:
            name, called_at = frontier.pop()
            calls = list(self.calls(name))
            launches = sum("5cuasc6launch" in callee for callee, _ in calls)
            for callee, line in calls:
                space, location = self.of(callee), self.debug.location_of(line) or called_at
                if space is Space.KERNEL and not launches:
                    message = f"the kernel {self.display_name(callee)} is called like a function"
                    yield Diagnostic("language-rule", message, location, hint="launch it with <<<blocks, ...>>>")
                elif space not in (None, Space.HOST, Space.KERNEL) and not self._is_shared(callee):
                    message = f"host code calls the {space} function {self.display_name(callee)}"
                    yield Diagnostic("language-rule", message, location, hint="only device code may call it")
                elif space is None and callee not in visited:
                    visited.add(callee)
                    frontier.append((callee, location))

    def _is_shared(self, name: str) -> bool:
        return Space.HOST.value in self.qualifiers.get(name, ())

    def device_only(self) -> list[str]:
        return [
            name
            for name in self.module.functions
            if self.of(name) not in (None, Space.HOST, Space.KERNEL) and not self._is_shared(name)
        ]
