"""`proctor report` on what real tools write when they go wrong, and on its own merges."""

import json
import shutil
import sys

import pytest
import sample_reports
from outside import write
from product import proctor, run
from results import read_cases
from sample_reports import case, failure, suite

PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--junitxml=in/pytest.xml")

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def merged(*words):
    proctor("report", "--out=all", *words)
    return read_cases("all/junit.xml")


@pytest.mark.parametrize(
    "source",
    [
        "def test_1(): pass\ndef test_2(): raise KeyboardInterrupt",
        "import pytest\ndef test_1(): pass\ndef test_2(): pytest.exit('stop')",
        "raise KeyboardInterrupt",
    ],
    ids=["interrupt", "exit", "while collecting"],
)
def test_an_interrupted_pytest_is_red_beside_a_green_report(tmp_path, source):
    write(tmp_path, {"test_a.py": source})
    sample_reports.write(tmp_path / "in/green.xml", suite([case("t")]))
    assert run(*PYTEST).returncode == 2
    (red,) = (found for found in merged("in") if found.outcome != "passed")
    assert red.outcome == "error" and "interrupted" in red.message


def test_what_ctest_fails_is_red_and_what_it_skips_is_not(tmp_path):
    properties = {
        "no_file": "REQUIRED_FILES absent",
        "no_folder": "WORKING_DIRECTORY /dev/null/absent",
        "no_fixture": "FIXTURES_REQUIRED f",
        "disabled": "DISABLED ON",
        "skipped_by_code": "SKIP_RETURN_CODE 0",
        "skipped_by_text": "SKIP_REGULAR_EXPRESSION hello",
    }
    lines = ["add_test(unbuilt ./unbuilt)", "add_test(no_configuration NOT_AVAILABLE)"]
    lines += [
        "add_test(fixture false)",
        "set_tests_properties(fixture PROPERTIES FIXTURES_SETUP f)",
    ]
    for name, words in properties.items():
        lines += [
            f"add_test({name} echo hello)",
            f"set_tests_properties({name} PROPERTIES {words})",
        ]
    write(tmp_path, {"CTestTestfile.cmake": "\n".join(lines)})
    failed = run("ctest", "--output-junit", "in.xml").stdout.split("The following tests FAILED:")[1]
    red = {found.name for found in merged("in.xml") if found.outcome != "skipped"}
    assert red == {line.split()[2] for line in failed.strip().splitlines()} and len(red) == 6
    assert json.loads((tmp_path / "all/summary.json").read_text())["totals"]["passed"] == 0


def test_recorded_properties_outlast_merges(tmp_path):
    source = """
        def test_a(record_property, record_testsuite_property):
            record_property("tflops", 612.5)
            record_testsuite_property("driver", "535.1")
    """
    write(tmp_path, {"test_a.py": source})
    run(*PYTEST)
    proctor("report", "--out=first", "in")
    assert merged("first")[0].text == "[property] tflops: 612.5\n\n"
    assert '<property name="driver" value="535.1"/>' in (tmp_path / "all/junit.xml").read_text()
    assert "tflops: 612.5" in (tmp_path / "all/report.html").read_text()


def test_a_case_that_passes_alone_is_told_from_a_flaky_one(tmp_path):
    retried = '<flakyFailure type="E" message="once"/>'
    line = "[passes alone] It failed after other cases, and passed in a new process.\n\n"
    cases = [case("shaky", retried), case("victim", f"{retried}<system-out>{line}</system-out>")]
    sample_reports.write(tmp_path / "r.xml", sample_reports.step("//a:b", cases))
    printed = proctor("report", "--out=all", "r.xml").stdout
    for text in (printed, (tmp_path / "all/summary.md").read_text()):
        assert "2 passed (1 flaky, 1 passes alone)" in text
        (named,) = (row for row in text.splitlines() if "passes alone, but" in row)
        assert "victim" in named
    flaky = json.loads((tmp_path / "all/summary.json").read_text())["flaky"]
    assert [found.get("passes_alone") for found in flaky] == [None, True]
    assert '"states":"jl"' in (tmp_path / "all/report.html").read_text()
    assert [line in found.text for found in read_cases("all/junit.xml")] == [False, True]


@pytest.mark.parametrize("split", [[], ["--split"]])
def test_merges_count_once_wherever_they_lie(tmp_path, split):
    twins = suite([case("t"), case("t"), case("u\x1b", failure("m"))])
    for name in ("a", "b"):
        sample_reports.write(tmp_path / f"in/{name}/r.xml", twins)
    proctor("run", "--out=in/c", "--", "true")
    proctor("report", *split, "--out=moved", "in")
    proctor("report", *split, "--out=in/z", "in/a")
    proctor("report", *split, "--out=in/of_merges", "moved", "in/z")
    for index, path in enumerate(tmp_path.glob("moved/*.xml")):
        shutil.copyfile(path, f"in/{index}.xml")
    assert len(merged("in")) == 7
    proctor("report", "--out=all", "--formats=json", "in")
    assert json.loads((tmp_path / "all/summary.json").read_text())["totals"]["tests"] == 7


def test_a_merge_of_other_results_or_platforms_is_no_copy(tmp_path):
    sample_reports.write(tmp_path / "in/a.xml", suite([case("t", failure("m"))]))
    proctor("report", "--out=in/old", "nvidia=in/a.xml", "metax=in/a.xml")
    assert len(merged("in/a.xml", "in/old/junit.xml")) == 2
    sample_reports.write(tmp_path / "in/a.xml", suite([case("t")]))
    found = merged("in/a.xml", "in/old/junit.xml")
    assert sorted(result.outcome for result in found) == ["failure", "failure", "passed"]


def test_a_platform_is_one_in_any_letter_case(tmp_path):
    for name in "ab":
        sample_reports.write(tmp_path / f"{name}.xml", suite([case(name)]))
    merged("NV=a.xml", "nv=b.xml")
    assert len(json.loads((tmp_path / "all/summary.json").read_text())["platforms"]) == 1


def test_a_merge_with_no_input_leaves_no_earlier_green(tmp_path):
    path = sample_reports.write(tmp_path / "in/a.xml", suite([case("t")]))
    merged("in")
    path.unlink()
    assert proctor("report", "--out=all", "in").returncode == 2
    assert [found.outcome for found in read_cases("all/junit.xml")] == ["error"]
