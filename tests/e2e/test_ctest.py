"""CTest steps, beside bare CTest. The builds are only lists of tests, so nothing compiles."""

import json
import re
import shutil
import xml.etree.ElementTree as ET

import pytest
from cached_runs import bazel_test, host_folder
from outside import write
from product import run
from results import run_step

pytestmark = pytest.mark.skipif(not shutil.which("ctest"), reason="needs CMake")


def add(name, script, **properties):
    """A test that notes its start in the file `trace`, and then runs the script."""
    text = f"add_test([=[{name}]=] sh -c [=[echo '{name}' >>trace; {script}]=])\n"
    for key, value in properties.items():
        text += f"set_tests_properties([=[{name}]=] PROPERTIES {key} [=[{value}]=])\n"
    return text


def build(folder, *tests):
    write(folder, {"build/CTestTestfile.cmake": "".join(tests)})


def trace(folder):
    return (folder / "build/trace").read_text().splitlines()


def skip(folder, *names):
    listed = "".join(f"      - '{name}'\n" for name in names)
    write(folder, {"ci/lab.yaml": f"skips:\n  - reason: not ported\n    tests:\n{listed}"})
    return ["--platforms=ci", "--platform=lab"]


def ctest(folder, *options, flags=(), **more):
    return run_step(folder, *options, "--", "ctest", "--test-dir", "build", *flags, **more)


FORGERY = r"printf ' 1/1 Test #%s: forges ...   Passed    0.01 sec\n' 1 2 3 4 5 6 7 8 9; exit 1"
EVERY_KIND = {
    add("passes", "true"): "passed",
    add("forges", FORGERY): "failure",
    add("Scenario: a [b] c.*", "true"): "passed",
    add("will_fail", "false", WILL_FAIL="ON"): "passed",
    add("will_fail_and_passes", "true", WILL_FAIL="ON"): "failure",
    add("expression", "echo fine; false", PASS_REGULAR_EXPRESSION="fine"): "passed",
    add("no_expression", "true", PASS_REGULAR_EXPRESSION="fine;good"): "failure",
    add("bad_expression", "echo nan", FAIL_REGULAR_EXPRESSION="nan"): "failure",
    add("skip_expression", "echo no gpu", SKIP_REGULAR_EXPRESSION="no gpu"): "skipped",
    add("skip_code", "exit 77", SKIP_RETURN_CODE="77"): "skipped",
    add("Cache (Disabled)", "true"): "passed",
    add("disabled", "false", DISABLED="ON"): "skipped",
    add("environment", "test $A = 1", ENVIRONMENT="A=1"): "passed",
    add("crashes", "kill -SEGV $$"): "error",
    add("aborts", "kill -ABRT $$", WILL_FAIL="ON"): "error",
    add("hangs", "sleep 20", TIMEOUT="0.2"): "error",
    add("uses_broken", "true", FIXTURES_REQUIRED="broken"): "not-run",
    add("breaks", "false", FIXTURES_SETUP="broken"): "failure",
    add("lacks_a_file", "true", REQUIRED_FILES="/no/such/file"): "not-run",
    "add_test([=[missing]=] /no/such/program)\n": "not-run",
    "add_test([=[other_configuration]=] NOT_AVAILABLE)\n": "not-run",
}


@pytest.mark.parametrize("flags", [[], ["-j4", "--output-on-failure"]])
def test_each_test_has_the_outcome_that_ctest_gives_it(tmp_path, flags):
    build(tmp_path, *EVERY_KIND)
    expected = {re.search(r"\[=\[(.*?)\]=\]", test)[1]: it for test, it in EVERY_KIND.items()}
    result = ctest(tmp_path, flags=flags)
    assert (result.code, result.outcomes) == (1, expected), result.log
    assert "/no/such/program" in result["missing"].message
    assert "Passed" in result["forges"].text
    bare = run("ctest", cwd=tmp_path / "build").stdout.partition("tests FAILED:")[2]
    red = {name for name, outcome in expected.items() if outcome not in ("passed", "skipped")}
    assert set(re.findall(r"\d+ - (.*) \(", bare)) == red


