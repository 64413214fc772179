"""--run_under=@rules_proctor//rules:adopt, on Bazel's own py_test, cc_test and sh_test."""

import pytest
from cached_runs import bazel_test
from outside import Workspace
from product import DIST, long_test
from results import read_cases

BAZELRC = """
build --@rules_proctor//configs:platforms=//ci:platforms
test --run_under=@rules_proctor//rules:adopt
"""
PLATFORMS = (
    'filegroup(name = "platforms", srcs = ["lab.yaml"], visibility = ["//visibility:public"])'
)

UNITTEST = """\
#!/usr/bin/env python3
import os, unittest
class Ops(unittest.TestCase):
    def test_crash(self): os.abort()
    def test_env(self): self.assertEqual(os.environ["LAB"], "1")
    def test_fp8(self): self.fail("not ported")
if __name__ == "__main__":
    unittest.main()
"""
PYTEST = """
import os, sys, pytest
@pytest.mark.parametrize("kind", ["fp8", "crash", "fp16"])
def test_gemm(kind):
    if kind != "fp16": os.abort()
if __name__ == "__main__":
    sys.exit(pytest.main([__file__]))
"""
# The framework of a child is not the target's, and needs nothing of ours.
SCRIPT = """
import os, subprocess, sys
def test_plain():
    child = "import unittest\\nclass A(unittest.TestCase):\\n def test_a(_): 1/0\\nunittest.main()"
    assert subprocess.call([sys.executable, "-c", child]) == 1
    elsewhere = os.environ | {"PYTHONPATH": ".", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert subprocess.call([sys.executable, "-m", "pytest", "-knone"], env=elsewhere, cwd="qa") == 5
test_plain()
"""
GTEST = """
#include <gtest/gtest.h>
TEST(Gemm, Fp8) { FAIL(); }
TEST(Gemm, Crash) { abort(); }
TEST(Gemm, Lease) { EXPECT_STREQ(getenv("PROCTOR_PLATFORM"), "lab"); }
"""
BUILD = """
py_test(name = "ops_test", srcs = ["ops_test.py"], shard_count = 2)
py_test(name = "gemm", srcs = ["gemm_test.py"], main = "gemm_test.py")
py_test(name = "script", srcs = ["script.py"])
cc_test(name = "native", srcs = ["native.cc"], linkopts = ["-lgtest", "-lgtest_main"])
sh_test(name = "shell", srcs = ["shell.sh"], args = ["$$word"])
sh_test(name = "unported", srcs = ["shell.sh"])
command_test(name = "step", command = ["true"])
"""
LAB = """
env: {LAB: "1"}
skips:
  - reason: not ported
    tests:
      - qa/ops_test.py::Ops::test_fp8
      - qa/gemm_test.py::test_gemm[fp8]
      - Gemm.Fp8
      - //qa:unported
"""


@pytest.fixture
def project(empty_workspace):
    empty_workspace.write(
        {
            ".bazelrc": BAZELRC,
            "ci/BUILD": PLATFORMS,
            "ci/lab.yaml": LAB,
            "qa/BUILD": BUILD,
            "qa/ops_test.py": UNITTEST,
            "qa/gemm_test.py": PYTEST,
            "qa/script.py": SCRIPT,
            "qa/native.cc": GTEST,
            "qa/shell.sh": "#!/bin/sh\n[ $LAB$1 = '1$word' ]",
        }
    )
    return empty_workspace


def test_targets_obey_skips_and_survive_crashes(project):
    result = project.test("--platform=lab", "//qa:all")
    expected = {
        "platform-skip": ["test_fp8", "test_gemm[fp8]", "Fp8", "//qa:unported"],
        "error": ["test_crash", "test_gemm[crash]", "Crash"],
        "passed": ["test_env", "test_gemm[fp16]", "Lease", "script", "shell", "step"],
    }
    outcomes = {name: outcome for outcome, names in expected.items() for name in names}
    assert (result.code, result.outcomes) == (1, outcomes), result.log
    chosen = project.test("--platform=lab", "//qa:ops_test", "--", "--test_filter=Ops.test_env")
    assert (chosen.code, chosen.outcomes) == (0, {"test_env": "passed"}), chosen.log


