"""Knows the uses of pytest that need all cases in one process. Each function says why, or ""."""

from __future__ import annotations

from argparse import Namespace

import pytest

# By the name that the plugin gives to the option's value.
_OPTIONS = {
    "numprocesses": "pytest-xdist's -n has workers of its own",
    "benchmark_only": "--benchmark-only measures time",
    "inline_snapshot": "--inline-snapshot edits the test files",
    "report_log": "--report-log is written as the cases run",
}


def reason_in_options(options: Namespace) -> str:
    given = {name for name, value in vars(options).items() if value and value != "disable"}
    return next((why for name, why in _OPTIONS.items() if name in given), "")


def reason_in_cases(config: pytest.Config, items: list[pytest.Item]) -> str:
    """Under pytest-xdist's variables, these plugins would leave their checks out."""

    def uses(fixture: str) -> bool:
        return any(fixture in getattr(item, "fixturenames", ()) for item in items)

    def is_set(name: str) -> bool:
        return bool(getattr(config.option, name, False))

    is_off = is_set("benchmark_skip") or (
        is_set("benchmark_disable") and not is_set("benchmark_enable")
    )
    if hasattr(config.option, "benchmark_disable") and not is_off and uses("benchmark"):
        return "pytest-benchmark measures time, unless it has --benchmark-disable"
    may_be_unused = is_set("warn_unused_snapshots") or is_set("disable_unused_snapshots")
    edits = is_set("update_snapshots") or is_set("update_new_snapshots_only")
    if hasattr(config, "_syrupy") and (edits or not may_be_unused) and uses("snapshot"):
        return "syrupy looks for unused snapshots, unless it has --snapshot-warn-unused"
    return ""
