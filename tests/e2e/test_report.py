"""`proctor report` on JUnit files."""

import csv
import json
import os
import re
import shutil
import subprocess
import time
import xml.etree.ElementTree as ET

import jsonschema
import pytest
from junit_schema import assert_valid
from markdown_it import MarkdownIt
from product import PROCTOR, ROOT, environment, proctor, shared_data
from sample_reports import case, failure, platform_skip, step, suite, write, write_fleet

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "proctor-out"


def summary(out):
    return json.loads((out / "summary.json").read_text())


def counts(path):
    """Cases, failures, errors and skips, as another parser sees them."""
    cases = ET.parse(path).findall(".//testcase")
    tags = ("failure", "error", "skipped")
    return [len(cases), *(sum(c.find(tag) is not None for c in cases) for tag in tags)]


def names(*paths):
    cases = [c for path in paths for c in ET.parse(path).iter("testcase")]
    return [(c.get("classname"), c.get("name")) for c in cases]


def test_public_files_give_their_counts(tmp_path):
    public = shared_data("junit/public")
    with (public / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) == 60
    for number, row in enumerate(rows):
        out = tmp_path / str(number)
        result = proctor("report", "--out", out, public / row["file"])
        found = counts(out / "junit.xml")
        if row["wellformed"] == "no":
            assert result.returncode == 1 and found[2] > 0, row
            assert row["file"] in result.stdout
            continue
        expected = [int(row[key]) for key in ("tests", "failures", "errors", "skipped")]
        if "SUITE-LEVEL" in row["note"]:
            expected[0] += 1
            expected[2] += 1
        expected[3] += "status=ignored" in row["note"]
        assert found == expected, row
        assert result.returncode == (expected[0] == 0 or expected[1] + expected[2] > 0), row
    assert_valid(*tmp_path.glob("*/junit.xml"))


def test_awkward_files_each_hold_one_failure(out):
    assert proctor("report", shared_data("junit/awkward")).returncode == 1
    assert counts(out / "junit.xml") == [9, 9, 0, 0]
    assert [name for _, name in names(out / "junit.xml")].count("café") == 4
    assert_valid(out / "junit.xml")


def test_merging_our_own_output_changes_nothing(tmp_path, out):
    inputs = [shared_data("junit/public"), write_fleet(tmp_path / "fleet", 3, 50)]
    proctor("report", *inputs)
    proctor("report", "--out", "again", out)
    assert (tmp_path / "again/junit.xml").read_bytes() == (out / "junit.xml").read_bytes()
    assert summary(tmp_path / "again")["totals"] == summary(out)["totals"]
    assert len(set(names(out / "junit.xml"))) == summary(out)["totals"]["tests"]
    assert_valid(out / "junit.xml")
    proctor("report", "--out", "against", "--baseline", out, *inputs)
    assert not any(summary(tmp_path / "against")["baseline"].values())


def test_the_same_input_gives_the_same_bytes(tmp_path):
    for i in range(200):
        write(tmp_path / f"in/{i}.xml", suite([case(f"t{j}", failure("m")) for j in range(i % 40)]))
    for out in "ab":
        proctor("report", "--out", out, "in")
    for name in ("junit.xml", "summary.md", "summary.json", "report.html"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_bad_files_are_error_cases_and_the_rest_is_merged(tmp_path, out):
    good = write(tmp_path / "in/good.XML", suite([case("a"), case("b")]))
    (tmp_path / "in/cut.xml").write_text(good.read_text().split('name="b"')[0])
    (tmp_path / "in/empty.xml").touch()
    (tmp_path / "in/pom.xml").write_text("<project/>")
    (tmp_path / "nothing").mkdir()
    result = proctor("report", "in", "absent.xml", "nothing", good)
    assert result.returncode == 1
    assert counts(out / "junit.xml") == [8, 0, 5, 0]
    for words in ("cut.xml:1: the file is cut off", "empty.xml: the file is empty", "<project>"):
        assert words in result.stdout


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.xml").open("wb") as file:
        file.truncate(5 << 30)
    result = proctor("report", "huge.xml")
    assert result.returncode == 1
    assert "huge.xml is over the limit of 4096 MiB" in result.stdout


def test_an_external_entity_is_not_read(tmp_path, out):
    (tmp_path / "private.txt").write_text("private words")
    (tmp_path / "r.xml").write_text(
        '<!DOCTYPE t [<!ENTITY e SYSTEM "private.txt">]>'
        "<testsuite><testcase><failure>&e;</failure></testcase></testsuite>"
    )
    assert "declares entities" in proctor("report", "r.xml").stdout
    assert "private words" not in (out / "junit.xml").read_text()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [([], "no input"), (["."], "no .xml file"), (["--formats", "htm", "."], 'mean "html"')],
)
def test_nothing_to_do_is_exit_2(words, complaint):
    result = proctor("report", *words)
    assert result.returncode == 2
    assert complaint in result.stderr


