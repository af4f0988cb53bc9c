"""A host copy of GPU memory for the scalar unit, so that a loop over elements does not wait for the GPU at each."""

from __future__ import annotations

from typing import Any

import numpy as np

from cuasc.backend import Backend
from cuasc.numerics.types import Array, Value

READ_AHEAD = 1 << 14  # bytes
_SHARED_PAGE_SHIFT, _PAGE_SHIFT = 5, 12
_LONGEST_GAP = 1 << 20  # bytes between two wanted pages that one transfer still spans


class Mirror:
    """A write-back cache of `rows`, whose first axis is a window's owners. A page is some columns of all rows.

    A window's pages are single blocks, since neighbouring buffers there are written by different units.
    """

    def __init__(self, rows: Array, skew: int, backend: Backend, is_window: bool) -> None:
        self._rows, self._backend = rows, backend
        self._shift = _SHARED_PAGE_SHIFT if is_window else _PAGE_SHIFT
        self._skew, self._pitch = skew, rows.shape[1]
        self._flat = np.empty(rows.size + 8, np.uint8)[skew : skew + rows.size]  # aligned as the addresses are
        self._copy = self._flat.reshape(rows.shape)
        pages = (self._pitch >> self._shift) + 2
        self._valid, self._dirty = np.zeros(pages, bool), np.zeros(pages, bool)

    def elements(self, dtype: np.dtype[Any], positions: Value, writing: bool) -> Array:
        """The array that these positions index, with them up to date."""
        skip = -self._skew % dtype.itemsize
        columns = np.ravel(positions * dtype.itemsize + skip) % self._pitch
        pages = columns >> self._shift
        if skip:
            pages = np.append(pages, (columns + dtype.itemsize - 1) >> self._shift)
        if not self._valid[pages].all():
            self._fetch(np.unique(pages[~self._valid[pages]]))
        if writing:
            self._dirty[pages] = True
        rest = self._flat[skip:]
        return rest[: rest.size - rest.size % dtype.itemsize].view(dtype)

    def _fetch(self, pages: Array) -> None:
        for first, last in _runs(pages, _LONGEST_GAP >> self._shift):
            last += READ_AHEAD >> self._shift
            start, end = first << self._shift, last << self._shift
            self.release(start, end, invalidate=False)
            self._copy[:, start:end] = self._backend.to_host(self._rows[:, start:end])
            self._valid[first:last] = True

    def release(self, start: int = 0, end: int | None = None, invalidate: bool = True) -> None:
        """The GPU is about to read these columns, or with `invalidate` to write them."""
        span = slice(start >> self._shift, None if end is None else ((end - 1) >> self._shift) + 1)
        if self._dirty[span].any():
            for first, last in _runs(np.flatnonzero(self._dirty[span]) + span.start, 1):
                columns = slice(first << self._shift, last << self._shift)
                self._rows[:, columns] = self._backend.to_device(self._copy[:, columns])
            self._dirty[span] = False
        if invalidate:
            self._valid[span] = False


def _runs(pages: Array, longest_step: int) -> list[tuple[int, int]]:
    """Sorted pages as half-open ranges."""
    return [
        (int(run[0]), int(run[-1]) + 1) for run in np.split(pages, np.flatnonzero(np.diff(pages) > longest_step) + 1)
    ]
