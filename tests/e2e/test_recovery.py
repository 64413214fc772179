"""What goes wrong outside a case's body, and what users bring along."""

import os
import signal
import subprocess
import sys
import time

import pytest
from faults import build_gtest, command_for
from outside import write
from product import PROCTOR, environment
from results import read_cases, run_step

PYTEST = ("--", sys.executable, "-m", "pytest")
MPIRUN = "--launcher=mpirun --allow-run-as-root --oversubscribe -n 2"


def test_crashes_outside_cases_are_reported_as_that(tmp_path):
    write(
        tmp_path,
        {
            "test_a.py": "import os; os.abort()",
            "test_b.py": "import not_installed",
            "test_c.py": """
                import atexit, os, pytest
                atexit.register(os.abort)
                @pytest.fixture
                def before(): os.abort()
                @pytest.fixture
                def after():
                    yield
                    os.abort()
                def test_before(before): pass
                def test_after(after): pass
                def test_fine(): pass
            """,
        },
    )
    run = run_step(tmp_path, *PYTEST)
    assert "SIGABRT (Aborted) during collection" in run["test_a"].message
    assert "ModuleNotFoundError" in run["test_b"].message
    assert "during setup" in run["test_before"].message
    assert "during teardown" in run["test_after"].message
    assert "at exit" in run["exit"].message
    assert (run.code, len(run.cases), run["test_fine"].outcome) == (1, 6, "passed")


def test_unittest_fixtures_count_for_their_cases(tmp_path):
    write(
        tmp_path,
        {
            "test/test_u.py": """
                import os, unittest
                class A(unittest.TestCase):
                    @classmethod
                    def setUpClass(cls): raise OSError("no device")
                    def test_a1(self): pass
                    def test_a2(self): pass
                class B(unittest.TestCase):
                    @classmethod
                    def tearDownClass(cls): os.abort()
                    def test_b1(self): pass
                    def test_b2(self): pass
                class C(unittest.TestCase):
                    def test_sub(self):
                        for i in range(3):
                            with self.subTest(i): assert i != 1
                    @unittest.expectedFailure
                    def test_known(self): assert False
                @unittest.skip("later")
                class D(unittest.TestCase):
                    def test_d(self): pass
            """
        },
    )
    for arguments in (["test/test_u.py"], ["discover", "-s", "test"]):
        run = run_step(tmp_path, "--", sys.executable, "-m", "unittest", *arguments)
        assert run.outcomes == {
            **dict.fromkeys(["test_a1", "test_a2", "test_b2"], "error"),
            **dict.fromkeys(["test_known", "test_d"], "skipped"),
            "test_b1": "passed",
            "test_sub": "failure",
        }, run.log
        assert run["test_a2"].id == "test/test_u.py::A::test_a2"


def test_restarts_that_lead_nowhere_are_bounded(tmp_path):
    write(
        tmp_path,
        {
            "conftest.py": "import os\nif os.path.exists('wrecked'): os.abort()",
            "test_a.py": """
                import os
                def test_wreck(): open("wrecked", "w"); os.abort()
                def test_next(): pass
            """,
        },
    )
    run = run_step(tmp_path, *PYTEST)
    assert run.outcomes == {"test_wreck": "error", "test_next": "not-run", "start": "error"}
    assert run.log.count("[RESUME]") == 3


@pytest.mark.parametrize(
    ("framework", "number"), [("pytest", signal.SIGINT), ("gtest", signal.SIGTERM)]
)
def test_a_signal_still_gives_a_whole_report(framework, number, tmp_path, tmp_path_factory):
    journal = tmp_path / "journal"
    process = subprocess.Popen(
        [PROCTOR, "run", "--soft", *command_for(framework, tmp_path, tmp_path_factory)],
        cwd=tmp_path,
        env=environment({"FAULTS": "pass hang pass", "JOURNAL": journal}),
    )
    while process.poll() is None and not (journal.exists() and "1" in journal.read_text()):
        time.sleep(0.02)
    process.send_signal(number)
    assert process.wait(30) == 1
    cases = read_cases(tmp_path / "proctor-out/junit.xml")
    assert [case.outcome for case in cases] == ["passed", "error", "not-run"]


def test_preloaded_modules_are_imported_once_and_isolated_cases_share_nothing(tmp_path):
    write(
        tmp_path,
        {
            "heavy.py": "open('imports', 'a').write('x'); used = []",
            "test_a.py": """
                import heavy, pytest
                @pytest.mark.parametrize("i", range(3))
                def test_alone(i):
                    heavy.used.append(i)
                    assert heavy.used == [i]
            """,
        },
    )
    run = run_step(tmp_path, "--preload=heavy", "--isolate", *PYTEST)
    assert (run.code, len(run.cases), (tmp_path / "imports").read_text()) == (0, 3, "x"), run.log


