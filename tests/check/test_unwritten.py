"""Bytes that were never written are a finding only where they reach GM, a branch or an address."""

from unittest import mock

import numpy as np
import pytest
from check_support import HELPERS, findings_of, summary
from support import KERNELS, build

import cuasc

SOURCE = (
    "#include <utility>\n"
    + HELPERS
    + """
// Only the first 8 of the tile's 16 floats are ever filled.
__global__ __aicore__ void padded(__gm__ float* x, __gm__ float* y, int how)
{
    const LocalTensor<float> in(TPosition::VECIN, 0, 16), out(TPosition::VECIN, 256, 16);
    const LocalTensor<float> work(TPosition::VECIN, 512, 16);
    y += GetBlockIdx() * 16;
    DataCopy(in, Gm(x), 8);
    Event(PIPE_MTE2, PIPE_V);
    Adds(out, in, 1.0f, 16);  // <- read
    if (how == 2 || how == 3) ReduceSum(out, out, work, how == 2 ? 8 : 9);
    if (how == 4) Duplicate(out[8], 0.0f, 8);
    if (how == 5) Muls(out[8], out[8], 0.0f, 8);
    if (how == 9) [&](auto... terms) { (Adds(out, in, terms, 16), ...); }(1.0f, 2.0f);  // <- twice
    if (how == 6 && out.GetValue(12) > 2) y[9] = 1;  // <- branch
    if (how == 7) y[9] = x[out.ReinterpretCast<uint32_t>().GetValue(12) >> 27];  // <- address
    if (how == 10) y[9] = x[256];
    if (how == 8) y[9] = x[out.ReinterpretCast<uint32_t>().GetValue(12)];  // <- wild
    Event(PIPE_V, PIPE_MTE3);
    DataCopy(Gm(y), out, how == 1 || how == 4 || how == 5 || how == 9 ? 16 : 8);  // <- store
    x[16 + GetBlockIdx() * 16] += 1;  // a replay starts from the memory that the launch had, and leaves it alone
}

__simt_vf__ inline void Threads(__gm__ float* y, __ubuf__ int* counts, int how)
{
    float own[4];
    for (int n = 0; n < (how == 1 ? 3 : 4); ++n) own[n] = n;
    if (how != 2) counts[threadIdx.x] = 0;
    asc_atomic_add(counts + threadIdx.x, 1);  // <- count
    y[threadIdx.x] = own[threadIdx.x % 4];  // <- private
    y[32 + threadIdx.x] = counts[threadIdx.x];  // <- total
}

__global__ __aicore__ void threads(__gm__ float*, __gm__ float* y, int how)
{
    __ubuf__ int counts[32];
    asc_vf_call<Threads>(dim3(32), y + GetBlockIdx() * 64, counts, how);
}

__simd_vf__ inline void Accumulate(__ubuf__ float* tile, int how)
{
    Reg::RegTensor<float> sum;
    Reg::MaskReg all = Reg::CreateMask<float>();
    if (how == 0) Reg::Duplicate(sum, 0.0f);
    for (uint16_t n = 0; n < 4; ++n) Reg::Adds(sum, sum, 1.0f, all);  // <- sum
    Reg::StoreAlign(tile, sum, all);
}

__global__ __aicore__ void registers(__gm__ float*, __gm__ float* y, int how)
{
    const LocalTensor<float> tile(TPosition::VECOUT, 0, 64);
    asc_vf_call<Accumulate>((__ubuf__ float*)tile.GetPhyAddr(), how);
    Event(PIPE_V, PIPE_MTE3);
    DataCopy(Gm(y)[GetBlockIdx() * 64], tile, 64);  // <- store
}

struct Totals {
    float sum;
    int count;
    __aicore__ void Take(float value) { sum += value, ++count; }  // <- member
};

__global__ __aicore__ void scalars(__gm__ float* x, __gm__ float* y, int how)
{
    y += GetBlockIdx() * 16;
    float sum, last;
    int place;
    Totals totals;
    for (int n = 0; n < 4; ++n) {
        sum += x[n];  // <- sum
        totals.Take(last = x[n]);
        if (x[n] > 1 || how == 0) place = n;
    }
    y[0] = last;
    if (how == 0) y[place] = 1;
    if (how == 1) y[1] = sum;  // <- store
    if (how == 2) y[1] = totals.sum;  // <- total
    if (how == 3 && totals.count > 4) y[1] = 1;  // <- branch
    if (how == 4) y[place & 7] = 1;  // <- address
}

// In these, LLVM would give each variable the one value that it is ever assigned.
struct Tail {
    uint32_t length, spare;
    float scales[2];
    __aicore__ void Init(bool is_last, uint32_t size) { if (is_last) length = size; }
};

__simt_vf__ inline void Choose(__gm__ float* y, Tail tail, int how)
{
    float value;
    if (threadIdx.x != 5 || how != 5) value = 1;
    y[threadIdx.x] = value;  // <- thread
    if (how == 6) y[threadIdx.x] = tail.scales[1];  // <- given
}

__simd_vf__ inline void Flood(__ubuf__ float* tile, int how)
{
    float value;
    if (how != 7) value = 2;
    Reg::RegTensor<float> filled;
    Reg::Duplicate(filled, value);  // <- fill
    Reg::StoreAlign(tile, filled, Reg::CreateMask<float>());
}

__global__ __aicore__ void folded(__gm__ float* x, __gm__ float* y, int how)
{
    y += GetBlockIdx() * 128;
    float scale, never, dropped;
    __gm__ float* source;
    bool is_found;
    Tail tail;
    if (how != 1) scale = 1;
    if (how != 8) source = x;
    if (how != 9) is_found = true;
    if (how == 99) dropped = 3;
    tail.Init(how != 3, 8);
    y[0] = scale;  // <- store
    if (how == 2) y[1] = never * 2 + 1;  // <- never
    for (uint32_t n = 0; n < (tail.length & 15); ++n) y[2] = n;  // <- member
    for (int n = 0; n < 2; ++n) {
        int fresh;
        if (n == 0 || how != 4) fresh = x[n];
        y[3 + n] = fresh;  // <- fresh
    }
    y[5] = *source;  // <- pointer
    if (is_found) y[6] = 1;  // <- flag
    y[7] = how == 99 ? dropped + 1 : 0;
    tail.scales[0] = 1;
    asc_vf_call<Choose>(dim3(32), y + 32, tail, how);
}

__global__ __aicore__ void flooded(__gm__ float*, __gm__ float* y, int how)
{
    const LocalTensor<float> tile(TPosition::VECOUT, 0, 64);
    asc_vf_call<Flood>((__ubuf__ float*)tile.GetPhyAddr(), how);
    Event(PIPE_V, PIPE_MTE3);
    DataCopy(Gm(y)[GetBlockIdx() * 128 + 64], tile, 64);  // <- copy
}

__simt_vf__ inline void Report(__gm__ float* y, Tail tail) { y[threadIdx.x] = tail.length; }

__global__ __aicore__ void handed(__gm__ float*, __gm__ float* y, int length)
{
    struct Pair { int first, second; };
    const auto split = [](int whole) { Pair made; made.first = 1, made.second = whole - 1; return made; };
    auto [first, second] = split(length);
    auto [low, high] = std::pair{first, second};
    union { int sum; uint32_t bits; };
    sum = low + high;
    Tail tail;
    tail.length = bits;
    asc_vf_call<Report>(dim3(32), y, tail);
}

__simt_vf__ inline void Spread(__gm__ float* x, __gm__ float* y, int from)
{
    float value;
    if (laneid() == 0) value = x[0];
    y[threadIdx.x] = asc_shfl(value, from);  // <- store
}

__global__ __aicore__ void lanes(__gm__ float* x, __gm__ float* y, int how)
{
    asc_vf_call<Spread>(dim3(64), x, y + GetBlockIdx() * 64, how);
}

// Garbage reaches the result unless a replay finds in `x` all that the launch has overwritten.
__global__ __aicore__ void overwritten(__gm__ float* x, __gm__ float* y, int length)
{
    const LocalTensor<float> tile(TPosition::VECIN, 0, 256), garbage(TPosition::VECIN, 1024, 8);
    bool is_whole = true;
    for (int n = 0; n < 256; ++n) is_whole &= x[n] == y[n];
    const float spare = garbage.GetValue(0);
    y[256] = is_whole ? spare : 0;  // <- store
    Duplicate(tile, 9.0f, 256);
    Event(PIPE_V, PIPE_MTE3);
    DataCopyPad(Gm(x)[1], tile, DataCopyExtParams{1, uint32_t(4 * length), 0, 0, 0});
}

// Only the first wave fills the tile.
__global__ __aicore__ void stale(__gm__ float*, __gm__ float* y, int how)
{
    const LocalTensor<float> tile(TPosition::VECIN, 0, 8);
    if (GetBlockIdx() < 64) Duplicate(tile, 1.0f, 8);
    Event(PIPE_V, PIPE_MTE3);
    DataCopy(Gm(y)[GetBlockIdx() * 8], tile, 8);  // <- store
}
"""
)

