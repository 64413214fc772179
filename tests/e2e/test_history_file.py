"""The history's file under writers at once, kills, a full disk and damage."""

import json
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from nightly_reports import Nights, listed_cases
from product import PROCTOR, ROOT, environment, proctor

MANY = {f"test_{n}": "pass" for n in range(2000)}


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def sql(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement).fetchall()


def start_writer(nights, name, **options):
    results = {f"{name}_{n}": "pass" for n in range(500)} | {"shared": "pass"}
    words = ["report", "--formats=json", "--history", nights.file, "--out", nights.folder / name]
    return subprocess.Popen(
        [PROCTOR, *words, nights.write(results)],
        env=environment(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        **options,
    )


def writers_in(file):
    """Fails if a run is there in part."""
    cases = listed_cases(file)
    names = {name.rpartition("_")[0] for name in cases} - {""}
    assert len(cases) == 500 * len(names) + 1
    assert cases["shared"]["runs"] == len(names)
    assert sql(file, "PRAGMA integrity_check") == [("ok",)]
    return names


def test_twenty_writers_at_once_lose_no_finished_run_though_some_are_killed(nights):
    writers = {f"w{n}": start_writer(nights, f"w{n}") for n in range(20)}
    rng = random.Random(1)
    for name in rng.sample(sorted(writers), 7):
        time.sleep(rng.random() / 20)
        writers[name].kill()
    errors = {name: writer.communicate()[1] for name, writer in writers.items()}
    assert {writer.returncode for writer in writers.values()} <= {0, -signal.SIGKILL}, errors
    finished = {name for name, writer in writers.items() if writer.returncode == 0}
    assert len(finished) >= 13
    assert writers_in(nights.file) >= finished


@pytest.mark.parametrize("is_killed", [True, False], ids=["killed", "full"])
def test_a_write_that_stops_half_way_is_undone(nights, is_killed):
    """A limit on file sizes stops the commit once it has changed pages, by signal or error."""
    for name in "abc":
        start_writer(nights, name).communicate()
    before = nights.file.read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 4096,) * 2)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)

    writer = start_writer(nights, "d", preexec_fn=limit)
    error = writer.communicate()[1].decode()
    if is_killed:
        assert writer.returncode == -signal.SIGXFSZ
        assert nights.file.read_bytes() != before
    else:
        assert (writer.returncode, "cannot use the history" in error) == (2, True), error
        assert json.loads((nights.folder / "d/summary.json").read_text())["ok"]
    assert writers_in(nights.file) == {"a", "b", "c"}
    assert nights.file.read_bytes() == before
    start_writer(nights, "d").communicate()
    assert writers_in(nights.file) == {"a", "b", "c", "d"}


def anothers_database(file):
    file.unlink()
    sql(file, "PRAGMA journal_mode = WAL")
    sql(file, "CREATE TABLE runs(id)")


def overwrite(file, start, new):
    old = file.read_bytes()
    file.write_bytes(old[:start] + new + old[start + len(new) :])


def change_one_time(file):
    ((times,),) = sql(file, "SELECT bytes FROM arrays WHERE run = 1 AND name = 'times'")
    overwrite(file, file.read_bytes().index(times[:200]) + 100, b"\x07")


def change_text(file, old, new):
    file.write_bytes(file.read_bytes().replace(old, new))


SPOILERS = {
    "text": (lambda file: file.write_text("<testsuites/>\n"), "is no history"),
    "one byte": (lambda file: file.write_text("\n"), "is no history"),
    "another's": (anothers_database, "is no history"),
    "newer": (lambda file: sql(file, "PRAGMA user_version = 2"), "upgrade proctor"),
    "cut off": (lambda file: file.write_bytes(file.read_bytes()[:30000]), "is damaged"),
    "a page": (lambda file: overwrite(file, 4096 * 10, b"\xff" * 4096), "is damaged"),
    "one time": (change_one_time, "is damaged"),
    "one name": (lambda file: change_text(file, b"test_1234", b"test_123x"), "is damaged"),
    "a commit": (lambda file: change_text(file, b"metaxc1", b"metaxc7"), "is damaged"),
    "a run": (lambda file: sql(file, "DELETE FROM runs"), "is damaged"),
    "a table": (lambda file: sql(file, "DROP TABLE cases"), "is damaged"),
    "a row": (lambda file: sql(file, "DELETE FROM cases WHERE number = 7"), "is damaged"),
}


@pytest.mark.parametrize("kind", SPOILERS)
def test_a_file_that_cannot_be_used_is_untouched_and_the_reports_are_written(nights, kind):
    spoil, words = SPOILERS[kind]
    nights.add("c1", MANY)
    spoil(nights.file)
    before = nights.file.read_bytes()
    shutil.rmtree(nights.out)
    added = nights.report("c2", nights.write({"a": "fail"}))
    for result in (added, proctor("history", nights.file)):
        assert result.returncode == 2
        assert str(nights.file) in result.stderr and words in result.stderr
    assert nights.file.read_bytes() == before
    assert [path.name for path in nights.folder.glob("history*")] == ["history.db"]
    assert words in nights.summary()["warnings"][0]
    assert (nights.out / "junit.xml").exists() and (nights.out / "report.html").exists()


def test_only_a_run_creates_the_file_and_an_empty_one_is_new(nights):
    assert "does not exist" in proctor("history", nights.file).stderr
    assert "is no file" in proctor("history", nights.folder).stderr
    assert not nights.file.exists()
    nights.file.touch()
    assert nights.cases() == {}
    for name in (nights.file, "new/folder/h.db", ":memory:", "file:h?mode=memory"):
        nights.report("c1", "--history", name, nights.write({"a": "pass"}))
        assert list(listed_cases(nights.folder / name)) == ["a"]


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/e2e/stored_histories").glob("*.db")))
def test_a_stored_history_opens_whole_and_takes_more_runs(nights, stored):
    """A new format adds a sample; none of them ever changes."""
    shutil.copy(stored, nights.file)
    for name, old in json.loads(stored.with_suffix(".json").read_text()).items():
        assert nights.cases(name)[name].items() >= old.items()
    # The last run that it holds is still recognised.
    nights.report("", stored.with_suffix(".xml"))
    assert nights.file.read_bytes() == stored.read_bytes()
    nights.count = 60
    nights.add("c9", {"broken": "fail", "shaky": "fail"})
    assert nights.labels() == {"broken": "failing-since", "shaky": "flaky"}
    assert nights.lost() == [["bench", "steady"], []]
