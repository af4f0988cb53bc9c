"""Starts a built program, serves it until it ends, and never leaves it behind."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence

from cuasc.backend import Backend
from cuasc.diagnostics import KernelFault, SetupError
from cuasc.frontend.build import Program
from cuasc.host import crashes
from cuasc.host.connection import Connection, Disconnected
from cuasc.host.runtime import Runtime
from cuasc.machine.launch import Environment
from cuasc.machine.watchdog import Deadline

GRACE = 0.25  # seconds for the program to print what comes before its next call, once a kernel has faulted


def run_program(
    program: Program, argv: Sequence[str], backend: Backend, environment: Environment, deadline: Deadline
) -> int:
    """Returns the program's exit status."""
    with _started(program.executable, argv) as (child, channel, executable):
        link = Connection(channel, deadline)
        runtime = Runtime(program.modules, backend, environment, link, deadline)
        try:
            while (request := link.next_request()).name != "crash":
                runtime.serve(request)
        except Disconnected:
            status = _exit_status(child, deadline)
            if status == 0:
                runtime.device.require(runtime.device.is_idle)
            return status
        except KernelFault:
            link.wait_briefly(GRACE)
            raise
        number, address, *frames = request.arguments
        files = {alias: file for module in program.modules.values() for alias, file in module.files.items()}
        raise crashes.crash(number, address, crashes.locate(executable, files, frames))


def _exit_status(child: subprocess.Popen[bytes], deadline: Deadline) -> int:
    try:
        status = child.wait(deadline.remaining())
    except subprocess.TimeoutExpired:
        raise deadline.fault() from None
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status == -signal.SIGPIPE:  # whoever read its output has had enough
        return 128 + signal.SIGPIPE
    if status < 0:
        raise crashes.crash(-status)
    return status


@contextlib.contextmanager
def _started(image: bytes, argv: Sequence[str]) -> Iterator[tuple[subprocess.Popen[bytes], socket.socket, int]]:
    """The executable runs from memory, so it needs no folder that can be written to and executed from."""
    ours, theirs = socket.socketpair()
    with ours, theirs, os.fdopen(os.memfd_create("cuasc-program"), "wb") as draft:
        draft.write(image)
        draft.flush()
        with open(f"/proc/self/fd/{draft.fileno()}", "rb") as file:  # noqa: PTH123
            draft.close()  # Linux refuses to run a file that is open for writing
            try:
                child = subprocess.Popen(
                    argv,
                    executable=f"/proc/self/fd/{file.fileno()}",
                    pass_fds=(file.fileno(), theirs.fileno()),
                    env={**os.environ, "CUASC_SOCKET": str(theirs.fileno())},
                )
            except OSError as error:
                raise SetupError(f"cannot start the host program: {error.strerror}") from None
            try:
                theirs.close()
                yield child, ours, file.fileno()
            finally:
                child.kill()
                child.wait()