CASES = {
    "padding is dropped": ("padded", 0, []),
    "padding is copied out": ("padded", 1, ["uninitialized store read"]),
    "a reduction stops short of it": ("padded", 2, []),
    "a reduction takes it in": ("padded", 3, ["uninitialized store read"]),
    "it is overwritten": ("padded", 4, []),
    "multiplying by zero does not clear it": ("padded", 5, ["uninitialized store read"]),
    "a branch": ("padded", 6, ["uninitialized branch read"]),
    "an address": ("padded", 7, ["uninitialized address read"]),
    "a wild address": ("padded", 8, ["out-of-bounds wild", "uninitialized wild read"]),
    "threads that write first": ("threads", 0, []),
    "a register that is set": ("registers", 0, []),
    "a register that is not": ("registers", 1, ["uninitialized store sum"]),
    "variables that are set in time, or never used": ("scalars", 0, []),
    "a sum that starts from nothing": ("scalars", 1, ["uninitialized store"]),
    "such a member": ("scalars", 2, ["uninitialized total"]),
    "such a counter": ("scalars", 3, ["uninitialized branch"]),
    "a variable that this path does not set": ("scalars", 4, ["uninitialized address"]),
    "variables that are set on every path that uses them": ("folded", 0, []),
    "a variable with one value": ("folded", 1, ["uninitialized store"]),
    "a variable with none": ("folded", 2, ["uninitialized never"]),
    "a member with one value": ("folded", 3, ["uninitialized member"]),
    "a variable that an earlier iteration has set": ("folded", 4, ["uninitialized fresh"]),
    "a variable of one thread": ("folded", 5, ["uninitialized thread"]),
    "an element that a vector function is given": ("folded", 6, ["uninitialized given"]),
    "a scalar of a SIMD function": ("flooded", 7, ["uninitialized copy fill"]),
    "a pointer with one value": ("folded", 8, ["out-of-bounds pointer", "uninitialized pointer"]),
    "a flag that is never cleared": ("folded", 9, ["uninitialized flag"]),
    "a shuffle from the lane that set its variable": ("lanes", 0, []),
    "a shuffle from another": ("lanes", 1, ["uninitialized store"]),
    "a private array": ("threads", 1, ["uninitialized private"]),
    "an atomic on a counter that was never cleared": ("threads", 2, ["uninitialized total count"]),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("seed", [None, 1])
def test_only_bytes_that_matter_are_reported(case, seed):
    kernel, how, expected = CASES[case]
    x, y = np.ones((2, 256), np.float32)
    assert summary(SOURCE, findings_of(SOURCE, kernel, 2, x, y, how, seed=seed)) == expected


def test_a_line_that_reads_twice_gets_one_note():
    found = findings_of(SOURCE, "padded", 1, *np.ones((2, 256), np.float32), 9)
    assert summary(SOURCE, found) == ["uninitialized store read twice"]
    assert len(found[0].notes) == 2


def test_an_allowed_read_past_the_end_is_not_blamed_on_padding():
    x, y = np.ones(256, np.float32), np.ones(16, np.float32)
    assert findings_of(SOURCE, "padded", 1, x, y, 10, allow=("out-of-bounds",)) == ()
    assert np.isnan(y[9])


def test_replays_leave_the_results_alone():
    x, y = np.ones((2, 64), np.float32)
    assert findings_of(SOURCE, "padded", 1, x, y, 0) == ()
    assert (y[:8].tolist(), x[16]) == ([2] * 8, 2)


@pytest.mark.parametrize("period", [1, 2, 3, 256])
@pytest.mark.parametrize("length", [15, 16, 37, 255])
def test_a_replay_starts_from_the_bytes_that_were_overwritten(period, length):
    y = np.arange(257, dtype=np.float32) % period
    assert summary(SOURCE, findings_of(SOURCE, "overwritten", 1, y[:256].copy(), y, length)) == ["uninitialized store"]


def test_a_struct_that_is_filled_member_by_member_costs_no_replay():
    kernel = cuasc.compile(KERNELS / "gather_adds.asc", backend="numpy", check=True).gather_adds[2, 4096]
    table, index, out = np.arange(4096, dtype=np.float32), np.arange(4096, dtype=np.uint32), np.zeros(4096, np.float32)
    with mock.patch("cuasc.check.observer.Replays", side_effect=AssertionError):
        kernel(table, index, out, 4096, 4096)
    assert (out == table + 1).all()


def test_variables_that_are_set_in_time_cost_no_replay():
    x, y = np.ones((2, 128), np.float32)
    with mock.patch("cuasc.check.observer.Replays", side_effect=AssertionError):
        assert findings_of(SOURCE, "handed", 1, x, y, 3) == ()
    assert (y[:32] == 3).all()


def test_a_plain_run_takes_the_one_value_as_a_compiler_does(backend):
    module = build(SOURCE, backend)
    for how in (1, 5, 7, 8):
        x, y = np.ones(128, np.float32), np.zeros(128, np.float32)
        module.folded[1](x, y, how), module.flooded[1](x, y, how)
        assert (y[0], y[5], y[32:].tolist()) == (1, 1, [1] * 32 + [2] * 64)


def test_a_later_wave_gets_nothing_from_an_earlier_one():
    y = np.zeros(65 * 8, np.float32)
    assert findings_of(SOURCE, "stale", 64, None, y, 0) == ()
    assert summary(SOURCE, findings_of(SOURCE, "stale", 65, None, y, 0)) == ["uninitialized store"]
