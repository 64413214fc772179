"""GoogleTest binaries as people really write them."""

import json
import subprocess
from pathlib import Path

import pytest
from outside import write
from product import long_test
from results import read_cases, run_step
from scripted_gtest import SOURCE, build_scripted, write_script

ON_LAB = ("--platform=lab", "--platforms=ci")


@pytest.fixture
def step(tmp_path, tmp_path_factory):
    def run(
        cases, *more, options=("--framework=gtest",), flags=(), skips=(), expect="skip", binary=0
    ):
        if skips:
            entry = {"reason": "r", "expect": expect, "tests": skips}
            write(tmp_path, {"ci/lab.yaml": json.dumps({"skips": [entry]})})
        words = [
            *(ON_LAB if skips else ()),
            *options,
            "--",
            binary or build_scripted(tmp_path_factory),
        ]
        return run_step(tmp_path, *words, *flags, env=write_script(tmp_path, cases, *more))

    return run


def test_a_restart_and_a_skip_hold_for_names_that_a_filter_cannot_spell(step, tmp_path):
    cases = {"A.crash": "segv", "A.a-b": "fail", "A.a+b": "mark", "A.x::y z": "", "A.*": "skip"}
    run = step(cases, skips=["A.a+b"])
    assert [c.outcome for c in run.cases] == [
        "error",
        "failure",
        "platform-skip",
        "passed",
        "skipped",
    ]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("printer", ["", "brief", "none"])
def test_a_crash_and_a_timeout_are_one_cases_whatever_the_printer(printer, step):
    cases = {"A.forged": "forge_pass_then_fail", "A.crash": "segv", "B.skip": "skip"}
    cases |= {f"B.nap{number}": "nap" for number in range(3)}
    run = step(
        cases, ("main", "printer", printer), options=["--framework=gtest", "--case-timeout=1.9"]
    )
    assert [case.outcome for case in run.cases] == ["failure", "error", "skipped"] + ["passed"] * 3
    assert "wrong number" in run["forged"].message and run.log.count("[RESUME]") == 1


@pytest.mark.parametrize(("second", "runs"), [("close_files", "1"), ("", "2")])
def test_a_binary_that_loses_its_stream_is_read_from_its_report(second, runs, step):
    run = step({"A.a": "", "A.b": second, "A.c": "fail", "A.d": "skip"}, ("main", "runs", runs))
    assert [case.outcome for case in run.cases] == ["passed", "passed", "failure", "skipped"], (
        run.log
    )


def test_a_forged_line_and_an_expected_failure_hide_no_failure(step):
    run = step(
        {"A.known": "fail", "A.new": "forge_skip_then_fail"}, skips=["A.known"], expect="fail"
    )
    assert (run.code, run.outcomes) == (1, {"known": "expected-failure", "new": "failure"})


def test_fail_fast_does_not_stop_at_an_expected_failure(step):
    cases = {"A.known": "fail", "A.new": "fail", "A.rest": ""}
    run = step(cases, flags=["--gtest_fail_fast"], skips=["A.known"], expect="fail")
    assert [case.outcome for case in run.cases] == ["expected-failure", "failure", "cancelled"]


@pytest.mark.parametrize(
    ("scope", "phase", "code"), [("", "set-up", 1), ("A", "set-up", 1), ("", "tear-down", 0)]
)
def test_soft_does_not_excuse_a_set_up_that_kept_cases_from_running(scope, phase, code, step):
    assert (
        step({"A.a": ""}, (phase, scope, "fail"), options=["--framework=gtest", "--soft"]).code
        == code
    )


def test_a_skip_holds_for_a_binary_that_is_run_as_a_command(step, tmp_path):
    run = step({"A.good": "", "A.hangs": "mark"}, options=[], skips=["A.hangs"])
    assert run.outcomes == {"good": "passed", "hangs": "platform-skip"}
    assert not (tmp_path / "ran").exists()


def test_a_main_that_sets_its_own_filter_cannot_ignore_a_skip_in_silence(step):
    run = step({"A.good": "", "A.bad": ""}, ("main", "filter", "*"), skips=["A.bad"])
    assert run.code == 1 and "cannot be enforced" in run["start"].message


