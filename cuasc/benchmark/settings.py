"""What to measure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from cuasc.diagnostics import UsageError

KERNELS = {"warp-store": "insert_or_assign_warp_store_kernel", "mte-queue": "insert_or_assign_mte_task_queue_kernel"}
FIND_KERNEL = "find_kernel"
DIMS = (16, 32, 64, 128, 256)
DEFAULT_BLOCKS = 64
MOST_KEYS, MOST_BUCKETS, LARGEST_DIM = 1 << 28, 1 << 31, 1 << 15

# Task durations in microseconds on an Ascend 950PR, from Huawei's description of its sample of these two algorithms.
_PUBLISHED = {
    "warp-store": dict(zip(DIMS, (218.724, 209.406, 259.107, 364.805, 555.497), strict=True)),
    "mte-queue": dict(zip(DIMS, (129.149, 112.526, 111.761, 130.760, 201.567), strict=True)),
}


@dataclass(frozen=True)
class Settings:
    keys: int = 128 * 1024
    capacity: int = 256 * 1024
    dims: tuple[int, ...] = DIMS
    cases: tuple[str, ...] = tuple(KERNELS)
    updates: float = 0.0  # the share of keys that are in the table beforehand
    zipf: float | None = None  # the exponent, or None for distinct keys
    batch: int | None = None
    blocks: int | None = None
    repeats: int = 3
    seed: int = 0
    source: Path | None = None

    def __post_init__(self) -> None:
        rules = {
            f"the number of keys must be from 1 to {MOST_KEYS}": 1 <= self.keys <= MOST_KEYS,
            f"the capacity must be a power of two, up to {MOST_BUCKETS}": (
                self.capacity.bit_count() == 1 and self.capacity <= MOST_BUCKETS
            ),
            f"{self.keys} keys do not fit in {self.capacity} buckets": self.keys <= self.capacity,
            f"each dim must be from 1 to {LARGEST_DIM}": all(1 <= dim <= LARGEST_DIM for dim in self.dims),
            "the share of updates must be from 0 to 1": 0 <= self.updates <= 1,
            "the Zipf exponent must be above 0 and at most 4": self.zipf is None or 0 < self.zipf <= 4,
            "the batch size must be at least 1": self.batch is None or self.batch >= 1,
        }
        for rule, holds in rules.items():
            if not holds:
                raise UsageError(rule)

    @property
    def batch_size(self) -> int:
        return min(self.batch or self.keys, self.keys)

    def published_seconds(self, case: str, dim: int, blocks: int) -> float | None:
        """The chip's time, if this is the very configuration that was measured on it."""
        incidental = replace(self, dims=DIMS, cases=tuple(KERNELS), batch=None, blocks=None, repeats=3, seed=0)
        matches = incidental == Settings() and self.batch_size == self.keys and blocks == DEFAULT_BLOCKS
        return _PUBLISHED[case][dim] / 1e6 if matches and dim in DIMS else None
