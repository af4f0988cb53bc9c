"""Runs a SIMT function as a CUDA kernel, launching it again for as long as some block has suspended."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cuasc.backend.gpu import CupyBackend
from cuasc.chips import PRIVATE_START, WARP_SIZE, align_up
from cuasc.diagnostics import Note
from cuasc.emit.cuda import KERNEL_NAME, MAX_CUDA_THREADS, CudaCode
from cuasc.ir.nodes import MEMORY_OPS, Function, Instr, Text
from cuasc.machine.addressing import Request, resolve_each
from cuasc.machine.issue import run_now
from cuasc.machine.lanes import Frame, Threads
from cuasc.machine.memory import Window, poison
from cuasc.machine.runner import Shape
from cuasc.numerics.types import Array, Value, bits_dtype, from_bits, reinterpret, size_of
from cuasc.ops import INSTRUCTIONS
from cuasc.ops.declare import Space

if TYPE_CHECKING:
    from cuasc.machine.wave import Wave

# Backward jumps in one launch. It is small while the scalar unit runs too, since the threads may be waiting for it.
SHARED_BUDGET, SOLE_BUDGET = 1 << 9, 1 << 14
LOG_WORDS = 1 << 20
_RECORD_HEAD = 3
_AT_BARRIER = 2
_LAUNCH = np.dtype(
    [
        *((name, "u8") for name in ("regions", "region_count", "cores", "ub_bytes", "static_ub_bytes")),
        *(
            (name, "u8")
            for name in ("private_memory", "frames", "status", "reported", "log", "log_capacity", "scratch")
        ),
        *((name, "u8", 3) for name in ("threads", "blocks")),
        *((name, "u8") for name in ("resuming", "budget", "cycle")),
    ]
)


def thread_slots(shape: Shape) -> int:
    """The threads that a kernel is compiled for: a power of two, so that few variants are needed."""
    return max(WARP_SIZE, 1 << (shape[0] * shape[1] * shape[2] - 1).bit_length())


class CudaRunner:
    def __init__(
        self, wave: Wave, function: Function, code: CudaCode, cores: Array, arguments: Sequence[Value], shape: Shape
    ) -> None:
        assert isinstance(wave.backend, CupyBackend)
        self.backend = backend = wave.backend
        self.code, self.kernel = code, backend.raw_kernel(code.source, KERNEL_NAME)
        self.frame = frame = Frame(wave, cores, shape)
        self._slots = thread_slots(shape)
        self._block = (min(MAX_CUDA_THREADS, align_up(frame.threads, WARP_SIZE)),)
        if function.private_bytes:
            frame.private = Window(
                Space.PRIVATE, PRIVATE_START, function.private_bytes, len(cores) * self._slots, backend
            )
            frame.private.reach(function.private_bytes)
        wave.ub.reach(wave.ub.size)

        table = np.empty((len(cores), 2 + len(arguments)), np.uint64)
        table[:, 0] = backend.address_of(wave.ub.data) + cores * wave.ub.pitch
        table[:, 1] = cores + wave.first_block
        for column, value in enumerate(arguments, 2):
            table[:, column] = reinterpret(value, bits_dtype(value.dtype))
        prints = any(site.op == "debug.printf" for site in code.sites)
        self._log_capacity = LOG_WORDS * prints + (_RECORD_HEAD + 1) * len(code.sites)
        xp = backend.xp
        self._buffers = {
            "cores": xp.asarray(table),
            "frames": backend.allocate(len(cores) * self._slots * code.frame.itemsize),
            "status": xp.zeros(2 + len(cores), np.uint64),
            "reported": xp.zeros(len(code.sites) + 1, np.uint32),
            "log": xp.zeros(self._log_capacity + 1, np.uint64),
            "scratch": wave.constant(poison, np, (), 16),
        }
        self._launch = launch = np.zeros(1, _LAUNCH)
        for name, buffer in self._buffers.items():
            launch[name] = backend.address_of(buffer)
        launch["private_memory"] = backend.address_of(frame.private.data) if frame.private else 0
        launch["ub_bytes"], launch["static_ub_bytes"] = wave.ub.size, wave.launch.kernel.static_ub_bytes
        launch["threads"], launch["blocks"], launch["log_capacity"] = shape, wave.launch.blocks, self._log_capacity
        self._unfinished = np.ones(len(cores), bool)

    def advance(self) -> bool:
        wave, launch = self.frame.wave, self._launch
        regions = wave.launch.region_table()
        launch["regions"], launch["region_count"] = self.backend.address_of(regions), len(regions) - 1
        launch["budget"], launch["cycle"] = SHARED_BUDGET if wave.is_polling() else SOLE_BUDGET, wave.launch.cycle
        self.kernel((len(self.frame.cores),), self._block, (launch,))
        launch["resuming"] = 1
        status = self._buffers["status"].get()
        self._unfinished = status[2:] != 0
        if status[1]:
            wave.launch.read_clock()
        if status[0]:
            self._replay_log(int(status[0]))
        if status[0] or status[1]:
            self._buffers["status"][:2] = np.uint64(0)
        return not self._unfinished.any()

    def _thread(self, block: int, thread: int) -> Threads:
        return Threads(self.frame, owners=np.array([block * self.frame.rows_per_core * WARP_SIZE + thread]))

    def _replay_log(self, size: int) -> None:
        """Print, and word each fault, with the same code as on NumPy."""
        words, at = self._buffers["log"][: min(size, self._log_capacity)].get().tolist(), 0
        while at + _RECORD_HEAD <= len(words):
            site = self.code.sites[words[at]]
            count = 1 if site.op in MEMORY_OPS else sum(not isinstance(arg, Text) for arg in site.args)
            thread, at = self._thread(*words[at + 1 : at + _RECORD_HEAD]), at + _RECORD_HEAD + count
            if at > len(words):
                break
            _replay(site, thread, words[at - count : at])
        if size > self._log_capacity:
            self.frame.wave.launch.notify("the threads printed more than their buffer holds, so some output is lost")

    def unfinished(self) -> int:
        return sum(1 << core for core in self.frame.cores[self._unfinished].tolist())

    def _frames(self) -> Array:
        """The saved state of the threads of unfinished blocks."""
        frames = self._buffers["frames"].get().view(self.code.frame).reshape(-1, self._slots)
        return frames[self._unfinished, : self.frame.threads]

    def fingerprint(self) -> Hashable:
        frames = self._frames()
        return tuple(hash(frames[part].tobytes()) for part in ("step", "state", "steering"))

    def private_memory(self) -> bytes:
        return self.frame.private.checksum() if self.frame.private else b""

    def waits(self) -> list[Note]:
        frames, plan, blocks = self._frames(), self.code.plan, np.flatnonzero(self._unfinished)

        def first(where: Array) -> str:
            block, thread = np.argwhere(where)[0]
            return self._thread(blocks[block], thread).describe(0)

        notes = []
        for header in sorted(loop.header for loop in plan.loops.values()):
            if (spinning := (frames["step"] == header) & (frames["state"] < _AT_BARRIER)).any():
                notes.append(Note(f"{first(spinning)} keeps coming back here", plan.place(header)))
        for state in np.unique(frames["state"][frames["state"] >= _AT_BARRIER]):
            location = plan.steps[state - _AT_BARRIER].location
            notes.append(Note(f"{first(frames['state'] == state)} waits at this barrier", location))
        return notes


def _replay(site: Instr, thread: Threads, words: list[int]) -> None:
    if site.op in MEMORY_OPS:
        size = size_of((site.result or site.args[1]).type)
        resolve_each(thread, np.array(words, np.uint64), Request(size, size, site.op != "load", site.location))
        return
    remaining = iter(words)
    operands = (arg.text if isinstance(arg, Text) else from_bits(arg.type, next(remaining)) for arg in site.args)
    run_now(INSTRUCTIONS[site.op], site.location, thread, *operands)
