"""pytest-retry tries a case again inside its one call."""

import os
import sys

import pytest
from outside import write
from results import run_step

PLUGIN = os.environ.get("PYTEST_RETRY_PREFIX")
SUITE = """
    import os, pytest
    def test_passes(): pass
    def test_passes_later(tries=[]):
        tries.append(1)
        assert len(tries) == 3, "too early"
    def test_never_passes(): assert False, "never"
    def test_crashes_later(tries=[]):
        tries.append(1)
        assert len(tries) > 1
        os.abort()
    def test_after(): pass
"""


@pytest.mark.skipif(not PLUGIN, reason="./dev e2e installs pytest-retry")
@pytest.mark.parametrize("flags", [[], ["-n2"], ["--retry-outcome=rerun"]])
def test_a_case_has_the_outcome_of_its_last_try(tmp_path, flags):
    write(tmp_path, {"test_a.py": SUITE})
    pytest_words = [sys.executable, "-m", "pytest", "-pno:rerunfailures", "--retries=2", *flags]
    run = run_step(tmp_path, f"--env=PYTHONPATH={PLUGIN}", "--", *pytest_words)
    assert run.code == 1 and run.outcomes == {
        "test_passes": "passed",
        "test_passes_later": "passed",
        "test_never_passes": "failure",
        "test_crashes_later": "error",
        "test_after": "passed",
    }, run.log
    assert "too early" in run["test_passes_later"].element.find("flakyFailure").get("message")
    assert run["test_passes"].element.find("flakyFailure") is None
