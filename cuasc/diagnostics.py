"""Places in the user's source, the diagnostics that point at them, and the exceptions that carry diagnostics."""

from __future__ import annotations

import functools
import sys
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

MAX_CALLERS_SHOWN = 4
MAX_DIAGNOSTICS_SHOWN = 20


@dataclass(eq=False)
class SourceFile:
    """A user's file. The path is set anew when a build is loaded, since the cache holds no absolute paths."""

    path: str
    content: bytes | None = None

    def text(self) -> bytes | None:
        try:
            return Path(self.path).read_bytes() if self.content is None else self.content
        except OSError:
            return None

    def line(self, number: int) -> bytes | None:
        lines = (self.text() or b"").splitlines()
        return lines[number - 1].removeprefix(b"\xef\xbb\xbf") if 0 < number <= len(lines) else None


class Location(NamedTuple):
    file: SourceFile
    line: int
    column: int = 1
    caller: Location | None = None
    function: str = ""  # with its classes and namespaces, and without template arguments
    starts: tuple[Location, ...] = ()  # in a vector function: all the places at which its kernel starts it

    def __str__(self) -> str:
        return f"{self.file.path}:{self.line}:{self.column}"


class Note(NamedTuple):
    message: str
    location: Location | None = None


class Quoted(Note):
    """One that is shown with its source line."""


class OtherAccess(Note):
    """The other side of a race. Which side a finding stands at may depend on the schedule."""


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    location: Location | None = None
    notes: tuple[Note, ...] = ()
    hint: str = ""
    severity: str = "error"
    count: int = 1  # how often a check found it
    accepted_as: str = ""  # the reason that the project gives for accepting it

    @property
    def places(self) -> tuple[Location | None, ...]:
        """Those by which a project can accept it."""
        return self.location, *(note.location for note in self.notes if isinstance(note, OtherAccess))

    def as_warning(self) -> Diagnostic:
        return replace(self, severity="warning")

    def __str__(self) -> str:
        lines = [f"{self.location or 'cuasc'}: {self.severity}: {self.message} [{self.code}]", *_excerpt(self.location)]
        for note in (*callers(self.location), *self.notes):
            lines.append(f"{note.location}: note: {note.message}" if note.location else f"  note: {note.message}")
            if isinstance(note, Quoted):
                lines += _excerpt(note.location)[:1]
        if self.count > 1:
            lines.append(f"  note: found {self.count:,} times")
        if self.hint:
            lines.append(f"  help: {self.hint}")
        return "\n".join(lines)


def callers(location: Location | None) -> list[Note]:
    notes = []
    while location and (location := location.caller):
        notes.append(Note("called from here", location))
    return notes[:MAX_CALLERS_SHOWN]


def _excerpt(location: Location | None) -> list[str]:
    raw = location.file.line(location.line) if location else None
    if location is None or raw is None:
        return []
    before = printable(raw[: location.column - 1])
    indent = sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in before)
    return [f"{location.line:>5} | {printable(raw).rstrip()}", f"      | {' ' * indent}^"]


def printable(raw: bytes) -> str:
    text = raw.decode(errors="replace").replace("\t", "    ")
    return "".join(character if character.isprintable() else " " for character in text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


class CuascError(Exception):
    """Anything that is reported as a message, never as a traceback."""

    exit_status = 2


class UsageError(CuascError, ValueError):
    """A bad option, argument or file."""


class SetupError(CuascError, RuntimeError):
    """This machine lacks something that the request needs."""


class ToolMissing(SetupError):
    """There is no compiler to be had."""


class DiagnosedError(CuascError):
    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics
        self.code = diagnostics[0].code

    def __str__(self) -> str:
        hidden = len(self.diagnostics) - MAX_DIAGNOSTICS_SHOWN
        rest = [f"cuasc: {hidden} more not shown"] if hidden > 0 else []
        return "\n".join([*map(str, self.diagnostics[:MAX_DIAGNOSTICS_SHOWN]), *rest])


class CompileError(DiagnosedError):
    """The source was refused. `code` names the kind of error."""

    exit_status = 3


class KernelFault(DiagnosedError):
    """The program went wrong while it ran. `code` names the kind of fault."""

    exit_status = 4

    @property
    def findings(self) -> tuple[Diagnostic, ...]:
        """The fault that stopped the run, if one did, and then all that a checked run has found."""
        return self.diagnostics


class KernelWarning(UserWarning):
    """Something doubtful that did not stop the kernel. `code` names its kind."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.code = diagnostic.code


def notify(message: str) -> None:
    """Say something that is no diagnostic. Standard output belongs to the user's program."""
    print(f"cuasc: {message}", file=sys.stderr, flush=True)


notify_once = functools.cache(notify)


def reason_of(error: Exception) -> str:
    """One line of a library's error, to quote in a message."""
    return next(filter(str.strip, str(error).splitlines()), type(error).__name__)