def test_an_empty_shard_is_no_error_but_a_run_of_nothing_is_red(tmp_path):
    write(tmp_path / "0.xml", step("//a:b", []))
    write(tmp_path / "1.xml", step("//a:b", [case("t")]))
    assert proctor("report", "0.xml", "1.xml").returncode == 0
    result = proctor("report", "0.xml")
    assert result.returncode == 1
    assert "nothing was tested" in result.stdout


def test_a_file_with_no_case_is_named(tmp_path):
    write(tmp_path / "in/none.xml", suite([]))
    write(tmp_path / "in/some.xml", suite([case("t")]))
    assert "in/none.xml: the file holds no case" in proctor("report", "in").stdout


def test_a_platform_with_no_case_is_red_and_its_cases_have_vanished(tmp_path, out):
    write(tmp_path / "some.xml", suite([case("t")]))
    write(tmp_path / "none.xml", suite([]))
    proctor("report", "--out=old", "nvidia=some.xml", "metax=some.xml")
    result = proctor("report", "--baseline=old", "nvidia=some.xml", "metax=none.xml")
    assert result.returncode == 1 and "nothing was tested on metax" in result.stdout
    assert [change["platform"] for change in summary(out)["baseline"]["vanished"]] == ["metax"]
    assert proctor("report", "--out=again", out).returncode == 1
    assert summary(tmp_path / "again")["totals"] == summary(out)["totals"]


def test_a_status_that_we_do_not_know_is_named(tmp_path):
    (tmp_path / "r.xml").write_text(
        '<testsuite name="s"><testcase name="a" status="run"/><testcase name="b" status="odd"/>'
        "</testsuite>"
    )
    result = proctor("report", "r.xml")
    assert result.returncode == 1 and '1 failure: the status "odd" is not known' in result.stdout


def test_long_work_shows_progress_on_a_terminal(tmp_path):
    xml = write(tmp_path / "r.xml", suite([case("t")])).read_text()
    os.mkfifo("slow.xml")
    screen, terminal = os.openpty()
    with subprocess.Popen([PROCTOR, "report", "slow.xml"], stderr=terminal, env=environment()):
        os.close(terminal)
        with open("slow.xml", "w") as pipe:
            time.sleep(0.6)
            pipe.write(xml)
    assert b"Merging report 1 of 1: 1 case" in os.read(screen, 1000)
    os.close(screen)


def test_the_terminal_gives_commands_reasons_and_waits(tmp_path):
    cases = [
        case("t[a b]", failure("boom"), case_id="t.py::t[a b]"),
        case("u", platform_skip("MetaX", "t.py::u", "Not ported"), case_id="t.py::u"),
        case("v", '<flakyFailure type="E" message="once"/>', case_id="t.py::v"),
        case("w", '<skipped type="soft-failure" message="meh"/>', case_id="t.py::w"),
    ]
    write(
        tmp_path / "r.xml",
        step("//qa:a", cases, platform="metax", wait_seconds=3, warning="an orphan was killed"),
        step("//qa:b", [case("x", '<skipped message="no GPU"/>')], platform="metax"),
    )
    printed = proctor("report", "r.xml").stdout
    for words in (
        "repeat: bazel test //qa:a '--test_filter=t.py::t[a b]'",
        "1  Not ported  (platform-skip on metax)",
        "t.py::v  (//qa:a) passed after: once",
        "1 soft failure: meh",
        "all skipped themselves (1)\n  - //qa:b",
        "//qa:a: an orphan was killed",
        "FAILED  5 cases: 1 passed (1 flaky), 1 failed, 3 skipped; 2 steps, 2.00 s running, 3.00 s",
    ):
        assert words in printed