@pytest.mark.parametrize("second", ["", "segv"])
def test_the_users_own_report_has_every_launch_and_property(second, step, tmp_path):
    cases = {"A.first": "fail", "A.second": second, "B.third": "property"}
    expected = ["failure", "error" if second else "passed", "passed"]
    run = step(cases, flags=["--gtest_output=xml:own/"])
    assert [case.outcome for case in read_cases(tmp_path / "own/scripted.xml")] == expected
    assert "612.5" in run["third"].text
    step(cases, flags=["--gtest_output=json"])
    report = json.loads((tmp_path / "test_detail.json").read_text())
    assert (report["tests"], report["failures"]) == (3, 1 + bool(second))
    assert report["testsuites"][1]["testsuite"][0]["tflops"] == "612.5"


MANY = {f"Gemm.{'long_name_' * 8}{number}": "" for number in range(2000)} | {"A.bad": "fail"}


def test_a_filter_may_be_longer_than_an_argument(step):
    run = step(MANY, skips=["A.bad"])
    assert (run.code, len(run.cases)) == (0, 2001), run.log[-2000:]


@long_test
def test_a_build_with_abseils_flags(step, tmp_path):
    sources = Path("/usr/src/googletest/googletest")
    modules = "flags flags_parse flags_usage failure_signal_handler symbolize any optional variant"
    libraries = subprocess.check_output(
        ["pkg-config", "--libs", "re2", *(f"absl_{name}" for name in modules.split())], text=True
    )
    # Debian's RE2 does not take its Abseil's string_view.
    port = "gtest/internal/gtest-port.h"
    text = (sources / "include" / port).read_text().replace("_(regex)", "_(std::string(regex))")
    (tmp_path / port).parent.mkdir(parents=True)
    (tmp_path / port).write_text(
        text.replace("Match(str, re.regex_", "Match(std::string(str), re.regex_")
    )
    words = [
        "g++",
        "-std=c++20",
        "-w",
        "-DGTEST_HAS_ABSL=1",
        f"-I{tmp_path}",
        f"-I{sources}",
        SOURCE,
    ]
    binary = tmp_path / "with_abseil"
    subprocess.run(
        [*words, sources / "src/gtest-all.cc", *libraries.split(), "-o", binary], check=True
    )
    for cases in ({"A.good": "", "A.bad": "fail"}, MANY):
        run = step(cases, skips=["A.bad"], binary=binary)
        assert (run.code, len(run.cases)) == (0, len(cases)), run.log[-2000:]


def compiled(folder, source, *flags):
    write(folder, {"cases.cc": "#include <gtest/gtest.h>\n" + source})
    words = ["g++", *flags, "cases.cc", "-o", "cases", "-lgtest_main", "-lgtest", "-pthread"]
    subprocess.run(words, cwd=folder, check=True)
    return folder / "cases"


def test_a_leak_is_not_lost_behind_a_failure_that_is_excused(tmp_path):
    source = """
        TEST(A, Leaks) { for (int i = 0; i < 9 && getenv("LEAK"); ++i) new int[99]; }
        TEST(A, Fails) { FAIL(); }
    """
    entry = {"reason": "r", "expect": "fail", "tests": ["A.Fails"]}
    write(tmp_path, {"ci/lab.yaml": json.dumps({"skips": [entry]})})
    words = (*ON_LAB, "--", compiled(tmp_path, source, "-fsanitize=address"))
    assert run_step(tmp_path, *words).code == 0
    leaking = run_step(tmp_path, *words, env={"LEAK": 1})
    assert leaking.code == 1 and "LeakSanitizer" in leaking["exit"].text, leaking.log


def test_a_binary_with_no_case_still_runs_its_main(tmp_path):
    source = """
        int main(int count, char** words) {
          testing::InitGoogleTest(&count, words);
          EXPECT_FALSE(getenv("BROKEN"));
          return RUN_ALL_TESTS();
        }
    """
    words = ("--allow-empty", "--", compiled(tmp_path, source))
    assert run_step(tmp_path, *words).code == 0
    assert run_step(tmp_path, *words, env={"BROKEN": 1}).code == 1
