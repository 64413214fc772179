"""Seeded faults in real processes. FAULT_COUNT=340 makes it over 1,000 for the three frameworks."""

import os
import random
import re
import uuid
from collections import Counter

import pytest
from faults import build_gtest, command_for, processes_named
from junit_schema import assert_valid
from results import run_step

FAULT_COUNT = int(os.environ.get("FAULT_COUNT", "24"))

EXPECTED = {
    "pass": ("passed", ""),
    "fail": ("failure", "wrong number"),
    "skip": ("skipped", "not today"),
    "segv": ("error", "SIGSEGV"),
    "abort": ("error", "SIGABRT"),
    "kill": ("error", "SIGKILL"),
    "exit0": ("error", "exited with code 0"),
    "exit7": ("error", "exited with code 7"),
    "daemon": ("passed", ""),
    "poison": ("failure", "illegal memory access"),
    "async_fault": ("failure", "illegal memory access"),
    "hang": ("error", "timed out after 2 s"),
}
ORDINARY = ["pass", "pass", "fail", "skip"]


def seeded_faults(framework, tmp_path, tmp_path_factory, faults_for_each_hang):
    """The fault of each case, the name of their daemons, and the variables that inject them."""
    generator = random.Random(framework)
    quick = [fault for fault in EXPECTED if fault not in (*ORDINARY, "hang")]
    faults = ["hang"] * (1 + FAULT_COUNT // faults_for_each_hang) + quick
    faults += generator.choices(quick, k=FAULT_COUNT - len(faults))
    faults += generator.choices(ORDINARY, k=2 * FAULT_COUNT)
    generator.shuffle(faults)
    daemon = f"daemon-{uuid.uuid4()}"
    environment = {
        "FAULTS": " ".join(faults),
        "JOURNAL": tmp_path / "journal",
        "DAEMON_NAME": daemon,
        "LD_LIBRARY_PATH": build_gtest(tmp_path_factory).parent,
        "PROCTOR_DEVICE_COUNT": 1,
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
    }
    return faults, daemon, environment


@pytest.mark.parametrize("framework", ["pytest", "unittest", "gtest"])
def test_each_case_is_reported_once_with_its_true_outcome(framework, tmp_path, tmp_path_factory):
    faults, daemon, environment = seeded_faults(framework, tmp_path, tmp_path_factory, 100)
    command = command_for(framework, tmp_path, tmp_path_factory)
    result = run_step(tmp_path, "--case-timeout=2", "--preload=json", *command, env=environment)

    assert result.code == 1
    assert result.outcomes == {f"test_{i}": EXPECTED[fault][0] for i, fault in enumerate(faults)}
    for number, fault in enumerate(faults):
        case = result[f"test_{number}"]
        assert EXPECTED[fault][1] in case.message
        if case.outcome == "error":
            assert f"last words of {number}" in case.text
        if fault == "hang" or (fault == "segv" and framework != "gtest"):
            frames = r" sleep .*\n.*TestBody" if framework == "gtest" else " in case"
            assert re.search(frames, case.text)
    runs = Counter((tmp_path / "journal").read_text().split())
    assert len(runs) == len(faults)
    # A GoogleTest binary cannot be made to wait, so it runs on after a fatal message until killed.
    assert framework == "gtest" or set(runs.values()) == {1}
    assert processes_named(daemon) == []
    assert_valid(tmp_path / "proctor-out/junit.xml")


def test_gtest_runs_nothing_twice_after_a_crash(tmp_path, tmp_path_factory):
    environment = {"FAULTS": "pass fail segv pass exit0 pass", "JOURNAL": tmp_path / "journal"}
    run_step(tmp_path, *command_for("gtest", tmp_path, tmp_path_factory), env=environment)
    assert (tmp_path / "journal").read_text().split() == list("012345")


def expecting_the_second_case_to_fail(tmp_path, tmp_path_factory):
    (tmp_path / "npu.yaml").write_text(
        "vendor: none\nskips: [{reason: Known, expect: fail, tests: [Faulty.test_1]}]\n"
    )
    return ["--platform=npu", "--platforms=.", *command_for("gtest", tmp_path, tmp_path_factory)]


@pytest.mark.parametrize("ranks", ['"$@"', 'env -u ENVIRONMENT_FAULT "$@"; "$@"'])
@pytest.mark.parametrize(("phase", "text"), [("set-up", "no driver"), ("tear-down", "leaked")])
def test_no_expected_failure_hides_that_of_gtests_environment(
    phase, text, ranks, tmp_path, tmp_path_factory
):
    (tmp_path / "ranks.sh").write_text(ranks)
    words = [
        "--launcher=sh ranks.sh",
        *expecting_the_second_case_to_fail(tmp_path, tmp_path_factory),
    ]
    assert run_step(tmp_path, *words, env={"FAULTS": "pass fail"}).code == 0
    result = run_step(tmp_path, *words, env={"FAULTS": "pass fail", "ENVIRONMENT_FAULT": phase})
    assert result.code == 1
    assert len(result.cases) == 3
    assert [case.name for case in result.cases if text in case.message] == ["SetUp or TearDown"]


def test_a_late_ranks_set_up_leaves_the_failure_of_an_earlier_one_whole(tmp_path, tmp_path_factory):
    (tmp_path / "ranks.sh").write_text('"$@" & sleep 1; FAULTS=pass "$@"; wait $!')
    words = ["--launcher=sh ranks.sh", *command_for("gtest", tmp_path, tmp_path_factory)]
    (case,) = run_step(tmp_path, *words, env={"FAULTS": "fail_and_wait"}).cases
    assert (case.outcome, "wrong number" in case.text) == ("failure", True)


@pytest.mark.parametrize("middle", ["fail", "segv"])
def test_gtest_with_a_printer_of_its_own(middle, tmp_path, tmp_path_factory):
    environment = {"FAULTS": f"pass {middle} skip", "OWN_PRINTER": 1}
    result = run_step(tmp_path, *command_for("gtest", tmp_path, tmp_path_factory), env=environment)
    assert [case.outcome for case in result.cases] == ["passed", EXPECTED[middle][0], "skipped"]
