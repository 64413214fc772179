"""What `--history` says of a run, and what `proctor history` says of the past."""

import json
import re
import sqlite3
from contextlib import closing

import jsonschema
import pytest
from nightly_reports import Nights, benchmark
from product import ROOT, proctor
from sample_reports import case, failure, platform_skip, write
from simulated_history import Simulation


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def counts(one):
    return one["runs"], one["failures"], one["flaky"], one["failing_since"]


@pytest.mark.parametrize("seed", [1, 2])
def test_every_label_of_a_simulated_month_is_right(nights, seed):
    month = Simulation(seed, runs=30, steps=4, cases_per_step=60, eventful=2)
    labels = 0
    for run in range(month.run_count):
        nights.report("", "--formats=json", month.write_run(run, nights.folder / "run.xml"))
        labels += month.check_report(run, nights.out)
    assert labels > 300
    month.check_listing(proctor("history", nights.file, "--json").stdout)


def test_every_report_has_the_labels_and_the_lost_cases(nights):
    passing = dict.fromkeys(["fresh", "broken", "shaky", "gone", "hidden"], "pass")
    nights.add("c1", passing)
    nights.add("c1", passing | {"shaky": "fail"})
    nights.add("c2", passing | {"broken": "fail"})
    last = nights.write(dict.fromkeys(["fresh", "broken", "shaky"], "fail") | {"hidden": "skip"})
    result = nights.report("c3", last, env={"GITHUB_ACTIONS": "true"})
    assert result.returncode == 1
    assert nights.labels() == {"fresh": "new", "broken": "failing-since", "shaky": "flaky"}
    assert nights.lost() == [["gone"], ["hidden"]]
    schema = json.loads((ROOT / "docs/summary.schema.json").read_text())
    jsonschema.validate(nights.summary(), schema)
    for text in (result.stdout, (nights.out / "summary.md").read_text()):
        assert re.search(r"fresh.*\n?.*\bnew\b", text)
        assert re.search(r"broken.*\n?.*failing since c2 \(2 runs\)", text)
        assert re.search(r"shaky.*\n?.*known flaky: failed 2 of 4 runs \(50%\)", text)
        assert re.search(r"New failures.*\s+- `?fresh.*\n\n", text)
        assert re.search(r"vanished.*\s+- `?gone", text)
        assert re.search(r"now skipped.*\s+- `?hidden", text)
    assert re.search(r"^::error .*History: new", result.stdout, re.M)


def test_neither_a_known_flake_nor_a_lost_case_changes_the_exit_code(nights):
    assert nights.add("c1", {"a": "retry", "b": "pass"}).returncode == 0
    assert nights.add("c2", {"a": "pass"}).returncode == 0
    assert nights.add("c3", {"a": "fail"}).returncode == 1
    assert nights.labels() == {"a": "flaky"}


def test_flaky_takes_one_known_commit_and_one_platform(nights):
    nights.add("c1", nights.step({"a": "pass"}, platform="nvidia"), {"a": "fail", "b": "fail"})
    nights.add("c2", {"a": "pass", "b": "pass"})
    nights.add("", {"a": "pass", "b": "pass"})
    nights.add("", {"a": "fail", "b": "pass"})
    # An old commit is run again, and the platform is spelled in another way.
    nights.add("c1", nights.step({"b": "pass"}, platform="MetaX", partial="true"))
    cases = nights.cases("--platform=METAX")
    assert counts(cases["a"]) == (4, 2, False, None)
    assert counts(cases["b"]) == (5, 1, True, None)
    assert counts(nights.cases("--platform=nvidia")["a"]) == (1, 0, False, None)
    assert "metax, nvidia" in proctor("history", nights.file, "--platform=amd").stderr


def test_an_interrupted_case_and_an_undecided_benchmark_have_no_verdict(nights):
    nights.add("c1", {"a": "pass", "bench": benchmark(1)})
    undecided = benchmark(1.02) + '<skipped type="undecided" message="too noisy"/>'
    nights.add("c1", {"a": '<error type="interrupted" message="SIGTERM"/>', "bench": undecided})
    assert (nights.labels(), nights.lost()) == ({"a": None}, [[], []])
    assert [counts(one) for one in nights.cases().values()] == [(1, 0, False, None)] * 2
    assert [one["ratio"] for one in nights.cases()["bench"]["benchmark"]] == [1, 1.02]


