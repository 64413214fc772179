"""`--failed` runs only what it has to, and its report is never greener than the truth."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import textwrap
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from generated_repository import git
from junit_schema import assert_valid
from outside import write
from product import PROCTOR, environment, long_test, proctor
from results import Run
from scripted_gtest import build_scripted, write_script

UNITTEST = (sys.executable, "-m", "unittest")
PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")

# What a case does is in files outside the code: `STATE/test_1` may hold fail, skip, gone or hang.
CASES = """
    import os, pathlib, time, unittest
    STATE = pathlib.Path({state!r})
    def order(name): return (STATE / name).read_text() if (STATE / name).exists() else ""
    assert not order(__name__.rpartition(".")[2]), "it cannot be imported"
    def run(self):
        name = self._testMethodName
        with open(STATE / "ran", "a") as log: print(name, file=log)
        if order(name) == "skip": self.skipTest("not now")
        if order(name) == "hang": time.sleep(60)
        self.assertNotEqual(order(name), "fail")
        self.assertFalse(name == "test_0" and os.environ.get("STRICT"))
    class T(unittest.TestCase): pass
    for name in (f"test_{{i}}" for i in range({first}, {first} + {count})):
        if order(name) != "gone": setattr(T, name, run)
"""


class Project:
    def __init__(self, path, state):
        self.path, self.state = path, state
        self.out = path / "proctor-out"

    def cases(self, first=0, count=4):
        return CASES.format(state=str(self.state), first=first, count=count)

    def order(self, **orders):
        for path in self.state.iterdir():
            path.unlink()
        write(self.state, orders)

    def proctor(self, *words, **options):
        log = self.state / "ran"
        log.write_text("")
        result = Run(proctor(*words, cwd=self.path, **options), self.out / "junit.xml")
        result.ran = sorted(log.read_text().split())
        return result

    def run(self, *options, command=UNITTEST, **more):
        return self.proctor("run", *options, "--", *command, **more)

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())


@pytest.fixture
def project(tmp_path, tmp_path_factory):
    project = Project(tmp_path, tmp_path_factory.mktemp("state"))
    write(tmp_path, {"test_a.py": project.cases()})
    return project


def tags(case):
    return [child.tag for child in case.element if not child.tag.startswith("system")]


@pytest.mark.parametrize("command", [UNITTEST, PYTEST], ids=["unittest", "pytest"])
def test_only_failures_run_again_and_each_case_is_reported_once(project, command):
    project.order(test_1="fail", test_3="fail")
    project.run(command=command)
    project.order(test_3="fail")
    again = project.run("--failed", command=command)
    assert (again.code, again.ran) == (1, ["test_1", "test_3"]), again.log
    assert [tags(case) for case in again.cases] == [
        [],
        ["flakyFailure"],
        [],
        ["failure", "rerunFailure"],
    ]
    project.order()
    last = project.proctor("run", "--failed")
    assert (last.code, last.ran) == (0, ["test_3"]), last.log
    assert last.outcomes == {f"test_{i}": "passed" for i in range(4)}
    assert tags(last["test_3"]) == ["flakyFailure"] * 2
    assert "3 carried over" in last.log and project.summary()["totals"]["carried_over"] == 3
    assert "Carried over from" in (project.out / "report.html").read_text()
    assert_valid(project.out / "junit.xml")
    idle = project.run("--failed", command=command)
    assert (idle.code, idle.ran, len(idle.cases)) == (0, [], 4)


def test_googletest_runs_its_failure_and_what_a_failure_kept_from_running(
    project, tmp_path_factory
):
    binary = build_scripted(tmp_path_factory)
    cases = {"A.a": "", "A.b": "fail", "A.c": ""}
    words = ("--framework=gtest", "--", binary)
    first = project.proctor("run", "--fail-fast", *words, env=write_script(project.path, cases))
    assert first.outcomes == {"a": "passed", "b": "failure", "c": "cancelled"}
    script = write_script(project.path, {"A.a": "fail", "A.b": "", "A.c": "fail"})
    again = project.proctor("run", "--failed", *words, env=script)
    assert again.outcomes == {"a": "passed", "b": "passed", "c": "failure"}, again.log


@pytest.mark.parametrize(
    "order, warning", [("gone", "not found again"), ("skip", "skipped itself")]
)
def test_a_failure_stands_unless_the_case_runs(project, order, warning):
    project.order(test_1="fail", test_2="fail")
    project.run()
    project.order(test_1=order)
    again = project.run("--failed")
    assert (again.code, again["test_1"].outcome, again["test_2"].outcome) == (
        1,
        "failure",
        "passed",
    )
    assert warning in again.log


def test_a_cancelled_case_that_has_vanished_is_red(project):
    project.order(test_1="fail")
    project.run("--fail-fast")
    project.order(test_3="gone")
    again = project.run("--failed")
    assert (again.code, again.ran, again["test_3"].outcome) == (1, ["test_1", "test_2"], "not-run")


@pytest.mark.parametrize("command", [UNITTEST, PYTEST], ids=["unittest", "pytest"])
def test_the_cases_of_a_file_that_failed_to_import_run(project, command):
    write(project.path, {"test_b.py": project.cases(first=4, count=2)})
    project.order(test_b="broken")
    assert project.run(command=command).code == 1
    project.order(test_5="fail")
    again = project.run("--failed", command=command)
    assert again.outcomes == {f"test_{i}": "failure" if i == 5 else "passed" for i in range(6)}
    assert again.ran == [f"test_{i}" for i in range(4 if command is PYTEST else 0, 6)]


@pytest.mark.parametrize("least, code", [(3, 0), (4, 1)])
def test_min_passed_counts_the_passes_of_both_runs(project, least, code):
    project.order(test_0="skip", test_1="fail")
    assert "min_passed" not in project.run(f"--min-passed={least}").outcomes
    project.order(test_0="skip")
    again = project.run("--failed", f"--min-passed={least}")
    assert (again.code, again.ran) == (code, ["test_1"])
    assert ("min_passed" in again.outcomes) == bool(code)


def test_cases_that_depend_on_each_other_run_together(project):
    source = """
        import os, pytest
        @pytest.mark.dependency()
        def test_first(): pass
        @pytest.mark.dependency(depends=["test_first"])
        def test_second(): assert os.path.exists("mended")
        @pytest.mark.dependency(depends=["test_second"])
        def test_third(): assert False
    """
    write(project.path, {"test_b.py": source})
    assert project.run(command=PYTEST)["test_third"].outcome == "skipped"
    (project.path / "mended").touch()
    again = project.run("--failed", command=PYTEST)
    assert (again.ran, again["test_second"].outcome) == ([], "passed")
    assert (again.code, again["test_third"].outcome) == (1, "failure")


def test_a_command_runs_whole(project):
    command = ("sh", "-c", "test -e 'it is $(there'")
    assert project.run(command=command).code == 1
    (project.path / "it is $(there").touch()
    again = project.proctor("run", "--failed")
    assert (again.code, [tags(case) for case in again.cases]) == (0, [["flakyFailure"]])


def commit(path):
    git(path, "add", "test_a.py", "notes.txt")
    git(path, "commit", "--allow-empty", "-qm", "A change")


@pytest.mark.parametrize(
    "change, is_a_change",
    [
        (commit, True),
        (lambda path: write(path, {"notes.txt": "edited again"}), True),
        (lambda path: git(path, "checkout", "notes.txt"), True),
        (lambda path: write(path, {"sub/conftest.py": ""}), True),
        (lambda path: git(path, "add", "notes.txt"), False),
        (lambda path: write(path, {"left_by_a_test.log": ""}), False),
        (lambda path: write(path, {"venv/lib/site-packages/installed.py": ""}), False),
    ],
    ids=["commit", "edit", "revert", "new-source", "staged", "litter", "installed"],
)
def test_passes_from_before_a_change_make_no_full_pass(project, change, is_a_change):
    write(project.path, {"notes.txt": ""})
    git(project.path, "init", "-q")
    commit(project.path)
    write(project.path, {"notes.txt": "edited"})
    project.order(test_1="fail")
    project.run()
    before = project.summary()["commit"]
    change(project.path)
    project.order()
    for ran in (["test_1"], []):
        again = project.run("--failed")
        assert (again.code, again.ran, again["test_1"].outcome) == (is_a_change, ran, "passed")
        assert project.summary()["ok"] != is_a_change
        if is_a_change:
            assert "3 results carried over from before" in again["(carried over)"].message
            assert before in again["(carried over)"].text
    assert (
        proctor("report", "--out=merged", project.out, cwd=project.path).returncode == is_a_change
    )
    assert project.run().code == 0


def test_a_report_that_does_not_fit_is_an_error_and_stays(project):
    assert "no JUnit report" in project.run("--failed").log and not project.out.exists()
    project.order(test_1="fail")
    project.run("--platform=metax")
    report = project.out / "junit.xml"
    before = report.read_bytes()
    for result, words in [
        (project.run("--failed", "--platform=amd"), "the platform metax"),
        (project.run("--failed"), "the platform metax"),
        (project.run("--failed", "--platform=metax", command=PYTEST), "no call of this command"),
        (project.run("--failed", "--case=a"), "drop --case"),
        (project.proctor("test", "--failed"), "proctor run --failed"),
    ]:
        assert result.code == 2 and words in result.log, result.log
    assert report.read_bytes() == before
    report.write_bytes(before[: before.index(b"<failure")])
    cut = proctor("run", "--failed", cwd=project.path)
    assert cut.returncode == 2 and "run all the tests again" in cut.stderr


def test_each_call_of_a_folder_runs_again_only_with_its_own_variables(project):
    project.order(test_2="fail")
    out = ("--out", project.out)
    project.run(*out)
    project.run(*out, env={"STRICT": "1"})
    project.run(*out, "--name=option", "--env", "STRICT=by an option")
    project.order()
    for variables in ({}, {"STRICT": ""}):
        refused = project.proctor("run", "--failed", *out, env=variables)
        assert (refused.code, refused.ran) == (2, []), refused.log
    assert project.run("--failed", *out).ran == ["test_2"]
    assert project.run("--failed", *out, env={"STRICT": "1"}).ran == ["test_0", "test_2"]
    again = project.run("--failed", *out, "--name=option", "--env", "STRICT=by an option")
    assert (again.code, again.ran) == (1, ["test_0", "test_2"]) and "other values" not in again.log
    assert [case.name for case in again.cases if case.outcome != "passed"] == ["test_0"] * 2
    assert len(again.cases) == 12


def test_one_of_several_calls_does_not_pass_for_want_of_its_variable(project):
    out = ("--out", project.out)
    project.run(*out, "--name=plain")
    project.run(*out, "--name=strict", env={"STRICT": "1"})
    refused = project.proctor("run", "--failed", *out)
    assert (refused.code, refused.ran) == (2, []) and "such as STRICT" in refused.log
    again = project.proctor("run", "--failed", *out, env={"STRICT": "1"})
    assert (again.code, again.ran) == (1, ["test_0"])


def test_the_note_of_a_call_has_the_value_of_no_variable(project):
    variables = {"PIN": "q7x2", "DOOR": "open-sesame"}
    for again in ([], ["--failed"]):
        assert project.run(*again, "--env", "STRICT=swordfish", env=variables).code == 1
    home = pwd.getpwuid(os.geteuid()).pw_dir
    folders = (f"{home}/.cache/proctor", f"/dev/shm/proctor-cache-{os.geteuid()}")
    notes = [path.read_text() for folder in folders for path in Path(folder).glob("calls-1/*")]
    own = [note for note in notes if f'"{project.path}"' in note]
    assert len(own) >= 2
    for note in own:
        assert "DOOR" in note
        assert not any(value in note for value in (*variables.values(), "swordfish"))


@pytest.mark.parametrize("trouble", ["exit 128", pytest.param("sleep 200", marks=long_test)])
def test_trouble_with_git_stops_no_run_and_vouches_for_no_pass(project, trouble):
    script = f'#!/bin/sh\ncase "$*" in *status*) {trouble};; *) echo .; pwd; echo 9ab3;; esac\n'
    write(project.path, {"bin/git": script})
    path = {"PATH": f"{project.path}/bin:{os.environ['PATH']}"}
    assert project.run(env=path, timeout=60).code == 0
    again = project.run("--failed", env=path, timeout=60)
    assert again.code == 1 and "not a full pass" in again["(carried over)"].message


def test_other_options_and_variables_get_a_warning(project):
    project.run("--retries=1", env={"STRICT": "1"})
    log = project.run("--failed").log
    assert "other values of STRICT" in log and "other options: proctor run --retries=1" in log


def test_a_later_job_needs_only_the_junit_files(project):
    project.order(test_1="fail")
    job = {"XML_LOG_DIR": "first", "CI_JOB_ID": "1"}
    project.run("--split", "--name=other", command=["true"], env=job)
    project.run("--split", env=job)
    project.out.mkdir()
    for path in (project.path / "first").glob("*.xml"):
        shutil.copy(path, project.out)
    project.order()
    again = project.run("--failed", env={"XML_LOG_DIR": project.out, "CI_JOB_ID": "2"})
    assert (again.code, again.ran, len(again.outcomes)) == (0, ["test_1"], 5), again.log


def test_a_killed_rerun_loses_no_result(project):
    project.order(test_1="fail")
    project.run()
    project.order(test_1="hang")
    words = [PROCTOR, "run", "--failed", "--", *UNITTEST]
    with subprocess.Popen(words, cwd=project.path, env=environment()) as process:
        while not (project.state / "ran").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    assert not project.summary()["ok"]
    project.order()
    again = project.run("--failed")
    assert (again.code, again.ran, len(again.outcomes)) == (0, ["test_1"], 4)


def test_named_cases_run_in_their_order_and_a_wrong_id_is_red(project):
    (project.path / "list").write_bytes(b"\xef\xbb\xbftest_a.py::T::test_0\r\n\r\nnone\r\n")
    options = ("--case=test_a.py::T::test_3", "--cases-from=list")
    result = project.run(*options, command=(*PYTEST, "-n2"))
    assert (project.state / "ran").read_text().split() == ["test_3", "test_0"]
    assert (result.code, result["none"].outcome) == (1, "not-run")


@pytest.fixture
def workspace(empty_workspace, tmp_path):
    return Project(empty_workspace.path, tmp_path)


def sandbox_flags(project):
    return "--", *(
        f"--sandbox_{flag}={project.state}" for flag in ("add_mount_pair", "writable_path")
    )


def test_under_bazel_shards_unbuilt_steps_and_the_cache(workspace):
    build = """
        unittest_test(name = "a", srcs = ["test_a.py"], shard_count = 2)
        unittest_test(name = "b", srcs = ["test_b.py"], min_passed = 2)
        unittest_test(name = "c", srcs = ["test_c.py"])
        unittest_test(name = "d", srcs = ["test_d.py"], data = ["missing"])
        unittest_test(name = "e", srcs = ["test_e.py"], tags = ["manual"])
    """
    files = {f"qa/test_{n}.py": workspace.cases(4 + 2 * i, 2) for i, n in enumerate("bcde")}
    write(workspace.path, {"qa/BUILD": build, "qa/test_a.py": workspace.cases(), **files})
    workspace.order(test_1="fail", test_2="fail", test_5="fail")
    first = workspace.proctor("test", "--platform=metax", "//qa/...", *sandbox_flags(workspace))
    assert (first.code, first["d"].outcome) == (1, "error"), first.log
    refused = workspace.proctor("test", "--failed", "--platform=amd", "//qa/...")
    assert refused.code == 2 and "is of metax" in refused.log
    workspace.order()
    write(workspace.path, {"qa/missing": ""})
    some = workspace.proctor("test", "--failed", "//qa:b", "//qa:c", "//qa:e")
    assert (some.code, some.ran) == (1, ["test_10", "test_11", "test_5"]), some.log
    rest = workspace.proctor("test", "--failed")
    assert (rest.code, rest.ran) == (0, ["test_1", "test_2", "test_8", "test_9"]), rest.log
    assert rest.outcomes == {f"test_{i}": "passed" for i in range(12)}
    for suite in workspace.summary()["suites"]:
        assert suite["platform"] == "metax" and (workspace.out / suite["log"]).exists()
    assert_valid(workspace.out / "junit.xml")
    whole = workspace.proctor(
        "test", "--platform=metax", "//qa:a", "//qa:b", *sandbox_flags(workspace)
    )
    assert (whole.code, whole.ran) == (0, [f"test_{i}" for i in range(6)]), whole.log


@long_test
def test_a_step_that_failed_to_build_hides_no_broken_package(workspace):
    build = 'command_test(name = "a", command = ["true"], data = ["input"])'
    write(workspace.path, {"good/BUILD": build, "bad/BUILD": "("})
    first = workspace.proctor("test", "//...")
    assert first.code == 1 and "bad/BUILD" in first["(bazel)"].message + first["(bazel)"].text
    write(workspace.path, {"good/input": ""})
    assert "name the targets" in workspace.proctor("test", "--failed").log
    refused = workspace.proctor("test", "--failed", "//...")
    assert refused.code == 2 and "bad" in refused.log
    write(workspace.path, {"bad/BUILD": 'command_test(name = "b", command = ["true"])'})
    again = workspace.proctor("test", "--failed", "//...")
    assert (again.code, again.outcomes) == (0, {"a": "passed", "b": "passed"})


@long_test
def test_a_package_that_did_not_load_stays_red_until_it_is_asked_for(workspace):
    build = 'command_test(name = "{}", command = ["true"])'
    write(workspace.path, {"good/BUILD": build.format("a"), "bad/BUILD": "("})
    assert workspace.proctor("test", "//good/...", "//bad/...").code == 1
    write(workspace.path, {"bad/BUILD": build.format("b")})
    assert "name the targets" in workspace.proctor("test", "--failed").log
    assert workspace.proctor("test", "--failed", "//good/...").code == 1
    again = workspace.proctor("test", "--failed", "//...")
    assert (again.code, again.outcomes) == (0, {"a": "passed", "b": "passed"})


@long_test
def test_three_failures_among_5000_cases_in_50_steps(workspace):
    files = {f"qa/test_{i}.py": workspace.cases(100 * i, 100) for i in range(50)}
    build = 'pytest_tests(name = "all", srcs = glob(["test_*.py"]))'
    write(workspace.path, {"qa/BUILD": build, **files})
    failing = ["test_1234", "test_1299", "test_4000"]
    workspace.order(**dict.fromkeys(failing, "fail"))
    first = workspace.proctor("test", "//qa/...", *sandbox_flags(workspace), timeout=900)
    assert (first.code, len(first.ran)) == (1, 5000)
    workspace.order()
    again = workspace.proctor("test", "--failed", "//qa/...")
    assert (again.code, again.ran) == (0, failing), again.log
    assert again.outcomes == {f"test_{i}": "passed" for i in range(5000)}
    assert len(ET.parse(workspace.out / "junit.xml").getroot()) == 50


WHAT_ONLY_A_DEVICE_SHOWS = {
    "import": """
        assert not HAS_DEVICE
        @unittest.skip("no device")
        class G(unittest.TestCase):
            def test_kernel(self): pass
    """,
    "subtest": """
        class G(unittest.TestCase):
            def test_kernel(self):
                for device in ("cpu", "cuda"):
                    with self.subTest(device):
                        if device == "cuda" and not HAS_DEVICE: self.skipTest("no device")
                        self.assertEqual(device, "cpu")
    """,
    "tear-down": """
        class G(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): assert not HAS_DEVICE
            @unittest.skipUnless(HAS_DEVICE, "no device")
            def test_kernel(self): pass
            def test_on_the_host(self): pass
    """,
    "exit": """
        class G(unittest.TestCase):
            @unittest.skipUnless(HAS_DEVICE, "no device")
            def test_kernel(self): atexit.register(os._exit, 3)
    """,
}


@pytest.mark.parametrize("failure", WHAT_ONLY_A_DEVICE_SHOWS)
def test_a_host_with_no_device_clears_no_failure(project, failure):
    device = project.state / "device"
    head = f"import atexit, os, unittest\nHAS_DEVICE = os.path.exists('{device}')"
    write(project.path, {"test_b.py": head + textwrap.dedent(WHAT_ONLY_A_DEVICE_SHOWS[failure])})
    project.order(device="")
    assert project.run(command=PYTEST).code == 1
    project.order()
    again = project.run("--failed", command=PYTEST)
    assert again.code == 1 and "its earlier result stands" in again.log, again.log
    assert project.run(command=PYTEST).code == 0


def test_a_change_in_a_clone_within_the_checkout_is_a_change_of_the_code(project):
    write(project.path, {"library/kernel.py": ""})
    for folder, files in ((project.path / "library", "."), (project.path, "test_a.py")):
        git(folder, "init")
        git(folder, "add", files)
        git(folder, "commit", "-m", "First")
    project.order(test_1="fail")
    project.run()
    project.order()
    assert project.run("--failed").code == 0
    write(project.path, {"library/kernel.py": "changed = True"})
    assert project.run("--failed").outcomes["(carried over)"] == "error"


def test_a_floor_on_coverage_is_not_held_against_the_few_cases_that_run_again(project):
    command = (*PYTEST, "--cov=.", "--cov-fail-under=90")
    lines = "".join(f"    step_{i} = 0\n" for i in range(50))
    write(project.path, {"test_b.py": "def test_long():\n" + lines})
    project.order(test_1="fail")
    project.run(command=command)
    project.order()
    again = project.run("--failed", command=command)
    assert (again.code, again.ran) == (0, ["test_1"]), again.log
    lacking = (*PYTEST, "--cov=.", "--cov-fail-under=90", "-k", "not long")
    project.order(test_1="fail")
    project.run(command=lacking)
    project.order()
    assert project.run("--failed", command=lacking).code == 1


def test_a_history_is_found_from_the_callers_folder(project):
    write(project.path, {"inner/test_b.py": project.cases()})
    project.order(test_1="fail")
    proctor("run", "--out", project.out, "--", *UNITTEST, cwd=project.path / "inner")
    project.proctor("run", "--failed", "--history", "history.db")
    assert list(project.path.rglob("*.db")) == [project.path / "history.db"]
