"""The speed gate's false alarms and catches: simulated, and on an NVIDIA GPU beside a threshold.

Usage: bench_speed_gate.py [SECONDS [PROGRAM]]. SECONDS bounds the GPU's part. PROGRAM is
speed_gate/kernels.cu, built elsewhere; with it, only that part runs.
"""

from __future__ import annotations

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outside_workspace import PROCTOR

HERE = Path(__file__).resolve().parent
COMPARISONS = 20
TARGET_SECONDS = {"short": 7e-6, "long": 300e-6}
Times = dict[str, float]


@dataclass
class Comparison:
    """One call. Each kernel is in it twice: equal in both commands, and 5% slower in one."""

    seconds: float
    verdicts: dict[str, dict[str, Any]]
    pairs: list[tuple[Times, Times]]


def simulate() -> None:
    words = [str(HERE.parents[1] / "dev"), "bazel", "run", "//runner/benchmark:benchmark_test"]
    words += ["--", "--gtest_filter=*InOneOfTwenty"]
    env = {**os.environ, "SIMULATED_STEPS": "5000"}
    output = subprocess.check_output(words, env=env, text=True, stderr=subprocess.DEVNULL)
    print(*(line for line in output.splitlines() if line.startswith("simulated")), sep="\n")


def command(program: str, log: Path, steps: dict[str, int]) -> list[str]:
    return [program, str(log), *(f"{name}={count}" for name, count in steps.items())]


def read_log(log: Path) -> list[Times]:
    lines = log.read_text().splitlines() if log.exists() else []
    return [{entry["name"]: entry["value"] for entry in json.loads(line)} for line in lines]


def probe(program: str, log: Path, steps: list[int]) -> list[float]:
    """The time of each count of steps. All are timed often in each process, in both orders."""
    named = {f"{count}.{i}": count for i, count in enumerate((steps + steps[::-1]) * 2)}
    for _ in range(3):
        subprocess.run(command(program, log, named), check=True)
    times = [(named[name], took) for run in read_log(log) for name, took in run.items()]
    return [statistics.median(took for n, took in times if n == count) for count in steps]


def calibrate(program: str, folder: Path) -> tuple[dict[str, int], dict[str, int]]:
    """Returns the steps of the reference's kernels and the candidate's."""
    reference, candidate = {}, {}
    for kernel, (few, many) in {"short": (1000, 2500), "long": (100_000, 200_000)}.items():
        low, high = probe(program, folder / f"{kernel} range", [few, many])
        usual = 4 * round(
            (few + (many - few) * max(0, TARGET_SECONDS[kernel] - low) / (high - low)) / 4
        )
        # A launch has a fixed cost, so 5% more time takes over 5% more steps.
        low, high = probe(program, folder / f"{kernel} slope", [usual, usual * 5 // 4])
        more = 4 * round(usual / 4 * 0.05 / (high / low - 1) / 4)
        reference.update({f"{kernel} equal": usual, f"{kernel} slower": usual})
        candidate.update({f"{kernel} equal": usual, f"{kernel} slower": usual + more})
    print(f"steps: {reference} against {candidate}", flush=True)
    return reference, candidate


class Trials:
    def __init__(self, program: str, folder: Path, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.program, self.folder = program, folder
        self.steps = calibrate(program, folder)
        self.done: list[Comparison] = []

    def left(self) -> float:
        return self.deadline - time.monotonic()

    def compare(self, index: int, budget: float) -> None:
        budget = min(budget, self.left() - 2)
        if budget < 3:
            return
        logs = [self.folder / f"{role}{index}" for role in ("reference", "candidate")]
        words = [PROCTOR, "benchmark", "--devices=1", f"--budget={budget}", "--json"]
        for option, log, steps in zip(("--reference", "--candidate"), logs, self.steps):
            words += [option, shlex.join(command(self.program, log, steps))]
        env = {**os.environ, "PROCTOR_LEASE_DIR": str(self.folder / f"leases{index}")}
        output = subprocess.run(words, env=env, capture_output=True, text=True)
        answer = json.loads(output.stdout or "{}")
        if not answer.get("benchmarks"):
            raise SystemExit(output.stderr)
        verdicts = {each["name"]: each for each in answer["benchmarks"]}
        pairs = list(zip(*map(read_log, logs)))[1:]
        self.done.append(Comparison(answer["seconds"], verdicts, pairs))
        shown = [f"{n} {v['verdict']} {v['ratio'] - 1:+.1%}" for n, v in verdicts.items()]
        print(f"{index + 1}: {len(pairs)} rounds, {answer['seconds']:.1f} s;", end=" ")
        print("; ".join(shown + answer["warnings"] + answer["errors"]), flush=True)

    def run(self) -> None:
        """One at a time while the rest fits in the time left, and then four side by side."""
        index = 0
        while index < COMPARISONS:
            usual = statistics.mean(each.seconds for each in self.done) if self.done else 0
            if index >= 2 and usual * (COMPARISONS - index) > self.left():
                break
            self.compare(index, 30)
            index += 1
        if index < COMPARISONS:
            print(f"for lack of time, {COMPARISONS - index} run four side by side", flush=True)
            budget = 1.3 * self.left() * 4 / (COMPARISONS - index)
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda i: self.compare(i, budget), range(index, COMPARISONS)))


def summarise(done: list[Comparison]) -> None:
    pairs = [pair for each in done for pair in each.pairs]
    for name in done[0].verdicts:
        verdicts = [each.verdicts[name]["verdict"] for each in done]
        counts = ", ".join(f"{verdicts.count(v)} {v}" for v in ("passed", "slower", "undecided"))
        times = [reference[name] for reference, _ in pairs]
        ratios = [candidate[name] / reference[name] for reference, candidate in pairs]
        usual = statistics.median(times)
        print(
            f"{name}: {usual * 1e6:.1f} µs, varying by {statistics.stdev(times) / usual:.2%};"
            f" slowdown {statistics.median(ratios) - 1:+.2%}; of {len(done)}, {counts};"
            f" a single run is over 2% in {sum(r > 1.02 for r in ratios)} of {len(ratios)}"
        )
    seconds, rounds = [each.seconds for each in done], [len(each.pairs) for each in done]
    print(
        f"time to all four verdicts: median {statistics.median(seconds):.1f} s and"
        f" {statistics.median(rounds)} rounds; at most {max(seconds):.1f} s and {max(rounds)}"
    )


def main(folder: Path, seconds: float, program: str | None) -> None:
    if program is None:
        simulate()
        if not os.path.exists("/dev/nvidiactl"):
            print("speed gate on a GPU: skipped, as it needs an NVIDIA GPU")
            return
        program = str(folder / "kernels")
        source = str(HERE / "speed_gate/kernels.cu")
        subprocess.run(["nvcc", "-arch=native", "-O2", source, "-o", program], check=True)
    # A context with one queue is made sooner.
    os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"
    trials = Trials(os.path.abspath(program), folder, seconds)
    trials.run()
    summarise(trials.done)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        limit = float(sys.argv[1]) if sys.argv[1:] else 900
        main(Path(scratch), limit, sys.argv[2] if sys.argv[2:] else None)