def test_a_preloaded_module_that_starts_cuda_is_not_forked(tmp_path, tmp_path_factory):
    driver = build_gtest(tmp_path_factory).with_name("libcuda.so.1")
    write(
        tmp_path,
        {
            "eager.py": f"import ctypes, os; ctypes.CDLL('{driver}'); pid = os.getpid()",
            "test_a.py": "import eager, os\ndef test_a(): assert eager.pid == os.getpid()",
        },
    )
    run = run_step(tmp_path, "--preload=eager", *PYTEST)
    assert run.code == 0 and "importing eager initialised CUDA" in run.log


@pytest.mark.parametrize("ending", ["assert False", "os.abort()"])
def test_endless_and_invalid_output_is_cut(ending, tmp_path):
    mebibytes = int(os.environ.get("FLOOD_MIB", "128"))
    write(
        tmp_path,
        {
            "test_a.py": f"""
                import os
                def test_flood():
                    os.write(1, b"HEAD\\xff\\x00\\x1b")
                    for _ in range({mebibytes}): os.write(1, b"x" * (1 << 20))
                    peak = open(f"/proc/{{os.getppid()}}/status").read().split("VmHWM:")[1]
                    open("peak", "w").write(peak.split()[0])
                    os.write(1, b"TA" + b"IL")
                    {ending}
            """
        },
    )
    command = [PROCTOR, "run", *PYTEST, "-s"]
    subprocess.run(command, cwd=tmp_path, env=environment(), stdout=subprocess.DEVNULL)
    (case,) = read_cases(tmp_path / "proctor-out/junit.xml")
    (tmp_path / "proctor-out/logs/pytest.log").unlink()
    assert all(part in case.text for part in ("HEAD", " cut ...]", "TAIL"))
    assert len(case.text) < 1 << 20 and int((tmp_path / "peak").read_text()) < 64 << 10


def test_a_full_disk_is_no_pass(tmp_path):
    logs = tmp_path / "proctor-out/logs"
    logs.mkdir(parents=True)
    (logs / "echo.log").symlink_to("/dev/full")
    run = run_step(tmp_path, "--", "echo", "hi")
    assert run.code != 0 and "No space left" in run.log


def test_xdist_and_other_plugins_keep_working(tmp_path):
    write(
        tmp_path,
        {
            "test_a.py": """
                import os, time, pytest
                @pytest.mark.parametrize("i", range(8))
                def test_n(i):
                    if i == 3: os.abort()
                @pytest.mark.timeout(0.2)
                def test_slow(): time.sleep(9)
                @pytest.mark.flaky(reruns=1)
                def test_again(tries=[]):
                    tries.append(1)
                    assert len(tries) == 2
                def test_sub(subtests):
                    for i in range(3):
                        with subtests.test(i=i): assert i != 1
            """
        },
    )
    run = run_step(tmp_path, *PYTEST, "-n2", "--cov=.")
    expected = {f"test_n[{i}]": "error" if i == 3 else "passed" for i in range(8)}
    expected.update(test_slow="failure", test_again="passed", test_sub="failure")
    assert run.outcomes == expected, run.log
    assert run["test_again"].element.find("flakyFailure") is not None
    assert (tmp_path / ".coverage").exists()


def test_ranks_report_each_case_once_and_a_dead_one_stops_the_others(tmp_path):
    write(
        tmp_path,
        {
            "test_a.py": """
                import os, time
                second = os.environ["OMPI_COMM_WORLD_RANK"] == "1"
                def test_all(): pass
                def test_one_fails(): assert not second
                def test_one_dies(): os.abort() if second else time.sleep(600)
                def test_after(): pass
            """
        },
    )
    run = run_step(tmp_path, MPIRUN, *PYTEST)
    assert [case.outcome for case in run.cases] == ["passed", "failure", "error", "passed"], run.log


def test_a_rank_that_hangs_does_not_hide_the_failure_that_it_waits_behind(tmp_path):
    write(
        tmp_path,
        {
            "test_a.py": """
                import os, time
                def test_reduce():
                    assert os.environ["OMPI_COMM_WORLD_RANK"] == "0", "wrong shape"
                    time.sleep(600)
            """
        },
    )
    case = run_step(tmp_path, MPIRUN, "--case-timeout=3", *PYTEST)["test_reduce"]
    assert "timed out" in case.message
    assert "In another rank: AssertionError: wrong shape" in case.text


def test_gtest_ranks_report_each_case_once(tmp_path, tmp_path_factory):
    command = command_for("gtest", tmp_path, tmp_path_factory)
    run = run_step(tmp_path, MPIRUN, *command, env={"FAULTS": "pass fail segv pass"})
    assert [case.outcome for case in run.cases] == ["passed", "failure", "error", "passed"], run.log
