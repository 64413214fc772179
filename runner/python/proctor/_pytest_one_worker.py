"""Knows the uses of pytest that need all cases in one process. Each function says why, or ""."""

from __future__ import annotations

import ast
import inspect
from argparse import Namespace
from pathlib import Path
from typing import Iterator

import pytest

from proctor._fork_hazards import is_library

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


def reason_in_hooks(config: pytest.Config) -> str:
    """Such a hook may judge by facts that each worker has only a part of."""
    for hook in config.hook.pytest_sessionfinish.get_hookimpls():
        file = getattr(inspect.getmodule(hook.function), "__file__", "")
        if is_library(file) or not file.endswith(".py"):
            continue
        module = ast.parse(Path(file).read_bytes())
        if any(map(_fails_the_session, _reached_from(hook.function.__name__, module))):
            return f"pytest_sessionfinish in {Path(file).name} can fail the run as a whole"
    return ""


def _reached_from(name: str, module: ast.Module) -> Iterator[ast.AST]:
    """The code of that function, and of those in its file that it names."""
    unread = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    names = {name}
    while function := next((each for each in unread if each.name in names), None):
        unread.remove(function)
        for node in ast.walk(function):
            names.add(_name_of(node))
            yield node


def _name_of(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _fails_the_session(node: ast.AST) -> bool:
    if isinstance(node, (ast.Assign, ast.AugAssign)):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        # Many suites only turn the code for no tests into a pass.
        is_a_pass = getattr(node.value, "value", None) == 0 or _name_of(node.value) == "OK"
        verdicts = ("exitstatus", "testsfailed")
        return not is_a_pass and any(getattr(each, "attr", "") in verdicts for each in targets)
    is_an_exit = isinstance(node, ast.Call) and _name_of(node.func) in ("exit", "fail")
    return is_an_exit or isinstance(node, (ast.Raise, ast.Assert))
