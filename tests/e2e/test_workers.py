"""A step's `workers`, with real processes of each framework."""

import os
import re
import sys
from collections import Counter

import pytest
from faults import command_for, processes_named
from junit_schema import assert_valid
from outside import write
from product import PROCTOR, proctor
from results import run_step
from terminal import run_on_terminal
from test_fault_injection import EXPECTED, seeded_faults

PYTEST = ("--", sys.executable, "-m", "pytest")
UNITTEST = ("--", sys.executable, "-m", "unittest")


@pytest.fixture
def step(tmp_path):
    """Runs a step that has learnt nothing from another test's, and shares the host with none."""
    own = {"PROCTOR_CACHE": tmp_path / ".cache", "PROCTOR_LEASE_DIR": tmp_path / ".leases"}

    def run(*words, env=None, plugins=False):
        quick = {} if plugins else {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
        return run_step(tmp_path, *words, env={**own, **quick, **(env or {})})

    return run


def journal(folder):
    return [line.split() for line in (folder / "journal").read_text().splitlines()]


def rerun_alone(result):
    return {case.name for case in result.cases if "proctor_rerun_alone" in case.text}


@pytest.mark.parametrize("framework", ["pytest", "unittest", "gtest"])
def test_each_fault_costs_its_own_case_alone(framework, step, tmp_path, tmp_path_factory):
    faults, daemon, variables = seeded_faults(framework, tmp_path, tmp_path_factory, 30)
    command = command_for(framework, tmp_path, tmp_path_factory)
    result = step("--case-timeout=2", "--workers=4", *command, env=variables)

    assert result.outcomes == {f"test_{i}": EXPECTED[fault][0] for i, fault in enumerate(faults)}
    one_worker = step("--filter=*", *command, env={"FAULTS": " ".join(["pass"] * len(faults))})
    assert [case.name for case in result.cases] == [case.name for case in one_worker.cases]
    hung = {f"test_{i}" for i, fault in enumerate(faults) if fault == "hang"}
    assert hung <= rerun_alone(result)
    runs = Counter((tmp_path / "journal").read_text().split())
    for number, fault in enumerate(faults):
        case = result[f"test_{number}"]
        assert EXPECTED[fault][1] in case.message
        assert case.outcome != "error" or f"last words of {number}" in case.text
        assert framework == "gtest" or runs[str(number)] == 1 + (case.name in rerun_alone(result))
    assert (result.code, processes_named(daemon)) == (1, [])


RECORDING = """
    import os, tempfile, time, unittest
    AT_IMPORT = os.environ["PROCTOR_WORKER"], tempfile.gettempdir()
    class Cases(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            print("set-up", file=open("journal", "a"))
    def case(self):
        own = os.environ["PROCTOR_WORKER"], tempfile.gettempdir()
        assert own == AT_IMPORT and os.path.isdir(own[1])
        print(*own, os.environ["MASTER_PORT"], file=open("journal", "a"))
        time.sleep(0.02)
    for i in range(30):
        setattr(Cases, f"test_{i:02}", case)
    del case
"""


@pytest.mark.parametrize("framework", [PYTEST, UNITTEST])
def test_each_worker_has_its_own_number_port_and_folder(framework, step, tmp_path):
    write(tmp_path, {"test_a.py": RECORDING})
    result = step("--workers=3", *framework)
    assert (result.code, len(result.cases)) == (0, 30), result.log
    lines = journal(tmp_path)
    workers, folders, ports = map(set, zip(*(line for line in lines if len(line) == 3)))
    assert (workers, len(folders), len(ports)) == ({"0", "1", "2"}, 3, 3)
    assert lines.count(["set-up"]) == 3 and not any(map(os.path.exists, folders))
    assert_valid(tmp_path / "proctor-out/junit.xml")


def test_crowding_fails_no_case_and_excuses_no_assertion(step, tmp_path):
    write(
        tmp_path,
        {
            "test_a.py": """
                import fcntl, os, pytest, socket, time
                held = open("device", "a")
                fcntl.flock(held, fcntl.LOCK_SH)
                print(file=held, flush=True)
                def is_alone():
                    while os.path.getsize("device") < 7: time.sleep(0.05)
                    locks = open("/proc/locks").read()
                    return locks.count(f":{os.fstat(held.fileno()).st_ino} ") == 1
                @pytest.fixture(autouse=True)
                def note(request): print(request.node.name, file=open("journal", "a"))
                def test_memory():
                    if not is_alone(): raise RuntimeError("CUDA out of memory")
                def test_port():
                    if not is_alone(): raise OSError(98, "Address already in use")
                def test_slow():
                    if not is_alone(): time.sleep(60)
                def test_skips_itself():
                    if not is_alone(): pytest.skip("needs 40 GiB free")
                def test_too_large(): raise RuntimeError("CUDA out of memory")
                def test_wrong(): assert False, "out of memory"
                def test_stays(): time.sleep(1)
            """
        },
    )
    result = step("--workers=7", "--case-timeout=2", *PYTEST)
    failed = {name for name, outcome in result.outcomes.items() if outcome != "passed"}
    assert failed == {"test_too_large", "test_wrong"}, result.log
    crowded = {"test_memory", "test_port", "test_slow", "test_skips_itself", "test_too_large"}
    assert rerun_alone(result) == crowded
    assert Counter(name for (name,) in journal(tmp_path)) == {
        name: 1 + (name in crowded) for name in result.outcomes
    }
    assert "flaky" not in (tmp_path / "proctor-out/junit.xml").read_text().lower()


def test_groups_and_dependants_stay_in_one_worker_and_in_order(step, tmp_path):
    write(
        tmp_path,
        {
            "test_a.py": """
                import os, pytest, time
                @pytest.mark.parametrize("i", [
                    pytest.param(i, marks=[pytest.mark.xdist_group("g")] * (i % 3 == 0))
                    for i in range(18)])
                def test_a(i, worker_id):
                    assert worker_id == "gw" + os.environ["PROCTOR_WORKER"]
                    if i % 3 == 0: print(i, os.getpid(), file=open("journal", "a"))
                    time.sleep(0.02)
                @pytest.mark.dependency()
                def test_first(): time.sleep(0.2)
                @pytest.mark.dependency(depends=["test_first"])
                def test_second(): pass
            """
        },
    )
    result = step("--workers=4", *PYTEST, plugins=True)
    assert set(result.outcomes.values()) == {"passed"}, result.log
    numbers, processes = zip(*journal(tmp_path))
    assert (list(map(int, numbers)), len(set(processes))) == ([0, 3, 6, 9, 12, 15], 1)


@pytest.mark.parametrize(
    ("marks", "flags"),
    [
        (["name", "order(after='test_a.py::test_0')", "order(after=['test_0'])"], []),
        (["name", "order(-1)", "dependency"], ["--dist=loadfile"]),
        (["xdist_group('a')", "xdist_group('a')\n@pytest.mark.order(1)", "order(2)"], []),
    ],
)
def test_cases_that_are_tied_in_two_ways_stay_in_one_worker(marks, flags, step, tmp_path):
    cases = "".join(
        f"@pytest.mark.{mark}\ndef test_{i}(): ran.append({i}); assert len(ran) == {i + 1}\n"
        for i, mark in enumerate(marks)
    )
    write(tmp_path, {"test_a.py": "import pytest\nran = []\n" + cases})
    result = step("--workers=3", *PYTEST, *flags, plugins=True)
    assert list(result.outcomes.values()) == ["passed"] * 3, result.log
    if len(os.sched_getaffinity(0)) > 1:
        result = step("--workers=auto", *PYTEST, *flags, plugins=True)
        assert result.code == 0 and "one worker, since test_1 is marked to run" in result.log


@pytest.mark.parametrize("code", [0, 1])
def test_coverage_is_that_of_all_workers(code, step, tmp_path):
    functions = "".join(f"def f{i}():\n    return {i}\n" for i in range(8 + code))
    cases = "".join(f"def test_{i}(): ops.f{i}()\n" for i in range(8))
    write(tmp_path, {"ops.py": functions, "test_a.py": "import ops\n" + cases})
    result = step("--workers=3", *PYTEST, "--cov=ops", "--cov-fail-under=100", plugins=True)
    assert (result.code, result.log.count("] TOTAL")) == (code, 1), result.log


def test_skips_retries_and_the_users_own_report_hold(step, tmp_path):
    write(
        tmp_path,
        {
            "npu.yaml": "vendor: none\nskips: [{reason: Hangs, tests: ['test_a.py::test_a[3]']}]",
            "test_a.py": """
                import os, pytest
                @pytest.mark.parametrize("i", range(8))
                def test_a(i, tmp_path):
                    assert i != 3 and os.environ["PROCTOR_WORKER"] in str(tmp_path.parent.name)
                    if i == 5 and not os.path.exists("tried"):
                        open("tried", "w")
                        assert False
            """,
        },
    )
    words = ["--workers=3", "--retries=1", "--platform=npu", "--platforms=."]
    result = step(*words, *PYTEST, "--junitxml=own.xml", "--basetemp=base")
    assert Counter(result.outcomes.values()) == {"passed": 7, "platform-skip": 1}, result.log
    assert result["test_a[5]"].element.find("flakyFailure") is not None
    assert (tmp_path / "own.xml").read_text().count("<testcase") == 8


def test_pytest_remembers_the_failures_of_all_workers(step, tmp_path):
    cases = "@pytest.mark.parametrize('i', range(6))\ndef test_a(i): assert i % 2"
    write(tmp_path, {"test_a.py": "import pytest\n" + cases})
    step("--workers=6", *PYTEST)
    assert list(step(*PYTEST, "--lf").outcomes) == ["test_a[0]", "test_a[2]", "test_a[4]"]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("root", [".", "qa"])
def test_pytest_remembers_what_a_dead_process_knew(root, workers, step, tmp_path):
    cases = """
        import os
        def test_fails(): assert os.getenv("MENDED")
        def test_crashes(): os.getenv("MENDED") or os.abort()
        def test_passes(): pass
        def test_fails_later(): assert os.getenv("MENDED")
        def test_crashes_last(): os.getenv("MENDED") or os.abort()
    """
    write(tmp_path, {"qa/test_a.py": cases})
    words = f"--workers={workers}", *PYTEST, f"--rootdir={root}", "--lf"
    assert step(*words, "-k", "passes").code == 0  # pytest makes its cache.
    red = [name for name, outcome in step(*words).outcomes.items() if outcome != "passed"]
    assert len(red) == 4
    assert list(step(*words).outcomes) == red
    write(tmp_path, {"qa/conftest.py": "import os; os.environ['MENDED'] = '1'"})
    assert step(*words).outcomes == dict.fromkeys(red, "passed")
    assert len(step(*words).outcomes) == 5


@pytest.mark.parametrize("flag", ["-x", "--setup-only", "--setup-plan", "--collect-only"])
def test_a_case_that_did_not_run_keeps_its_place_among_the_last_failures(flag, step, tmp_path):
    cases = "import pytest\n@pytest.mark.parametrize('i', range(7))\ndef test_a(i): assert i == 6"
    write(tmp_path, {"test_a.py": cases})
    step(*PYTEST)
    step("--workers=2", *PYTEST, flag)
    assert list(step(*PYTEST, "--lf").outcomes) == [f"test_a[{i}]" for i in range(6)]


def test_a_later_process_collects_what_the_first_did_under_lf(step, tmp_path):
    cases = """
        import os
        def test_fails(): assert False
        def test_crowded():
            if not os.path.exists("tried") and open("tried", "w"): raise MemoryError
    """
    write(tmp_path, {"test_a.py": cases})
    result = step("--workers=2", *PYTEST, "--lf")
    assert result.outcomes == {"test_fails": "failure", "test_crowded": "passed"}, result.log


def test_workers_end_their_sessions_side_by_side(step, tmp_path):
    hook = """
        import os, time
        def pytest_terminal_summary():
            print(file=open("ending", "a"))
            give_up = time.monotonic() + 20
            while os.path.getsize("ending") < 2 and time.monotonic() < give_up: time.sleep(0.01)
            print(os.path.getsize("ending") >= 2, file=open("met", "a"))
    """
    cases = "import pytest\n@pytest.mark.parametrize('i', range(3))\ndef test_a(i): pass"
    write(tmp_path, {"conftest.py": hook, "test_a.py": cases})
    step("--workers=3", *PYTEST)
    assert (tmp_path / "met").read_text().split() == ["True"] * 3


def test_the_first_failure_stops_all_workers(step, tmp_path):
    cases = "@pytest.mark.parametrize('i', range(200))\ndef test_a(i): time.sleep(0.05); assert i"
    write(tmp_path, {"test_a.py": "import pytest, time\n" + cases})
    outcomes = Counter(step("--workers=3", *PYTEST, "-x").outcomes.values())
    assert outcomes["failure"] == 1 and outcomes["cancelled"] > 150 and outcomes.total() == 200


@pytest.mark.parametrize(
    "clash",
    ["port = socket.create_server(('localhost', int(open('port').read())))", "ID = uuid4()"],
)
def test_a_worker_that_cannot_collect_the_same_cases_is_done_without(clash, step, tmp_path):
    source = f"""
        import os, pytest, socket, time
        from uuid import uuid4
        os.environ["PROCTOR_WORKER"] == "0" or time.sleep(0.3)
        ID = 0
        {clash}
        @pytest.mark.parametrize("i", [f"{{ID}}-{{i}}" for i in range(6)])
        def test_a(i): time.sleep(0.2)
    """
    write(tmp_path, {"test_a.py": source, "port": str(10000 + os.getpid() % 900)})
    result = step("--workers=3", *PYTEST)
    passed = Counter(result.outcomes.values())["passed"]
    assert "one could not join" in result.log
    assert (result.code, passed, len(result.cases)) == (0, 6, 6), result.log


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--launcher=env", *PYTEST], "launcher"),
        ([*PYTEST, "-n", "2"], "xdist"),
        (["--", "true"], "a command runs whole"),
    ],
)
def test_what_cannot_have_workers_is_refused_and_auto_means_one(words, cause, step, tmp_path):
    write(tmp_path, {"test_a.py": "def test_a(): pass\ndef test_b(): pass"})
    refused = step("--workers=2", *words, plugins=True)
    assert refused.code == 1 and cause in refused.log
    assert step("--workers=auto", *words, plugins=True).code == 0


