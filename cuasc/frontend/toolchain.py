"""Finds and runs clang and the system's linker."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import platform
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cuasc.diagnostics import SetupError

INSTALL_GXX = "install g++ (Debian and Ubuntu: apt install g++; Fedora and openEuler: dnf install gcc-c++)"

_LANGUAGE = (
    *("-std=c++17", "-fno-color-diagnostics", "-fno-caret-diagnostics", "-fno-diagnostics-fixit-info"),
    *("-ffp-contract=off", "-fno-strict-aliasing", "-fno-strict-float-cast-overflow", "-Wno-format"),
    *("-Xclang", "-ffloat16-excess-precision=none", "-Xclang", "-fbfloat16-excess-precision=none"),
)


def zig_directory() -> Path:
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise SetupError("the ziglang package, which holds the C++ compiler, is missing: install cuasc again")
    return Path(spec.origin).parent


def find_linker() -> str:
    linker = shutil.which("g++")
    if linker is None:
        raise SetupError(f"g++ was not found, and a host program needs its C++ library and linker: {INSTALL_GXX}")
    return linker


class Toolchain:
    """Runs tools, and ends those still running when the build is interrupted."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._cancelled = False

    def clang(
        self, arguments: Sequence[str], text: bytes, cwd: Path | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Compile `text`, given on standard input, to standard output."""
        zig = zig_directory()
        target = f"--target={platform.machine()}-linux-gnu"
        command = [str(zig / "zig"), "clang", "--driver-mode=g++", target, "-isystem", str(zig / "lib" / "include")]
        return self.run([*command, *_LANGUAGE, *arguments, "-", "-o", "-"], text, cwd)

    def run(
        self, command: Sequence[str], text: bytes = b"", cwd: Path | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        pipe = subprocess.PIPE
        environment = {**os.environ, "LC_ALL": "C"}
        try:
            # In a group of its own, so that the tools it starts end with it.
            process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=environment, process_group=0
            )
        except OSError as error:
            raise SetupError(f"cannot start {command[0]}: {error.strerror}") from None
        self._running.add(process)
        with process:
            try:
                if self._cancelled:
                    self._cancel()
                output, errors = process.communicate(text)
            except BaseException:
                self._cancel()
                process.wait()
                raise
            finally:
                self._running.discard(process)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def together(self, *jobs: Callable[[], Any]) -> list[Any]:
        """Run jobs side by side. The earliest job's error is the one raised."""
        with ThreadPoolExecutor(len(jobs)) as pool:
            try:
                return [future.result() for future in [pool.submit(job) for job in jobs]]
            except BaseException:
                self._cancel()
                raise

    def _cancel(self) -> None:
        self._cancelled = True
        for process in list(self._running):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
