"""The table, keys and rows of a benchmark, made and checked on the device.

A key is a scrambled *id*, and a row's content follows from its *name*, so that both can be traced back. Operation `i`
offers the row named `i`. A key that is in the table beforehand has the row named `keys + id`.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cuasc.backend import Backend
from cuasc.benchmark.settings import Settings
from cuasc.diagnostics import CuascError
from cuasc.numerics.types import Array

EMPTY = -1
INSERTED, UPDATED, FOUND = 1, 2, 5
BUCKET_BYTES = 16
_KEY_BITS = np.uint64((1 << 62) - 1)
_SCRAMBLE = 0x9E3779B97F4A7C15
_NAME_BITS, _FLOAT_BITS, _COLUMN_STEP = np.uint32((1 << 29) - 1), np.uint32(1 << 29), np.uint32(0x0B3C_5A97)
_CHUNK = {"numpy": 1 << 18, "cupy": 1 << 25}  # elements in a temporary array
_BYTES_PER_KEY = 48  # keys, ids, statuses and the tables of the check


class WrongResult(CuascError):
    exit_status = 1


def bytes_needed(settings: Settings, dim: int, backend: Backend) -> int:
    scratch = 32 * min(_CHUNK[backend.name], settings.capacity * dim)
    return settings.capacity * (BUCKET_BYTES + 4 * dim) + settings.keys * (_BYTES_PER_KEY + 4 * dim) + scratch


class Workload:
    def __init__(self, settings: Settings, dim: int, backend: Backend) -> None:
        self.settings, self.dim, self.count = settings, dim, settings.keys
        self._xp = xp = backend.xp
        self._chunk = _CHUNK[backend.name]
        self._salt = np.uint64(settings.seed * _SCRAMBLE * _SCRAMBLE % 2**64)
        self._columns = xp.arange(dim, dtype=np.uint32) * _COLUMN_STEP
        self.buckets = xp.empty((settings.capacity, 2), np.int64)
        self.table_rows = xp.empty((settings.capacity, dim), np.float32)
        self.rows = xp.empty((self.count, dim), np.float32)
        self.statuses = xp.empty(self.count, np.uint32)
        self.ids, self.keys = xp.empty(self.count, np.uint32), xp.empty(self.count, np.int64)
        self.is_preloaded = xp.empty(self.count, bool)
        for part in self._parts(self.count, 1):
            numbers = xp.arange(part.start, part.stop, dtype=np.uint64)
            self.ids[part] = self._draw_ids(numbers)
            self.keys[part] = self.key_of(self.ids[part])
            self.is_preloaded[part] = self._uniform(numbers, 1) < settings.updates
        self._last_batch = xp.full(self.count, -1, np.int32)  # by id
        for number, batch in enumerate(self.batches()):
            self._last_batch[self.ids[batch]] = np.int32(number)

    def _parts(self, count: int, width: int) -> Iterator[slice]:
        step = max(1, self._chunk // width)
        return (slice(start, min(start + step, count)) for start in range(0, count, step))

    def batches(self) -> list[slice]:
        size = self.settings.batch_size
        return [slice(start, min(start + size, self.count)) for start in range(0, self.count, size)]

    def _uniform(self, numbers: Array, stream: int) -> Array:
        """SplitMix64, as numbers in [0, 1)."""
        bits = (numbers + np.uint64(stream << 40) + self._salt) * np.uint64(_SCRAMBLE)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
        return (bits >> np.uint64(11)).astype(np.float64) / 2.0**53

    def _draw_ids(self, numbers: Array) -> Array:
        if self.settings.zipf is None:
            return numbers.astype(np.uint32)
        # The inverse distribution function of a density x ** -exponent on [0.5, count + 0.5], rounded to a rank.
        share, rise, ratio = self._uniform(numbers, 2), 1 - self.settings.zipf, 2.0 * self.count + 1
        ranks = 0.5 * (ratio**share if rise == 0 else (1 + share * (ratio**rise - 1)) ** (1 / rise))
        return self._xp.clip(ranks - 0.5, 0, self.count - 1).astype(np.uint32)

    def key_of(self, ids: Array) -> Array:
        return ((ids.astype(np.uint64) + self._salt) * np.uint64(_SCRAMBLE) & _KEY_BITS).view(np.int64)

    def _id_of(self, keys: Array) -> Array:
        return (keys.view(np.uint64) * np.uint64(pow(_SCRAMBLE, -1, 2**64)) - self._salt) & _KEY_BITS

    def _row_bits(self, names: Array) -> Array:
        return (names[:, None] + self._columns) & _NAME_BITS | _FLOAT_BITS

    def name_rows(self, names: Array) -> None:
        """Fill the first of `rows` with the rows of these names."""
        for part in self._parts(len(names), self.dim):
            self.rows.view(np.uint32)[part] = self._row_bits(names[part])

    def clear(self) -> None:
        self.buckets[...] = np.int64(0)
        self.buckets[:, 0] = np.int64(EMPTY)
        self.table_rows.fill(0)
        self.statuses.fill(0)

    def numbers(self) -> Array:
        return self._xp.arange(self.count, dtype=np.uint32)

    def preloaded_ids(self) -> Array:
        return self.numbers()[self.is_preloaded]

    def _count(self, flags: Array) -> int:
        return int(self._xp.count_nonzero(flags))

    def _wrong_rows(self, ids: Array, rows: Array) -> Array:
        """Which rows are not, as a whole, one that the last batch with their id offered."""
        bits, count = rows.view(np.uint32), np.uint32(self.count)
        names = bits[:, 0] & _NAME_BITS
        last, operation = self._last_batch[ids], self._xp.minimum(names, count - np.uint32(1))
        offered = (names < count) & (self.ids[operation] == ids) & (operation // self.settings.batch_size == last)
        kept = (last < 0) & self.is_preloaded[ids] & (names == ids + count)
        return ~(offered | kept) | (bits != self._row_bits(names)).any(axis=1)

    def check_table(self) -> None:
        xp, offered = self._xp, self._last_batch >= 0
        present, problems = xp.zeros(self.count, bool), dict.fromkeys(("used", "alien", "rows", "stray"), 0)
        for part in self._parts(self.settings.capacity, self.dim):
            keys, rows = self.buckets[part, 0].copy(), self.table_rows[part]
            ids = self._id_of(keys)
            used = keys != EMPTY
            known = used & (ids < self.count) & (keys == self.key_of(ids))
            ids = ids[known].astype(np.uint32)
            present[ids] = np.True_
            problems["used"] += self._count(used)
            problems["alien"] += self._count(used & ~known)
            problems["rows"] += self._count(self._wrong_rows(ids, rows[known]))
            problems["stray"] += self._count(rows.view(np.uint32).any(axis=1) & ~used)
        inserted = self._count(self.statuses == INSERTED)
        _require(
            "the table",
            {
                "keys are missing": self._count((offered | self.is_preloaded) & ~present),
                "buckets hold a key that was never inserted, or are still locked": problems["alien"],
                "keys are there twice": problems["used"] - problems["alien"] - self._count(present),
                "rows are wrong": problems["rows"],
                "empty buckets have a row": problems["stray"],
                "statuses are wrong": self.count - inserted - self._count(self.statuses == UPDATED)
                or abs(inserted - self._count(offered & ~self.is_preloaded)),
            },
        )

    def check_found(self) -> None:
        parts = self._parts(self.count, self.dim)
        wrong = sum(self._count(self._wrong_rows(self.ids[part], self.rows[part])) for part in parts)
        _require(
            "what find returned", {"keys were not found": self._count(self.statuses != FOUND), "rows are wrong": wrong}
        )


def _require(subject: str, counts: dict[str, int]) -> None:
    if problems := [f"{count} {problem}" for problem, count in counts.items() if count]:
        raise WrongResult(f"{subject} is wrong: {'; '.join(problems)}")
