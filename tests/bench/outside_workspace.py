"""The release, and a workspace outside the checkout that uses it."""

from __future__ import annotations

import subprocess
import time
from pathlib import Path

DIST = Path(__file__).resolve().parents[2] / "dist/rules_proctor"
PROCTOR = str(DIST / "bin/proctor")
WORKSPACE = f"""\
local_repository(name = "rules_proctor", path = "{DIST}")
load("@rules_proctor//rules:repositories.bzl", "proctor_repositories")
proctor_repositories()
"""


def timed(*words: str, cwd: Path | None = None, env: dict[str, str] | None = None) -> float:
    start = time.perf_counter()
    result = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{words[0]} failed:\n{result.stdout}{result.stderr}")
    return time.perf_counter() - start


def write_workspace(folder: Path, platform: str, steps: str) -> list[str]:
    """Selects the platform and turns the cache off. Returns the flags that suit the pool."""
    folder.mkdir(exist_ok=True)
    (folder / "WORKSPACE").write_text(WORKSPACE)
    (folder / "pool.yaml").write_text(platform)
    (folder / ".bazelrc").write_text(
        "build --@rules_proctor//configs:platforms=//:platforms\n"
        "build --@rules_proctor//configs:platform=pool\n"
        "test --nocache_test_results\n"
    )
    (folder / "BUILD").write_text(
        'load("@rules_proctor//rules:defs.bzl", "command_test", "pytest_test")\n'
        'filegroup(name = "platforms", srcs = ["pool.yaml"],\n'
        '          visibility = ["//visibility:public"])\n'
        'command_test(name = "warm_up", command = ["true"], tags = ["manual"])\n' + steps
    )
    advice = subprocess.check_output(
        [PROCTOR, "devices", "--platform=pool", f"--platforms={folder}"], text=True
    )
    return [line.split()[1] for line in advice.splitlines() if line.startswith("test ")]
