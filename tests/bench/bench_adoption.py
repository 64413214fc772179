"""What `requirements` adds to a step, and a CTest step beside bare CTest.

usage: bench_adoption.py [BUILD [CTEST_FLAG...]]. With no CMake build, it makes 300 tests of 30 ms.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from outside_workspace import PROCTOR

RUN = [PROCTOR, "run", "--formats=junit"]


def medians(commands, rounds, folder):
    """Seconds for each command. They take turns, after a round that does not count."""
    seconds = [[] for _ in commands]
    env = os.environ | {"PROCTOR_CACHE": str(folder / "cache")}
    for _ in range(rounds + 1):
        for command, taken in zip(commands, seconds, strict=True):
            began = time.perf_counter()
            subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken[1:]) for taken in seconds]


def time_requirements(folder):
    step = ["--", sys.executable, "-c", ""]
    commands = [[*RUN, *step], [*RUN, "--requirements=pytest==8.2.1", *step]]
    without, with_them = medians(commands, 30, folder)
    print(f"requirements that are installed already add {(with_them - without) * 1000:.0f} ms")


def time_ctest(folder, words):
    if not words:
        tests = "".join(f"add_test(t{number} sleep 0.03)\n" for number in range(300))
        (folder / "CTestTestfile.cmake").write_text(tests)
    ctest = ["ctest", "--test-dir", Path(words[0] if words else folder).absolute(), *words[1:]]
    bare, ours = medians([ctest, [*RUN, "--", *ctest]], 5, folder)
    print(f"ctest {bare:.2f} s, as a step {ours:.2f} s: {ours / bare:.3f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        time_requirements(Path(name))
        time_ctest(Path(name), sys.argv[1:])
