"""Streams and events. Work runs in order within a stream, and streams take turns."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from cuasc.backend import Backend
from cuasc.diagnostics import Diagnostic, KernelFault
from cuasc.machine.launch import Launch
from cuasc.machine.watchdog import Deadline, Watchdog, deadlock

# Tried until it returns a true value. A launch is made only when its turn comes, and then stands in its place.
Work = Callable[[], bool | Launch]


@dataclass(eq=False)
class Stream:
    context: int
    queue: deque[Work | Launch] = field(default_factory=deque)


@dataclass(eq=False)
class Mark:
    """One recording of an event."""

    nanoseconds: int | None = None


@dataclass(eq=False)
class Event:
    latest: Mark | None = None


class Device:
    def __init__(self, backend: Backend, deadline: Deadline, notify: Callable[[str], None]) -> None:
        self._backend, self._deadline, self._notify = backend, deadline, notify
        self._active: list[Stream] = []

    def enqueue(self, stream: Stream, work: Work) -> None:
        stream.queue.append(work)
        if stream not in self._active:
            self._active.append(stream)

    def _launches(self) -> list[Launch]:
        return [head for stream in self._active if stream.queue and isinstance(head := stream.queue[0], Launch)]

    def run(self) -> None:
        """Until nothing is left, or nothing can go on without the host program's help."""
        while self._active:
            watchdog = Watchdog(self._deadline, self._notify)
            while not any([self._turn(stream, watchdog.is_watching) for stream in self._active]):  # noqa: C419
                if not (launches := self._launches()) or watchdog.is_stuck(launches):
                    return
            self._active = [stream for stream in self._active if stream.queue]
        self._backend.synchronize()

    def _turn(self, stream: Stream, thorough: bool) -> bool:
        """Whether the stream moved on."""
        if not stream.queue:
            return True
        head = stream.queue[0]
        outcome = head.advance(thorough) if isinstance(head, Launch) else head()
        if isinstance(outcome, Launch):
            stream.queue[0] = outcome
        elif outcome:
            stream.queue.popleft()
        return bool(outcome)

    def require(self, finished: bool) -> None:
        """The host program waits for something. `run` has come first, so if that is not finished it never will be."""
        if finished:
            return
        if launches := self._launches():
            raise deadlock(launches)
        raise KernelFault(Diagnostic("deadlock", "a stream waits for an event whose recording was destroyed"))

    @property
    def is_idle(self) -> bool:
        return not any(stream.queue for stream in self._active)
