"""2,000 steps under a platform, beside 2,000 of Bazel's `sh_test`s: analysis, and a cached run."""

from __future__ import annotations

import os
import statistics
import tempfile
from pathlib import Path

from outside_workspace import PROCTOR, timed, write_workspace

PACKAGES, IN_EACH, ROUNDS = 100, 20, 5
BUILD_FILES = {
    "steps": 'load("@rules_proctor//rules:defs.bzl", "command_test")\n'
    '[command_test(name = "t%d" % i, command = ["$(rootpath t.sh)"], data = ["t.sh"])'
    f" for i in range({IN_EACH})]\n",
    "bare": f'[sh_test(name = "t%d" % i, srcs = ["t.sh"]) for i in range({IN_EACH})]\n',
}
NO_PATH_CONVERSION = "--nobuild_event_json_file_path_conversion"
PLATFORM = "skips:\n  - reason: Not ported\n    tests: [//p0/...]\n"


def write(folder: Path, build_file: str) -> None:
    write_workspace(folder, "vendor: none\n" + PLATFORM, "")
    with open(folder / ".bazelrc", "a") as settings:
        settings.write("test --cache_test_results\n")
    for index in range(PACKAGES):
        package = folder / f"p{index}"
        package.mkdir()
        (package / "BUILD").write_text(build_file)
        (package / "t.sh").write_text("#!/bin/sh\n")
        (package / "t.sh").chmod(0o755)


def main() -> None:
    bazel = os.environ["BAZEL"]
    test = {"steps": [PROCTOR, "test", "//..."], "bare": [bazel, "test", "//..."]}
    times: dict[str, dict[str, list[float]]] = {}

    def measure(work: str, name: str, *words: str) -> None:
        seconds = timed(*words, cwd=folders[name])
        times.setdefault(work, {}).setdefault(name, []).append(seconds)

    with tempfile.TemporaryDirectory() as top:
        folders = {name: Path(top, name) for name in BUILD_FILES}
        for name, folder in folders.items():
            write(folder, BUILD_FILES[name])
        try:
            for turn in range(1 + ROUNDS):
                for name, folder in folders.items():
                    work = "analysis" if turn else "analysis on a new server"
                    measure(work, name, bazel, "build", "--nobuild", "//...")
                    timed(bazel, "clean", cwd=folder)
            for work in ["first run"] + ["fully cached"] * ROUNDS:
                for name in folders:
                    measure(work, name, *test[name])
            # These two show what the event log and the host key add.
            log = [f"--build_event_json_file={top}/log", NO_PATH_CONVERSION]
            logged = {"steps": [], "bare": log}
            for name in list(folders) * ROUNDS:
                measure("cached, both with a log", name, *test[name], *logged[name])
            for name in list(folders) * ROUNDS:
                measure("one cached step", name, bazel, "test", "//p1:t0")
        finally:
            for folder in folders.values():
                timed(bazel, "clean", "--expunge", cwd=folder)
    for work, runs in times.items():
        ours, bare = (statistics.median(runs[name]) for name in ("steps", "bare"))
        print(f"{work:26}{ours:7.2f} s   bare {bare:6.2f} s{ours / bare:6.2f} x")


if __name__ == "__main__":
    main()
