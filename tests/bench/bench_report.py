"""Times `proctor report` beside `cat` and junitparser, and report.html in Chromium.

usage: ./dev bench report [merge] [scale] [page]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/e2e"))

from sample_reports import case, failure, suite, write, write_fleet  # noqa: E402

PROCTOR = ROOT / "dist/rules_proctor/bin/proctor"
MAKE_JUNIT = ROOT.parent / "shared/tools/make-junit"
FILES, CASES, ROUNDS = 2000, 500, 9


def make_input(folder):
    if MAKE_JUNIT.exists():
        words = [MAKE_JUNIT, folder, "--files", str(FILES), "--cases", str(CASES)]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        return
    print("../shared/tools/make-junit is not here, so the input is a plainer one of the same count")
    for file in range(FILES):
        results = [failure(f"assert {i}", "frame\n" * 330) * (i % 50 == 0) for i in range(CASES)]
        cases = [case(f"{'test_' * 20}{i}", r, f"tests.m{file}") for i, r in enumerate(results)]
        write(folder / f"{file:05}.xml", suite(cases))


def measure(words, output, cwd=None, stdout=os.devnull):
    """Seconds and peak MiB. `output` is removed first, outside the timing."""
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    with open(stdout, "wb") as sink:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=sink, cwd=cwd)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    # The input has failed cases, so 1 is the right answer.
    if os.waitstatus_to_exitcode(status) not in (0, 1) or not any(output.iterdir()):
        sys.exit(f"{words[0]} failed")
    return seconds, usage.ru_maxrss / 1024


def report(work, *words):
    return measure([PROCTOR, "report", "--out", work / "out", *words], work / "out")


def concatenate(work, folder):
    out = work / "out"
    return measure(["cat", *sorted(os.listdir(folder))], out, folder, out / "all.xml")


def medians(runs):
    return [statistics.median(column) for column in zip(*runs)]


def show(name, figures, remark=""):
    print(f"{name:34} {figures[0]:7.3f} s {figures[1]:6.0f} MiB  {remark}", flush=True)


def merge(work):
    folder, out = work / "in", work / "out"
    names = sorted(os.listdir(folder))
    cats, ours = [], []
    for _ in range(ROUNDS):
        cats.append(concatenate(work, folder))
        ours.append(report(work, "--formats", "junit", folder))
    cat, our = medians(cats), medians(ours)
    huge = (out / "junit.xml").rename(work / "huge.xml")
    show("cat into a file", cat)
    show("proctor report --formats junit", our, f"{our[0] / cat[0]:.2f}x the time of cat")
    peer = measure([sys.executable, "-m", "junitparser", "merge", *names, out / "m"], out, folder)
    show("junitparser merge", peer, f"proctor is {peer[0] / our[0]:.0f}x faster")
    show("all formats", medians(report(work, folder) for _ in range(3)))
    one_file = medians(report(work, "--formats", "junit", huge) for _ in range(3))
    show(f"one file of {huge.stat().st_size / 1e6:.0f} MB", one_file)


def scale(work):
    larger = work / "larger"
    larger.mkdir()
    for path in (work / "in").iterdir():
        xml = path.read_bytes()
        for copy in range(10):
            (larger / f"{copy}{path.name}").write_bytes(xml.replace(b'"tests.', b'"test%d.' % copy))
    os.sync()
    # cat shows how much of the growth is the kernel's.
    tools = {
        "proctor": lambda w, folder: report(w, "--formats", "junit", folder),
        "cat": concatenate,
    }
    # In turns, since whoever comes first pays for a virtual machine's first touch of its memory.
    runs = {(name, folder): [] for name in tools for folder in (work / "in", larger)}
    for name, folder in list(runs) * ROUNDS:
        runs[name, folder].append(tools[name](work, folder))
    for name in tools:
        once, tenfold = medians(runs[name, work / "in"]), medians(runs[name, larger])
        show(f"{name}, the input once", once)
        show(f"{name}, ten times the input", tenfold, f"{tenfold[0] / once[0]:.1f}x the time")
    shutil.rmtree(larger)


FILTER_AND_PAINT = """async (address) => {
  const start = performance.now();
  choose(address);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
FILTERS = [
    {"view": "cases"},
    {"q": "t"},
    {"q": "test_forward bf16"},
    {"q": "py::test_back"},
    {"q": "", "differs": 1},
    {"differs": 0, "outcome": "failed"},
    {"outcome": "", "sort": "slowest"},
]


def page(work):
    from browser import chromium, report_page

    report(work, write_fleet(work / "fleet", 200, 500))
    path = work / "out/report.html"
    with chromium() as browser, report_page(browser, path) as tab:
        opened = tab.evaluate("performance.now()")
        slowest = max(tab.evaluate(FILTER_AND_PAINT, address) for address in FILTERS)
    print(
        f"100,000 cases on 4 platforms: the page has {path.stat().st_size / 1e6:.1f} MB, "
        f"opens in {opened:.0f} ms, and the slowest filter takes {slowest:.0f} ms"
    )


if __name__ == "__main__":
    parts = {"merge": merge, "scale": scale, "page": page}
    # A child's peak memory starts at its parent's, so the part that loads a browser comes last.
    chosen = [parts[name] for name in sorted(sys.argv[1:] or parts, key=list(parts).index)]
    with tempfile.TemporaryDirectory() as temporary:
        if chosen != [page]:
            make_input(Path(temporary, "in"))
            os.sync()
        for part in chosen:
            part(Path(temporary))
