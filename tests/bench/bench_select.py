"""`proctor select` on 5,000 steps and 1,000 changed files, beside its one Bazel query."""

import os
import random
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from outside_workspace import PROCTOR, WORKSPACE

PACKAGES, STEPS_IN_EACH = 250, 20
BUILD = """\
load("@rules_proctor//rules:defs.bzl", "pytest_test")
filegroup(name = "lib", srcs = ["lib.py"] + {libraries}, visibility = ["//visibility:public"])
[pytest_test(
    name = "op%d" % i,
    srcs = ["test_op%d.py" % i],
    data = [":lib"],
    covers = ["src/{package}/op%d/**" % i, "src/kernels/{package}_op%d_*.cu" % i,
              "params.h#Op%d" % i],
) for i in range({steps})]
"""


def write_workspace(root):
    """Returns the changed files, and the steps that they affect."""
    rng = random.Random(7)
    (root / "WORKSPACE").write_text(WORKSPACE)
    for index in range(PACKAGES):
        package = root / f"p{index}"
        package.mkdir()
        libraries = [f"//p{index // 2}:lib"] if index else []
        build = BUILD.format(package=package.name, libraries=libraries, steps=STEPS_IN_EACH)
        (package / "BUILD").write_text(build)
        for name in ["lib.py", *(f"test_op{i}.py" for i in range(STEPS_IN_EACH))]:
            (package / name).touch()
    steps = [divmod(n, STEPS_IN_EACH) for n in rng.sample(range(PACKAGES * STEPS_IN_EACH), 1000)]
    forms = ["p{}/test_op{}.py", "src/p{}/op{}/host/tiling.cc", "src/kernels/p{}_op{}_fp8.cu"]
    changed = [rng.choice(forms).format(*step) for step in steps]
    return changed, {"//p{}:op{}".format(*step) for step in steps}


def main():
    bazel = os.environ["BAZEL"]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        changed, affected = write_workspace(root)
        (root / "changed.txt").write_text("\n".join(changed))
        # Notes when each call of Bazel starts and ends.
        timer, log = root / "timed_bazel", root / "calls.txt"
        note = f"echo $EPOCHREALTIME >>{shlex.quote(str(log))}"
        timer.write_text(f'#!/bin/bash\n{note}\n{shlex.quote(bazel)} "$@" || exit\n{note}\n')
        timer.chmod(0o755)
        command = [PROCTOR, "select", "--changed-files=changed.txt", "//..."]
        environment = {**os.environ, "BAZEL": str(timer), "LC_ALL": "C"}
        queries, extras = [], []
        try:
            for _ in range(6):
                log.write_text("")
                start = time.perf_counter()
                printed = subprocess.check_output(
                    command, cwd=root, env=environment, text=True, stderr=subprocess.DEVNULL
                )
                seconds = time.perf_counter() - start
                stamps = [float(word) for word in log.read_text().split()]
                assert len(stamps) == 2, "it must call Bazel once"
                assert set(printed.split()) == affected
                queries.append(stamps[1] - stamps[0])
                extras.append(seconds - queries[-1])
        finally:
            subprocess.run([bazel, "clean", "--expunge"], cwd=root, capture_output=True)
    query, extra = statistics.median(queries[1:]), statistics.median(extras)
    print(
        f"select, 5,000 steps and 1,000 changed files: one query of {query:.2f} s "
        f"({queries[0]:.1f} s with no server running), and {extra:.2f} s more "
        f"(target: under 1 s); {(query + extra) / query:.2f} times the query alone"
    )


if __name__ == "__main__":
    main()
