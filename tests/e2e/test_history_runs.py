"""`--history` with real steps: `proctor run`, `proctor test`, its parts, and the audit."""

import shutil
import sys

import pytest
from generated_repository import git
from nightly_reports import Nights, listed_cases
from outside import write
from product import proctor
from results import read_cases, run_step
from sample_reports import platform_skip


def commit(folder):
    git(folder, "commit", "--allow-empty", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD").strip()


def test_calls_in_one_folder_add_their_own_results_and_get_their_cases_times(tmp_path):
    tests = """
        import os, shutil
        def test_a(): assert "BREAK" not in os.environ
        def test_times():
            if "BREAK" in os.environ: shutil.copyfile(os.environ["PROCTOR_CASE_TIMES"], "times")
    """
    write(tmp_path, {"test_ops.py": tests})
    git(tmp_path, "init", "-q")
    options = ("--history", "h.db", "--out", "proctor-out")
    pytest_words = ("--", sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "test_ops.py")
    commit(tmp_path)
    assert run_step(tmp_path, *options, *pytest_words).code == 0
    broken_at = commit(tmp_path)
    run_step(tmp_path, *options, "--name", "a_command", "--", "true")
    result = run_step(tmp_path, *options, *pytest_words, env={"BREAK": 1})
    assert (result.code, "history: new" in result.log) == (1, True), result.log
    assert "h.db" not in result.log
    lines = [line.split("\t") for line in (tmp_path / "times").read_text().splitlines()]
    assert [(float(seconds) < 60, *names) for seconds, *names in lines] == [
        (True, "test_ops", "test_ops.py::test_a"),
        (True, "test_ops", "test_ops.py::test_times"),
    ]
    # Other words choose other cases, so none has vanished.
    assert "vanished" not in run_step(tmp_path, *options, *pytest_words, "-k", "times").log
    cases = listed_cases(tmp_path / "h.db")
    assert [cases[name]["runs"] for name in ("a_command", "test_ops.py::test_a")] == [1, 2]
    assert cases["test_ops.py::test_a"]["failing_since"] == broken_at

    (tmp_path / "h.db").write_text("notes")
    result = run_step(tmp_path, *options, "--name", "last", "--", "true")
    assert (result.code, result["last"].outcome) == (2, "passed")


def test_a_rerun_of_failures_adds_only_what_it_ran(tmp_path):
    tests = """
        import os
        def test_a(): pass
        def test_b(): assert not os.path.exists("broken")
    """
    write(tmp_path, {"test_ops.py": tests, "broken": ""})
    git(tmp_path, "init", "-q")
    commit(tmp_path)
    words = ("--history", "h.db", "--", sys.executable, "-m", "pytest", "test_ops.py")
    assert proctor("run", *words, cwd=tmp_path).returncode == 1
    (tmp_path / "broken").unlink()
    result = proctor("run", "--failed", *words, cwd=tmp_path)
    assert (result.returncode, "Used to run" in result.stdout) == (0, False), result.stdout
    cases = listed_cases(tmp_path / "h.db").values()
    assert [(one["runs"], one["failures"], one["flaky"]) for one in cases] == [
        (1, 0, False),
        (2, 1, True),
    ]


@pytest.mark.parametrize("command", ["run", "report"])
def test_an_uncommitted_fix_is_no_flake_and_what_runs_write_is_no_edit(tmp_path, command):
    nights = Nights(tmp_path)
    written = {"history.db": "", "__pycache__/a.pyc": "", "results.xml": ""}
    write(tmp_path, {"code.rs": "broken", **written})
    git(tmp_path, "init", "-q")

    def add(result):
        report = nights.write(nights.foreign({"a": result}))
        (tmp_path / "__pycache__/a.pyc").write_text(report.name)
        if command == "report":
            nights.report("", report.rename(tmp_path / "results.xml"))
        else:
            (tmp_path / "code").write_text("0" if result == "pass" else "1")
            words = ("--history", nights.file, "--name=a", "--", "sh", "-c", "exit $(cat code)")
            proctor("run", *words, cwd=tmp_path)
        (one,) = nights.cases().values()
        return one["runs"], one["flaky"]

    add("fail")
    git(tmp_path, "add", "-f", "code.rs", *written)
    commit(tmp_path)
    assert add("fail") == (2, False)
    (tmp_path / "code.rs").write_text("mended")
    assert add("pass") == (3, False)
    (tmp_path / "code.rs").write_text("broken in another way")
    assert add("fail") == (4, False)
    assert add("pass") == (5, True)


def test_bazels_cache_is_not_disturbed_and_a_deleted_step_is_named(empty_workspace):
    project, history = empty_workspace, empty_workspace.path / "h.db"
    steps = """
        command_test(name = "kept", command = ["true"])
        command_test(name = "reader", command = ["./read.sh"], data = ["read.sh"])
    """
    script = '#!/bin/sh\ncat "${PROCTOR_CASE_TIMES:-/dev/null}" # %s\n'
    deleted = 'command_test(name = "deleted", command = ["true"])\n'
    project.write({"BUILD": steps + "    " + deleted, "read.sh": script % 1})
    assert len(project.test("--history", history, "//...").executed) == 3
    project.write({"read.sh": script % 2})
    result = project.test("--history", history, "//:reader")
    assert "vanished" not in result.log
    assert "\t//:kept\t//:kept" in (project.path / "proctor-out/logs/reader.log").read_text()
    # The times have changed, and then they are gone.
    project.write({"BUILD": steps})
    result = project.test("--history", history, "//...")
    assert (result.code, result.executed) == (0, set()), result.log
    assert "vanished (1)\n  - //:deleted" in result.log
    assert project.test("//...").executed == set()
    runs = {name: one["runs"] for name, one in listed_cases(history).items()}
    assert runs == {"//:kept": 1, "//:reader": 2, "//:deleted": 1}


def test_parts_are_balanced_and_agree_or_the_merge_is_red(empty_workspace, tmp_path):
    project, nights = empty_workspace, Nights(tmp_path)
    project.write({"BUILD": '[command_test(name = n, command = ["true"]) for n in "abcd".elems()]'})

    def add_times(**seconds):
        steps = [nights.step({f"//:{n}": "pass"}, f"//:{n}", platform="") for n in seconds]
        times = [f'time="{value}" hostname' for value in seconds.values()]
        nights.add("c0", *(s.replace('time="1" hostname', t) for s, t in zip(steps, times)))

    def run_part(part, history, at="c1"):
        out = tmp_path / f"results/{part}"
        words = ("--partition", f"{part}/2", "--history", history, "--out", out, "//...")
        result = proctor("test", *words, cwd=project.path, env={"GITHUB_SHA": at})
        assert result.returncode == 0, result.stdout + result.stderr
        assert "vanished" not in result.stdout
        return sorted(case.name for case in read_cases(out / "junit.xml"))

    def merge():
        return proctor("report", "--out", tmp_path / "merged", tmp_path / "results")

    add_times(a=10, b=100, c=20, d=30)
    assert run_part(1, nights.file) == ["b"]
    # Another pipeline changes the times before the second part starts.
    for _ in range(3):
        add_times(a=500, b=1, c=1, d=1)
    assert run_part(2, nights.file) == ["a", "c", "d"]
    assert merge().returncode == 0
    run_part(2, tmp_path / "another.db")
    result = merge()
    assert (result.returncode, "history" in result.stdout) == (1, True)


SKIPS = """\
skips:
  - reason: Races
    expect: flaky
    tests:
      - ops.py::mended
      - ops.py::rare
  - reason: Hangs at times
    tests:
      - ops.py::lucky
"""


@pytest.fixture(scope="module")
def flaky_nights(tmp_path_factory):
    nights = Nights(tmp_path_factory.mktemp("nights"))
    for night in range(24):
        trial = "failed" if night == 20 else "passed"
        results = {
            "ops.py::fine": "pass",
            "ops.py::mended": "retry" if night == 1 else "pass",
            "ops.py::rare": "retry" if night == 15 else "pass",
            "ops.py::shaky": "retry" if night % 7 == 0 else "pass",
            "ops.py::lucky": platform_skip("MetaX", "ops.py::lucky", "Hangs", trial=trial),
        }
        nights.report(f"c{night // 2}", "--formats=junit", nights.write(results))
    return nights


def test_the_audit_suggests_flaky_entries_and_their_removal(flaky_nights, tmp_path):
    write(tmp_path, {"ci/metax.yaml": SKIPS})
    shutil.copy(flaky_nights.out / "junit.xml", tmp_path)

    def audit(*words):
        return proctor("audit", "--no-bazel", "--platforms=ci", *words, cwd=tmp_path)

    assert "stale: ops.py::lucky" in audit("--complete", "junit.xml").stdout
    history = ("--history", flaky_nights.file)
    for words in (history, (*history, "--complete", "junit.xml")):
        result = audit(*words)
        assert (result.returncode, "2 findings" in result.stdout) == (1, True), result.stdout
        assert "stale: ops.py::mended: no longer flaky" in result.stdout
        assert "# ops.py::shaky failed 4 of 24 runs" in result.stdout
    entry = "".join(f"{line[2:]}\n" for line in result.stdout.splitlines() if line[:4] == " " * 4)

    assert audit(*history, "--fix").returncode == 0
    assert (tmp_path / "ci/metax.yaml").read_text() == SKIPS.replace("      - ops.py::mended\n", "")
    assert audit(*history, "--fail-on=flaky").returncode == 1
    with open(tmp_path / "ci/metax.yaml", "a") as file:
        file.write(entry)
    assert "No findings" in audit(*history).stdout

    suggested = audit(*history, "--suggest", "junit.xml").stdout
    assert "expect: flaky" in suggested and "shaky" in suggested and "mended" not in suggested
    assert "lucky" not in suggested


def test_a_call_in_another_folder_loses_no_case(tmp_path):
    for name in "ab":
        write(tmp_path / name, {f"test_{name}.py": "def test_it(): pass"})
        words = ["--history=history.db", "--cwd", name, "--", sys.executable, "-m", "pytest"]
        result = proctor("run", *words, cwd=tmp_path)
        assert result.returncode == 0 and "vanished" not in result.stdout, result.stdout