def test_split_names_files_by_step_and_removes_only_our_stale_ones(tmp_path):
    labels = ["//qa:sanity", "//qa/debug:sanity", "//qa:perf", "//qa:perf", "//qa:theirs"]
    write(tmp_path / "r.xml", *(step(label, [case("t")]) for label in labels))
    logs = tmp_path / "shared logs"
    theirs = write(logs / "theirs.xml", suite([case("not ours")]))
    variables = {"XML_LOG_DIR": logs}
    proctor("report", "r.xml", env=variables)
    assert proctor("report", "--split", "r.xml", env=variables).returncode == 0
    written = ["perf.xml", "qa_debug_sanity.xml", "qa_sanity.xml", "theirs.2.xml"]
    assert sorted(path.name for path in logs.glob("*.xml")) == [*written, "theirs.xml"]
    assert len(set(names(*(logs / name for name in written)))) == 5
    proctor("report", "--formats", "junit", "r.xml", env=variables)
    assert sorted(os.listdir(logs)) == [".proctor-files", "junit.xml", "logs", "theirs.xml"]
    assert names(theirs) == [("pkg.Test", "not ours")]


def test_a_folder_can_be_both_input_and_output(tmp_path):
    write(tmp_path / "d/a.xml", suite([case("t")]))
    for _ in range(2):
        assert proctor("report", "--out", "d", "d").returncode == 0
        assert counts(tmp_path / "d/junit.xml") == [1, 0, 0, 0]
    assert proctor("report", "--out", "d", "--formats", "html", "d/junit.xml").returncode == 0
    assert (tmp_path / "d/junit.xml").exists()
    write(tmp_path / "e/junit.xml", suite([case("t")]))
    assert "would be overwritten" in proctor("report", "--out", "e", "e").stderr


@pytest.mark.parametrize("folder", ["d", "."])
def test_another_runs_results_in_the_output_folder_are_not_lost(tmp_path, folder):
    red = write(tmp_path / "red.xml", suite([case("t", failure("wrong"))]))
    proctor("report", "--out", "d", red)
    red.unlink()
    write(tmp_path / "d/green.xml", suite([case("u")]))
    refused = proctor("report", "--out", "d", folder)
    assert refused.returncode == 2
    assert "would be lost" in refused.stderr
    assert proctor("report", "--out", "all", folder).returncode == 1
    assert counts(tmp_path / "all/junit.xml") == [2, 1, 0, 0]


def test_a_copied_report_that_a_merge_replaced_is_not_lost(tmp_path, out):
    proctor("report", write(tmp_path / "red.xml", suite([case("t", failure("wrong"))])))
    write(tmp_path / "d/green.xml", suite([case("u")]))
    (tmp_path / "d/junit.xml").write_bytes((out / "junit.xml").read_bytes())
    assert "would be lost" in proctor("report", "--out", "d", "d").stderr
    assert proctor("report", "--out", "d", "d/junit.xml", "d").returncode == 1
    assert proctor("report", "--out", "d", "d").returncode == 2
    assert counts(tmp_path / "d/junit.xml") == [2, 1, 0, 0]


@pytest.mark.parametrize("split", [[], ["--split"]])
def test_a_merge_in_place_is_never_counted_beside_its_sources(tmp_path, split):
    def total(out, folder):
        assert proctor("report", *split, "--out", out, folder).returncode == 0
        return summary(tmp_path / out)["totals"]["tests"]

    write(tmp_path / "d/a.xml", suite([case("t")]))
    assert total("d", "d") == 1
    shutil.copytree("d", "copy", copy_function=shutil.copyfile)
    assert [total("elsewhere", "d"), total("copy", "copy"), total("d", "d")] == [1, 1, 1]
    os.remove("d/a.xml")
    gone = proctor("report", "--out", "d", "d")
    assert gone.returncode == 2 and "only a merge of files that are gone" in gone.stderr
    assert total("elsewhere", "d") == 1


