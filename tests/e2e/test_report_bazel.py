"""`proctor report` on the event logs of a real Bazel, with tests that are not ours."""

import json
import os
import xml.etree.ElementTree as ET

import pytest
from product import proctor, run

RULE = """
def _impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".sh")
    if ctx.attr.script:
        ctx.actions.write(out, "#!/bin/sh\\n" + ctx.attr.script, is_executable = True)
    else:
        ctx.actions.run_shell(outputs = [out], command = "echo k.cu:3: no such' 'type >&2; exit 1")
    return [DefaultInfo(executable = out)]

script_test = rule(_impl, test = True, attrs = {"script": attr.string()})
"""


def reporting(cases):
    return f'echo "<testsuite>{cases}</testsuite>" >"$XML_OUTPUT_FILE"\n'


GOOD = reporting("<testcase name='t'/>")
BAD = reporting("<testcase name='t'><failure message='boom'/></testcase>")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Reports of several invocations, made at once since each overwrites Bazel's files."""
    root = tmp_path_factory.mktemp("bazel")
    workspace = root / "work space"
    (workspace / "qa").mkdir(parents=True)
    (workspace / "WORKSPACE").touch()
    (workspace / "qa/rule.bzl").write_text(RULE)
    outputs = 'cd "$TEST_UNDECLARED_OUTPUTS_DIR"; mkdir d; echo dump >"d/a b.xml"; echo hello\n'
    shard = 'touch "$TEST_SHARD_STATUS_FILE"\n' + reporting("<testcase name='$TEST_SHARD_INDEX'/>")
    mark = root / "tried"
    targets = {
        "passes": {"script": GOOD + outputs},
        "sharded": {"script": shard, "shard_count": 3},
        "flaky": {
            "script": f"{GOOD}[ -e '{mark}' ] && exit\ntouch '{mark}'\n{BAD}exit 1",
            "flaky": True,
        },
        "red_exit": {"script": GOOD + "exit 1"},
        "red_report": {"script": BAD},
        "unbuilt": {},
        "second_run": {
            "script": f'{GOOD}[ "$TEST_RUN_NUMBER" != 2 ] && exit\n{BAD}exit 1',
            "tags": ["manual"],
        },
    }
    build = 'load(":rule.bzl", "script_test")\n'
    for name, attributes in targets.items():
        arguments = "".join(f", {key} = {value!r}" for key, value in attributes.items())
        build += f"script_test(name = {name!r}{arguments})\n"
    (workspace / "qa/BUILD").write_text(build)
    (workspace / "broken").mkdir()
    (workspace / "broken/BUILD").write_text("no_such_rule()")
    bazel = [os.environ.get("BAZEL", "bazel"), f"--output_base={root / 'base'}"]

    def test(name, *words):
        log = root / f"{name}.json"
        flags = ["--spawn_strategy=local", f"--build_event_json_file={log}"]
        result = run(*bazel, "test", *flags, *words, cwd=workspace)
        assert log.exists(), result.stderr
        proctor("report", "--out", root / name, "--bep", log)

    try:
        test("all", "-k", "//qa/...")
        test("cached", "//qa:passes", "//qa:sharded")
        test("typo", "-k", "//qa:passes", "//qa:pases")
        test("broken", "-k", "//broken/...", "//qa:red_exit")
        test("runs", "--runs_per_test=3", "//qa:second_run")
        test("unzipped", "--nozip_undeclared_test_outputs", "-t-", "//qa:passes")
        test("unsharded", "--test_sharding_strategy=disabled", "//qa:sharded")
        test("last", "//qa:passes", "//qa:sharded")
    finally:
        run(*bazel, "shutdown", cwd=workspace)
    return root


def results(out):
    """For each step, the elements in each of its cases."""
    found = {}
    for suite in ET.parse(out / "junit.xml").iter("testsuite"):
        label = suite.find(".//property[@name='label']")
        name = suite.get("name") if label is None else label.get("value").split(":")[1]
        for case in suite.iter("testcase"):
            found.setdefault(name, []).append(" ".join(child.tag for child in case))
    return found


def test_each_case_appears_once_and_red_wins(runs):
    assert results(runs / "all") == {
        "flaky": ["flakyFailure"],
        "passes": [""],
        "red_exit": ["", "error"],
        "red_report": ["failure"],
        "sharded": ["", "", ""],
        "unbuilt": ["error"],
    }
    assert "k.cu:3: no such type" in (runs / "all/junit.xml").read_text()
    assert results(runs / "runs") == {"second_run": ["failure"]}


def test_cached_steps_count_and_stale_files_do_not(runs):
    summary = json.loads((runs / "cached/summary.json").read_text())
    assert summary["ok"] and summary["totals"]["passed"] == 4
    assert all(suite["cached"] for suite in summary["suites"])
    assert results(runs / "unsharded") == {"sharded": [""]}


def test_a_pattern_that_names_nothing_is_an_error(runs):
    assert results(runs / "typo") == {"passes": [""], "//qa:pases": ["error"]}


def test_a_failed_step_does_not_hide_a_package_that_cannot_be_loaded(runs):
    assert results(runs / "broken")["red_exit"] == ["", "error"]
    assert "'no_such_rule' is not defined" in (runs / "broken/junit.xml").read_text()


@pytest.mark.parametrize("name", ["all", "unzipped"])
def test_logs_and_outputs_are_collected(runs, name):
    assert "hello" in (runs / name / "logs/qa/passes.log").read_text()
    assert (runs / name / "logs/qa/passes.outputs/d/a b.xml").read_text() == "dump\n"


def test_collected_outputs_are_not_taken_for_reports(runs, tmp_path):
    assert proctor("report", "--out", tmp_path, runs / "unzipped").returncode == 0


def test_a_log_cut_anywhere_is_red_and_lists_the_steps_that_never_ended(runs, tmp_path):
    text = (runs / "last.json").read_text()
    cut = tmp_path / "cut.json"
    for end in range(0, text.index('{"id":{"buildFinished"'), len(text) // 25):
        cut.write_text(text[:end])
        assert proctor("report", "--out", tmp_path / "o", "--bep", cut).returncode == 1
    cut.write_text(text[: text.index('{"id":{"targetCompleted"')])
    proctor("report", "--out", tmp_path / "o", cut)
    expected = {"passes": ["error"], "sharded": ["error"], str(cut): ["error"]}
    assert results(tmp_path / "o") == expected


def test_the_last_log_wins_and_a_lost_report_is_an_error(runs, tmp_path):
    last = runs / "last.json"
    lost = tmp_path / "lost.json"
    lost.write_text(last.read_text().replace("passes/test.xml", "passes/lost.xml"))
    out = tmp_path / "o"
    assert proctor("report", "--out", out, "--bep", lost, "--bep", last).returncode == 0
    assert proctor("report", "--out", out, "--bep", last, "--bep", lost).returncode == 1
    assert results(out) == {"passes": ["error"], "sharded": ["", "", ""]}