def test_a_run_is_added_once_in_whatever_form_it_comes(nights):
    ours = nights.write({"a": "fail", "b": "retry"})
    repeated = [case("same"), case("same", failure("no")), case("nameless", classname="")]
    undated = write(nights.folder / "undated.xml", f"<testsuite>{''.join(repeated)}</testsuite>")
    nights.report("c1", ours, undated)
    stored, labels = nights.file.read_bytes(), nights.labels()
    merged = (nights.out / "junit.xml").rename(nights.folder / "merged.xml")
    for commit, *inputs in [("c1", undated), ("c2", ours), ("c1", merged), ("c1", undated, ours)]:
        nights.report(commit, *inputs)
        assert nights.file.read_bytes() == stored, inputs
    assert nights.labels() == labels
    assert counts(nights.cases()["pkg.Test::same #2"]) == (1, 1, False, "c1")
    # With no start time, the same results at another commit are another run.
    nights.report("c2", undated)
    assert nights.cases()["pkg.Test::same"]["runs"] == 2


def test_a_cached_pass_is_no_sample_but_ends_a_break(nights):
    passed = nights.step({"a": "pass"}, run_id="first", run_date="2026-06-01T10:00:00Z")
    nights.add("c1", passed)
    nights.add("c2", nights.step({"a": "fail"}, run_id="second"))
    nights.add("c3", passed.replace("first", "third").replace("10:00:00Z", "10:00:02Z"))
    assert counts(nights.cases()["a"]) == (2, 1, False, None)
    nights.add("c4", {"a": "fail"})
    assert nights.labels() == {"a": "new"}


def test_old_reports_are_put_in_order_by_their_dates(nights):
    files = [
        nights.write(nights.step({"a": result}, run_id=commit, commit=commit))
        for commit, result in [("c1", "pass"), ("c2", "fail"), ("c3", "fail"), ("c4", "fail")]
    ]
    nights.report("", files[3])
    nights.report("", files[2], files[0], files[1])
    assert counts(nights.cases()["a"]) == (4, 3, False, "c2")


def test_a_run_that_was_asked_for_less_loses_nothing(nights):
    nights.add("c1", {"a": "pass", "b": "pass"}, nights.foreign({"x": "pass", "y": "pass"}))
    for suite in (
        nights.step({"a": "pass"}, partial="true"),
        nights.step({"b": "pass"}, shard_index=0, shard_count=2),
        nights.step({"c": "pass"}, label="//other:suite"),
        nights.step({"d": "pass"}, platform="nvidia"),
        nights.foreign({"z": "pass"}),
    ):
        nights.add("c2", suite)
        assert nights.lost() == [[], []], suite
    nights.add("c3", {"a": "pass"}, nights.foreign({"x": "pass"}))
    assert nights.lost() == [["b", "pkg.Test::y"], []]


def test_another_tools_shards_and_filtered_runs_leave_no_case_lost(nights):
    def add(commit, names):
        nights.add(commit, nights.foreign(dict.fromkeys(names, "pass")))
        return "".join(name[-1] for name in nights.lost()[0])

    assert [add("c1", "abcde"), add("c1", "a")] == ["", ""]
    # The filtered run hides no later loss.
    assert add("c2", "abcd") == "e"
    add("c3", "ab")
    assert add("c3", "cd") == ""
    assert [add("c4", "cd"), add("c4", "ab")] == ["", ""]
    assert [one["outcome"] for one in nights.cases().values()] == ["passed"] * 4 + ["vanished"]
    assert add("c5", "c") == "d"