def test_the_sources_of_a_merge_in_place_keep_its_platform(tmp_path, out):
    write(tmp_path / "d/a/r.xml", suite([case("t")]))
    write(tmp_path / "d/b/r.xml", suite([case("t", failure("m"))]))
    proctor("report", "--platform=nvidia", "--out=d/a", "d/a")
    proctor("report", "--out=d/b", "metax=d/b")
    proctor("report", "d")
    platforms = {p["platform"]: p["totals"]["tests"] for p in summary(out)["platforms"]}
    assert platforms == {"metax": 1, "nvidia": 1}


def test_the_error_of_a_merge_in_place_is_not_left_out_with_it(tmp_path):
    write(tmp_path / "d/r.xml", suite([case("t")]))
    os.mkdir("empty")
    assert proctor("report", "--out=d", "d", "empty").returncode == 1
    assert proctor("report", "d").returncode == 1


@pytest.mark.parametrize("words", [["d/a.xml"], ["d"], ["--split", "d/a.xml"], ["--split", "d"]])
def test_our_split_files_are_left_as_they_are_when_they_are_read(tmp_path, words):
    write(tmp_path / "r.xml", *(step(label, [case(label)]) for label in ("//q:a", "//q:b")))
    proctor("report", "--split", "--out", "d", "r.xml")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("d/*.xml")}
    for _ in range(2):
        assert "each case twice" in proctor("report", "--out", "d", *words).stdout
        assert summary(tmp_path / "d")["totals"]["tests"] == (2 if "d" in words else 1)
    assert len(before) == 2 and before == {path: path.stat().st_mtime_ns for path in before}


def test_another_tools_files_are_moved_aside_and_ours_are_replaced(tmp_path, out):
    write(tmp_path / "r.xml", suite([case("t")]))
    files = ("junit.xml", "report.html", "summary.md", "summary.json")
    out.mkdir()
    for mark in ("kept", "kept2"):
        for name in files:
            (out / name).write_text(mark + name)
        assert f"report.html, which is now report.{mark}.html" in proctor("report", "r.xml").stdout
    assert len(summary(out)["warnings"]) == 4
    (out / ".proctor-files").unlink()
    assert "Warnings" not in proctor("report", "r.xml").stdout
    assert {path.name: path.read_text() for path in out.glob("*.kept*")} == {
        name.replace(".", f".{mark}."): mark + name for name in files for mark in ("kept", "kept2")
    }


def test_linked_folders_are_searched_once(tmp_path, out):
    build = tmp_path / "base/execroot/main/bazel-out"
    write(build / "testlogs/a/test.xml", suite([case("linked", failure("m"))]))
    (build / "pom.xml").write_text("<project/>")
    write(tmp_path / "in/sub/b.xml", suite([case("plain")]))
    links = {
        "bazel-testlogs": build / "testlogs",
        "bazel-out": build,
        "again": "sub",
        "again.xml": "sub/b.xml",
        "sub/loop": "..",
        "above": "..",
        "cleaned": "absent",
    }
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    assert proctor("report", "in").returncode == 1
    assert sorted(name for _, name in names(out / "junit.xml")) == ["linked", "plain"]
    assert summary(out)["warnings"] == [
        "the link in/above was not searched: it leads back to a folder above it",
        "the link in/cleaned was not searched: it leads nowhere",
    ]


def test_output_is_cut_before_failures_to_fit_a_dashboard(tmp_path, out):
    loud = failure("m", "f" * 20_000) + f"<system-out>first{'x' * 400_000}last</system-out>"
    write(tmp_path / "r.xml", suite([case(f"t{i}", loud) for i in range(100)]))
    assert "long texts were cut" in proctor("report", "r.xml").stdout
    assert 29e6 < (out / "junit.xml").stat().st_size < 30e6
    cases = ET.parse(out / "junit.xml").findall(".//testcase")
    assert [len(c.find("failure").text) for c in cases] == [20_000] * 100
    assert re.fullmatch(r"firstx+ \[.* bytes cut .*\] x+last", cases[0].find("system-out").text)