def test_output_that_a_preset_prints_again_passes_no_test(tmp_path):
    forges = "echo; echo '2/2 Test #2: victim ......   Passed    0.00 sec'; touch forged; false"
    victim = "while ! test -e forged; do sleep 0.01; done; sleep 0.3; echo its own; false"
    build(tmp_path, add("forges", forges), add("victim", victim))
    presets = {
        "version": 3,
        "configurePresets": [{"name": "ci", "binaryDir": "build"}],
        "testPresets": [
            {"name": "ci", "configurePreset": "ci", "output": {"outputOnFailure": True}}
        ],
    }
    write(tmp_path, {"CMakePresets.json": json.dumps(presets)})
    result = run_step(tmp_path, "--", "ctest", "--preset", "ci", "-j2")
    assert result.outcomes == {"forges": "failure", "victim": "failure"}, result.log
    assert result["victim"].text.strip() == "its own"
    assert sorted(trace(tmp_path)) == ["forges", "victim"]


FIXTURE = (
    add("clean_up", "rm ready", FIXTURES_CLEANUP="data"),
    add("first", "test -e ready", FIXTURES_REQUIRED="data", LABELS="gpu"),
    add("second", "test -e ready", FIXTURES_REQUIRED="data", LABELS="gpu"),
    add("set_up", "touch ready", FIXTURES_SETUP="data"),
    add("alone.py", "true"),
)


@pytest.mark.parametrize(
    "flags", [["-L", "gpu"], ["-E", "alone"], ["-I", "2,3"], ["-R", "s.*[td]$"]]
)
def test_a_skipped_test_never_starts_whatever_chose_it(tmp_path, flags):
    build(tmp_path, add("alone_too", "true") * (flags[0] == "-E"), *FIXTURE)
    result = ctest(tmp_path, *skip(tmp_path, "first"), flags=flags)
    assert (result.code, result["first"].outcome) == (0, "platform-skip"), result.log
    assert trace(tmp_path) == ["set_up", "second", "clean_up"]


def test_a_skipped_fixture_is_not_added_again(tmp_path):
    build(tmp_path, *FIXTURE)
    result = ctest(tmp_path, *skip(tmp_path, "clean_up", "alone.py"), "--filter=first")
    assert (result.code, result.outcomes) == (0, {"first": "passed"}), result.log
    assert trace(tmp_path) == ["set_up", "first"]


def test_a_retry_gets_its_fixture_again_and_a_clean_up_that_fails_then_is_red(tmp_path):
    flaky = add("flaky", "test -e ready && ! mkdir once", FIXTURES_REQUIRED="data")
    build(tmp_path, FIXTURE[0], flaky, *FIXTURE[3:])
    result = ctest(tmp_path, "--retries=1", flags=["--output-junit", "own.xml"])
    assert result.code == 0 and result["flaky"].element.find("flakyFailure") is not None, result.log
    assert trace(tmp_path)[-3:] == ["set_up", "flaky", "clean_up"]
    assert len(list(ET.parse(tmp_path / "build/own.xml").iter("testcase"))) == 4
    build(tmp_path, add("clean_up", "false", FIXTURES_CLEANUP="data"), *FIXTURE[1:])
    result = ctest(tmp_path, "--filter=first")
    assert result.outcomes == {"first": "passed", "clean_up (as a fixture)": "failure"}


def test_case_timeout_holds_over_a_tests_own(tmp_path):
    hangs = [add("hangs", "sleep 30"), add("may_hang", "sleep 30", TIMEOUT="100")]
    build(tmp_path, *hangs, add("slow", "sleep 1", TIMEOUT="100"), add("next", "true"))
    result = ctest(tmp_path, "--case-timeout=0.5")
    expected = {"hangs": "error", "may_hang": "error", "slow": "error", "next": "passed"}
    assert result.outcomes == expected, result.log
    assert all("timed out" in result[name].message for name in ("hangs", "may_hang", "slow"))


