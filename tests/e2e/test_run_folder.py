"""What the calls of one job leave in their output folder, also when they are killed."""

import json
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest
from generated_repository import git
from outside import write
from product import PROCTOR, environment, proctor
from results import read_cases

SUMMARIES = ("summary.json", "summary.md", "report.html")
# Fails where $BAD is set, or the file `bad` exists.
CHECK = ("--", "sh", "-c", 'echo "bad=$BAD"; test -z "$BAD" -a ! -e bad')

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "o"


def call(*words, cwd=None, **variables):
    return proctor("run", *words, cwd=cwd, env={"XML_LOG_DIR": "o", **variables})


def outcomes(out):
    return sorted(case.outcome for path in out.glob("*.xml") for case in read_cases(path))


def summary(out):
    return json.loads((out / "summary.json").read_text())


def new_commit(folder):
    git(folder, "init", "-q")
    git(folder, "commit", "-q", "--allow-empty", "-m", folder.name)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()


@pytest.mark.parametrize("split", [[], ["--split"]])
def test_calls_add_up_and_each_has_its_own_verdict_and_log(out, split):
    assert call(*split, *CHECK, BAD=1).returncode == 1
    second = call(*split, *CHECK)
    assert second.returncode == 0 and "they hold 2 cases: 1 passed, 1 failed" in second.stdout
    assert outcomes(out) == ["failure", "passed"]
    assert len(list(out.glob("*.xml"))) == 1 + len(split)
    assert not summary(out)["ok"] and "2 steps" in (out / "summary.md").read_text()
    assert sorted("bad=1" in log.read_text() for log in out.glob("logs/*.log")) == [False, True]


def test_a_call_replaces_the_identical_one_or_the_one_of_its_name(tmp_path, out):
    write(tmp_path, {"bad": ""})
    call(*CHECK)
    call("--name=ops", "--", "false")
    call("--name=ops", "--platform=metax", "--", "false")
    (tmp_path / "bad").unlink()
    call(*CHECK, OLDPWD="/", GITHUB_OUTPUT="other")
    call("--name=ops", "--", "true")
    assert outcomes(out) == ["failure", "passed", "passed"]


@pytest.mark.parametrize("split", [[], ["--split"]])
def test_calls_at_the_same_time_add_up(out, split):
    words = [PROCTOR, "run", "--out=o", *split, "--", "sh", "-c", "exit $CODE"]
    calls = [
        subprocess.Popen(words, env=environment({"CODE": code}), stdout=subprocess.DEVNULL)
        for code in range(12)
    ]
    assert [child.wait() for child in calls] == [0] + [1] * 11
    assert outcomes(out) == ["failure"] * 11 + ["passed"]


def test_a_later_call_keeps_the_formats_of_the_others_up_to_date(out):
    call("--", "true")
    call("--formats=markdown", "--", "false")
    assert outcomes(out) == ["failure", "passed"] and not summary(out)["ok"]


@pytest.mark.parametrize("split", [[], ["--split"]])
def test_the_default_folder_starts_afresh(tmp_path, split):
    for program in ("false", "true"):
        proctor("run", *split, "--", program)
    assert outcomes(tmp_path / "proctor-out") == ["passed"]


@pytest.mark.parametrize("name", ["GITHUB_RUN_ATTEMPT", "CI_JOB_ID", "BUILD_TAG", "CI_COMMIT_SHA"])
def test_another_job_starts_afresh_and_a_call_that_knows_of_none_does_not(out, name):
    call("--split", "--", "false", **{name: 1})
    assert "starts afresh" in call("--split", "--", "true", **{name: 2}).stderr
    call("--split", *CHECK)
    assert outcomes(out) == ["passed", "passed"]


def test_another_commit_starts_afresh_and_another_projects_clone_does_not(tmp_path, out):
    (tmp_path / "clone").mkdir()
    new_commit(tmp_path), new_commit(tmp_path / "clone")
    call("--", "false")
    call("--", "true", cwd="clone", XML_LOG_DIR=out)
    assert outcomes(out) == ["failure", "passed"]
    new_commit(tmp_path)
    call(*CHECK)
    assert outcomes(out) == ["passed"]


def test_every_format_names_the_run_its_commit_and_its_date(tmp_path, out):
    commit = new_commit(tmp_path)
    call("--", "true")
    first = summary(out)
    assert first["commit"] == commit
    for name in ("junit.xml", *SUMMARIES):
        assert all(first[key] in (out / name).read_text() for key in ("run_id", "commit", "date"))
    new_commit(tmp_path)
    proctor("report", "--out=again", out)
    again = summary(tmp_path / "again")
    assert all(again[key] == first[key] for key in ("run_id", "commit", "date"))
    call("--", "true")
    assert summary(out)["run_id"] != first["run_id"]
    assert "of several commits" in proctor("report", "again", out).stdout


@pytest.mark.parametrize("options", [[], ["--split"], ["--formats=junit"]])
def test_a_killed_run_leaves_no_green_in_any_format(tmp_path, options):
    out = tmp_path / "proctor-out"
    proctor("run", "--", "true")
    (out / ".proctor-files").unlink()
    proctor("run", *options, "--", "sh", "-c", "kill -9 $PPID")
    assert outcomes(out) == ["error"]
    left = [(out / name).read_text() for name in SUMMARIES if (out / name).exists()]
    assert len(left) == (0 if "--formats=junit" in options else 3)
    assert all("has not finished" in text for text in left)


def test_a_killed_call_stays_red_until_it_is_run_again(tmp_path, out):
    dying = ("--", "sh", "-c", "test -e mended || kill -9 $PPID")
    call(*dying)
    call("--", "true")
    assert outcomes(out) == ["error", "passed"]
    write(tmp_path, {"mended": ""})
    call(*dying)
    assert outcomes(out) == ["passed", "passed"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [(("run", "--platform=typo", "--", "true"), "typo"), (("test", "//..."), "before it ran")],
)
def test_a_run_that_cannot_start_is_an_error_in_its_folder(out, words, cause):
    call("--", "true")
    assert proctor(*words, env={"XML_LOG_DIR": "o", "BAZEL": "false"}).returncode == 2
    call(*CHECK)
    assert outcomes(out) == ["error", "passed", "passed"]
    assert cause in summary(out)["causes"][0]["message"]


def test_the_folder_can_be_its_own_baseline(tmp_path):
    proctor("run", *CHECK, env={"BAD": 1})
    assert "Fixed (1)" in proctor("run", "--baseline=proctor-out", *CHECK).stdout


def test_another_tools_log_and_report_are_moved_aside(out):
    write(out, {"logs/true.log": "theirs", "junit.xml": "theirs"})
    assert "true.log, which is now logs/true.kept.log" in call("--", "true").stdout
    call("--", "true")
    assert [path.read_text() for path in out.rglob("*.kept*")] == ["theirs"] * 2


def test_the_repeat_command_leaves_the_folder_alone(tmp_path, out):
    write(tmp_path, {"test_a.py": "def test_a(): assert 0"})
    proctor("run", "--out", "o", "--name=ops", "--", sys.executable, "-m", "pytest")
    repeat = ET.parse(out / "junit.xml").find(".//property[@name='repeat']").get("value")
    assert repeat == "proctor run --name=ops"
