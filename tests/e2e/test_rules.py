"""The rules under real Bazel, in a workspace whose Bazel can find no compiler."""

import subprocess
import sys
import zipfile

import pytest
from faults import build_gtest
from outside import Workspace, write
from product import PROCTOR, environment
from results import read_cases

PASSING = "def test_a(): pass\ndef test_b(): pass\n"
SECRET = "s3cr3t-value"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    made = Workspace(tmp_path_factory.mktemp("workspace"))
    made.write(
        {
            ".bazelrc": """
                build --@rules_proctor//configs:platforms=//ci:platforms
                build --repo_env=CC=/no/compiler --experimental_repository_disable_download
            """,
            "ci/BUILD": """
                filegroup(name = "platforms", srcs = glob(["*.*"]),
                          visibility = ["//visibility:public"])
            """,
            "ci/lab.yaml": "",
        }
    )
    yield made
    made.close()


def test_environment_layers_and_words_arrive_whole(workspace):
    workspace.write(
        {
            "ci/lab.yaml": """
                source: [vendor.sh "from platform"]
                env: {A: "${VENDOR}+env"}
                overrides:
                  - {steps: [//words:py], env: {C: "${C}+override"}, flags: [--word=last]}
            """,
            "ci/vendor.sh": 'export VENDOR="$1"',
            "words/BUILD": """
                pytest_test(
                    name = "py",
                    srcs = ["tést file.py"],
                    data = ["conftest.py", "env.sh", "d/it's é.txt", "lib/mine.py"],
                    imports = ["lib"],
                    cwd = "words/d",
                    source = ["$(rootpath env.sh) 'x y'"],
                    setup = ["touch ${PROCTOR_OUT}/made"],
                    env = {"Z": "${B}+${CALLER:-none}", "C": "${Z}$$", "GONE": "1"},
                    inherit_env = ["TOKEN"],
                    unset_env = ["GONE"],
                    launcher = ["env", "LAUNCHED=yes"],
                    flags = [
                        "-pno:benchmark",
                        "--word=a 'b' \\"é\\"",
                        "--word=$(rootpath d/it's é.txt)",
                    ],
                )
            """,
            "words/d/it's é.txt": "data",
            "words/lib/mine.py": "",
            "words/env.sh": 'export B="$A+$1"',
            "words/conftest.py": """
                def pytest_addoption(parser): parser.addoption("--word", action="append")
            """,
            "words/tést file.py": """
                import os, mine
                def test_all(request):
                    quoted, path, *rest = request.config.getoption("word")
                    assert quoted == 'a \\'b\\' "é"' and open(path).read() == "data"
                    assert rest == ["last", "${arg}"] and os.listdir() == ["it's é.txt"]
                    assert os.environ["C"] == "from platform+env+x y+caller$+override"
                    assert os.environ["LAUNCHED"] == "yes" and len(os.environ["TOKEN"]) == 12
                    assert "GONE" not in os.environ and "UNNAMED" not in os.environ
            """,
        }
    )
    caller = {"CALLER": "caller", "TOKEN": SECRET, "UNNAMED": "1", "PLATFORM": "LAB"}
    run = workspace.test("//words:py", "--", "--test_arg=--word=${arg}", env=caller)
    assert (run.code, run.outcomes) == (0, {"test_all": "passed"}), run.log
    assert run["test_all"].id == "words/tést file.py::test_all"
    written = [path for path in (workspace.path / "proctor-out").rglob("*") if path.is_file()]
    assert "made" in [path.name for path in written]
    assert not any(SECRET.encode() in path.read_bytes() for path in written)


def test_only_what_an_edit_can_touch_runs_again(workspace):
    workspace.write(
        {
            "cache/BUILD": """
                pytest_tests(name = "each", srcs = glob(["*.py"]))
                command_test(name = "named", command = ["test", "${NAMED:-x}"])
            """,
            "cache/test_one.py": PASSING,
            "cache/test_two.py": PASSING,
            "ci/lab.yaml": "skips: [{reason: r, tests: [cache/test_two.py::test_a]}]",
        }
    )
    words = ("--platform", "lab", "//cache/...")
    first, second = workspace.test(*words), workspace.test(*words)
    assert (first.code, len(first.executed), second.executed) == (0, 3, set()), first.log
    assert [c.outcome for c in first.cases] == [c.outcome for c in second.cases]
    workspace.write(
        {
            "ci/lab.yaml": """
                skips:
                  - {reason: new, tests: ["cache/test_one.py::*_b"]}
                  - {reason: r, tests: [cache/test_two.py::test_a]}
            """
        }
    )
    assert workspace.test(*words).executed == {"//cache:each/test_one"}
    assert workspace.test(*words, env={"NAMED": "y", "OTHER": "z"}).executed == {"//cache:named"}


