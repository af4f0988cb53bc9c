"""Votes, shuffles and reductions, against plain Python over the lanes."""

import numpy as np
import pytest
from support import build

THREADS = 77  # two whole warps and a partial one

SOURCE = """
__simt_vf__ inline void Lanes(__gm__ const uint32_t* in, __gm__ uint32_t* out)
{
    const uint32_t v = in[threadIdx.x];
    out += threadIdx.x * 6;
    out[0] = asc_shfl(v, 3);
    out[1] = asc_shfl_up(v, 2, 8);
    if (v % 3 == 0) {
        out[2] = asc_activemask();
        out[3] = asc_reduce_add(v);
    } else {
        out[2] = asc_ballot(v & 1);
        out[3] = asc_reduce_max(v);
    }
    for (uint32_t trip = 0; trip < v % 4; ++trip) out[4] += __popc(asc_activemask());
    if (v % 5 == 0) return;
    out[5] = asc_activemask();
}
__global__ __aicore__ void lanes(__gm__ const uint32_t* in, __gm__ uint32_t* out, uint32_t threads)
{
    asc_vf_call<Lanes>(dim3(threads), in, out);
}
"""


def mask(warp, holds):
    return sum(1 << lane for lane, value in enumerate(warp) if holds(value))


def arm(warp, value):
    return [other for other in warp if (other % 3 == 0) == (value % 3 == 0)]


EXPECTED = {
    "shuffle from one lane": lambda warp, lane, v: warp[3],
    "shuffle up in groups of 8": lambda warp, lane, v: warp[lane - 2] if lane % 8 >= 2 else v,
    "votes in the arms of a branch": lambda warp, lane, v: mask(
        warp, lambda o: o % 3 == 0 if v % 3 == 0 else o % 3 and o & 1
    ),
    "reductions in the arms": lambda warp, lane, v: (sum if v % 3 == 0 else max)(arm(warp, v)),
    "lanes leave a loop": lambda warp, lane, v: sum(o % 4 > trip for trip in range(v % 4) for o in warp),
    "after some have returned": lambda warp, lane, v: mask(warp, lambda o: o % 5) if v % 5 else 0,
}


@pytest.mark.parametrize(("column", "case"), list(enumerate(EXPECTED)))
def test_warp_operations_act_on_the_lanes_that_are_together(backend, column, case):
    values = np.random.default_rng(1).integers(0, 1000, THREADS, np.uint32)
    out = np.zeros((THREADS, 6), np.uint32)
    build(SOURCE, backend).lanes[1](values, out, THREADS)
    warps = [values[start : start + 32].tolist() for start in range(0, THREADS, 32)]
    assert out[:, column].tolist() == [EXPECTED[case](warp, *lane) for warp in warps for lane in enumerate(warp)]


FLOATS = """
__simt_vf__ inline void Floats(__gm__ const float* in, __gm__ const uint32_t* sources, __gm__ float* out)
{
    const float given = in[laneid()], made = given * 0.0f;
    out += laneid();
    out[0] = asc_shfl(given, sources[laneid()]);
    out[32] = asc_shfl(made, sources[laneid()]);
    out[64] = asc_shfl(made, 1);
}
__global__ __aicore__ void floats(__gm__ const float* in, __gm__ const uint32_t* sources, __gm__ float* out)
{
    asc_vf_call<Floats>(dim3(32), in, sources, out);
}
"""


def test_a_shuffle_keeps_the_bits_of_a_nan(backend):
    values, sources = np.arange(32, dtype=np.float32), np.random.default_rng(2).permutation(32).astype(np.uint32)
    values[1], values.view(np.uint32)[20] = np.inf, 0xFFC00123
    out, made = np.zeros((3, 32), np.float32), np.where(np.isfinite(values), 0, 0x7FFFFFFF)
    build(FLOATS, backend).floats[1](values, sources, out)
    np.testing.assert_array_equal(out.view(np.uint32), [values.view(np.uint32)[sources], made[sources], [made[1]] * 32])


ROWS = """
__simt_vf__ inline void Rows(__gm__ uint32_t* out, __gm__ const uint64_t* tables)
{
    const uint32_t warp = threadIdx.x / 32;
    const uint32_t row = asc_shfl(threadIdx.x % 7, warp);
    const uint32_t first = *(__gm__ uint32_t*)tables[warp % 2];
    for (uint32_t trip = 0; trip <= warp; ++trip) out[(warp * 7 + row) * 32 + laneid()] += first + laneid();
}
__global__ __aicore__ void rows(__gm__ uint32_t* out, __gm__ const uint64_t* tables, GM_ADDR a, GM_ADDR b)
{
    asc_vf_call<Rows>(dim3(128), out, tables);
}
"""


def test_values_that_are_the_same_within_each_warp_can_address_rows(backend):
    a, b = np.array([100], np.uint32), np.array([200], np.uint32)
    out, expected = np.zeros((2, 4, 7, 32), np.uint32)
    build(ROWS, backend).rows[1](out, np.array([a.ctypes.data, b.ctypes.data], np.uint64), a, b)
    for warp in range(4):
        expected[warp, 33 * warp % 7] = (warp + 1) * ((100, 200)[warp % 2] + np.arange(32))
    np.testing.assert_array_equal(out, expected)
