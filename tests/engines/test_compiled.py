"""What is particular to the compiled engine: its options, threads, interruptions, and the libraries that it builds."""

import os
import platform
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_features__
from support import KERNELS, assert_points_here, build, run_cuasc, with_prelude

import cuasc
from cuasc.codegen.cpp.cpu_kernel import print_kernel
from cuasc.engines.compiled.compiler import build_libraries
from cuasc.engines.compiled.libraries import SCHEDULER
from cuasc.engines.compiled.processor import PROCESSORS
from cuasc.ir.table import INSTRUCTIONS

SOURCE = """
using namespace AscendC;
#define KERNEL extern "C" __global__ __vector__ void

// Long enough for threads to start, and longer on some cores than on later ones.
__aicore__ inline uint32_t work(uint32_t trips)
{
    uint32_t state = GetBlockIdx();
    for (uint32_t trip = 0; trip < trips * (1 + GetBlockIdx() % 3); ++trip) state = state * 1664525 + 1013904223;
    return state;
}

KERNEL independent(__gm__ uint32_t* out, uint32_t trips)
{
    for (uint32_t part = 0; part < 4; ++part) {
        const uint32_t value = work(trips + part);
        for (uint32_t i = 0; i < 40; ++i) out[(GetBlockIdx() * 4 + part) * 40 + i] = value + i;
    }
}

// Each core's stores and copies run into those of its neighbours.
KERNEL overlapping(__gm__ uint32_t* out, uint32_t trips)
{
    const LocalTensor<uint32_t> tile(TPosition::VECCALC, 0, 16);
    GlobalTensor<uint32_t> gm;
    gm.SetGlobalBuffer(out);
    for (uint32_t part = 0; part < 6; ++part) {
        out[part] = work(trips);
        for (uint32_t i = 0; i < 16; ++i) tile.SetValue(i, GetBlockIdx() * 100 + part);
        DataCopy(gm[8 + GetBlockIdx() * 3 + part], tile, 16);
    }
}

KERNEL reading_the_others(__gm__ uint32_t* out, uint32_t trips)
{
    for (uint32_t part = 0; part < 6; ++part) {
        out[GetBlockIdx()] = work(trips);
        if (part > 1) out[100 + GetBlockIdx()] += out[(GetBlockIdx() + part) % GetBlockNum()];
    }
}

__simt_vf__ inline void TakeTickets(__gm__ uint32_t* out, uint32_t value)
{
    for (int turn = 0; turn < 50; ++turn) out[1 + asc_atomic_add(out, 1u) % 600] = value + threadIdx.x;
}
KERNEL tickets(__gm__ uint32_t* out, uint32_t trips)
{
    asc_vf_call<TakeTickets>(dim3(256), out, work(trips));
    SyncAll();
    out[700 + GetBlockIdx()] = out[0];
}

KERNEL endless(__gm__ uint32_t* out, uint32_t trips)
{
    uint64_t state = 1;
    while (state != trips) state = state * 6364136223846793005 + 1;  // <- here
    out[0] = 1;
}

__simt_vf__ inline void Spin(__gm__ uint32_t* out, uint32_t trips)
{
    uint64_t state = threadIdx.x + 1;
    while (state != trips) state = state * 6364136223846793005 + 1;  // <- here
    out[0] = 1;
}
KERNEL endless_threads(__gm__ uint32_t* out, uint32_t trips) { asc_vf_call<Spin>(dim3(64), out, trips); }

KERNEL late_fault(__gm__ uint32_t* out, uint32_t trips)
{
    out[GetBlockIdx()] = work(trips);
    out[GetBlockIdx() % 4 == 1 ? 1 << 20 : 50] = work(trips);  // <- here
}

KERNEL ping_pong(__gm__ uint32_t* out, uint32_t trips)
{
    for (uint32_t trip = 0; trip < trips; ++trip) SyncAll();
    out[GetBlockIdx()] = trips;
}

KERNEL floods_a_pipe(__gm__ uint32_t* out, uint32_t trips)
{
    wait_flag(PIPE_S, PIPE_V, 0);  // <- here
    for (uint64_t trip = 0; trip != trips + ~0ull; ++trip) set_flag(PIPE_V, PIPE_MTE3, 0);
}
"""
BLOCKS, TRIPS = 12, 60_000


