"""Real GPU suites with `workers = "auto"`, beside plain pytest and pytest-xdist.

Needs an NVIDIA GPU, and in python3: pytest-xdist, and torch, Triton and transformers for
Liger-Kernel, or CuPy 14.2.0 for its own tests. The suites come from their source packages on PyPI.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import tarfile
import tempfile
import time
import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from outside_workspace import PROCTOR

LIGER_FILES = """cross_entropy embedding fused_add_rms_norm geglu group_norm jsd kl_div layer_norm
llama4_rope poly_norm qwen2vl_mrope relu_squared rms_norm rope softmax sparsemax tvd
modulated_rms_norm"""
CUPY_FILES = """logic:content logic:truth manipulation:dims manipulation:rearrange
manipulation:shape manipulation:split manipulation:tiling manipulation:transpose sorting:count"""
CONTENDERS = ["xdist-cold", "xdist", "plain", "run-cold", "run", "run", "run", "test-cold", "test"]


class Suite(NamedTuple):
    package: str
    version: str
    needs: str
    imported_by_cases: str
    support: list[str]
    tests: list[str]
    flags: list[str]


SUITES = {
    "liger": Suite(
        "liger_kernel",
        "0.8.7",
        "torch, triton, transformers; torch.ones(8).cuda()",
        "torch._inductor.compile_fx, torch._inductor.codegen.triton",
        ["pyproject.toml", "src", "test/__init__.py", "test/conftest.py", "test/utils.py"],
        [f"test/transformers/test_{name}.py" for name in LIGER_FILES.split()],
        ["-k", "not dtensor", "-o", "addopts="],
    ),
    "cupy": Suite(
        "cupy",
        "14.2.0",
        "cupy; cupy.zeros(8)",
        "cupy.testing",
        ["pyproject.toml", "tests/conftest.py"],
        [f"tests/cupy_tests/{name.replace(':', '_tests/test_')}.py" for name in CUPY_FILES.split()],
        ["-m", "not slow and not multi_gpu"],
    ),
}


def unpack(suite: Suite, sources: Path, project: Path) -> None:
    name = f"{suite.package}-{suite.version}"
    if not (sources / f"{name}.tar.gz").exists():
        download = ["python3", "-m", "pip", "download", "-q", "--no-deps", "--no-binary"]
        pinned = f"{suite.package}=={suite.version}"
        subprocess.run([*download, suite.package, "-d", str(sources), pinned], check=True)
    wanted = tuple(f"{name}/{path}/" for path in suite.support + suite.tests)
    with tarfile.open(sources / f"{name}.tar.gz") as archive:
        members = [member for member in archive if f"{member.name}/".startswith(wanted)]
        archive.extractall(project.parent, members, filter="data")
    (project.parent / name).rename(project)


def outcomes(report: Path) -> dict[tuple[str, str], str]:
    return {
        (case.get("classname", ""), case.get("name", "")): next(
            (child.tag for child in case if child.tag in ("failure", "error", "skipped")), "passed"
        )
        for case in ET.parse(report).iter("testcase")
    }


class Contest:
    def __init__(self, suite: Suite, folder: Path) -> None:
        self.suite, self.project, self.cache = suite, folder / "project", folder / "cache"
        self.report = folder / "out/junit.xml"
        self.has_workspace = False
        # A step would choose the same.
        caches = {"TRITON_CACHE_DIR": "triton", "CUPY_CACHE_DIR": "cupy", "CUDA_CACHE_PATH": "cuda"}
        caches["TORCHINDUCTOR_CACHE_DIR"] = "inductor"
        self.variables = {name: str(self.cache / inner) for name, inner in caches.items()}

    def call(self, *words: str, own_caches: bool = False) -> subprocess.CompletedProcess[str]:
        variables = {"PROCTOR_CACHE": str(self.cache)} if own_caches else self.variables
        # All find their bytecode compiled, even where the interpreter's folders are read-only.
        bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{self.project}.pyc"}
        env = {**os.environ, **bytecode, **variables}
        return subprocess.run(words, cwd=self.project, env=env, capture_output=True, text=True)

    def words(self, tool: str) -> list[str]:
        pytest = ["python3", "-m", "pytest", "-q", *self.suite.flags, *self.suite.tests]
        out = f"--out={self.report.parent}"
        if tool == "run":
            return [PROCTOR, "run", out, "--workers=auto", "--", *pytest]
        if tool == "test":
            flags = [f"--test_arg={flag}" for flag in self.suite.flags]
            flags.append("--test_env=PYTHONPYCACHEPREFIX")
            return [PROCTOR, "test", out, "//...", "--", "--nocache_test_results", *flags]
        workers = ["-n", str(len(os.sched_getaffinity(0)))] if tool == "xdist" else []
        return [*pytest, f"--junitxml={self.report}", *workers]

    def run(self, contender: str) -> tuple[float, dict[tuple[str, str], str]]:
        tool, _, cold = contender.partition("-")
        if tool == "test" and not self.has_workspace:
            self.has_workspace = True
            self.call(PROCTOR, "init").check_returncode()
            self.call(os.environ["BAZEL"], "build", "//...").check_returncode()
        shutil.rmtree(self.report.parent, ignore_errors=True)
        if cold:
            shutil.rmtree(self.cache, ignore_errors=True)
        self.cache.mkdir(exist_ok=True)
        start = time.perf_counter()
        result = self.call(*self.words(tool), own_caches=tool in ("run", "test"))
        seconds = time.perf_counter() - start
        if not self.report.exists():
            raise SystemExit(f"{contender} wrote no report:\n{result.stdout}{result.stderr}")
        return seconds, outcomes(self.report)


def compare(name: str, contenders: list[str], sources: Path, keep: Path | None) -> None:
    suite = SUITES[name]
    if subprocess.run(
        ["python3", "-c", f"import xdist, {suite.needs}"], capture_output=True
    ).returncode:
        print(f"real_suite: {name} is skipped, because python3 lacks its packages or a GPU")
        return
    # Not in /tmp, which Bazel's sandbox hides.
    with tempfile.TemporaryDirectory(dir=Path.home()) as folder:
        contest = Contest(suite, Path(folder))
        unpack(suite, sources, contest.project)
        # So that no contender pays for compiling Python, or for reading it from the disk.
        contest.call(*contest.words("plain"), "--collect-only")
        contest.call("python3", "-c", f"import {suite.imported_by_cases}")
        runs = []
        try:
            for number, contender in enumerate(contenders):
                seconds, cases = contest.run(contender)
                runs.append((contender, seconds, cases))
                tally = dict(Counter(cases.values()))
                print(f"{name}: {contender} took {seconds:.1f} s, {tally}", flush=True)
                if keep:
                    shutil.copytree(contest.report.parent, keep / f"{name}-{number}-{contender}")
        finally:
            if contest.has_workspace:
                contest.call(os.environ["BAZEL"], "clean", "--expunge")
    times = {contender: seconds for contender, seconds, _ in runs}
    truth = next((cases for contender, _, cases in runs if contender == "plain"), {})
    for contender, seconds, cases in runs:
        peers = ["xdist-cold"] if contender.endswith("-cold") else ["xdist", "plain"]
        ratios = [f"{times[peer] / seconds:.2f}x {peer}" for peer in peers if peer in times]
        red = sum(outcome in ("failure", "error") for outcome in cases.values())
        unlike = len({case for case, _ in cases.items() ^ truth.items()}) if truth else "?"
        counts = f"{len(cases)} cases, {red} red, {unlike} unlike plain pytest"
        print(f"{contender:11}{seconds:6.1f} s  {counts}  {', '.join(ratios)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--sources", type=Path, help="a folder that has the source packages")
    parser.add_argument("--keep", type=Path, help="a folder for each run's reports")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as downloads:
        for name in options.suites:
            compare(name, options.contenders, options.sources or Path(downloads), options.keep)


if __name__ == "__main__":
    main()
