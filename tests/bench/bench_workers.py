"""Workers on CPU: a real suite beside `pytest -n 2`, and naps beside their lower bound."""

from __future__ import annotations

import os
import random
import statistics
import sys
import tempfile
from pathlib import Path

from outside_workspace import PROCTOR, timed

PYTEST = [sys.executable, "-m", "pytest", "-q"]
NETWORKX = ["networkx/classes", "networkx/generators", "networkx/algorithms/tree"]
ROUNDS = 3


def real_suite(folder: Path, env: dict[str, str]) -> None:
    timed(sys.executable, "-m", "pip", "install", "--no-deps", "-t", str(folder), "networkx==3.6.1")
    timed(*PYTEST, "--collect-only", *NETWORKX, cwd=folder, env=env)
    contenders = {
        "pytest -n 2": [*PYTEST, "-p", "xdist.plugin", "-n", "2", "--junitxml=junit.xml"],
        "workers = 2": [PROCTOR, "run", "--workers=2", "--", *PYTEST],
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, words in contenders.items():
            times[name].append(timed(*words, *NETWORKX, cwd=folder, env=env))
    for name, each in times.items():
        ratio = statistics.median(each) / statistics.median(times["pytest -n 2"])
        listed = ", ".join(f"{seconds:.1f}" for seconds in each)
        print(f"networkx, {name}: {listed} s; {ratio:.2f}x the time of pytest -n 2")


def sleeping_cases(folder: Path, env: dict[str, str]) -> None:
    generator = random.Random(1)
    naps = [round(min(8, 0.25 * generator.paretovariate(0.9)), 2) for _ in range(96)]
    (folder / "test_naps.py").write_text(
        f"import pytest, time\n@pytest.mark.parametrize('i, nap', enumerate({naps}))\n"
        "def test_nap(i, nap): time.sleep(nap)\n"
    )
    bound = max(sum(naps) / 8, *naps)
    ours = [PROCTOR, "run", "--workers=8", "--", *PYTEST]
    for name, words in [
        ("pytest -n 8", [*PYTEST, "-p", "xdist.plugin", "-n", "8"]),
        ("workers = 8, first run", ours),
        ("workers = 8, second run", ours),
    ]:
        seconds = timed(*words, "test_naps.py", cwd=folder, env=env)
        print(
            f"96 naps, {name}: {seconds:.1f} s; {seconds / bound:.2f}x the bound of {bound:.1f} s"
        )


def main() -> None:
    for measure in (real_suite, sleeping_cases):
        with tempfile.TemporaryDirectory() as folder:
            own = {"PROCTOR_CACHE": f"{folder}/.cache", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            measure(Path(folder), {**os.environ, **own})


if __name__ == "__main__":
    main()