def test_the_flag_beats_the_variable_and_plain_bazel_writes_cases(workspace):
    workspace.write(
        {
            "plain/BUILD": 'pytest_test(name = "two", srcs = glob(["*.py"]))',
            "plain/test_ok.py": PASSING,
            "plain/test_bad.py": "import os; os.abort()",
            "ci/lab.yaml": "title: Lab\nskips: [{reason: why, tests: [plain/test_bad.py]}]",
        }
    )
    flag = "--@rules_proctor//configs:platform=Lab"
    result = workspace.bazel("test", "//plain:two", flag, env={"PLATFORM": "none"})
    assert result.returncode == 0, result.stderr
    logs = workspace.path / "bazel-testlogs/plain/two"
    assert "[SKIP] Platform Lab: Ignoring plain/test_bad.py" in (logs / "test.log").read_text()
    assert "[RUN] Executing: plain/test_ok.py" in (logs / "test.log").read_text()
    outcomes = sorted(case.outcome for case in read_cases(logs / "test.xml"))
    assert outcomes == ["passed", "passed", "platform-skip"]


def test_bad_input_is_red_and_says_where(workspace):
    workspace.write(
        {
            "bad/BUILD": """
                pytest_test(name = "unset", srcs = ["test_ok.py"], soft = True,
                            flags = ["--x=${NOT_SET}"])
                pytest_test(name = "empty", srcs = ["test_empty.py"])
                pytest_test(name = "no_python", srcs = ["test_ok.py"],
                            env = {"PROCTOR_PYTHON": "/no/python"})
                pytest_test(name = "no_pytest", srcs = ["test_ok.py"], interpreter = "bare.sh")
                command_test(name = "source", command = ["true"], source = ["fails.sh"],
                             data = ["fails.sh"])
                command_test(name = "setup", command = ["true"], setup = ["false"])
                command_test(name = "unbuilt", command = ["true"], data = [":broken"])
                genrule(name = "broken", outs = ["never"], cmd = "false")
                command_test(name = "fine", command = ["true"])
            """,
            "bad/test_ok.py": PASSING,
            "bad/test_empty.py": "",
            "bad/fails.sh": "return 3",
            "bad/bare.sh": f'#!/bin/sh\nexec {sys.executable} -S "$@"',
            "ci/lab.yaml": "skips:\n  - reson: x",
        }
    )
    run = workspace.test("//bad/...")
    said = {
        case.id or case.classname: case.message for case in run.cases if case.outcome == "error"
    }
    assert (run.code, len(said), run["fine"].outcome) == (1, 7, "passed"), run.log
    assert "bad/BUILD:5:" in said["//bad:unset"] and "export NOT_SET" in said["//bad:unset"]
    assert "collected no cases" in said["//bad:empty"]
    assert "no Python interpreter" in said["//bad:no_python"]
    assert "has no pytest; install it" in said["//bad:no_pytest"]
    assert "exited with code 3" in said["//bad:source"]
    for platform, message in (("lab", "ci/lab.yaml:2: unknown key"), ("metx", '"metax"?')):
        run = workspace.test("--platform", platform, "//bad:fine")
        assert run.code != 0 and message in run.log


def test_shards_filters_and_fail_fast_hold_for_each_framework(workspace, tmp_path_factory):
    binary = build_gtest(tmp_path_factory)
    methods = "".join(f"    def test_{i}(self): assert {i} != 1\n" for i in range(12))
    workspace.write(
        {
            "contract/BUILD": """
                [(pytest_test(name = "py" + n, srcs = ["test_x.py"], shard_count = shards),
                  unittest_test(name = "unit" + n, srcs = ["test_x.py"], shard_count = shards),
                  gtest_test(name = "cc" + n, binary = "gtest", shard_count = shards,
                             env = {"FAULTS": "pass fail" + " pass" * 10}))
                 for n, shards in [("_sharded", 3), ("", 0)]]
            """,
            "contract/test_x.py": "import unittest\nclass T(unittest.TestCase):\n" + methods,
        }
    )
    (workspace.path / "contract/gtest").symlink_to(binary)
    steps = [f"//contract:{name}" for name in ("py", "unit", "cc")]
    run = workspace.test(*(step + "_sharded" for step in steps))
    assert sorted(c.name for c in run.cases) == sorted([f"test_{i}" for i in range(12)] * 3), (
        run.log
    )
    assert [c.name for c in run.cases if c.outcome != "passed"] == ["test_1"] * 3

    run = workspace.test(*steps, "--", "--test_filter=test_11", "--runs_per_test=2")
    assert run.code == 0 and len(run.cases) in (3, 6), run.log
    assert all(case.id.endswith("test_11") for case in run.cases)

    run = workspace.test(*steps, "--", "--test_runner_fail_fast", "--flaky_test_attempts=2")
    assert (
        sorted(c.outcome for c in run.cases)
        == ["cancelled"] * 30 + ["failure"] * 3 + ["passed"] * 3
    )


