"""`proctor why` finds the case that leaks device memory. Needs an NVIDIA GPU and torch."""

import json
import os
import sys

import pytest
from outside import write
from product import proctor

# Each case takes more than half of the device, and one never gives it back.
CASES = """
    import pytest, torch
    cache = []

    def workspace():
        size = torch.cuda.get_device_properties(0).total_memory * 55 // 100
        return torch.empty(size, dtype=torch.uint8, device="cuda")

    @pytest.mark.parametrize("n", range(8))
    def test_op(n):
        values = workspace() if n <= 2 else torch.empty(8, dtype=torch.uint8, device="cuda")
        if n == 2:
            cache.append(values)

    def test_large():
        assert workspace().is_cuda
"""


def find_the_leak(folder, *options):
    write(folder, {"test_ops.py": CASES})
    command = (sys.executable, "-m", "pytest", "test_ops.py")
    first = proctor("run", *options, "--", *command, cwd=folder)
    assert first.returncode == 1 and "out of memory" in first.stdout, first.stdout + first.stderr
    result = proctor("why", "--json", "--runs=3", "test_ops.py::test_large", cwd=folder)
    print(result.stderr, result.stdout)
    answer = json.loads(result.stdout)
    assert (answer["verdict"], answer["polluters"]) == ("polluted", ["test_ops.py::test_op[2]"])
    assert answer["finished"] and "out of memory" in answer["message"]


@pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")
def test_the_case_that_leaks_device_memory_is_the_polluter(tmp_path):
    pytest.importorskip("torch")
    find_the_leak(tmp_path, "--devices=1")
