"""The emulator's end of the socket to the host program. `include/cuasc/connection.h` is the other end."""

from __future__ import annotations

import select
import socket
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from cuasc.machine.watchdog import Deadline

_REQUEST = struct.Struct("=24sQQ16Q")
_REPLY = struct.Struct("=q2Q231sx")


class Disconnected(Exception):
    """The host program has ended."""


class Request(NamedTuple):
    name: str
    thread: int
    arguments: tuple[int, ...]


class Connection:
    def __init__(self, channel: socket.socket, deadline: Deadline) -> None:
        self._channel, self._deadline = channel, deadline

    def _move(self, transfer: Callable[[memoryview], int], buffer: Any) -> None:
        rest = memoryview(buffer)
        while rest:
            if (remaining := self._deadline.remaining()) == 0:
                raise self._deadline.fault()
            self._channel.settimeout(remaining and min(remaining, 1e6))
            try:
                moved = transfer(rest)
            except TimeoutError:
                continue
            except ConnectionError:
                raise Disconnected from None
            if not moved:
                raise Disconnected
            rest = rest[moved:]

    def receive_into(self, buffer: Any) -> None:
        self._move(self._channel.recv_into, buffer)

    def send(self, buffer: Any) -> None:
        self._move(self._channel.send, buffer)

    def receive(self, size: int) -> bytes:
        self.receive_into(buffer := bytearray(size))
        return bytes(buffer)

    def next_request(self) -> Request:
        name, thread, count, *arguments = _REQUEST.unpack(self.receive(_REQUEST.size))
        return Request(name.rstrip(b"\0").decode(errors="replace"), thread, tuple(arguments[:count]))

    def reply(self, status: int = 0, first: int = 0, second: int = 0, text: str = "") -> None:
        self.send(_REPLY.pack(status, first, second, text.encode()))

    def wait_briefly(self, seconds: float) -> None:
        """Until the program's next call, by which time it has written out all that it printed."""
        select.select([self._channel], [], [], seconds)