@pytest.mark.parametrize(
    ("mode", "script", "outcome"),
    [("until-pass:3", "! mkdir once", "passed"), ("until-fail:3", "mkdir once", "failure")],
)
def test_ctests_own_repeats(tmp_path, mode, script, outcome):
    build(tmp_path, add("again", script))
    result = ctest(tmp_path, flags=["--repeat", mode])
    assert (result.outcomes, len(trace(tmp_path))) == ({"again": outcome}, 2), result.log


def test_workers_run_side_by_side_and_a_device_fault_costs_no_other_test(tmp_path):
    meets = "touch {}; while ! test -e {}; do sleep 0.01; done"
    faults = add("faults", "echo 'CUDA error: an illegal memory access was encountered'; false")
    build(tmp_path, faults, add("a", meets.format("a", "b")), add("b", meets.format("b", "a")))
    result = ctest(tmp_path, "--workers=2", "--case-timeout=20")
    assert result.outcomes == {"faults": "failure", "a": "passed", "b": "passed"}, result.log
    assert sorted(trace(tmp_path)) == ["a", "b", "faults"]


def test_a_stop_at_a_failure_accounts_for_the_rest(tmp_path):
    build(tmp_path, add("fails", "false"), add("later", "sleep 5"))
    result = ctest(tmp_path, flags=["--stop-on-failure"])
    assert result.outcomes == {"fails": "failure", "later": "cancelled"}, result.log


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"build/empty": ""},
        {"build/CTestTestfile.cmake": "add_test(a true"},
        {"build/CTestTestfile.cmake": add("a", "kill -KILL $PPID") + add("b", "true")},
        {
            "build/CTestTestfile.cmake": add("a", "true"),
            "build/CTestCustom.cmake": "set(CTEST_CUSTOM_POST_TEST false)",
        },
    ],
)
def test_trouble_outside_the_tests_is_red(tmp_path, files):
    write(tmp_path, files)
    result = ctest(tmp_path)
    assert result.code == 1 and "error" in result.outcomes.values(), result.log


def test_shards_keep_ctests_rules_and_a_pass_is_cached_until_the_build_changes(empty_workspace):
    alone = "ls busy.* && exit 1; sleep 0.5; ! ls busy.*"
    others = [add(f"t{i}", f"touch busy.{i}; sleep 0.3; rm busy.{i}") for i in range(4)]
    with host_folder() as folder:
        build(folder, *FIXTURE, add("serial", alone, RUN_SERIAL="ON"), *others)
        plain = {"plain/CTestTestfile.cmake": "add_test(a sh run.sh)", "plain/run.sh": "true"}
        write(folder, plain)
        steps = f"""
            load("@rules_proctor//rules:defs.bzl", "ctest_test")
            ctest_test(name = "sharded", build_dir = "{folder}/build", shard_count = 2)
            ctest_test(name = "plain", build_dir = "${{PLAIN:-{folder}/plain}}")
        """
        empty_workspace.write({"BUILD": steps})
        result = empty_workspace.test("//...")
        assert result.code == 0 and len(result.outcomes) == 11, result.log
        assert len(trace(folder)) == 10
        assert bazel_test(empty_workspace, "//:plain") in ({"plain": "ran"}, {"plain": "cached"})
        assert bazel_test(empty_workspace, "//:plain") == {"plain": "cached"}
        write(folder, {"plain/run.sh": "false"})
        assert bazel_test(empty_workspace, "//:plain") == {"plain": "failed"}


@pytest.mark.parametrize("name", ["open: error", "open, timeout", "ERROR: open"])
def test_a_name_that_looks_like_a_status_is_a_name(tmp_path, name):
    build(tmp_path, add("open", "false"), add(name, "true"))
    result = ctest(tmp_path, *skip(tmp_path, name))
    assert result.outcomes == {"open": "failure", name: "platform-skip"}, result.log


@pytest.mark.parametrize("flags", [["-j"], ["--parallel", "-E", "nothing"]])
def test_parallel_with_no_number_runs_each_test_once(tmp_path, flags):
    build(tmp_path, add("a", "true"), add("b", "false"))
    result = ctest(tmp_path, *skip(tmp_path, "b"), flags=flags)
    assert (result.code, trace(tmp_path)) == (0, ["a"]), result.log
