"""Knows the uses of pytest that need all cases in one process. Each function says why, or ""."""

from __future__ import annotations

import sys
from argparse import Namespace

import pytest

from proctor._pytest_end_hooks import end_hooks
from proctor._pytest_groups import ORDER_MARKS, checking_fixture_of_no_group
from proctor._pytest_hooks import own_hooks, package_of

# By the name that the plugin gives to the option's value.
_OPTIONS = {
    "numprocesses": "pytest-xdist has workers of its own, unless it has -n 0",
    "benchmark_only": "--benchmark-only measures time",
    "codspeed": "--codspeed measures time",
    "inline_snapshot": "--inline-snapshot edits the test files",
    "mpl_generate_hash_library": "--mpl-generate-hash-library writes one file",
    "report_log": "--report-log is written as the cases run",
    "stepwise": "--stepwise follows the order of the cases",
    "update_new_snapshots_only": "syrupy edits the snapshots",
    "update_snapshots": "syrupy edits the snapshots",
}


def reason_in_options(options: Namespace) -> str:
    given = {name for name, value in vars(options).items() if value and value != "disable"}
    return next((why for name, why in _OPTIONS.items() if name in given), "")


def reason_in_session(config: pytest.Config, items: list[pytest.Item]) -> str:
    """These checks would be left out, or made on a part of the cases."""

    def uses(fixture: str) -> bool:
        return any(fixture in getattr(item, "fixturenames", ()) for item in items)

    def option(name: str) -> object:
        return getattr(config.option, name, None)

    if hasattr(config.option, "max_warnings") and (
        option("max_warnings") is not None or config.getini("max_warnings") not in (None, "")
    ):
        return "--max-warnings counts the warnings of one process"
    idle = ("_pytest", "" if option("forever") else "pytest_run_parallel")
    for loop in config.hook.pytest_runtestloop.get_hookimpls():
        is_wrapper = loop.hookwrapper or getattr(loop, "wrapper", False)
        if not is_wrapper and package_of(loop) not in idle:
            return f"pytest_runtestloop in {package_of(loop)} may run the cases itself"
    if any(item.get_closest_marker("asyncio_cooperative") for item in items):
        return "pytest-asyncio-cooperative runs its cases itself"
    for hook in end_hooks(config):
        if hook.can_fail and hook.asks_for_its_worker:
            return f"{hook.place} may leave a check to pytest-xdist's controller"
    is_off = option("benchmark_skip") or (
        option("benchmark_disable") and not option("benchmark_enable")
    )
    if hasattr(config.option, "benchmark_disable") and not is_off and uses("benchmark"):
        return "pytest-benchmark measures time, unless it has --benchmark-disable"
    may_be_unused = option("warn_unused_snapshots") or option("disable_unused_snapshots")
    if hasattr(config, "_syrupy") and not may_be_unused:
        name = str(option("snapshot_dirname") or "__snapshots__")
        folders = {item.path.parent for item in items}
        if uses("snapshot") or any((folder / name).is_dir() for folder in folders):
            return "syrupy looks for unused snapshots, unless it has --snapshot-warn-unused"
    return ""


def doubt_in_hooks(config: pytest.Config) -> str:
    """Only the user can tell whether such a hook is right under workers."""
    for hook in end_hooks(config):
        if hook.can_fail:
            return f"{hook.place} can fail the run as a whole"
        if hook.asks_for_its_worker:
            return f"{hook.place} may need pytest-xdist's controller"
    for place, _ in own_hooks(config, "pytest_runtest_logreport"):
        return f"{place} would be given other processes' reports"
    for place, _ in own_hooks(config, "pytest_configure_node"):
        return f"{place} is called only by pytest-xdist"
    if "sqlalchemy.testing.plugin.pytestplugin" in sys.modules:
        return "SQLAlchemy's plugin keeps only pytest-xdist's workers apart"
    return ""


def doubt_in_cases(items: list[pytest.Item]) -> str:
    for item in items:
        if any(mark.name in ORDER_MARKS for mark in item.iter_markers()):
            return f"{item.name} is marked to run before or after other cases"
    name = checking_fixture_of_no_group(items)
    return name and f"the teardown of the fixture {name} may judge all its cases together"
