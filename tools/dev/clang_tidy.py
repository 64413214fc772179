"""Runs clang-tidy over all C++ files, or over those in the folders given.

Nearly all its time goes to library headers, so the files of a folder are checked as one unit.
Private names must therefore differ within a folder.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMPILER_FLAGS = [
    "-std=c++20",
    "-I.",
    "-Icc",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
]


def units(folders: list[str]) -> list[list[Path]]:
    patterns = [f"{folder}/*.cc" for folder in folders] or ["*.cc"]
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *patterns]
    grouped = defaultdict(list)
    for name in subprocess.check_output(listing, text=True).splitlines():
        path = Path(name)
        stands_alone = "\nint main(" in path.read_text()
        grouped[path if stands_alone else path.parent].append(path)
    return sorted(grouped.values(), key=len, reverse=True)


def check(sources: list[Path]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as unit:
        unit.writelines(f'#include "{source}"\n' for source in sources)
        unit.flush()
        command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit.name]
        result = subprocess.run([*command, "--", *COMPILER_FLAGS], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(0 if all(list(pool.map(check, units(sys.argv[1:])))) else 1)
