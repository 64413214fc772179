"""Needs an NVIDIA GPU, torch and Triton, which CI lacks."""

import os
import sys
from collections import Counter

import pytest
from outside import write
from results import run_step

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")

PYTEST = ("--", sys.executable, "-m", "pytest")


def test_large_cases_pass_and_then_no_longer_meet(tmp_path):
    source = """
        import pytest, time, torch
        @pytest.mark.parametrize("i", range(4))
        def test_large(i):
            size = torch.cuda.get_device_properties(0).total_memory * 2 // 5
            values = torch.empty(size, dtype=torch.uint8, device="cuda")
            time.sleep(1)
        def test_breaks_the_device():
            torch.zeros(4, device="cuda")[torch.tensor([9], device="cuda")]
    """
    write(tmp_path, {"test_a.py": source})
    for runs_some_again in (True, False):
        result = run_step(tmp_path, "--workers=4", "--devices=1", *PYTEST)
        assert list(result.outcomes.values()) == ["passed"] * 4 + ["failure"], result.log
        assert ("[ALONE]" in result.log) == runs_some_again, result.log


def test_one_worker_compiles_a_triton_kernel_that_all_need(tmp_path):
    source = """
        import os, pytest, time, torch, triton, triton.language as tl
        triton.knobs.compilation.listener = lambda cache_hit, **_: print(
            cache_hit, file=open("journal", "a"))
        @triton.jit
        def add(values, N: tl.constexpr):
            at = values + tl.arange(0, N)
            tl.store(at, tl.load(at) + 1)
        @pytest.mark.parametrize("i", range(4))
        def test_add(i):
            values = torch.zeros(16, device="cuda")
            print(file=open("ready", "a"))
            while os.path.getsize("ready") < 4: time.sleep(0.01)
            add[(1,)](values, 16)
            assert values.sum().item() == 16
    """
    write(tmp_path, {"test_a.py": source})
    result = run_step(tmp_path, "--workers=4", *PYTEST, env={"TRITON_CACHE_DIR": tmp_path / "jit"})
    assert result.code == 0, result.log
    assert Counter((tmp_path / "journal").read_text().split()) == {"False": 1, "True": 3}
