"""The values of secret variables reach no file that we write."""

import json
import subprocess
import sys

import pytest
import sample_reports
from outside import write
from product import PROCTOR, environment, proctor
from results import run_step

SECRET = "made-up-Value-0123456789-abcdefgh"
PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
LEAKY = """
    import os, time, pytest
    TOKEN = os.environ["HUB_TOKEN"]
    @pytest.mark.parametrize("token", [TOKEN])
    def test_named(token): assert token == "other"
    def test_skipped(): pytest.skip(TOKEN)
    def test_in_pieces(capfd):
        with capfd.disabled():
            for piece in ("<" + TOKEN[:9], TOKEN[9:] + ">"):
                os.write(1, piece.encode())
                time.sleep(0.05)
    def test_file():
        with open(f"{os.environ['PROCTOR_OUT']}/{TOKEN}.txt", "w") as file: file.write(TOKEN)
"""

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def leaks(folder):
    """The files that hold either end of the secret, or have it in their names."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    ends = (SECRET[:12].encode(), SECRET[-12:].encode())
    return [p for p in files if any(end in bytes(p) + p.read_bytes() for end in ends)]


def test_what_a_step_prints_names_and_writes_is_masked(tmp_path):
    write(tmp_path, {"test_a.py": LEAKY})
    words = ("--split", f"--name=n-{SECRET}", f"--setup=echo {SECRET}", "--retries=1")
    result = proctor("run", *words, "--", *PYTEST, env={"HUB_TOKEN": SECRET})
    assert result.returncode == 1 and "<***>" in result.stdout and SECRET not in result.stdout
    assert "test_named[***]" in result.stdout and "[SETUP] echo ***" in result.stdout
    assert leaks(tmp_path / "proctor-out") == []


@pytest.mark.parametrize(
    "words",
    [
        ("--env", f"HUB_TOKEN={SECRET}", "--"),
        ("--source=env.sh", "--"),
        ("--", "env", f"HUB_TOKEN={SECRET}"),
        ("--env", f"HUB_TOKEN=https://me:{SECRET}@host.example", "--"),
    ],
    ids=["option", "script", "word", "url"],
)
def test_a_secret_that_the_step_sets_is_masked(tmp_path, words):
    write(tmp_path, {"env.sh": f"set -x\nexport HUB_TOKEN={SECRET}\n"})
    result = proctor("run", *words, "sh", "-c", "printenv HUB_TOKEN; false")
    assert result.returncode == 1 and "***" in result.stdout
    assert leaks(tmp_path / "proctor-out") == []


def test_the_repeat_command_names_the_variable_and_works(tmp_path):
    variables = {"HUB_TOKEN": SECRET}
    proctor("run", "--", "test", "other", "=", SECRET, env=variables)
    summary = json.loads((tmp_path / "proctor-out/summary.json").read_text())
    repeat = summary["suites"][0]["repeat"]
    assert repeat == "proctor run -- test other = '${HUB_TOKEN}'"
    again = f"{PROCTOR.parent}/{repeat}"
    assert (
        subprocess.run(again, shell=True, env=environment({"HUB_TOKEN": "other"})).returncode == 0
    )


def test_settings_with_secret_names_spoil_nothing(tmp_path):
    source = "import pytest\n@pytest.mark.parametrize('v', [1, 4096, 'true'])\ndef test_a(v): pass"
    write(tmp_path, {"test_a.py": source})
    settings = {"USE_TOKEN": 1, "MAX_TOKENS": 4096, "HAS_SECRET": "true", "KEY_DIR": tmp_path}
    run = run_step(tmp_path, "--", *PYTEST, env=settings | {"TOKENIZERS_PARALLELISM": "false"})
    assert list(run.outcomes) == ["test_a[1]", "test_a[4096]", "test_a[true]"]
    assert "***" not in run.log


def test_a_secret_that_is_a_word_of_junit_changes_no_outcome(tmp_path):
    run = run_step(tmp_path, "--", "false", env={"A_PASSWORD": "failure", "B_PASSWORD": "testcase"})
    assert (run.code, run.outcomes) == (1, {"false": "failure"})


def test_another_tools_report_is_masked_in_the_merge(tmp_path):
    cases = [sample_reports.case(SECRET, sample_reports.failure(SECRET, SECRET))]
    sample_reports.write(tmp_path / f"in/{SECRET}.xml", sample_reports.suite(cases, token=SECRET))
    sample_reports.write(tmp_path / f"in/empty-{SECRET}.xml", sample_reports.suite([]))
    assert proctor("report", "--split", "in", env={"api_key": SECRET}).returncode == 1
    assert leaks(tmp_path / "proctor-out") == []


def test_bazels_own_files_of_a_step_are_masked(empty_workspace):
    build = """
        pytest_test(name = "a", srcs = ["test_a.py"], inherit_env = ["HUB_TOKEN"])
        sh_test(name = "plain", srcs = ["plain.sh"], env_inherit = ["HUB_TOKEN"])
    """
    script = "#!/bin/sh\necho $HUB_TOKEN | tee $TEST_UNDECLARED_OUTPUTS_DIR/$HUB_TOKEN; false"
    empty_workspace.write({"qa/BUILD": build, "qa/test_a.py": LEAKY, "qa/plain.sh": script})
    run = empty_workspace.test(
        "//qa/...", "--", f"--test_env=OTHER_TOKEN={SECRET[::-1]}", env={"HUB_TOKEN": SECRET}
    )
    assert run.outcomes["test_named[***]"] == "failure", run.log
    assert "--test_env=OTHER_TOKEN=***" in run.log
    assert leaks(empty_workspace.path / "proctor-out") == []
    assert leaks(empty_workspace.path / "bazel-testlogs/qa/a") == []
