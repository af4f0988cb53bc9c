"""Starts a built program, serves it until it ends, and never leaves it behind."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cuasc.backend import Backend
from cuasc.chips import Chip
from cuasc.diagnostics import KernelFault, SetupError, SourceFile
from cuasc.frontend.build import Program
from cuasc.host import crashes
from cuasc.host.connection import Connection, Disconnected
from cuasc.host.runtime import Runtime
from cuasc.machine.launch import Environment
from cuasc.machine.watchdog import Deadline

GRACE = 0.25  # seconds for the program to print what comes before its next call, once a kernel has faulted


class _Child(NamedTuple):
    process: subprocess.Popen[bytes]
    channel: socket.socket
    crash_pipe: int
    executable: int


def run_program(
    program: Program, argv: Sequence[str], backend: Backend, environment: Environment, deadline: Deadline
) -> int:
    """Returns the program's exit status."""
    with started(program.executable, argv, environment.chip) as child:
        link = Connection(child.channel, child.process.pid, deadline)
        runtime = Runtime(program, backend, environment, link, deadline)
        try:
            with contextlib.suppress(Disconnected):
                while True:
                    runtime.serve(link.next_request())
        except KernelFault:
            link.has_spoken(within=GRACE)
            raise
        status = exit_status(child, program.files, deadline)
        if status == 0:
            runtime.finish()
        return status


def exit_status(child: _Child, files: Mapping[str, SourceFile], deadline: Deadline) -> int:
    try:
        status = child.process.wait(deadline.remaining())
    except subprocess.TimeoutExpired:
        raise deadline.fault() from None
    with contextlib.suppress(BlockingIOError):
        raise crashes.explain(os.read(child.crash_pipe, 4096), child.executable, files)
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status == -signal.SIGPIPE:  # whoever read its output has had enough
        return 128 + signal.SIGPIPE
    if status < 0:
        raise crashes.crash(-status)
    return status


@contextlib.contextmanager
def started(image: bytes, argv: Sequence[str], chip: Chip) -> Iterator[_Child]:
    with contextlib.ExitStack() as cleanup:

        def owned(descriptor: int) -> int:
            cleanup.callback(os.close, descriptor)
            return descriptor

        try:
            ours, theirs = map(cleanup.enter_context, socket.socketpair())
            reports, report_to = map(owned, os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC))
            executable = owned(_in_memory(image))
            process = subprocess.Popen(
                argv,
                executable=f"/proc/self/fd/{executable}",
                pass_fds=(executable, theirs.fileno(), report_to),
                env={
                    **os.environ,
                    "CUASC_SOCKET": str(theirs.fileno()),
                    "CUASC_CRASH_PIPE": str(report_to),
                    "CUASC_PLATFORM": _platform(chip),
                },
            )
        except OSError as error:
            raise SetupError(f"cannot start the host program: {error.strerror}") from None
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        theirs.close()
        yield _Child(process, ours, reports, executable)


def _platform(chip: Chip) -> str:
    """What `tiling/platform/platform_ascendc.h` reads."""
    return f"{chip.arch} {chip.cube_cores} {chip.vector_cores} {chip.usable_ub_bytes()} {chip.l2_bytes}"


def _in_memory(image: bytes) -> int:
    """The executable runs from memory, so it needs no folder that can be written to and executed from."""
    with os.fdopen(os.memfd_create("cuasc-program"), "wb") as draft:
        draft.write(image)
        draft.flush()
        return os.open(f"/proc/self/fd/{draft.fileno()}", os.O_RDONLY)  # Linux runs no file that is open for writing
