"""What a run finds with no check: hazards between the pipes of a core, and misused queues and flags."""

import warnings

import numpy as np
import pytest
from check.test_pipes import CASES, MANY_QUEUES, SOURCE
from check.test_random import PROGRAMS, PipeProgram
from check.test_random import SOURCE as INTERPRETER
from check_support import HELPERS, summary
from support import build

import cuasc

SHAPES = (
    HELPERS
    + """
// Two pipes work on rows that alternate, unless `how` moves one of them.
__global__ __aicore__ void rows(__gm__ float* x, __gm__ float* y, int how)
{
    const LocalTensor<float> a(TPosition::VECIN, 0, 1024);
    DataCopy(a, Gm(x), DataCopyParams{8, 1, 0, 2});  // <- fill
    if (how < 2) Duplicate(a[how ? 24 : 8], 1.0f, 64, 1, 3, 8);  // <- clear
    if (how >= 2) Duplicate(a[8], 1.0f, 8, 7, 1, how == 2 ? 6 : 4);  // <- repeats
}

// Without automatic synchronisation, two calls write alternate elements.
__global__ __aicore__ void masks(__gm__ float*, __gm__ float*, int how)
{
    const LocalTensor<float> a(TPosition::VECIN, 0, 128);
    uint64_t even[] = {0x5555555555555555, 0}, other[] = {how ? 0xAAAAAAAAAAAAAAAB : 0xAAAAAAAAAAAAAAAA, 0};
    Duplicate(a, 1.0f, even, 2, 1, 8);  // <- even
    Duplicate(a, 2.0f, other, 2, 1, 8);  // <- odd
}

// The last tile is moved back, and so writes some of the output again.
__global__ __aicore__ void last_tile(__gm__ float* x, __gm__ float* y, int how)
{
    const LocalTensor<float> a(TPosition::VECIN, 0, 64);
    y += 64 * GetBlockIdx();
    DataCopy(a, Gm(x), 64);
    Event(PIPE_MTE2, PIPE_MTE3);
    DataCopy(Gm(y), a, 32);  // <- first
    DataCopy(Gm(y)[24], a[how ? 32 : 24], 32);  // <- second
}

__global__ __aicore__ void workspace(__gm__ float* x, __gm__ float* y, int how)
{
    const LocalTensor<float> a(TPosition::VECIN, 0, 8), b(TPosition::VECIN, 32, 8);
    y += 1024 * GetBlockIdx();
    DataCopy(a, Gm(x), 8);
    Event(PIPE_MTE2, PIPE_MTE3);
    for (int row = 0; row < 100; ++row) DataCopy(Gm(y)[8 * row], a, 8);  // <- store
    if (how == 0) Event(PIPE_MTE3, PIPE_MTE2);
    if (how == 2) y[1000] = Gm(y).GetValue(0);  // the compiler waits for MTE3, though that copy was long ago
    if (how == 3) y[1000] = y[799];  // <- raw
    DataCopy(b, Gm(y)[792], 8);  // <- fetch
}

__simt_vf__ inline void Reverse(__ubuf__ float* to, __ubuf__ float* from, __gm__ float* y)
{
    to[threadIdx.x] = from[255 - threadIdx.x];  // <- move
    y[threadIdx.x] = 1;  // <- mark
}

__global__ __aicore__ void threads(__gm__ float* x, __gm__ float* y, int how)
{
    const LocalTensor<float> a(TPosition::VECIN, 0, 256), b(TPosition::VECIN, 1024, 512);
    y += 1024 * GetBlockIdx();
    DataCopy(a[248], Gm(x), 8);  // <- fill
    if (how != 1) Event(PIPE_MTE2, PIPE_V);
    asc_vf_call<Reverse>(dim3(256), (__ubuf__ float*)b.GetPhyAddr(), (__ubuf__ float*)a.GetPhyAddr(), y);
    if (how == 0) Event(PIPE_V, PIPE_MTE3), Event(PIPE_V, PIPE_MTE2);
    DataCopy(Gm(y)[512], b[how == 3 ? 256 : 200], 8);  // <- store
    if (how == 0 || how == 3) DataCopy(b[264], Gm(y), 8);  // <- fetch
}

// A loop of many trips runs in batches.
__global__ __aicore__ void loops(__gm__ float* x, __gm__ float* y, int how)
{
    const LocalTensor<float> a(TPosition::VECIN, 0, 256), b(TPosition::VECIN, 1024, 256);
    auto *from = (__ubuf__ float*)a.GetPhyAddr(), *to = (__ubuf__ float*)b.GetPhyAddr();
    for (int round = 0; round < 3; ++round) {
        DataCopy(a[128], Gm(x), 128);  // <- fill
        if (how != 1 || round < 2) Event(PIPE_MTE2, PIPE_S);
        for (int i = 0; i < 200 + how; ++i) to[i] = from[i];  // <- move
        if (how != 2 || round < 2) Event(PIPE_S, PIPE_MTE3);
        DataCopy(Gm(y)[256 * GetBlockIdx()], b, 256);  // <- store
        if (how != 3 || round < 1) Event(PIPE_MTE3, PIPE_S);
    }
}

// The wait is issued ahead of its set, so V falls behind the scalar unit.
__global__ __aicore__ void behind(__gm__ float* x, __gm__ float* y, int how)
{
    const LocalTensor<float> a(TPosition::VECIN, 0, 8), b(TPosition::VECIN, 32, 8);
    WaitFlag<HardEvent::MTE2_V>(0);
    Adds(b, a, 1.0f, 8);  // <- add
    SetFlag<HardEvent::V_MTE3>(0);
    if (how == 1) SetFlag<HardEvent::MTE2_V>(0);
    DataCopy(a, Gm(x), 8);  // <- fill
    if (how != 1) SetFlag<HardEvent::MTE2_V>(0);
    if (how == 2) y[16 * GetBlockIdx()] = *(__ubuf__ float*)b.GetPhyAddr();  // <- raw
    WaitFlag<HardEvent::V_MTE3>(0);
    DataCopy(Gm(y)[64 + 8 * GetBlockIdx()], b, 8);
}

// The order leaves the core and comes back.
__global__ __aicore__ void round_trip(__gm__ float* x, __gm__ float* y, int how)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    const LocalTensor<float> a(TPosition::VECIN, 0, 8);
    DataCopy(a, Gm(x), 8);  // <- fill
    if (how) CrossCoreSetFlag<0, PIPE_V>(0); else CrossCoreSetFlag<0, PIPE_MTE2>(0);
    CrossCoreWaitFlag(0);
    DataCopy(Gm(y)[8 * GetBlockIdx()], a, 8);  // <- store
}

// The copy reads past its tensor, so it is left to the host.
__global__ __aicore__ void on_host(__gm__ float*, __gm__ float* y, int how)
{
    const LocalTensor<float> a(TPosition::VECIN, 0, 8);
    Duplicate(a, 1.0f, 8);  // <- clear
    if (how == 0) Event(PIPE_V, PIPE_MTE3);
    DataCopy(Gm(y)[16 * GetBlockIdx()], a, 16);  // <- store
}
"""
)