def test_a_loss_is_named_by_each_run_of_its_commit_and_then_by_the_listing(nights):
    both = {"ops.py::a": "pass", "norm.py::b": "pass"}
    nights.add("c1", both, nights.step({"old.py::c": "pass"}, label="//qa:old"))
    skipped = {"ops.py::a": "pass", "norm.py": platform_skip("MetaX", "norm.py", "Not ported")}
    for commit, lost in [("c2", [["old.py::c"], ["norm.py::b"]])] * 2 + [("c3", [[], []])]:
        nights.add(commit, skipped)
        assert nights.lost() == lost
    listing = proctor("history", nights.file).stdout
    assert re.search(r"old.py::c .*vanished since c2", listing)
    assert re.search(r"norm.py::b .*skipped since c2", listing)
    nights.add("c4", both)
    assert nights.lost() == [[], []]


def test_a_file_that_imports_again_is_neither_lost_nor_broken(nights):
    nights.add("c1", {"ops.py::a": "pass"})
    nights.add("c2", nights.step({"ops.py": failure("ImportError", tag="error")}, partial="true"))
    assert (nights.labels(), nights.lost()) == ({"ops.py": "new"}, [[], []])
    nights.add("c3", {"ops.py::a": "pass"})
    assert nights.lost() == [[], []]
    assert list(nights.cases()) == ["ops.py::a"]


def test_the_listing_ranks_cases_and_gives_one_cases_past(nights):
    for night in range(8):
        results = {
            "test_often": "retry" if night % 2 else "pass",
            "test_seldom": "retry" if night == 3 else "pass",
            "test_old": failure(f"off by {night}") if night >= 2 else "pass",
            "test_old_not_so": "fail" if night >= 6 else "pass",
            "bench": benchmark(1 + night / 100),
        }
        slower = nights.step({"test_slow": "pass"}, "//qa:slow", seconds=2.5 if night > 4 else 0.5)
        once = nights.step({"test_hiccup": "pass"}, "//qa:once", seconds=9 if night == 7 else 0.5)
        nights.add(f"c{night}", results, slower, once)
    listing = proctor("history", nights.file).stdout
    assert re.findall(r"^(\w.*) \(\d+\)$|^  - (\w+)", listing, re.M) == [
        *(("Flakiest", ""), ("", "test_often"), ("", "test_seldom")),
        *(("Longest broken", ""), ("", "test_old"), ("", "test_old_not_so")),
        *(("Got slower", ""), ("", "test_slow")),
        *(("Benchmarks", ""), ("", "bench")),
    ]
    assert "from 0.50 s to 2.50 s" in listing
    assert "ratio from 1.010 to 1.070" in listing

    past = proctor("history", nights.file, "test_old").stdout
    assert re.search(r"c2 .* to c7 .*, 6 runs: failed in 0.01 s: off by 7", past)
    (old,) = nights.cases("test_old").values()
    assert [one["outcome"] for one in old["past"]] == ["passed"] * 2 + ["failed"] * 6
    assert {one.get("signature") for one in old["past"]} == {None, "off by #"}
    assert nights.cases()["bench"]["benchmark"][3]["high"] == pytest.approx(1.04)
    assert sorted(nights.cases("_s*l")) == ["test_seldom", "test_slow"]
    assert list(nights.cases("//qa:once")) == ["test_hiccup"]
    assert nights.cases("nothing") == {}


def test_names_and_messages_stay_text_in_sql_and_secrets_stay_out(nights):
    name = "t'); DROP TABLE runs; -- %_ \" 測試 ##[error]"
    secret = "hunter2-0f9c41"
    file = nights.write({name: failure(name), f"login[{secret}]": failure(f"sent {secret}")})
    nights.report("c'1", file, env={"API_TOKEN": secret})
    (one,) = nights.cases(name).values()
    assert (one["id"], one["past"][0]["message"], one["failing_since"]) == (name, name, "c'1")
    assert nights.cases("' OR 1=1 --") == {}
    assert "##[" not in proctor("history", nights.file, name).stdout
    assert nights.cases("login")["login[***]"]["past"][0]["message"] == "sent ***"
    assert secret.encode() not in nights.file.read_bytes()
    with closing(sqlite3.connect(nights.file)) as database:
        assert (name,) in database.execute("SELECT name FROM cases").fetchall()
