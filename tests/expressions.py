"""Runs a table of C++ expressions over edge values, all in one kernel, and holds each against its reference."""

import functools
import itertools
import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from exact import Float
from support import build

THREADS = 256
SCALAR_SAMPLES = 12

SOURCE = """
#include "simt_api/asc_bf16.h"
#include "simt_api/asc_fp16.h"
#include "simt_api/asc_fp8.h"
%(prelude)s
template <int Size> using Word = std::conditional_t<Size == 8, uint64_t,
    std::conditional_t<Size == 4, uint32_t, std::conditional_t<Size == 2, uint16_t, uint8_t>>>;
template <typename T> inline T From(uint64_t bits) { return __builtin_bit_cast(T, Word<sizeof(T)>(bits)); }
template <typename T> inline uint64_t To(T value) { return __builtin_bit_cast(Word<sizeof(T)>, value); }
inline uint64_t Compute(uint64_t which, uint64_t x, uint64_t y, uint64_t z)
{
%(cases)s
}
__simt_vf__ inline void Threads(__gm__ uint64_t* rows)
{
    rows += 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    rows[0] = Compute(rows[0], rows[1], rows[2], rows[3]);
}
__global__ __aicore__ void threads(__gm__ uint64_t* rows, uint32_t count) { asc_vf_call<Threads>(dim3(count), rows); }
__global__ __aicore__ void scalar(__gm__ uint64_t* rows, uint32_t count)
{
    for (; count > 0; --count, rows += 4) rows[0] = Compute(rows[0], rows[1], rows[2], rows[3]);
}
"""


class Case(NamedTuple):
    """An expression of `a`, `b` and `c`. The reference's exact value is rounded to nearest, or wrapped."""

    expression: str
    operands: tuple
    result: object
    reference: Callable
    ulps: int = 0
    more: tuple = ()  # further operands to try
    keeps_nan: bool = False  # it only moves bits, so any NaN may come out

    def inputs(self):
        chance = random.Random(1)
        edges = [type.edges() for type in self.operands]
        samples = [type.samples(chance) for type in self.operands]
        more = [tuple(type.bits(x) for type, x in zip(self.operands, row, strict=True)) for row in self.more]
        if len(self.operands) == 1:
            return [*more, *zip(edges[0] + samples[0])]
        corners = list(itertools.product(*edges))
        mixed = [tuple(map(chance.choice, samples)) for _ in range(60)]
        return [*more, *chance.sample(corners, min(len(corners), 250)), *mixed]

    def accepts(self, wanted, found):
        if isinstance(self.result, Float) and found != wanted:
            sizes = [bits % self.result.sign for bits in (wanted, found)]
            if max(sizes) > self.result.overflow:
                return self.keeps_nan and min(sizes) > self.result.overflow
        return abs(found - wanted) <= self.ulps


class Table:
    def __init__(self, cases, prelude=""):
        self.cases = cases
        self.source = SOURCE % {"prelude": prelude, "cases": self._choose(0, len(cases))}

    def _choose(self, start, end):
        if end - start > 1:
            middle = (start + end) // 2
            return (
                f"if (which < {middle}) {{\n{self._choose(start, middle)}\n}} else {{\n{self._choose(middle, end)}\n}}"
            )
        case = self.cases[start]
        operands = zip(case.operands, "abc", "xyz", strict=False)
        names = "".join(f"{type.name} {name} = From<{type.name}>({word}); " for type, name, word in operands)
        return f"{names}return To<{case.result.name}>({case.expression});"

    @functools.cached_property
    def _trials(self):
        """For each case, its rows and the bits that each should give."""

        def trial(which, case, row):
            exact = case.reference(*(type.value(bits) for type, bits in zip(case.operands, row, strict=True)))
            return (which, *row, 0, 0)[:4], case.result.bits(exact)

        return [[trial(which, case, row) for row in case.inputs()] for which, case in enumerate(self.cases)]

    def mistakes_of_threads(self, backend):
        trials = [trial for trials in self._trials for trial in trials]
        trials += trials[:1] * (-len(trials) % THREADS)
        return self._mistakes(build(self.source, backend).threads[len(trials) // THREADS], trials, THREADS)

    def mistakes_of_scalar_unit(self):
        trials = [trial for trials in self._trials for trial in trials[:SCALAR_SAMPLES]]
        return self._mistakes(build(self.source).scalar[1], trials, len(trials))

    def _mistakes(self, kernel, trials, count):
        """The first wrong result of each case."""
        rows = np.array([row for row, _ in trials], np.uint64)
        kernel(rows, count)
        mistakes = {}
        for ((which, *row), wanted), found in zip(trials, rows[:, 0].tolist(), strict=True):
            case = self.cases[which]
            if not case.accepts(wanted, found):
                given = ", ".join(f"{t.name} {t.value(bits)}" for t, bits in zip(case.operands, row, strict=False))
                mistakes.setdefault(which, f"{case.expression} of {given} is {found:#x}, not {wanted:#x}")
        return "\n".join(mistakes.values())
