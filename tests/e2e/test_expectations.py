"""Skips, known failures, retries and the other things that decide a verdict."""

import sys

import pytest
from faults import command_for
from outside import write
from results import run_step

PYTEST = ("--", sys.executable, "-m", "pytest")
ON_LAB = ("--platform=lab", "--platforms=ci")


@pytest.mark.parametrize("framework", ["pytest", "unittest", "gtest"])
def test_each_kind_of_entry_holds_for_each_framework(framework, tmp_path, tmp_path_factory):
    prefix = "Faulty." if framework == "gtest" else "test_faulty.py::Faulty::"
    write(
        tmp_path,
        {
            "ci/lab.yaml": f"""
                skips:
                  - {{reason: gone, tests: ["{prefix}test_0", "*st_1", "re:.*_[2]"], tests_from: l}}
                  - {{reason: known, expect: fail, tests: ["*_4", "*_5", "*_0"]}}
                  - {{reason: elsewhere, steps: [//other/...], tests: ["*_6"]}}
                  - {{reason: elsewhere, archs: ["80"], tests: ["*_6"]}}
            """,
            "ci/l": f"{prefix}test_3  # crashes\r\n",
        },
    )
    command = command_for(framework, tmp_path, tmp_path_factory)
    environment = {"FAULTS": "pass fail segv segv segv pass pass", "JOURNAL": tmp_path / "journal"}
    run = run_step(tmp_path, *ON_LAB, *command, env=environment)
    expected = ["platform-skip"] * 4 + ["expected-failure", "failure", "passed"]
    assert [case.outcome for case in run.cases] == expected, run.log
    assert (tmp_path / "journal").read_text().split() == ["4", "5", "6"]
    assert run["test_0"].message == "Platform lab: gone"

    run = run_step(tmp_path, *ON_LAB, "--only-skipped", *command, env=environment)
    assert (run.code, [case.outcome for case in run.cases]) == (0, ["platform-skip"] * 4), run.log
    assert "SIGSEGV" in run["test_3"].text


def test_one_parametrised_case_is_skipped(tmp_path):
    write(
        tmp_path,
        {
            "ci/lab.yaml": "skips: [{reason: r, tests: ['test_a.py::test_p[*-fp8]']}]",
            "test_a.py": """
                import pytest
                @pytest.mark.parametrize("n, kind", [(1, "fp8"), (1, "f"), (1, "fp80")])
                def test_p(n, kind): pass
            """,
        },
    )
    run = run_step(tmp_path, *ON_LAB, *PYTEST)
    assert [case.outcome for case in run.cases] == ["platform-skip", "passed", "passed"]


def test_only_failed_cases_are_tried_again(tmp_path):
    write(
        tmp_path,
        {
            "ci/lab.yaml": "skips: [{reason: r, expect: flaky, tests: ['*flaky']}]",
            "test_a.py": """
                import os
                def tries(name):
                    with open(name, "a") as file: file.write("x")
                    return os.path.getsize(name)
                def test_steady(): assert tries("steady") == 1
                def test_broken(): assert tries("broken") == 0
                def test_flaky():
                    if tries("flaky") < 3: os.abort()
            """,
        },
    )
    run = run_step(tmp_path, *ON_LAB, "--retries=1", *PYTEST)
    assert run.outcomes == {
        "test_steady": "passed",
        "test_broken": "failure",
        "test_flaky": "passed",
    }
    assert [len((tmp_path / name).read_text()) for name in ("steady", "broken")] == [1, 2]
    assert len(run["test_flaky"].element.findall("flakyError")) == 2


@pytest.mark.parametrize(
    ("body", "expected", "code"),
    [
        ("raise ValueError('no sm80')", "ValueError: no sm80", 0),
        ("raise ValueError('no sm80')", "re:ValueError: no sm\\d+", 0),
        ("raise ValueError('no sm80!')", "ValueError: no sm80", 1),
        ("pass", "ValueError: no sm80", 1),
    ],
)
def test_expect_error(body, expected, code, tmp_path):
    write(tmp_path, {"test_a.py": f"def test_a(): {body}"})
    for command in (PYTEST, ("--", sys.executable, "-c", body)):
        assert run_step(tmp_path, "--expect-error", expected, *command).code == code


def test_expect_error_inside_a_case(tmp_path):
    write(
        tmp_path,
        {
            "test_a.py": """
                from proctor.testing import expect_error
                def test_right():
                    with expect_error("KeyError: 1"): {}[1]
                def test_other():
                    with expect_error("KeyError: 2"): {}[1]
                def test_none():
                    with expect_error("KeyError: 1"): pass
                def test_unwanted():
                    with expect_error("KeyError: 1", when=False): {}[1]
            """
        },
    )
    assert [c.outcome for c in run_step(tmp_path, *PYTEST).cases] == ["passed"] + ["failure"] * 3


def test_soft_and_min_passed(tmp_path):
    run = run_step(tmp_path, "--soft", "--", "sh", "-c", "echo why; exit 3")
    assert (run.code, run.outcomes) == (0, {"sh": "soft-failure"}) and "why" in run["sh"].text
    write(tmp_path, {"test_a.py": "import pytest\ndef test_a(): pytest.skip('no search engine')"})
    assert run_step(tmp_path, "--min-passed=1", *PYTEST).outcomes["min_passed"] == "failure"


def test_a_commands_reports_and_skip_pattern(tmp_path):
    report = "<testsuite><testcase classname='A' name='b'/></testsuite>"
    writes = ("--junit=r*.xml", "--", "sh", "-c", f'echo "{report}" >r1.xml')
    assert run_step(tmp_path, *writes).outcomes == {"b": "passed"}
    stale = run_step(tmp_path, "--junit=r*.xml", "--", "true")
    assert stale.code == 1 and "wrote no report" in stale["true"].message
    write(tmp_path, {"ci/lab.yaml": "skips: [{reason: r, tests: [A.b]}]"})
    refused = run_step(tmp_path, *ON_LAB, *writes)
    assert refused.code == 1 and "cannot be enforced" in refused.log
    skipped = run_step(tmp_path, "--skip-pattern=no \\w+ here", "--", "echo", "sorry: no NPU here")
    assert (skipped["echo"].outcome, skipped["echo"].message) == ("skipped", "sorry: no NPU here")
