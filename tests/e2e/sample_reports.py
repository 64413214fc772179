"""JUnit files for the tests and the benchmark of `proctor report`."""

import random
from xml.sax.saxutils import escape, quoteattr

PLATFORMS = ["ascend", "metax", "nvidia", "rocm"]
WORDS = ["gemm", "attention", "softmax", "layernorm", "rmsnorm", "rope", "embedding", "dropout"]
TYPES = ["fp32", "bf16", "fp16", "fp8_e4m3"]


def case(name, inner="", classname="pkg.Test", seconds=0.01, case_id=None):
    group = f" group={quoteattr(case_id)}" if case_id else ""
    names = f"classname={quoteattr(classname)} name={quoteattr(name)}"
    return f'<testcase {names} time="{seconds:.3f}"{group}>{inner}</testcase>'


def failure(message, text="", tag="failure"):
    return f"<{tag} message={quoteattr(message)}>{escape(text)}</{tag}>"


def platform_skip(title, pattern, reason, **fields):
    lines = {"pattern": pattern, "reason": reason, **fields}
    text = "".join(f"{key}: {value}\n" for key, value in lines.items()) + "\n"
    message = quoteattr(f"Platform {title}: {reason}")
    return f'<skipped type="platform-skip" message={message}>{escape(text)}</skipped>'


def suite(cases, name="suite", started=0, seconds=1, **facts):
    """With facts, a suite as the step runner writes it."""
    properties = "".join(
        f'<property name="{key}" value={quoteattr(str(value))}/>'
        for key, value in ({**facts, "proctor_format": 1} if facts else {}).items()
    )
    timestamp = f"2026-06-01T10:{started // 60:02}:{started % 60:02}"
    return (
        f'<testsuite name={quoteattr(name)} timestamp="{timestamp}" time="{seconds}" hostname="ci">'
        f"<properties>{properties}</properties>{''.join(cases)}</testsuite>"
    )


def step(label, cases, **facts):
    repeat = {"repeat": f"bazel test {label}", "repeat_filter": "--test_filter="}
    return suite(cases, name=label, label=label, framework="pytest", **repeat, **facts)


def write(path, *suites):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<testsuites>{''.join(suites)}</testsuites>", encoding="utf-8")
    return path


def _traceback(file, rng, message):
    frames = "".join(
        f"ops/{rng.choice(WORDS)}.py:{rng.randrange(900)}: in {rng.choice(WORDS)}_forward\n"
        f"    out = launch(x, stream=0x{rng.getrandbits(40):x}, block={rng.randrange(1024)})\n"
        for _ in range(20)
    )
    return f"{file}:{rng.randrange(20, 400)}: in test\n{frames}E   {message}"


def _result(platform, file, name, rng):
    if platform == "ascend" and "fp8" in name:
        trial = "passed" if rng.random() < 0.3 else "failed"
        reason = "No FP8 on this generation"
        return platform_skip("Ascend", "re:.*fp8.*", reason, until="2026-03-01", trial=trial)
    roll = rng.random() + (0.019 if platform == "nvidia" else 0)
    if roll < 0.02:
        message = f"AssertionError: {rng.randrange(2, 99)} of 4096 elements differ by over 0.01"
        if roll < 0.005:
            message = "RuntimeError: an illegal memory access was encountered"
        return failure(message, _traceback(file, rng, message))
    if roll > 0.997 and platform == "rocm":
        return '<flakyFailure type="TimeoutError" message="the collective timed out"/>'
    return ""


def write_fleet(folder, steps, cases_per_step):
    """The same steps on four platforms, with failures, skips, flaky cases and waits."""
    for platform in PLATFORMS:
        luck = random.Random(platform)
        free_at = [0, 0]
        suites = []
        for number in range(steps):
            names = random.Random(number)
            word = f"{WORDS[number % len(WORDS)]}_{number}"
            file = f"tests/test_{word}.py"
            cases = []
            for i in range(cases_per_step):
                shape = "x".join(str(2 ** names.randrange(4, 13)) for _ in range(3))
                name = f"test_{names.choice(['forward', 'backward'])}"
                name += f"[{names.choice(TYPES)}-{shape}-{i}]"
                result = _result(platform, file, name, luck)
                seconds = luck.random() ** 4 * 2
                cases.append(case(name, result, f"tests.test_{word}", seconds, f"{file}::{name}"))
            if platform == "metax" and number == 1:
                skip = platform_skip("MetaX", file, "Fused attention is not ported")
                cases = [case(file, skip, f"tests.test_{word}", 0, file)]
            device, seconds = number % 2, luck.randrange(5, 30)
            facts = {
                "platform": platform,
                "category": ["numerics", "sanity"][number % 3 == 0],
                "device": device,
                "wait_seconds": min(free_at[device], 6),
            }
            started = free_at[device] % 3600
            suites.append(step(f"//qa:{word}", cases, started=started, seconds=seconds, **facts))
            free_at[device] += seconds
        write(folder / f"{platform}.xml", *suites)
    return folder
