"""With workers, crowding excuses no failure of a case's own, and loses no check of the session."""

import sys

import pytest
from outside import write
from product import run
from results import run_step

PYTEST = ("--", sys.executable, "-m", "pytest")
# Each fault happens once, so a second try would hide it.
START = """
import os, pytest, time
def once():
    is_first = not os.path.exists("tried")
    open("tried", "w")
    return is_first
def test_other(): time.sleep(0.5)
"""
OWN_FAILURES = {
    "a crash with a telling name": "def test_handles_out_of_memory(): once() and os.abort()",
    "a hang after an assertion": """
@pytest.fixture
def server(request):
    yield
    if request.session.testsfailed: time.sleep(60)
def test_a(server): assert not once()
""",
    "a shared tear-down": """
pytestmark = pytest.mark.xdist_group("g")
leaks = []
@pytest.fixture(scope="module")
def pool():
    yield
    if leaks: raise RuntimeError("leaked")
def test_a(pool): once() and leaks.append(1)
def test_b(pool):
    if leaks: raise RuntimeError("CUDA out of memory")
""",
}


def step(folder, *words, **variables):
    own = {"PROCTOR_CACHE": folder / ".cache", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    return run_step(folder, "--workers=2", "--case-timeout=2", *words, env={**own, **variables})


@pytest.mark.parametrize("kind", OWN_FAILURES)
def test_a_failure_of_the_suites_own_stands(kind, tmp_path):
    write(tmp_path, {"test_a.py": START + OWN_FAILURES[kind], "test_b.py": "def test_b(): pass"})
    result = step(tmp_path, *PYTEST)
    assert result.code == 1 and "[ALONE]" not in result.log, result.log


def test_googletests_mismatch_stands_beside_a_crowded_fixture(tmp_path):
    source = """
        #include <gtest/gtest.h>
        #include <sys/stat.h>
        bool Once(const char* name) { return mkdir(name, 0700) == 0; }
        TEST(A, Count) { int out_of_memory_events = Once("a"); EXPECT_EQ(out_of_memory_events, 0); }
        struct B : testing::Test {
          static void SetUpTestSuite() { ASSERT_FALSE(Once("b")) << "out of memory"; }
        };
        TEST_F(B, Fine) {}
    """
    write(tmp_path, {"a.cc": source})
    run("g++", "a.cc", "-lgtest", "-lgtest_main", "-pthread", cwd=tmp_path, check=True)
    result = step(tmp_path, "--framework=gtest", "--", "./a.out")
    assert result.outcomes == {"Count": "failure", "Fine": "passed"}, result.log


def test_a_crowded_case_runs_again_with_its_group(tmp_path):
    group = """
state = []
@pytest.mark.xdist_group("g")
@pytest.mark.parametrize("i", range(3))
def test_a(i):
    if i == 1 and once(): raise RuntimeError("CUDA out of memory")
    state.append(i)
    assert state == list(range(i + 1))
"""
    write(tmp_path, {"test_a.py": START + group})
    result = step(tmp_path, *PYTEST)
    assert (result.code, len(result.cases), "[ALONE]" in result.log) == (0, 4, True), result.log


@pytest.mark.parametrize(
    ("late", "covered", "code"),
    [("time.sleep(2)", 1, 1), ("time.sleep(2); os.abort()", 1, 1), ("pass", 2, 0)],
)
def test_the_coverage_gate_holds_whatever_befalls_a_worker(late, covered, code, tmp_path):
    source = f"""
import ops
if os.environ["PROCTOR_WORKER"] == "1": {late}
@pytest.mark.xdist_group("g")
class TestA:
    def test_covers(self): once() and [call() for call in (ops.a, ops.b)[:{covered}]]
    def test_hangs_once(self):
        if {code == 0} and not os.path.exists("hung"): open("hung", "w"); time.sleep(60)
"""
    write(tmp_path, {"ops.py": "def a():\n  pass\ndef b():\n  pass", "test_a.py": START + source})
    result = step(tmp_path, *PYTEST, "-p", "pytest_cov", "--cov=ops", "--cov-fail-under=100")
    assert (result.code, "] TOTAL" in result.log) == (code, True), result.log


def test_a_hook_gets_the_real_next_item(tmp_path):
    conftest = "def pytest_runtest_teardown(nextitem): assert nextitem is None or nextitem.module"
    write(tmp_path, {"conftest.py": conftest, "test_a.py": START + "def test_a(): pass"})
    assert step(tmp_path, *PYTEST).code == 0
