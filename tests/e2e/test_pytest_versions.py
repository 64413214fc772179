"""The Python side leans on pytest's internals, which change between its releases."""

import os
import sys

import pytest
from outside import write
from results import run_step

CASES = """
    import os, pytest
    def test_version(): assert pytest.__version__ == os.environ["VERSION"]
    def test_fails(): assert os.environ.get("MENDED")
    def test_crashes(): os.environ.get("MENDED") or os.abort()
    def test_listed(): assert False
    @pytest.mark.parametrize("i", range(4))
    def test_writes(i, tmp_path): (tmp_path / "file").write_text("")
"""


@pytest.mark.skipif("OTHER_PYTESTS" not in os.environ, reason="run it through ./dev e2e")
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("version", ["7.0.1", "9.2.0"])
def test_failures_crashes_skips_and_the_last_failed(version, workers, tmp_path):
    skips = "skips: [{reason: r, tests: ['test_a.py::test_listed']}]"
    write(tmp_path, {"test_a.py": CASES, "ci/lab.yaml": skips})
    env = {"PYTHONPATH": f"{os.environ['OTHER_PYTESTS']}/{version}", "VERSION": version}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = 1
    words = [f"--workers={workers}", "--platforms=ci", "--platform=lab", "--", sys.executable]
    words += ["-m", "pytest", "--basetemp=base"]
    passes = dict.fromkeys(["test_version", *(f"test_writes[{i}]" for i in range(4))], "passed")
    passes["test_listed"] = "platform-skip"
    first = run_step(tmp_path, *words, env=env)
    assert first.outcomes == passes | {"test_fails": "failure", "test_crashes": "error"}, first.log
    run_step(tmp_path, *words, "-k", "not crashes", env=env)
    last_failed = run_step(tmp_path, *words, "--lf", env=env)
    assert last_failed.outcomes == {"test_fails": "failure", "test_crashes": "error"}, (
        last_failed.log
    )
    mended = run_step(tmp_path, *words, env=env | {"MENDED": 1})
    assert (mended.code, len(mended.cases)) == (0, 8), mended.log