@pytest.mark.parametrize("workers", ["0", "-1", "many", "2.5", "1000"])
def test_a_bad_number_of_workers_is_named(workers, tmp_path):
    result = proctor("run", f"--workers={workers}", *PYTEST, cwd=tmp_path)
    assert result.returncode == 2 and "or auto" in result.stderr


def test_a_platform_sets_workers_and_devices_and_workers_spread_over_those(step, tmp_path):
    write(
        tmp_path,
        {
            "npu.yaml": "vendor: ascend\ndevices: [4, 5]\noverrides: [{workers: 4, devices: 2}]",
            "test_a.py": """
                import os, pytest
                @pytest.mark.parametrize("i", range(8))
                def test_a(i):
                    names = "PROCTOR_WORKER", "ASCEND_RT_VISIBLE_DEVICES"
                    print(*map(os.environ.get, names), file=open("journal", "a"))
            """,
        },
    )
    assert step("--platform=npu", "--platforms=.", "--spread-workers", *PYTEST).code == 0
    assert dict(journal(tmp_path)) == {"0": "4", "1": "5", "2": "4", "3": "5"}


def test_a_terminal_shows_progress_that_the_log_file_lacks(tmp_path):
    cases = "@pytest.mark.parametrize('i', range(8))\ndef test_a(i): time.sleep(0.3); assert i"
    write(tmp_path, {"test_a.py": "import pytest, time\n" + cases})
    code, shown = run_on_terminal([PROCTOR, "run", "--workers=2", *PYTEST], tmp_path)
    assert code == 1
    assert re.search(r"\[PROGRESS\] \d of 8 done, 1 failed, about \d+ s left; \d running", shown)
    assert shown.index("[FAIL] test_a.py::test_a[0]") < shown.rindex("[PROGRESS]")
    (log,) = (tmp_path / "proctor-out/logs").glob("*.log")
    assert "PROGRESS" not in log.read_text()
