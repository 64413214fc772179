"""Eight torch steps on one GPU under `bazel test`, beside a serial script and `pytest -n 8`.

Needs an NVIDIA GPU, and torch and pytest-xdist in $PROCTOR_PYTHON or python3.
"""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from device_workspace import timed, write_workspace

FILES = [f"test_{number}.py" for number in range(8)]
ROUNDS = 3


def main() -> None:
    python = os.environ.get("PROCTOR_PYTHON", "python3")
    check = "import torch, xdist; torch.ones(8, 8).cuda().matmul(torch.ones(8, 8).cuda())"
    if subprocess.run([python, "-c", check], capture_output=True).returncode != 0:
        print(f"torch_suite: skipped, because {python} lacks torch, pytest-xdist or a GPU")
        return
    bazel, pytest = os.environ["BAZEL"], [python, "-m", "pytest", "-q"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        steps = "".join(
            f'pytest_test(name = "{file[:-3]}", srcs = ["{file}"], devices = 1)\n' for file in FILES
        )
        jobs = write_workspace(folder, "vendor: nvidia\nslots_per_device: 8\n", steps)
        for file in FILES:
            shutil.copy(Path(__file__).with_name("torch_cases.py"), folder / file)
        ours, xdist = [], []
        try:
            timed(bazel, "test", *jobs, "//...", cwd=folder)
            for _ in range(ROUNDS):
                xdist.append(timed(*pytest, "-n", "8", *FILES, cwd=folder))
                ours.append(timed(bazel, "test", *jobs, "//...", cwd=folder))
        finally:
            timed(bazel, "clean", "--expunge", cwd=folder)
        serial = [sum(timed(*pytest, file, cwd=folder) for file in FILES)]
    for contender, runs in {
        "serial script": serial,
        "pytest -n 8": xdist,
        "bazel test": ours,
    }.items():
        median = statistics.median(runs)
        each = ", ".join(f"{seconds:.1f}" for seconds in runs)
        print(f"{contender:15}{median:6.1f} s{serial[0] / median:6.2f} x the serial speed ({each})")


if __name__ == "__main__":
    main()