def run(name, trips=TRIPS, **options):
    out = np.zeros(BLOCKS * 160, np.uint32)
    build(SOURCE, **options)[name][BLOCKS](out, trips)
    return out


def congruential(state, trips):
    """By doubling, and not trip by trip."""
    factor, addend = 1664525, 1013904223
    while trips:
        if trips & 1:
            state = (state * factor + addend) % 2**32
        factor, addend, trips = factor * factor % 2**32, (factor + 1) * addend % 2**32, trips >> 1
    return state


@pytest.fixture
def many_processors(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(5))


@pytest.mark.parametrize("threads", [None, 1, 2, 7])
def test_independent_cores_give_their_results_on_any_number_of_threads(many_processors, threads):
    values = [congruential(block, (TRIPS + part) * (1 + block % 3)) for block in range(BLOCKS) for part in range(4)]
    assert run("independent", threads=threads).tolist() == [(each + i) % 2**32 for each in values for i in range(40)]


@pytest.mark.parametrize("name", ["overlapping", "reading_the_others", "tickets"])
@pytest.mark.parametrize("trips", [TRIPS, 10 * TRIPS])
def test_by_default_a_race_ends_as_on_one_thread(many_processors, name, trips):
    expected = run(name, trips, threads=1).tolist()
    assert [run(name, trips).tolist() for _ in range(4)] == [expected] * 4


def test_atomics_and_barriers_hold_on_threads_in_no_fixed_order():
    out = run("tickets", threads=4)
    assert [out[0], *out[700 : 700 + BLOCKS]] == [BLOCKS * 256 * 50] * (1 + BLOCKS)


@pytest.mark.parametrize("threads", [None, 1, 3])
@pytest.mark.parametrize("name", ["endless", "endless_threads"])
def test_a_tight_loop_times_out_and_harms_no_later_launch(many_processors, name, threads):
    with pytest.raises(cuasc.KernelFault) as caught:
        run(name, 0, timeout=0.2, threads=threads)
    assert_points_here(caught.value, "timeout", SOURCE)
    assert run("ping_pong", 3, threads=threads)[:BLOCKS].tolist() == [3] * BLOCKS


def test_ctrl_c_ends_a_tight_loop():
    run("endless", 1)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        run("endless", 0)
    assert run("endless", 1)[0] == 1


@pytest.mark.parametrize("threads", [None, 3])
def test_a_fault_on_a_thread_names_the_first_core(many_processors, threads):
    with pytest.raises(cuasc.KernelFault, match="on core 1\n") as caught:
        run("late_fault", threads=threads)
    assert_points_here(caught.value, "out-of-bounds", SOURCE)


def test_many_barriers_with_memory_unchanged_are_no_deadlock():
    assert run("ping_pong", 20_000)[:BLOCKS].tolist() == [20_000] * BLOCKS


def test_work_that_queues_up_for_ever_is_a_deadlock():
    with pytest.raises(cuasc.KernelFault) as caught:
        run("floods_a_pipe", 0, allow=("queue-misuse",))
    assert_points_here(caught.value, "deadlock", SOURCE)


@pytest.mark.parametrize(
    ("options", "variables", "complaint"),
    [
        ({"engine": "jit"}, {}, "unknown engine 'jit'; choose from compiled, array"),
        ({}, {"CUASC_ENGINE": "jit"}, "unknown CUASC_ENGINE 'jit'"),
        ({"threads": 0}, {}, "the number of threads must be an integer from 1 up, not 0"),
        ({"threads": 1.5}, {}, "not 1.5"),
        ({}, {"CUASC_THREADS": "many"}, "CUASC_THREADS must be an integer from 1 up, not 'many'"),
        ({}, {"CUASC_CPU": "z80"}, "CUASC_CPU is 'z80'"),
    ],
)
def test_a_bad_choice_is_named(monkeypatch, options, variables, complaint):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=complaint):
        cuasc.compile(source=with_prelude(SOURCE), backend="numpy", **options).ping_pong[1](np.zeros(1, np.uint32), 1)


LAUNCH = """
import sys, numpy, cuasc
if sys.argv[1] == "no compiler":
    sys.modules["ziglang"] = sys.modules["llvmlite"] = None
kernels = cuasc.compile(sys.argv[2], backend="numpy")
x, z = numpy.arange(4096, dtype="float32"), numpy.zeros(4096, "float32")
if len(sys.argv) < 4:
    kernels.add_double_buffer[2](x, x, z, x.size)
    print((z == 2 * x).all(), "cuasc.engines.array.launch" in sys.modules)
"""


