"""A simulated year in the history: checks every label, and times adding a run and asking.

usage: ./dev bench history [RUNS]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/e2e"))

from simulated_history import Simulation  # noqa: E402

PROCTOR = ROOT / "dist/rules_proctor/bin/proctor"
STEPS, CASES_PER_STEP, ROUNDS = 200, 500, 5


def timed(*words):
    """The seconds on the clock and on the CPU."""
    start = time.perf_counter()
    child = subprocess.Popen([PROCTOR, *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    # A run with failures exits 1.
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"proctor {words[0]} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def show(name, timings):
    """Returns the median on the clock."""
    clock, cpu = (statistics.median(column) for column in zip(*timings))
    print(f"{name}: {clock:.2f} s, and {cpu:.2f} s of CPU")
    return clock


def main(work, runs):
    year = Simulation(1, runs, STEPS, CASES_PER_STEP, eventful=100)
    history, out, report = work / "history.db", work / "out", work / "run.xml"
    labels, added, plain = 0, [], []
    for run in range(runs):
        year.write_run(run, report)
        # The last runs meet the largest file, so they write every report and are the ones timed.
        is_timed = run >= runs - ROUNDS
        formats = [] if is_timed else ["--formats=json"]
        seconds = timed("report", "--history", history, "--out", out, *formats, report)
        labels += year.check_report(run, out)
        if is_timed:
            added.append(seconds)
            plain.append(timed("report", "--out", work / "plain", report))
    year.check_listing(subprocess.check_output([PROCTOR, "history", history, "--json"]))

    print(f"{runs} runs of {STEPS * CASES_PER_STEP:,} cases: all {labels:,} labels are right")
    print(f"the file has {history.stat().st_size / 1e6:.0f} MB")
    ratio = show("proctor report --history", added) / show("proctor report", plain)
    print(f"the history makes a report take {ratio:.1f}x the time")
    one_case = year.ids[min(year.stories)]
    queries = {"the lists": [], "every case": ["--json"], "one case's past": [one_case]}
    for name, words in queries.items():
        show(f"proctor history, {name}", [timed("history", history, *words) for _ in range(ROUNDS)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 365)
