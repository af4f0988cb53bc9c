"""Machines with several GPUs, and with GPUs that NVRTC does not know."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import real_cupy
from support import KERNELS, ROOT, build, run_cuasc, with_prelude

import cuasc
from cuasc.backend import HOST, select_backend
from cuasc.backend.blas import matmul
from cuasc.cache import Cache
from cuasc.diagnostics import SetupError, UsageError

SOURCE = """
__global__ __aicore__ void add_primes(__gm__ int32_t* data)
{
    static const int32_t primes[] = {2, 3, 5, 7};
    data[block_idx] += primes[block_idx];
}
"""


@pytest.fixture
def cupy(standin, monkeypatch):
    """The stand-in, with two cards."""
    monkeypatch.setenv("STANDIN_GPUS", "90 80")
    return pytest.importorskip("cupy")


def on_gpu(cupy, gpu, values):
    with cupy.cuda.Device(gpu):
        return cupy.asarray(values)


@pytest.mark.parametrize("engine", ["compiled", "array"])
@pytest.mark.parametrize(("gpu", "current"), [(0, 1), (1, 0)])
def test_an_array_is_copied_only_from_another_gpu(cupy, standin, engine, gpu, current):
    downloads = []
    with cupy.cuda.Device(current):
        kernel = build(SOURCE, "cupy", gpu=gpu, engine=engine).add_primes[4]
        for owner in (gpu, current):
            data = on_gpu(cupy, owner, np.ones(4, np.int32))
            standin.clear()
            kernel(data)
            downloads.append(standin["downloads"])
            assert (data.get().tolist(), cupy.cuda.Device().id) == ([3, 4, 6, 8], current)
    assert downloads[1] == downloads[0] + 2  # there and back, through the host


def test_a_module_keeps_the_gpu_that_was_current(cupy):
    with cupy.cuda.Device(1):
        kernel = cuasc.compile(source=with_prelude(SOURCE), backend="cupy").add_primes
    kernel[4](data := cupy.zeros(4, np.int32))
    assert data.get().tolist() == [2, 3, 5, 7]
    assert "sm_80" in kernel._loaded.backend.describe()


@pytest.mark.parametrize(("backend_name", "gpu", "owner"), [("cupy", 0, 1), ("cupy", 1, 0), ("numpy", None, 1)])
def test_an_operator_reads_and_clears_arrays_on_another_gpu(cupy, backend_name, gpu, owner):
    sizes, totals = (on_gpu(cupy, owner, np.array(values, np.int64)) for values in ([6, 7], [1000, 1000]))
    operator = cuasc.operator(ROOT / "tests/operator_project", "report", arch="dav-2201", backend=backend_name, gpu=gpu)
    operator(sizes, totals)
    assert totals.get().tolist() == [7 - 5 + 20, 0]


@pytest.mark.parametrize(("options", "variable"), [(["--gpu", 1], "0"), ([], "1")])
def test_the_command_runs_on_the_chosen_gpu(standin, options, variable):
    variables = {**os.environ, "STANDIN_GPUS": "60 90", "CUASC_GPU": variable}
    done = run_cuasc("run", KERNELS / "warp_reduction.asc", "--backend=cupy", *options, env=variables)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("gpu", [-1, 1.0, "1", True])
def test_a_bad_number(gpu):
    with pytest.raises(UsageError, match="the GPU's number must be an integer from 0 up"):
        cuasc.compile(source="", backend="numpy", gpu=gpu)


@pytest.mark.parametrize("text", ["first", "-1", "0,1", "9" * 5000], ids=lambda text: text[:9])
def test_a_bad_variable(monkeypatch, text):
    monkeypatch.setenv("CUASC_GPU", text)
    with pytest.raises(UsageError, match="CUASC_GPU must be an integer from 0 up"):
        cuasc.compile(source="")


@pytest.mark.parametrize(
    ("cards", "gpu", "reason"),
    [("90 90", 2, "there is no GPU 2: CuPy finds 2"), ("61", 0, "70 is the least"), ("72", 0, "starts at 75")],
)
def test_auto_falls_back_with_one_line_and_cupy_does_not(cupy, monkeypatch, cards, gpu, reason):
    monkeypatch.setenv("STANDIN_GPUS", cards)
    assert select_backend("auto", Cache(print), (lines := []).append, gpu) is HOST
    assert [reason in line for line in lines] == [True]
    with pytest.raises(SetupError, match=reason):
        select_backend("cupy", Cache(print), print, gpu)


@pytest.mark.parametrize("error", [ImportError, RuntimeError])
def test_a_product_without_cublas_says_what_to_install(cupy, monkeypatch, error):
    def missing(_):
        raise error("no libcublas.so\nwas found")

    monkeypatch.setattr(cupy.cuda.Device, "cublas_handle", property(missing))
    with pytest.raises(SetupError, match=r"^cuBLAS does not start \(no libcublas.so\); .* cuda13 extras bring it$"):
        matmul(cupy, *[cupy.zeros((2, 2), np.float32)] * 2)


def test_doctor_tries_each_card(standin):
    done = run_cuasc("doctor", env={**os.environ, "STANDIN_GPUS": "90 72 130"})
    cards = re.findall(r"^GPU (\d) +(\w+) .*?(\(sm_.*?\)|capability is \d+)", done.stdout, re.MULTILINE)
    assert cards == [("0", "ok", "(sm_90)"), ("1", "absent", "capability is 72"), ("2", "ok", "(sm_130, from PTX)")]
    assert done.returncode == 0


def test_on_the_real_cupy():
    checks = Path(real_cupy.__file__).with_name("checks.py")
    variables = {"STANDIN_GPUS": "90 80 130 101 72", "CUPY_TF32": "1"}
    done = real_cupy.run_python("-m", "pytest", "--noconftest", "-q", "-p", "no:cacheprovider", checks, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
