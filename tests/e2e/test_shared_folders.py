"""What earlier runs and other tools left in a folder never hides a failure."""

import os
import sys

import pytest
from outside import write
from product import proctor

GREEN = '<testsuite name="s" xmlns:j="u"><testcase name="a"/>{}</testsuite>'
RED = '<testsuite name="r"><testcase name="b"><failure/></testcase></testsuite>'
ENTRY = "skips:\n  - reason: broken\n    tests: [test_a.py::T::test_bad]\n"
CASES = """
    import os, unittest
    class T(unittest.TestCase):
        def test_ok(self): pass
        def test_bad(self): assert not os.path.exists("broken")
"""
ON_NPU = ("--platforms=ci", "--platform=npu", "--run-skipped")
UNITTEST = ("--", sys.executable, "-m", "unittest")

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_another_tools_report_under_logs_counts_and_a_steps_own_does_not(tmp_path):
    write(tmp_path, {"red.xml": RED})
    assert proctor("run", "--out=o", "--", "sh", "-c", "cp red.xml $PROCTOR_OUT").returncode == 0
    assert list(tmp_path.glob("o/logs/*/red.xml"))
    write(tmp_path, {"o/logs/qa/step.outputs/red.xml": RED})
    assert proctor("report", "o").returncode == 0
    write(tmp_path, {"o/logs/theirs.xml": RED})
    assert proctor("report", "o").returncode == 1


def test_split_reports_take_the_place_of_an_earlier_junit_xml():
    proctor("run", "--out=o", "--", "true")
    assert proctor("run", "--out=o", "--split", "--", "false").returncode == 1
    assert not os.path.exists("o/junit.xml")


@pytest.mark.parametrize("red", ["<j:error/>", '<j:testcase name="b"><j:failure/></j:testcase>'])
def test_a_result_counts_with_a_namespace_prefix(red, tmp_path):
    write(tmp_path, {"a.xml": GREEN.format(red)})
    assert proctor("report", "a.xml").returncode == 1


def test_a_pipe_in_a_folder_is_named_and_not_waited_for(tmp_path):
    write(tmp_path, {"in/a.xml": GREEN.format("")})
    os.mkfifo("in/pipe.xml")
    assert "pipe.xml was not read" in proctor("report", "in", timeout=20).stdout


def entry_survives_a_fix(tmp_path):
    assert proctor("audit", "--no-bazel", "--platforms=ci", "--fix", "o").returncode != 2
    return "test_bad" in (tmp_path / "ci/npu.yaml").read_text()


def test_the_audit_reads_each_run_in_a_folder(tmp_path):
    write(tmp_path, {"ci/npu.yaml": ENTRY, "test_a.py": CASES})
    proctor("run", *ON_NPU, "--out=o", *UNITTEST, "test_a")
    write(tmp_path, {"broken": ""})
    proctor("run", *ON_NPU, "--out=o/second", *UNITTEST, "test_a")
    assert entry_survives_a_fix(tmp_path)
    os.rename("o/second", "elsewhere")
    assert not entry_survives_a_fix(tmp_path)


def test_the_audit_knows_a_dotted_case_for_a_filter(tmp_path):
    write(tmp_path, {"ci/npu.yaml": ENTRY, "test_a.py": CASES, "broken": ""})
    assert proctor("run", *ON_NPU, "--out=o", *UNITTEST, "test_a.T.test_ok").returncode == 0
    assert entry_survives_a_fix(tmp_path)
