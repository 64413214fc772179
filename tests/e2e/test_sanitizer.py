"""Needs an NVIDIA GPU and the CUDA Toolkit, which CI lacks."""

import os
import sys
from pathlib import Path

import pytest
from outside import write
from product import run
from results import run_step

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")

KERNELS = """\
__global__ void Store(int* values, int at) { values[at] = 1; }
__global__ void Load(int* values) { values[1] = values[0]; }
__global__ void Race(int* values) {
  __shared__ volatile int cell;
  cell = threadIdx.x;
  values[0] = cell;
}
__global__ void Sync(int* values, unsigned mask) {
  __syncwarp(mask);
  values[0] = 1;
}
extern "C" void Launch(int kind) {
  int* values;
  cudaMalloc(&values, 16);
  if (kind <= 1) Store<<<1, 1>>>(values, kind * 4);
  if (kind == 2) Load<<<1, 1>>>(values);
  if (kind == 3) Race<<<1, 64>>>(values);
  if (kind == 4) Sync<<<1, 2>>>(values, 1);
}
"""


@pytest.mark.parametrize(
    ("tool", "kind", "kernel", "workers"),
    [
        ("memcheck", 1, "Store", 1),
        ("memcheck", 1, "Store", 3),
        ("initcheck", 2, "Load", 1),
        ("racecheck", 3, "Race", 1),
        ("synccheck", 4, "Sync", 1),
    ],
)
def test_a_finding_fails_the_case_that_caused_it(tool, kind, kernel, workers, tmp_path: Path):
    cases = f"""
        import ctypes, pytest
        @pytest.mark.parametrize("kind", [0, {kind}, 0, 0, {kind}, 0])
        def test_launch(kind): ctypes.CDLL("./kernels.so").Launch(kind)
    """
    write(tmp_path, {"kernels.cu": KERNELS, "test_k.py": cases})
    build = ["nvcc", "-arch=native", "-lineinfo", "-shared", "-Xcompiler=-fPIC", "kernels.cu"]
    assert run(*build, "-o", "kernels.so", cwd=tmp_path).returncode == 0
    result = run_step(
        tmp_path,
        f"--sanitizer={tool}",
        f"--workers={workers}",
        "--",
        sys.executable,
        "-m",
        "pytest",
    )
    assert [case.outcome for case in result.cases] == ["passed", "failure", "passed"] * 2, (
        result.log
    )
    assert kernel in result.cases[1].message and "kernels.cu:" in result.cases[1].message