SHAPE_CASES = {
    "rows that alternate": ("rows", 0, None),
    "rows that meet": ("rows", 1, "clear fill"),
    "strides that never meet": ("rows", 2, None),
    "strides that meet at a later row": ("rows", 3, "repeats fill"),
    "masks that alternate": ("masks", 0, None),
    "masks that share a lane": ("masks", 1, "odd even"),
    "the same values again": ("last_tile", 0, None),
    "other values": ("last_tile", 1, "second first"),
    "GM that is read back": ("workspace", 0, None),
    "without its event": ("workspace", 1, "fetch store"),
    "after a wait of the compiler's": ("workspace", 2, None),
    "through a raw pointer": ("workspace", 3, "raw store"),
    "threads": ("threads", 0, None),
    "threads that read a copy's bytes": ("threads", 1, "move fill"),
    "a copy of a part of what threads write": ("threads", 2, "store move"),
    "and of what they write to GM": ("threads", 3, "fetch mark"),
    "scalar loops": ("loops", 0, None),
    "one that reaches a copy late": ("loops", 1, "move fill"),
    "one whose stores have no flag": ("loops", 2, "store move"),
    "one that overwrites a copy's source": ("loops", 3, "move store"),
    "a pipe that has fallen behind": ("behind", 0, None),
    "whose flag is set too early": ("behind", 1, "add fill"),
    "or which the scalar unit overtakes": ("behind", 2, "raw add"),
    "a cross-core flag": ("round_trip", 0, None),
    "one from the wrong pipe": ("round_trip", 1, "store fill"),
    "an instruction on the host": ("on_host", 0, None),
    "one without its event": ("on_host", 1, "store clear"),
}


def run(source, kernel, blocks, *arguments, **options):
    """The fault, if there is one, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            build(source, **options)[kernel][blocks](*arguments)
        except cuasc.KernelFault as fault:
            return list(fault.findings), []
    return [], [warning.message.args[0] for warning in caught]


def run_case(source, kernel, how, **options):
    x = np.arange(1, 3073, dtype=np.float32)
    return run(source, kernel, 3, x, np.zeros_like(x), how, **options)


@pytest.mark.parametrize("case", CASES)
def test_a_run_stops_at_one_of_the_hazards_that_a_check_finds(case):
    kernel, how, expected = CASES[case]
    errors, doubts = run_case(SOURCE, kernel, how)
    expected_errors = [line for line in expected if not line.startswith("data-race")]
    assert len(errors) == bool(expected_errors)
    assert set(summary(SOURCE, errors)) <= set(expected_errors)
    assert set(summary(SOURCE, doubts)) <= set(expected)


def test_a_race_of_the_scalar_unit_with_a_function_only_warns():
    errors, doubts = run_case(SOURCE, "scalars", 4)
    assert (errors, summary(SOURCE, doubts)) == ([], ["data-race early negate"])


FAR_BACK = (
    HELPERS
    + """
