"""`proctor why` on real processes. runner/why/diagnosis_test.cc has the search by itself."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest
from generated_repository import git
from outside import write
from product import PROCTOR, environment, long_test, proctor, run

UNITTEST = (sys.executable, "-m", "unittest")
PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
VICTIM = "test_a.py::T::test_victim"


def cases(count, passes_if):
    """`seen` has the numbers of the cases that the process has run before the victim."""
    return f"""
        import os, random, time, unittest
        seen = []
        class T(unittest.TestCase):
            def test_victim(self):
                self.assertTrue({passes_if})
        victim = T.test_victim
        del T.test_victim
        for i in range({count}):
            setattr(T, f"test_{{i:04}}", lambda self, i=i: seen.append(i))
        T.test_victim = victim
    """


def fail(folder, source, *options, command=UNITTEST, **more):
    write(folder, {"test_a.py": source})
    result = proctor("run", *options, "--", *command, cwd=folder, **more)
    assert result.returncode == 1, result.stdout + result.stderr


def why(folder, *words, **options):
    result = proctor("why", "--json", *words, cwd=folder, **options)
    assert result.returncode == 0, result.stderr
    answer = json.loads(result.stdout)
    assert result.stderr.count("\nLaunch ") >= answer["launches"]
    return answer


def shows_the_failure(answer, folder, **variables):
    path = f"{PROCTOR.parent}:{os.environ['PATH']}"
    result = run("sh", "-c", answer["command"], cwd=folder, env={"PATH": path, **variables})
    return result.returncode == 1 and f"FAILED {answer['id']}" in result.stdout


def ids(*numbers):
    return [f"test_a.py::T::test_{number:04}" for number in numbers]


@pytest.mark.parametrize(
    "command", [UNITTEST, pytest.param(PYTEST, marks=long_test)], ids=["unittest", "pytest"]
)
def test_one_polluter_among_1000_cases(tmp_path, command):
    fail(tmp_path, cases(1000, "317 not in seen"), command=command)
    report = (tmp_path / "proctor-out/junit.xml").read_bytes()
    answer = why(tmp_path, VICTIM)
    assert (answer["verdict"], answer["polluters"]) == ("polluted", ids(317))
    assert answer["launches"] <= 25 and answer["finished"]
    assert shows_the_failure(answer, tmp_path)
    assert (tmp_path / "proctor-out/junit.xml").read_bytes() == report


@long_test
@pytest.mark.parametrize("count", [12, 1000])
def test_a_pair_that_pollutes_only_together(tmp_path, count):
    fail(tmp_path, cases(count, f"not {{2, {count - 3}}} <= set(seen)"))
    assert why(tmp_path, "test_victim", "--runs=3")["polluters"] == ids(2, count - 3)


@long_test
def test_the_order_of_the_report_holds_and_outlasts_a_rerun(tmp_path):
    write(
        tmp_path,
        {"conftest.py": "def pytest_collection_modifyitems(items): items[:3] = items[2::-1]"},
    )
    fail(tmp_path, cases(3, "[i for i in seen if i != 1] != [2, 0]"), command=PYTEST)
    (tmp_path / "conftest.py").unlink()
    assert proctor("run", "--failed", cwd=tmp_path).returncode == 0
    assert why(tmp_path, "victim", "--runs=3")["polluters"] == ids(2, 0)


def test_only_the_cases_of_its_own_worker_are_suspects(tmp_path):
    source = """
        import os, time, unittest
        seen = []
        def run(self):
            name = self._testMethodName
            with open(f"{os.getpid()}.ran", "a") as log: print(name, file=log)
            time.sleep(0.05 if not os.path.exists("hurry") else 0)
            seen.append(name)
            self.assertEqual(seen, [name])
        for i in range(10, 22):
            globals()[f"T{i}"] = type(f"T{i}", (unittest.TestCase,), {f"test_{i}": run})
    """
    fail(tmp_path, source, "--workers=2")
    ran = [path.read_text().split() for path in tmp_path.glob("*.ran")]
    assert len(ran) == 2
    *before, victim = max(ran, key=len)
    (tmp_path / "hurry").touch()
    result = proctor("why", "--json", "--runs=3", victim, cwd=tmp_path)
    assert f"ran {len(before)} cases before it" in result.stderr
    (polluter,) = json.loads(result.stdout)["polluters"]
    assert polluter.endswith(before[-1])


def test_a_googletest_case_that_makes_a_later_one_crash(tmp_path):
    source = """
        #include <gtest/gtest.h>
        int value, *pointer = &value;
        struct Op : testing::TestWithParam<int> {};
        TEST_P(Op, Runs) {
          if (GetParam() == 21) pointer = nullptr;
          if (GetParam() == 40) ++*pointer;
        }
        INSTANTIATE_TEST_SUITE_P(All, Op, testing::Range(0, 50));
    """
    write(tmp_path, {"a.cc": source})
    subprocess.run(["g++", "a.cc", "-lgtest", "-lgtest_main", "-pthread"], cwd=tmp_path, check=True)
    assert proctor("run", "--framework=gtest", "--", "./a.out", cwd=tmp_path).returncode == 1
    answer = why(tmp_path, "All/Op.Runs/40")
    assert answer["polluters"] == ["All/Op.Runs/21"] and "SIGSEGV" in answer["message"]


def test_a_case_fails_alone_with_its_steps_variables_and_hash_seed(tmp_path):
    wanted = "('a long value', '1', '77')"
    source = cases(2, f"tuple(map(os.getenv, ['MODE', 'FUSED', 'PYTHONHASHSEED'])) != {wanted}")
    variables = {"FUSED": 1, "PYTHONHASHSEED": 77, "LONG_ONE": "may be a secret"}
    fail(tmp_path, source, "--env", "MODE=a long value", "--retries=1", env=variables)
    (tmp_path / "elsewhere").mkdir()
    words = (VICTIM, "--out=../proctor-out", "--runs=3")
    refused = proctor("why", *words, cwd=tmp_path / "elsewhere")
    assert refused.returncode == 2 and "export MODE" in refused.stderr
    exported = {"MODE": "a long value", "FUSED": 1}
    answer = why(tmp_path / "elsewhere", *words, env=exported)
    assert (answer["verdict"], answer["polluters"], answer["failures"]) == ("fails-alone", [], 3)
    assert any("values of LONG_ONE;" in note for note in answer["notes"])
    assert shows_the_failure(answer, tmp_path / "elsewhere", **exported)


def test_a_case_that_fails_now_and_then_is_flaky(tmp_path):
    every_third = "open('count', 'a').write('x') and os.path.getsize('count') % 3 != 1"
    fail(tmp_path, cases(5, every_third))
    result = proctor("why", VICTIM, cwd=tmp_path)
    assert "is flaky" in result.stdout and "3 of 10 runs" in result.stdout
    assert result.stdout.splitlines()[-1].endswith(f" --case {VICTIM} -- {shlex.join(UNITTEST)}")


@long_test
def test_a_case_that_fails_at_random_is_flaky_in_19_of_20_trials(tmp_path):
    fail(tmp_path, cases(50, "os.path.exists('random') and random.random() >= 0.3"))
    (tmp_path / "random").touch()
    answers = [why(tmp_path, VICTIM) for _ in range(20)]
    assert sum((a["verdict"], a["polluters"]) == ("flaky", []) for a in answers) >= 19


def test_a_failure_that_is_gone_did_not_reproduce(tmp_path):
    fail(tmp_path, cases(3, "os.path.exists('mended')"))
    (tmp_path / "mended").touch()
    answer = why(tmp_path, VICTIM, "--runs=3")
    assert (answer["verdict"], answer["command"], answer["launches"]) == ("not-reproduced", "", 6)


def test_a_command_runs_whole(tmp_path):
    proctor("run", "--out=o", "--", "false", cwd=tmp_path)
    answer = why(tmp_path, "false", "--out=o")
    assert (answer["verdict"], answer["command"]) == ("fails-alone", "proctor run -- false")


def test_the_budget_and_an_interrupt_end_the_launch_that_runs(tmp_path):
    fail(tmp_path, cases(3, "not seen or (os.path.exists('hang') and time.sleep(200))"))
    (tmp_path / "hang").touch()
    answer = why(tmp_path, VICTIM, "--budget=4", timeout=60)
    assert not answer["finished"] and "--budget" in answer["notes"][0]
    words = [PROCTOR, "why", VICTIM]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, cwd=tmp_path, env=environment(), **pipes) as process:
        next(line for line in process.stderr if line.startswith("Launch 3"))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 2 and "interrupted" in process.stdout.read()


def test_what_cannot_be_rerun_is_an_error(tmp_path):
    assert "no JUnit report" in proctor("why", VICTIM, cwd=tmp_path).stderr
    fail(tmp_path, cases(3, "False"))
    write(tmp_path, {"test_a.py": cases(3, "False").replace("test_victim", "test_renamed")})
    for words, message in [
        (["nothing"], f"these failed:\n  {VICTIM}"),
        (["test_000"], "several ids"),
        ([VICTIM, "--step=other"], "in the step other"),
        ([VICTIM, "--budget=0"], "--budget takes"),
        ([VICTIM], "no such case"),
    ]:
        result = proctor("why", *words, cwd=tmp_path)
        assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


@long_test
def test_under_bazel_with_shards_and_the_runs_flags(empty_workspace):
    build = 'unittest_test(name = "a", srcs = ["test_a.py"], shard_count = 2, env = {"A": "1"})'
    source = cases(4, "not (2 in seen and os.getenv('A') and os.getenv('B'))")
    empty_workspace.write({"BUILD": build, "test_a.py": source})
    assert empty_workspace.test("//:a", "--", "--test_env=B=1").code == 1
    answer = why(empty_workspace.path, VICTIM, "--runs=3")
    assert (answer["verdict"], answer["polluters"]) == ("polluted", ids(2))
    assert shows_the_failure(answer, empty_workspace.path)


def test_it_says_what_is_no_longer_as_in_the_report_and_spares_pytests_own(tmp_path):
    source = """
        import os, uuid, pytest
        @pytest.mark.parametrize("name", [uuid.uuid4().hex])
        def test_polluter(name): os.environ["POLLUTED"] = "1"
        def test_victim(): assert "POLLUTED" not in os.environ
    """
    git(tmp_path, "init")
    git(tmp_path, "commit", "--allow-empty", "-m", "First")
    fail(tmp_path, source, command=(*PYTEST, "--junitxml", "own.xml"))
    own = (tmp_path / "own.xml").read_text()
    git(tmp_path, "commit", "--allow-empty", "-m", "Second")
    untried, changed = why(tmp_path, "victim", "--runs=3")["notes"]
    assert "could not be tried" in untried and "test_polluter" in untried
    assert "The code has changed" in changed
    assert (tmp_path / "own.xml").read_text() == own
