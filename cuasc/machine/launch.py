"""One launch of a kernel: its limits, and its blocks in waves over the chip's cores."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from cuasc.backend import HOST
from cuasc.chips import UB_START, Chip
from cuasc.diagnostics import Diagnostic, KernelFault, Location, Note, Reporter
from cuasc.ir.nodes import Function, Kernel
from cuasc.machine.loaded import LoadedModule
from cuasc.machine.memory import GlobalMemory, Window
from cuasc.machine.runner import ArrayRunner, Runner, Shape
from cuasc.machine.wave import Wave
from cuasc.numerics.types import DTYPES, Array, Value
from cuasc.ops.declare import Space

ROUNDS_PER_SECOND = 1_000_000  # of the emulated clock


@dataclass(frozen=True)
class Environment:
    """What all launches of a program share."""

    chip: Chip
    reporter: Reporter
    output: Callable[[bytes], None]  # the program's standard output
    notify: Callable[[str], None]


@dataclass(frozen=True)
class Config:
    """What stands between `<<<` and `>>>`."""

    blocks: Shape
    dynamic_ub_bytes: int = 0
    location: Location | None = None
    threads: Shape = (0, 0, 0)  # of a pure SIMT kernel


class Launch:
    def __init__(
        self,
        environment: Environment,
        loaded: LoadedModule,
        kernel: Kernel,
        config: Config,
        packed: bytes,
        gm: GlobalMemory,
    ) -> None:
        self.chip, self.reporter = environment.chip, environment.reporter
        self.output, self.notify = environment.output, environment.notify
        self.loaded, self.backend, self.kernel = loaded, loaded.backend, kernel
        self.blocks, self.dynamic_ub_bytes = config.blocks, config.dynamic_ub_bytes
        self.threads = config.threads
        self.location = config.location or kernel.entry.location
        self.block_count = math.prod(config.blocks)
        self._check_limits()
        self.arguments = [
            np.frombuffer(packed, DTYPES[param.var.type], 1, param.offset)[0] for param in kernel.entry.params
        ]
        self.gm = GlobalMemory([*gm, loaded.static_data] if loaded.static_data.size else list(gm))
        self._cores = min(self.block_count, self.chip.vector_cores)
        self.ub = Window(Space.UB, UB_START, self.chip.usable_ub_bytes(), self._cores, self.backend)
        self.scalar_polls = any(instr.volatile for instr in kernel.entry.instructions())
        self.cycle = 0
        self._clock_reads = 0
        self._region_table: Array | None = None
        self._wave = Wave(self, 0, self._cores)

    def _check_limits(self) -> None:
        chip, kernel = self.chip, self.kernel
        if min(self.blocks) < 1 or self.block_count > chip.max_blocks:
            count = min(self.blocks) if min(self.blocks) < 1 else self.block_count
            message = f"{kernel.name} is launched with {count} blocks, and the limits are 1 to {chip.max_blocks}"
            raise KernelFault(Diagnostic("launch-limit", message, self.location))
        capacity = chip.usable_ub_bytes(kernel.uses_simt or self.dynamic_ub_bytes > 0)
        if not 0 <= self.dynamic_ub_bytes <= capacity - kernel.static_ub_bytes:
            message = (
                f"{kernel.name} asks for {kernel.static_ub_bytes} static and {self.dynamic_ub_bytes} dynamic bytes "
                f"of UB, which has room for {capacity}"
            )
            self.reporter.fault(
                Diagnostic("ub-overflow", message, self.location, hint="use smaller tiles or more blocks")
            )

    def start(
        self, wave: Wave, function: Function, cores: Array, arguments: Sequence[Value], shape: Shape | None
    ) -> Runner:
        if shape is None or self.backend is HOST:
            program = self.loaded.program(function, shape is None or shape[1:] == (1, 1))
            return ArrayRunner(wave, program, cores, arguments, shape)
        from cuasc.machine.cuda_runner import CudaRunner, thread_slots

        return CudaRunner(wave, function, self.loaded.cuda_code(function, thread_slots(shape)), cores, arguments, shape)

    def region_table(self) -> Array:
        """GM for a CUDA kernel, with a spare row so that it is never empty."""
        if self._region_table is None:
            rows = [(r.start, r.size, r.size * r.writable, self.backend.address_of(r.data)) for r in self.gm]
            self._region_table = self.backend.to_device(np.array([*rows, (0, 0, 0, 0)], np.uint64))
        return self._region_table

    def read_clock(self) -> Value:
        self._clock_reads += 1
        self.cycle += 1
        return np.int64(self.cycle)

    def advance(self, thorough: bool = False) -> bool:
        """One round. Returns whether the kernel has ended. A thorough round leaves no finished core waiting."""
        self.cycle += self.chip.cycles_per_second // ROUNDS_PER_SECOND
        with np.errstate(all="ignore"):
            if not self._wave.advance(thorough):
                return False
        first = self._wave.first_block + self._cores
        if first < self.block_count:
            self._wave = Wave(self, first, min(self._cores, self.block_count - first))
        return first >= self.block_count

    def fingerprint(self) -> Hashable:
        # Code that reads the clock may be waiting for a time-out, so it is never in the same state twice.
        return self._clock_reads, self._wave.fingerprint()

    def memory_checksum(self) -> Hashable:
        private = (runner.private_memory() for runner in self._wave.runners())
        return self.ub.checksum(), *private, *(region.checksum() for region in self.gm)

    def waits(self) -> list[Note]:
        return self._wave.waits() or [Note(f"{self.kernel.name} is between two waves of blocks", self.location)]