// Many rows are copied or computed between the two accesses of a hazard. Only the last tile lacks the flag.
__global__ __aicore__ void far_back(__gm__ float* x, __gm__ float* y, int tiles, int rows, int lacking)
{
    const LocalTensor<float> out(TPosition::VECIN, 0, 8), others(TPosition::VECIN, 32, 8 * 256);
    for (int tile = tiles - 1; tile >= 0; --tile) {
        Duplicate(out, float(tile), 8);  // <- fill
        for (int row = 0; row < rows && !tile && lacking != 2; ++row) Duplicate(others[8 * row], 0.0f, 8);
        if (tile || lacking != 1) Event(PIPE_V, PIPE_MTE3);
        DataCopy(Gm(y)[8 * tile], out, 8);  // <- store
        if (tile == 1) Event(PIPE_V, PIPE_MTE2);
        for (int row = 0; row < rows && tile == 1; ++row) DataCopy(others[8 * row], Gm(x), 8);
        if (tile == 1) Event(PIPE_MTE2, PIPE_V);
        if (tile != 1 || lacking != 2) Event(PIPE_MTE3, PIPE_V);
    }
}
"""
)


@pytest.mark.parametrize("tiles", [2, 5])
@pytest.mark.parametrize("rows", [3, 16, 47, 256])
def test_a_hazard_is_found_across_many_other_accesses(tiles, rows):
    x, y = np.ones((2, 64), np.float32)
    found = [summary(FAR_BACK, run(FAR_BACK, "far_back", 1, x, y, tiles, rows, lacking)[0]) for lacking in range(3)]
    assert found == [[], ["pipe-hazard store fill"], ["pipe-hazard fill store"]]


CUBE_QUEUE = (
    HELPERS
    + """
__global__ __cube__ void refill(__gm__ float*, __gm__ float*, int has_queue)
{
    TPipe pipe;
    TQue<TPosition::B1, 1> queue;
    pipe.InitBuffer(queue, 1, 512);
    LocalTensor<half> own = queue.AllocTensor<half>(), tile = own;
    const FixpipeParamsV220 halves(16, 16, 16, 16, false, QuantMode_t::F322F16, 0, 1, 0, 0, 0);
    if (!has_queue) tile = LocalTensor<half>(TPosition::B1, 4096, 256);
    Fixpipe<half, float, CFG_NZ>(tile, LocalTensor<float>(TPosition::CO1, 0, 256), halves);  // <- fill
    queue.EnQue(own), own = queue.DeQue<half>();
    LoadData(LocalTensor<half>(TPosition::B2, 0, 256), tile, LoadData2DParams(0, 1, 1, 0, 0, false, 0));  // <- load
    queue.FreeTensor(own);
}
"""
)


@pytest.mark.parametrize("has_queue", [0, 1])
def test_a_hazard_that_a_queue_of_the_cube_might_prevent_only_warns(has_queue):
    found = [summary(CUBE_QUEUE, each) for each in run_case(CUBE_QUEUE, "refill", has_queue)]
    assert found[has_queue] == ["pipe-hazard load fill"]
    assert not found[1 - has_queue]


@pytest.mark.parametrize("case", SHAPE_CASES)
def test_only_bytes_that_really_meet_are_a_hazard(case):
    kernel, how, expected = SHAPE_CASES[case]
    errors, _ = run_case(SHAPES, kernel, how, auto_sync=kernel != "masks")
    assert summary(SHAPES, errors) == ([f"pipe-hazard {expected}"] if expected else [])


def test_without_automatic_synchronisation():
    assert run_case(SOURCE, "same_pipe", 0, auto_sync=False) == ([], [])
    for kernel, how, expected in ("same_pipe", 2, "scale add"), ("scalars", 0, "tensor fill"):
        assert summary(SOURCE, run_case(SOURCE, kernel, how, auto_sync=False)[0]) == [f"pipe-hazard {expected}"]


@pytest.mark.parametrize(("kernel", "how"), [("tiles", 3), ("queues", 2)])
def test_an_allowed_finding_warns_once(kernel, how):
    errors, doubts = run_case(SOURCE, kernel, how, allow=("pipe-hazard", "queue-misuse"))
    expected = next(case[2] for case in CASES.values() if case[:2] == (kernel, how))
    assert (errors, summary(SOURCE, doubts)) == ([], expected)


@pytest.mark.parametrize(("count", "releasing", "found"), [(8, False, 0), (9, False, 1), (9, True, 0)])
def test_queues_run_out_of_event_ids_on_the_older_chip(count, releasing, found):
    errors, _ = run(MANY_QUEUES, "many", 2, count, releasing, arch="dav-2201")
    assert ["9 ids held by 9 queues" in str(error) for error in errors] == [True] * found


def test_random_programs_stop_only_where_the_reference_has_a_hazard():
    source, missed = np.arange(1000, 1000 + 256 * 128, dtype=np.int32), 0
    for seed in range(PROGRAMS):
        program = PipeProgram(seed)
        errors, _ = run(INTERPRETER, "pipes", 1, program.array(), source, np.zeros_like(source))
        assert program.has_race or not errors, seed
        missed += program.has_race and not errors
    assert missed <= PROGRAMS // 10  # of a scalar loop's stores, only the first is kept