def test_a_skip_that_cannot_reach_a_case_is_an_error(project):
    entries = """
        skips:
          - {reason: not ported, tests: ["qa/script.py::test_plain"]}
          - {reason: not ported, tests: [one_part], steps: [//qa:shell]}
    """
    project.write({"ci/lab.yaml": entries})
    result = project.test("--platform=lab", "//qa:script", "//qa:shell")
    errors = [case.message for case in result.cases if case.outcome == "error"]
    assert len(errors) == 2 and all("cannot be enforced" in text for text in errors), result.log


def test_a_second_run_of_a_framework_is_an_error(project):
    start = """
        import pytest, unittest
        class Ops(unittest.TestCase):
            def test_add(self): pass
        if __name__ == "__main__":
    """.rstrip()
    runs = {"u": "unittest.main(exit=False)", "p": "pytest.main([__file__])"}
    names = ["pp", "up", "pu"]
    project.write({f"two/{name}.py": f"{start} {runs[name[0]]}; {runs[name[1]]}" for name in names})
    project.write({"two/BUILD": f"[py_test(name = n, srcs = [n + '.py']) for n in {names}]"})
    result = project.test("--platform=lab", "//two:all")
    errors = [case.text for case in result.cases if case.outcome == "error"]
    assert len(errors) == 3 and all("more than one suite" in text for text in errors), result.log


def test_an_override_gives_a_target_its_devices(project):
    lab = """
        vendor: nvidia
        devices: ["3", "5"]
        overrides: [{steps: [//qa:shell], devices: 2}]
    """
    project.write({"ci/lab.yaml": lab, "qa/shell.sh": "#!/bin/sh\n[ $CUDA_VISIBLE_DEVICES = 3,5 ]"})
    result = project.test("--platform=lab", "//qa:shell")
    assert result.outcomes == {"shell": "passed"}, result.log


def check_that_an_edited_skip_is_obeyed(workspace, target, **options):
    def verdict(*skipped):
        listed = ", ".join(f"'*::Ops::test_{name}'" for name in skipped)
        workspace.write(
            {"ci/lab.yaml": f"env: {{LAB: 1}}\nskips: [{{reason: r, tests: [{listed}]}}]"}
        )
        flag = "--@rules_proctor//configs:platform=lab"
        return bazel_test(workspace, flag, f"//qa:{target}", **options)[target]

    verdicts = [verdict("fp8", "crash"), verdict("fp8", "crash"), verdict("fp8")]
    assert verdicts == ["ran", "cached", "failed"]


def test_no_result_outlives_an_edit_to_the_skips(project):
    check_that_an_edited_skip_is_obeyed(project, "ops_test")


# Bazel 9 has no test rule of its own.
SCRIPT_TEST = """
def _script_test(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = program, target_file = ctx.file.src, is_executable = True)
    return [DefaultInfo(executable = program)]
script_test = rule(_script_test, attrs = {"src": attr.label(allow_single_file = True)}, test = True)
"""


@long_test
def test_bazel_9_builds_it_with_the_chosen_platform(tmp_path, bazel_9):
    workspace, env = Workspace(tmp_path), {"BAZEL": bazel_9}
    workspace.write(
        {
            "MODULE.bazel": 'bazel_dep(name = "rules_proctor")\n'
            f'local_path_override(module_name = "rules_proctor", path = "{DIST}")',
            ".bazelrc": BAZELRC + "build --incompatible_exclude_starlark_flags_from_exec_config",
            "ci/BUILD": PLATFORMS,
            "qa/rule.bzl": SCRIPT_TEST,
            "qa/BUILD": 'load(":rule.bzl", "script_test")\nscript_test(name = "ops", src = "a.py")',
            "qa/a.py": UNITTEST,
        }
    )
    try:
        check_that_an_edited_skip_is_obeyed(workspace, "ops", env=env)
        cases = read_cases(tmp_path / "bazel-testlogs/qa/ops/test.xml")
    finally:
        workspace.bazel("clean", "--expunge", env=env)
    assert [case.outcome for case in cases] == ["error", "passed", "platform-skip"]