def test_a_cached_launch_needs_no_compiler_and_another_processor_gets_its_own_code(tmp_path, cache_directory):
    def launch(*arguments, **variables):
        command = [sys.executable, "-c", LAUNCH, arguments[0], KERNELS / "add_double_buffer.asc", *arguments[1:]]
        environment = os.environ | {"CUASC_CACHE_DIR": str(tmp_path), **variables}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    launch("compiler", "no launch")
    assert launch("no compiler").startswith("True True\ncuasc: running on the array engine, since the ziglang package")
    assert launch("compiler") == launch("no compiler") == "True False\n"
    if platform.machine() == "x86_64":
        assert launch("no compiler", CUASC_CPU="x86-64").startswith("True True")
        assert launch("compiler", CUASC_CPU="x86-64") == "True False\n"
    for file in tmp_path.glob("*/*"):
        if b"ELF" in file.read_bytes()[:40]:
            file.write_bytes(file.read_bytes()[:-9])
    assert launch("compiler") == "True False\n"


def test_a_kernel_can_use_routines_that_were_built_beside_others(tmp_path):
    """The first calls the code that tensor instructions share, and the second has only its flag in common."""
    flag = "SetFlag<HardEvent::V_S>(0); WaitFlag<HardEvent::V_S>(0);"
    for call in ("Duplicate(LocalMemAllocator<>().Alloc<int>(8), 1, 8);", ""):
        text = f"using namespace AscendC; __global__ __aicore__ void run() {{ {call} {flag} }}"
        script = "import sys, cuasc; cuasc.compile(source=sys.argv[1], backend='numpy').run[1]()"
        command = [sys.executable, "-c", script, with_prelude(text)]
        subprocess.run(command, env=os.environ | {"CUASC_CACHE_DIR": str(tmp_path)}, check=True, timeout=300)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are kinds of x86-64")
@pytest.mark.parametrize("example", ["gather_adds.asc", "softmax_registers.asc", "warp_reduction.asc"])
def test_a_processor_without_vector_extensions(example):
    done = run_cuasc("run", KERNELS / example, "--backend=numpy", env=os.environ | {"CUASC_CPU": "x86-64"})
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(not __cpu_features__.get("AVX512F"), reason="the other tests then run this code, or none can")
def test_shuffles_without_avx_512():
    environment = os.environ | {"CUASC_CPU": "x86-64-v3"}
    done = run_cuasc("run", KERNELS / "warp_reduction.asc", "--backend=numpy", env=environment)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", ["armv8-a", "x86-64-v3"])
def test_the_runtime_compiles_for_other_processors(name):
    (processor,) = (each for each in PROCESSORS if each.name == name)
    headers = sorted({row.cpp for row in INSTRUCTIONS.values()} - {""})
    instructions = '#include "cpu/instruction.hpp"\n' + "".join(f'#include "instructions/{each}"\n' for each in headers)
    instructions += '#include "instructions/tensor/operands.cpp"\n'
    kernel = cuasc.compile(KERNELS / "hash_table_mte_queue.asc", backend="numpy").insert_or_assign_warp_store_kernel
    libraries = build_libraries([SCHEDULER, instructions, print_kernel(kernel._kernel, 1024, None).source], processor)
    machine = {"aarch64": 183, "x86_64": 62}[processor.machine]
    assert [(library[:4], library[18]) for library in libraries] == [(b"\x7fELF", machine)] * 3


SLOW_COMPILER = """
import sys, time, cuasc.cli, cuasc.engines.compiled.launch as launch
build = launch.Program
launch.Program = lambda *arguments: (time.sleep(5), build(*arguments))[1]
cuasc.cli.main()
"""


def test_building_machine_code_does_not_count_against_the_time_limit():
    options = "run", KERNELS / "gather_adds.asc", "--backend=numpy", "--engine=compiled", "--timeout=4"
    done = subprocess.run([sys.executable, "-c", SLOW_COMPILER, *options], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_command_takes_an_engine_and_threads():
    for options in (["--engine=array"], ["--engine=compiled", "--threads=2"]):
        assert "PASSED" in run_cuasc("run", KERNELS / "gather_adds.asc", "--backend=numpy", *options).stdout
    assert run_cuasc("run", KERNELS / "gather_adds.asc", "--threads=0").returncode == 2