def test_too_many_cases_are_all_kept_and_split_makes_them_fit(tmp_path, out):
    cases = [case(f"{i}{'n' * 1000}") for i in range(1000)]
    write(tmp_path / "r.xml", *(suite(cases, name=f"s{i}") for i in range(32)))
    assert "use --split" in proctor("report", "--formats", "junit", "r.xml").stdout
    assert counts(out / "junit.xml")[0] == 32_000
    assert "Warnings" not in proctor("report", "--formats", "junit", "--split", "r.xml").stdout
    assert all(path.stat().st_size < 30e6 for path in out.glob("*.xml"))
    assert len(set(names(*out.glob("*.xml")))) == 32_000


def test_markdown_groups_by_cause_and_stays_under_a_mebibyte(tmp_path, out):
    same = [case(f"same{i}", failure(f"off by {i}.5 at 0x{i:x}ff")) for i in range(500)]
    other = [case(f"{'é' * 900}{i}", failure(f"kind{i}", "\x7f" * 9000)) for i in range(3000)]
    write(tmp_path / "r.xml", suite(same + other))
    proctor("report", "r.xml")
    markdown = (out / "summary.md").read_text()
    assert len(markdown.encode()) < 1 << 20
    assert re.findall("#### .*off by.*", markdown) == ["#### 500 cases: `off by 0.5 at 0x0ff`"]
    assert re.search(r"And [\d,]+ more causes", markdown)


def test_names_and_output_stay_text(tmp_path, out):
    text = "<img src=x> `a` ``` | [l](u) **b** %0A,\n::error::forged\n##[error]x\n</details># h"
    cases = [case(text, failure(text, text)), case("s", platform_skip("P", "p", text[:30]))]
    path = write(tmp_path / "r.xml", step("//a:b", cases, platform=text, warning=text))
    path.write_text(path.read_text().replace("forged", "forged\x1b]0;title\x07"))
    printed = proctor("report", path).stdout
    assert not re.search(r"\x1b|\x07|^\s*::|##\[", printed, re.M)
    page = MarkdownIt().enable("table").render((out / "summary.md").read_text())
    assert "&lt;img src=x&gt;" in page
    assert not re.search("<(img|a|strong|h1)\\b", page)
    assert page.count("</details>") == page.count("<details>") == 1
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": tmp_path / "page.md"}
    commands = re.findall(r"^\s*::.*", proctor("report", path, env=variables).stdout, re.M)
    assert len(commands) == 1
    assert "%250A%2C%0A%3A%3Aerror" in commands[0]
    assert (tmp_path / "page.md").read_text() == (out / "summary.md").read_text()


def test_an_annotation_points_at_the_failing_line(tmp_path):
    text = "tests/t.py:12: in t\n/lib/x.py:9: in f\nE   no"
    write(
        tmp_path / "r.xml", step("//a:b", [case("t", failure("no", text), case_id="tests/t.py::t")])
    )
    printed = proctor("report", "r.xml", env={"GITHUB_ACTIONS": "true"}).stdout
    assert "::error file=tests/t.py,line=12,title=tests/t.py%3A%3At::no%0ARepeat: bazel" in printed


def test_a_baseline_shows_what_changed(tmp_path, out):
    def cases(**results):
        return [case(name, inner, case_id=f"t.py::{name}") for name, inner in results.items()]

    red, skip = failure("m"), "<skipped/>"
    before = cases(broke="", fixed=red, hidden="", gone="", still=red, fine="")
    now = cases(broke=red, fixed="", hidden=skip, still=red, fine="", added=red)
    whole = case("u.py", platform_skip("P", "u.py", "why"), case_id="u.py")
    write(tmp_path / "old.xml", step("//a:b", [*before, case("u", case_id="u.py::u")]))
    write(tmp_path / "new.xml", step("//a:b", [*now, whole]))
    proctor("report", "old.xml")
    assert "Vanished (1)\n  - t.py::gone" in proctor("report", "--baseline", out, "new.xml").stdout
    found = {kind: [c["name"] for c in cs] for kind, cs in summary(out)["baseline"].items()}
    assert found == {
        "newly_failing": ["t.py::broke", "t.py::added"],
        "fixed": ["t.py::fixed"],
        "newly_skipped": ["t.py::hidden", "u.py::u"],
        "vanished": ["t.py::gone"],
    }
    result = proctor("report", "--out", "o", "--baseline", "absent.xml", "new.xml")
    assert result.returncode == 2 and "cannot use the baseline" in result.stderr
    assert counts(tmp_path / "o/junit.xml")[0] == 7


