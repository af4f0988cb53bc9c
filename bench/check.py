"""A checked launch against a plain one, and how it grows: `python bench/check.py [FIGURE...]`."""

from __future__ import annotations

import ctypes
import itertools
import re
import statistics
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ratios import Job, add_inputs, add_job, gather_inputs, gather_job, seconds, show

import cuasc
from cuasc.backend import HOST
from cuasc.benchmark.measure import fill
from cuasc.benchmark.settings import DEFAULT_BLOCKS, KERNELS, Settings
from cuasc.benchmark.workload import Workload
from cuasc.resources import kernels_directory

LIMIT, GROWTH, GROWTH_LIMIT = 10, 10, 12
DIM, REPEATS, WARM_BYTES = 128, 15, 1 << 30


class Cost(NamedTuple):
    seconds: float
    bytes: int  # by which the resident memory has grown at most


def _status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def cost_of(job: Job) -> Cost:
    ctypes.CDLL(None).malloc_trim(0)  # or else the job would use freed memory unseen
    np.ones(WARM_BYTES, np.uint8)  # a hypervisor takes free huge pages away, and they then cost 30 times as much
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _status("VmRSS")
    return Cost(seconds(job), _status("VmHWM") - before)


def medians(*measures: Callable[[], Cost]) -> list[Cost]:
    """The measures take turns, so that a slow spell of the machine falls on them all. The first round warms up."""
    rounds = [[measure() for measure in measures] for _ in range(1 + REPEATS)][1:]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def report(work: str, checked: Cost, plain: Cost, large: Cost, small: Cost) -> None:
    show(f"{work}: checked / plain", checked.seconds, plain.seconds, LIMIT)
    show(f"{work}, checked: {GROWTH}x the work", large.seconds, small.seconds, GROWTH_LIMIT)
    show("the same in added memory", large.bytes, small.bytes, GROWTH_LIMIT, "MiB")


def on_arrays(work: str, job_of: Callable[..., Job]) -> None:
    jobs = job_of(1, check=True), job_of(1), job_of(GROWTH, check=True)
    checked, plain, large = medians(*(partial(cost_of, job) for job in jobs))
    report(work, checked, plain, large, checked)


def gather() -> None:
    on_arrays("gather + adds", lambda scale, **options: gather_job(*gather_inputs(scale), **options))


def tensor_add() -> None:
    on_arrays("double-buffered add", lambda scale, **options: add_job(*add_inputs(scale), **options))


def fill_cost(kernel: Callable[..., object], workload: Workload) -> Cost:
    costs = []

    def insert(*arguments: object) -> float:
        costs.append(cost_of(partial(kernel, *arguments)))
        return costs[-1].seconds

    fill(workload, insert)
    return costs[-1]


def hash_table() -> None:
    source = kernels_directory() / "hash_table_mte_queue.asc"
    modules = [cuasc.compile(source, backend="numpy", check=check) for check in (True, False)]
    # Only keys that repeat within a launch make the checker follow the locks.
    for case, (keys, zipf) in itertools.product(KERNELS, {"distinct": None, "repeated": 0.2}.items()):
        checked, plain = (module[KERNELS[case]][DEFAULT_BLOCKS] for module in modules)
        full = Settings(zipf=zipf)
        # The capacity must be a power of two, so the two sizes have loads of 0.4 and 0.5.
        few = replace(full, keys=full.keys // GROWTH, capacity=full.capacity // 8)
        whole, tenth = Workload(full, DIM, HOST), Workload(few, DIM, HOST)
        fills = (checked, whole), (plain, whole), (checked, tenth)
        large, unchecked, small = medians(*(partial(fill_cost, *each) for each in fills))
        report(f"{case}, {keys} keys", large, unchecked, large, small)


FIGURES = {figure.__name__: figure for figure in (gather, tensor_add, hash_table)}

if __name__ == "__main__":
    for name in sys.argv[1:] or FIGURES:
        FIGURES[name]()
