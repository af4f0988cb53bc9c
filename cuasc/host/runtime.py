"""What each ACL call means. A method's name is that of the request which `client.cpp` sends."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from cuasc.backend import HOST, Backend
from cuasc.chips import DEVICE_HEAP_END, DEVICE_HEAP_START, WARP_SIZE
from cuasc.diagnostics import Diagnostic, KernelFault, Location
from cuasc.host.connection import Connection, Request
from cuasc.host.heap import Heap
from cuasc.host.status import Refused, Status
from cuasc.host.streams import Device, Event, Mark, Stream
from cuasc.ir.nodes import Module
from cuasc.machine.launch import Config, Environment, Launch
from cuasc.machine.loaded import LoadedModule
from cuasc.machine.watchdog import Deadline

T = TypeVar("T")

SYNCHRONOUS = 2**64 - 1  # in place of a stream
UNANSWERED = ("launch", "upload", "download")
_FIRST_HANDLE = 0x5000
_ACL_HOST = 1


def _signed(word: int) -> int:
    return word - (word >> 63 << 64)


def _find(table: Mapping[int, T], handle: int, kind: str) -> T:
    if handle not in table:
        status = Status.RT_INVALID_HANDLE if handle else Status.INVALID_PARAM
        raise Refused(status, f"the {kind} was never created, or has been destroyed")
    return table[handle]


class Runtime:
    def __init__(
        self,
        modules: Mapping[str, Module],
        backend: Backend,
        environment: Environment,
        link: Connection,
        deadline: Deadline,
    ) -> None:
        self._modules = {name: LoadedModule(module, backend) for name, module in modules.items()}
        self._backend, self._environment, self._link = backend, environment, link
        self._heap, self.device = Heap(backend), Device(backend, deadline, environment.notify)
        self._handles = itertools.count(_FIRST_HANDLE, 16)
        self._contexts: dict[int, Stream] = {}  # each with its default stream
        self._streams: dict[int, Stream] = {}
        self._events: dict[int, Event] = {}
        self._current: dict[int, int] = {}  # each thread's context
        self._default_context = self._device_users = self._thread = 0
        self._initialized = self._finalized = False

    def serve(self, request: Request) -> None:
        self._thread = request.thread
        try:
            result = getattr(self, request.name)(*request.arguments)
        except Refused as refusal:
            self._link.reply(refusal.status, text=str(refusal))
            return
        if isinstance(result, str):
            self._link.reply(text=result)
        elif request.name not in UNANSWERED:
            self._link.reply(0, *(result if isinstance(result, tuple) else (result or 0,)))
        self.device.run()

    # The process and the device

    def device_heap(self) -> tuple[int, int]:
        return DEVICE_HEAP_START, DEVICE_HEAP_END

    def initialize(self) -> None:
        if self._initialized:
            raise Refused(Status.REPEAT_INITIALIZE, "aclInit has been called already")
        self._initialized, self._finalized = True, False

    def finalize(self) -> None:
        if self._finalized:
            raise Refused(Status.REPEAT_FINALIZE, "aclFinalize has been called already")
        self._initialized, self._finalized = False, True

    def soc_name(self) -> str:
        return self._environment.chip.soc

    def device_count(self) -> int:
        return 1

    def run_mode(self) -> int:
        return _ACL_HOST

    def _check_device(self, device: int) -> None:
        if device != 0:
            raise Refused(Status.RT_INVALID_DEVICEID, f"there is one device, and its id is 0, not {_signed(device)}")

    def device_info(self, device: int, attribute: int) -> int:
        self._check_device(device)
        chip = self._environment.chip
        values = {1: 0, 101: chip.cube_cores, 102: chip.cube_cores, 201: chip.vector_cores}
        values |= {301: self._backend.memory()[1], 302: chip.l2_bytes, 501: 0}
        simt = {
            202: WARP_SIZE,
            203: chip.max_threads,
            204: chip.usable_ub_bytes(True),
            205: chip.max_blocks,
            206: chip.max_blocks,
        }
        if attribute in simt and not chip.has_simt:
            raise Refused(Status.RT_FEATURE_NOT_SUPPORT, f"{chip.arch_name} has no SIMT")
        if attribute not in values | simt:
            raise Refused(Status.INVALID_PARAM, f"unknown device attribute {attribute}")
        return (values | simt)[attribute]

    def set_device(self, device: int) -> None:
        self._check_device(device)
        self._default_context = self._default_context or self.create_context(device)
        self._current[self._thread] = self._default_context
        self._device_users += 1

    def reset_device(self, device: int, force: int) -> None:
        self._check_device(device)
        self._device_users = 0 if force else max(0, self._device_users - 1)
        if self._default_context and not self._device_users:
            context, self._default_context = self._default_context, 0
            self._remove_context(context, force)

    def get_device(self) -> int:
        self.get_context()
        return 0

    def synchronize_device(self) -> None:
        self.get_context()
        self.device.require(self.device.is_idle)

    # Contexts

    def create_context(self, device: int) -> int:
        self._check_device(device)
        self._current[self._thread] = handle = next(self._handles)
        self._contexts[handle] = Stream(handle)
        return handle

    def destroy_context(self, context: int) -> None:
        _find(self._contexts, context, "context")
        if context == self._default_context:
            raise Refused(Status.RT_PARAM_INVALID, "the default context is destroyed by aclrtResetDevice")
        self._remove_context(context, force=False)

    def _remove_context(self, context: int, force: int) -> None:
        self._close(self._contexts.pop(context), force)
        for handle in [handle for handle, stream in self._streams.items() if stream.context == context]:
            self._close(self._streams.pop(handle), force)

    def set_context(self, context: int) -> None:
        _find(self._contexts, context, "context")
        self._current[self._thread] = context

    def get_context(self) -> int:
        context = self._current.get(self._thread, 0)
        if context not in self._contexts:
            raise Refused(Status.RT_CONTEXT_NULL, "this thread has no context: call aclrtSetDevice first")
        return context

    # Streams

    def _stream(self, handle: int) -> Stream:
        context = self.get_context()
        stream = _find(self._streams, handle, "stream") if handle else self._contexts[context]
        if stream.context != context:
            raise Refused(Status.RT_STREAM_CONTEXT, "the stream belongs to another context")
        return stream

    def _in_order(self, stream: int, action: Callable[[], None]) -> None:
        def work() -> bool:
            action()
            return True

        if stream == SYNCHRONOUS:
            action()
        else:
            self.device.enqueue(self._stream(stream), work)

    def _close(self, stream: Stream, force: int) -> None:
        self.device.require(bool(force) or not stream.queue)
        stream.queue.clear()

    def create_stream(self) -> int:
        self._streams[handle := next(self._handles)] = Stream(self.get_context())
        return handle

    def destroy_stream(self, stream: int, force: int) -> None:
        self._close(_find(self._streams, stream, "stream"), force)
        del self._streams[stream]

    def synchronize_stream(self, stream: int) -> None:
        self.device.require(not self._stream(stream).queue)

    def query_stream(self, stream: int) -> None:
        if self._stream(stream).queue:
            raise Refused(Status.RT_STREAM_SYNC_TIMEOUT, "the stream cannot go on")

    def launch(self, stream: int, names_size: int, size: int, line: int, column: int, *numbers: int) -> None:
        key, _, file = self._link.receive(names_size).decode(errors="replace").partition("\n")
        packed, (unit, _, name) = self._link.receive(size), key.partition(" ")
        files = (loaded.module.files.get(file) for loaded in self._modules.values())
        location = next((Location(found, line, column) for found in files if found), None)
        if not key:
            raise KernelFault(Diagnostic("language-rule", "only a __global__ function can be launched", location))
        try:
            queue = self._stream(stream)
        except Refused as refusal:  # a launch has no status to return it in
            raise KernelFault(Diagnostic("launch-limit", f"this launch is refused: {refusal}", location)) from None
        dynamic_ub_bytes, x, y, z, *threads = map(_signed, numbers)
        config = Config((x, y, z), dynamic_ub_bytes, location, (threads[0], threads[1], threads[2]))
        loaded = self._modules[unit]
        kernel = loaded.module.kernels[name]
        self.device.enqueue(queue, lambda: Launch(self._environment, loaded, kernel, config, packed, self._heap.memory))

    # Events

    def create_event(self) -> int:
        self.get_context()
        self._events[handle := next(self._handles)] = Event()
        return handle

    def destroy_event(self, event: int) -> None:
        _find(self._events, event, "event")
        del self._events[event]

    def record_event(self, event: int, stream: int) -> None:
        found, mark = _find(self._events, event, "event"), Mark()

        def record() -> None:
            self._backend.synchronize()
            mark.nanoseconds = time.perf_counter_ns()

        self._in_order(stream, record)
        found.latest = mark

    def reset_event(self, event: int, stream: int) -> None:
        self._stream(stream)
        _find(self._events, event, "event").latest = None

    def wait_for_event(self, stream: int, event: int) -> None:
        mark = _find(self._events, event, "event").latest
        self.device.enqueue(self._stream(stream), lambda: mark is None or mark.nanoseconds is not None)

    def synchronize_event(self, event: int) -> None:
        self.device.require(not self.query_event(event))

    def query_event(self, event: int) -> bool:
        """True is ACL_EVENT_STATUS_NOT_READY."""
        mark = _find(self._events, event, "event").latest
        return mark is not None and mark.nanoseconds is None

    def elapsed_time(self, *events: int) -> int:
        marks = (_find(self._events, event, "event").latest for event in events)
        start, end = (mark.nanoseconds if mark else None for mark in marks)
        if start is None or end is None:
            raise Refused(Status.RT_EVENT_TIMESTAMP_INVALID, "an event has not been recorded")
        if end < start:
            raise Refused(Status.RT_EVENT_TIMESTAMP_REVERSAL, "the end was recorded before the start")
        return end - start

    # Memory

    def allocate(self, size: int, padded: int) -> int:
        self.get_context()
        return self._heap.allocate(size, bool(padded))

    def free(self, address: int) -> None:
        self._heap.free(address)

    def memory_info(self) -> tuple[int, int]:
        return self._backend.memory()

    def check_range(self, address: int, size: int, stream: int) -> None:
        """Comes before `upload` and `download`, which cannot fail."""
        self._stream(0 if stream == SYNCHRONOUS else stream)
        self._heap.bytes_at(address, size)

    def upload(self, address: int, size: int, stream: int) -> None:
        target = self._heap.bytes_at(address, size)
        is_direct = self._backend is HOST and target.size == size and self.device.is_idle
        staged = target if is_direct else np.empty(size, np.uint8)
        self._link.receive_into(staged)
        if not is_direct:
            self._in_order(
                stream, lambda: self._backend.xp.copyto(target, self._backend.to_device(staged[: target.size]))
            )

    def download(self, address: int, size: int, stream: int) -> None:
        if stream != SYNCHRONOUS:
            self.synchronize_stream(stream)
        data = self._backend.to_host(self._heap.bytes_at(address, size))
        self._link.send(data)
        self._link.send(bytes(size - data.size))

    def copy_on_device(self, target: int, source: int, size: int, stream: int) -> None:
        into, data = self._heap.bytes_at(target, size), self._heap.bytes_at(source, size)
        count, overlaps = min(into.size, data.size), abs(target - source) < size
        self._in_order(
            stream, lambda: self._backend.xp.copyto(into[:count], data[:count].copy() if overlaps else data[:count])
        )

    def fill(self, address: int, byte: int, size: int, stream: int) -> None:
        target = self._heap.bytes_at(address, size)
        self._in_order(stream, lambda: target.fill(byte))
