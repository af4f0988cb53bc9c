"""Words the death of a host program, at the user's line where the line tables give one."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence

from cuasc.chips import DEVICE_HEAP_END, DEVICE_HEAP_START
from cuasc.diagnostics import Diagnostic, KernelFault, Location, SourceFile

_PLACE = re.compile(r"(cuasc-file-[\w-]+):([1-9]\d*)")
_CAUSES: dict[int, str] = {
    signal.SIGABRT: "abort(), a failed assert or an uncaught exception does this",
    signal.SIGFPE: "an integer division by zero does this",
    signal.SIGKILL: "the system does this when it runs out of memory",
    signal.SIGSEGV: "a bad pointer or a stack overflow does this",
}


def explain(report: bytes, executable: int, files: Mapping[str, SourceFile]) -> KernelFault:
    """`report` comes from `client/crash_report.h`."""
    number, address, *frames = memoryview(report).cast("Q")
    return crash(number, address, _locate(executable, files, frames))


def _locate(executable: int, files: Mapping[str, SourceFile], offsets: Sequence[int]) -> Location | None:
    """`offsets` are the frames of a backtrace. addr2line comes with the linker."""
    tool = shutil.which("addr2line")
    if tool is None or not offsets:
        return None
    command = [tool, "-i", "-e", f"/proc/{os.getpid()}/fd/{executable}", *map(hex, offsets)]
    text = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False).stdout.decode("latin-1")
    location = None
    for alias, line in reversed(_PLACE.findall(text)):
        if alias in files and not (location and location[:2] == (files[alias], int(line))):
            location = Location(files[alias], int(line), 1, location)
    return location


def crash(number: int, address: int = 0, location: Location | None = None) -> KernelFault:
    if DEVICE_HEAP_START <= address < DEVICE_HEAP_END:
        message = f"host code touched device memory at {address:#x}"
        return KernelFault(Diagnostic("host-access", message, location, hint="copy the data with aclrtMemcpy"))
    name = signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"
    message = f"the host program died of {name}" + f" at address {address:#x}" * bool(
        number == signal.SIGSEGV and address
    )
    return KernelFault(Diagnostic("host-crash", message, location, hint=_CAUSES.get(number, "")))