def test_a_report_is_written_before_bazels_timeout(workspace):
    workspace.write(
        {
            "slow/BUILD": 'pytest_test(name = "slow", srcs = ["test_slow.py"])',
            "slow/test_slow.py": """
                import time
                def test_done(): pass
                def test_stuck(): time.sleep(99)
                def test_never(): pass
            """,
        }
    )
    run = workspace.test("//slow", "--", "--test_timeout=6")
    assert run.outcomes == {"test_done": "passed", "test_stuck": "error", "test_never": "not-run"}
    assert "in test_stuck" in run["test_stuck"].text


def test_bazel_run_reaches_the_debugger(workspace):
    workspace.write(
        {
            "debug/BUILD": 'pytest_test(name = "debug", srcs = ["test_d.py"])',
            "debug/test_d.py": "def test_d():\n    x = 6\n    assert not x",
        }
    )
    result = workspace.bazel("run", "//debug", "--", "--pdb", input="p x * 7000\nc\n")
    assert result.returncode == 1 and "42000" in result.stdout, result.stdout + result.stderr


def test_wheels_and_paths_outside_the_workspace(workspace, tmp_path):
    own = f"cp3{sys.version_info.minor}"
    workspace.write(
        {
            "host/BUILD": """
                pytest_test(name = "host", paths = ["${LIB}/tests/test_lib.py"], root = "${LIB}",
                            wheels = ["${LIB}/dist/*.whl"])
            """
        }
    )
    # The sandbox has a /tmp of its own.
    words = ("//host", "--", f"--sandbox_add_mount_pair={tmp_path}")
    write(tmp_path, {"tests/test_lib.py": f"import ops\ndef test_a(): assert ops.TAG == '{own}'"})
    (tmp_path / "dist").mkdir()
    for tag in (own, "cp36"):
        with zipfile.ZipFile(tmp_path / f"dist/ops-1-{tag}-none-any.whl", "w") as wheel:
            wheel.writestr("ops.py", f"TAG = '{tag}'")
    run = workspace.test(*words, env={"LIB": tmp_path})
    assert [(c.id, c.outcome) for c in run.cases] == [("tests/test_lib.py::test_a", "passed")], (
        run.log
    )
    assert workspace.test(*words, env={"LIB": tmp_path}).executed == set()
    write(tmp_path, {"tests/test_lib.py": "def test_a(): assert False"})
    assert workspace.test(*words, env={"LIB": tmp_path}).outcomes == {"test_a": "failure"}


def test_a_manifest_gate_that_sees_no_kernel_is_red_and_lists_the_places(workspace):
    workspace.write(
        {
            "gate/BUILD": """
                load("@rules_proctor//rules:defs.bzl", "kernel_manifest_test")
                kernel_manifest_test(name = "gate", baseline = "a.json", target = "b.json",
                                     place = "gpv")
            """,
            "gate/a.json": "{}",
            "gate/b.json": '{"add": ["{place[Place(gpu:0)]}"]}',
        }
    )
    run = workspace.test("//gate")
    assert run.code == 1 and "the places are: place(gpu:0)" in run["gate"].text, run.log


def test_fail_fast_cancels_a_running_step(workspace):
    workspace.write(
        {
            "fast/BUILD": """
                command_test(name = "fails", command = ["sh", "-c", "sleep 1; false"])
                command_test(name = "long", command = ["sleep", "200"])
            """
        }
    )
    run = workspace.test("--fail-fast", "//fast:all", "--", "--local_test_jobs=2", timeout=100)
    assert (run.code, sorted(c.outcome for c in run.cases)) == (1, ["cancelled", "failure"]), (
        run.log
    )


def test_an_interrupted_run_writes_what_it_has(workspace):
    workspace.write(
        {
            "stop/BUILD": """
                command_test(name = "quick", command = ["true"])
                command_test(name = "long", command = ["sleep", "200"])
            """
        }
    )
    words = [PROCTOR, "test", "//stop:all", "--", "--test_output=all", "--local_test_jobs=2"]
    options = {"cwd": workspace.path, "env": environment(), "stdout": subprocess.PIPE}
    with subprocess.Popen(words, **options) as process:
        assert any(b"[DONE] //stop:quick" in line for line in process.stdout)
        process.terminate()
        process.communicate(timeout=100)
    cases = read_cases(workspace.path / "proctor-out/junit.xml")
    assert process.returncode == 1
    assert {case.classname: case.outcome == "passed" for case in cases} == {
        "//stop:quick": True,
        "//stop:long": False,
    }
