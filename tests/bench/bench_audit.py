"""`proctor audit` of 1,000,000 cases against 10,000 entries, beside merging the same reports."""

import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from outside_workspace import PROCTOR

STEPS, FUNCTIONS = 2000, 25
PARAMETERS = [
    f"{size}-{kind}" for size in (1, 16, 64, 256, 4096) for kind in ("fp8", "fp16", "bf16", "fp32")
]
SUITE = """<testsuites><testsuite name="{label}">
<properties><property name="label" value="{label}"/>
<property name="platform" value="npu"/><property name="framework" value="pytest"/>
<property name="proctor_format" value="1"/></properties>
{cases}</testsuite></testsuites>"""
TRIAL = """<skipped type="platform-skip" message="Platform npu: Not ported">pattern: {}
reason: Not ported
trial: {}

</skipped>"""


def write_step(folder, index, rng):
    """Writes the report of a run with --run-skipped. Returns five entries, and what they hide."""
    file = f"tests/ops/group{index // 50}/test_op{index}.py"
    names = [f"{file}::test_kernel_{n}" for n in rng.sample(range(FUNCTIONS), 4)]
    # Each entry, its cases, and how likely one of those is to pass.
    entries = [
        (f"{names[0]}[64-bf16]", [f"{names[0]}[64-bf16]"], 0.2),
        (names[1], [f"{names[1]}[{p}]" for p in PARAMETERS], rng.choice([0, 0.8, 1])),
        (f"{names[2]}[*-fp8]", [f"{names[2]}[{p}]" for p in PARAMETERS if "fp8" in p], 0.1),
        (f"{file}::test_removed", [], 0),
    ]
    regex = "re:" + names[3].replace(".", r"\.") + r"\[4096-.*\]"
    largest = [f"{names[3]}[{p}]" for p in PARAMETERS if "4096" in p]
    entries.append((regex if index % 10 == 0 else f"{names[3]}[4096-*]", largest, 0.3))
    trials = {
        case: (pattern, "passed" if rng.random() < chance else "failed")
        for pattern, cases, chance in entries
        for case in cases
    }
    lines = []
    for name in (f"test_kernel_{n}[{p}]" for n in range(FUNCTIONS) for p in PARAMETERS):
        case = f"{file}::{name}"
        lines.append(
            f'<testcase classname="{file[:-3].replace("/", ".")}" name="{name}" time="0.012" '
            f'group="{case}">{TRIAL.format(*trials[case]) if case in trials else ""}</testcase>\n'
        )
    report = SUITE.format(label=f"//qa:op{index}", cases="".join(lines))
    (folder / f"op{index}.xml").write_text(report)
    return [entry[0] for entry in entries], sum(t == "passed" for _, t in trials.values())


def main():
    rng = random.Random(8)
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        for name in ("ci", "reports"):
            (root / name).mkdir()
        steps = [write_step(root / "reports", index, rng) for index in range(STEPS)]
        patterns = "".join(f"      - {p}\n" for entries, _ in steps for p in entries)
        (root / "ci/npu.yaml").write_text(f"skips:\n  - reason: Not ported\n    tests:\n{patterns}")
        commands = {
            "merge": ["report", "--formats=junit", "--out=out", "reports"],
            "audit": ["audit", "--platforms=ci", "--complete", "reports"],
        }
        seconds = {name: [] for name in commands}
        for _ in range(5):
            for name, words in commands.items():
                start = time.perf_counter()
                result = subprocess.run([PROCTOR, *words], cwd=root, capture_output=True)
                seconds[name].append(time.perf_counter() - start)
                assert result.returncode == (name == "audit"), result.stderr
    printed = result.stdout.decode()
    assert f"skips hide {sum(hidden for _, hidden in steps):,} passing cases" in printed
    assert printed.count(": dead: ") == STEPS
    merge, audit = (statistics.median(times) for times in seconds.values())
    print(
        f"audit, 1,000,000 cases against 10,000 entries: {audit:.2f} s, merging {merge:.2f} s, "
        f"ratio {audit / merge:.2f} (target: at most 3); {printed.splitlines()[-1]}"
    )


if __name__ == "__main__":
    main()