def test_a_baseline_pairs_platforms_in_any_letter_case_and_names_the_rest(tmp_path, out):
    write(tmp_path / "r.xml", suite([case("t", failure("m"))]))
    proctor("report", "--out=old", "nvidia=r.xml", "metax=r.xml")
    assert proctor("test", "--out=old", "--partition=3/2", "//...").returncode == 2
    result = proctor("report", "--baseline=old", "NVIDIA=r.xml", "ascend=r.xml")
    assert [c["platform"] for c in summary(out)["baseline"]["newly_failing"]] == ["ascend"]
    assert len(summary(out)["warnings"]) == 2
    assert 'the baseline has no platform "ascend"' in result.stdout
    assert 'platform "metax" is not in this run' in result.stdout


def test_skip_debt_is_counted_by_reason_and_date(tmp_path, out):
    def skipped(case_id, reason, **fields):
        return case(case_id, platform_skip("P", "p", reason, **fields), case_id=case_id)

    cases = [
        skipped("a.py::1", "old", until="2026-01-01", trial="passed"),
        skipped("a.py::2", "old", until="2026-01-01", trial="failed"),
        skipped("b.py", "new"),
    ]
    write(tmp_path / "r.xml", step("//a:b", cases, platform="metax"))
    proctor("report", "r.xml")
    markdown = (out / "summary.md").read_text()
    assert "hides 2 cases and 1 whole file or step. Passing by now: 1 of 2 tried." in markdown
    assert "| `2026-01-01` **expired** | 2 cases | 1 of 2 tried |" in markdown
    assert "| `new` | 1 whole file or step | not tried |" in markdown


def test_other_tools_files_can_be_given_platforms(tmp_path, out):
    write(tmp_path / "a/r.xml", suite([case("t")]))
    write(tmp_path / "b/r.xml", suite([case("t", failure("m"))]))
    proctor("report", "nvidia=a", "metax=b")
    platforms = {p["platform"]: p["totals"]["failures"] for p in summary(out)["platforms"]}
    assert platforms == {"metax": 1, "nvidia": 0}
    assert names(out / "junit.xml") == [("pkg.Test", "t"), ("pkg.Test [metax]", "t")]


def test_an_event_log_cannot_be_given_a_platform(tmp_path):
    (tmp_path / "events.json").write_text('{"id":{"started":{}}}\n')
    result = proctor("report", "nvidia=events.json")
    assert result.returncode == 2
    assert "--platform NAME" in result.stderr


def test_the_json_follows_its_schema(tmp_path, out):
    write(tmp_path / "old.xml", suite([case("gone")], platform="rocm"))
    proctor("report", "--baseline", "old.xml", write_fleet(tmp_path / "in", 3, 300))
    found = summary(out)
    jsonschema.validate(found, json.loads((ROOT / "docs/summary.schema.json").read_text()))
    assert all(found[key] for key in ("causes", "skips", "flaky", "slowest", "skip_debt"))
    totals = [found["totals"][key] for key in ("tests", "failures", "errors", "skipped")]
    assert totals == counts(out / "junit.xml")
    assert sum(len(cause["cases"]) for cause in found["causes"]) == totals[1]


@pytest.mark.parametrize(
    "damage",
    [(' errors="0"', ""), ("<testcase ", '<testcase file="a" '), ("<failure", "<x/><failure")],
)
def test_the_schema_check_refuses_what_jenkins_would(tmp_path, out, damage):
    proctor("report", write(tmp_path / "in.xml", suite([case("a", failure("m"))])))
    assert_valid(out / "junit.xml")
    (tmp_path / "bad.xml").write_text((out / "junit.xml").read_text().replace(*damage))
    with pytest.raises(AssertionError, match=r"fails to validate"):
        assert_valid(tmp_path / "bad.xml")
