"""Serves a host program: starts its launches, and hands each ACL call to the method of that name."""

from __future__ import annotations

from cuasc.backend import Backend
from cuasc.diagnostics import Diagnostic, KernelFault, Location
from cuasc.frontend.build import Program
from cuasc.host.calls import Refused, Status, calls_of, signed
from cuasc.host.connection import Connection, Request
from cuasc.host.contexts import Contexts
from cuasc.host.events import Events
from cuasc.host.heap import Heap
from cuasc.host.properties import Properties
from cuasc.host.streams import Device
from cuasc.host.transfers import Transfers
from cuasc.machine.launch import Config, Environment, Launch
from cuasc.machine.loaded import LoadedModule
from cuasc.machine.watchdog import Deadline


class Runtime:
    def __init__(
        self, program: Program, backend: Backend, environment: Environment, link: Connection, deadline: Deadline
    ) -> None:
        self._modules = {name: LoadedModule(module, backend) for name, module in program.modules.items()}
        self._files, self._environment, self._link = program.files, environment, link
        self._heap, self._device = Heap(backend), Device(backend, link, deadline, environment.notify)
        self._contexts = Contexts(self._device)
        services = (
            Properties(environment.chip, backend),
            self._contexts,
            Events(self._device, self._contexts, backend),
            Transfers(self._device, self._contexts, self._heap, link, environment.notify),
        )
        self._calls = {name: method for service in services for name, method in calls_of(service).items()}

    def serve(self, request: Request) -> None:
        self._contexts.thread = request.thread
        status = self._launch(*request.arguments) if request.name == "launch" else self._answer(request)
        if status != Status.ASK_AGAIN:
            self._device.stuck_since = None  # the call may be what a kernel was waiting for
        self._device.run_ahead()

    def finish(self) -> None:
        """Run the work that the program left behind."""
        self._device.wait_until(self._device.is_idle)

    def _answer(self, request: Request) -> int:
        try:
            result = self._calls[request.name](*request.arguments)
        except Refused as refusal:
            self._link.reply(refusal.status, text=str(refusal))
            return refusal.status
        if isinstance(result, str):
            self._link.reply(text=result)
        else:
            self._link.reply(0, *(result if isinstance(result, tuple) else (result or 0,)))
        return 0

    def _launch(self, stream: int, names_size: int, size: int, line: int, column: int, *numbers: int) -> int:
        """The program waits for no answer."""
        key, _, file = self._link.receive(names_size).decode(errors="replace").partition("\n")
        packed, (unit, _, name) = self._link.receive(size), key.partition(" ")
        location = Location(self._files[file], line, column) if file in self._files else None
        if not key:
            raise KernelFault(Diagnostic("language-rule", "only a __global__ function can be launched", location))
        try:
            queue = self._contexts.stream(stream)
        except Refused as refusal:  # a launch has no status to return it in
            raise KernelFault(Diagnostic("launch-limit", f"this launch is refused: {refusal}", location)) from None
        dynamic_ub_bytes, x, y, z, *threads = map(signed, numbers)
        config = Config((x, y, z), dynamic_ub_bytes, location, (threads[0], threads[1], threads[2]))
        loaded, memory = self._modules[unit], self._heap.memory
        kernel = loaded.module.kernels[name]
        self._device.enqueue(queue, lambda: Launch(self._environment, loaded, kernel, config, packed, memory))
        return 0
