"""Reads the user's own hooks for the end of a session, which each of a step's `workers` runs."""

from __future__ import annotations

import ast
import functools
import inspect
import os
from typing import Any, Iterator

import pytest

from proctor._fork_hazards import is_library
from proctor._pytest_hooks import file_of

_NAMES = (
    "pytest_runtestloop",
    "pytest_sessionfinish",
    "pytest_terminal_summary",
    "pytest_unconfigure",
)
_WORKER = "PYTEST_XDIST_WORKER"


def _own_hooks(config: pytest.Config) -> Iterator[tuple[str, Any]]:
    for name in _NAMES:
        hooks = getattr(config.hook, name).get_hookimpls()
        yield from ((name, hook) for hook in hooks if not is_library(file_of(hook.function)))


def hook_that_can_fail(config: pytest.Config) -> str:
    """Its name and file, or ""."""
    for name, hook in _own_hooks(config):
        if any(map(_fails_the_session, _code_reached_from(hook.function, set()))):
            return f"{name} in {os.path.basename(file_of(hook.function) or '')}"
    return ""


def run_as_the_controller_too(config: pytest.Config) -> None:
    """A hook may leave its work to the one process of pytest-xdist that lacks the variable."""

    def twice(function: Any) -> Any:
        @functools.wraps(function)
        def call(*arguments: Any) -> None:
            function(*arguments)
            with pytest.MonkeyPatch.context() as patch:
                patch.delenv(_WORKER, raising=False)
                function(*arguments)

        return call

    for _, hook in _own_hooks(config):
        values = (getattr(node, "value", "") for node in _code_reached_from(hook.function, set()))
        if not inspect.isgeneratorfunction(hook.function) and _WORKER in values:
            hook.function = twice(hook.function)


def _code_reached_from(function: Any, seen: set[Any]) -> Iterator[ast.AST]:
    """That of the function, and of the user's other functions that it names."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    if function in seen or not inspect.isfunction(function) or is_library(file_of(function)):
        return
    seen.add(function)
    try:
        source = inspect.getsource(function)
    except OSError:  # Made by `exec`, or shipped as bytecode.
        return
    names = function.__globals__
    holders = (each for each in list(names.values()) if type(each) in (type, type(os)))
    scopes = [names, *map(vars, holders)]
    for node in ast.walk(ast.parse(f"if 1:\n{source}" if source[0].isspace() else source)):
        yield node
        for scope in scopes if isinstance(node, ast.Call) else ():
            callee = scope.get(_name_of(getattr(node, "func", node)))
            if type(callee) is type(function):
                yield from _code_reached_from(callee, seen)


def _name_of(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _fails_the_session(node: ast.AST) -> bool:
    verdicts = ("exitstatus", "testsfailed")
    if isinstance(node, (ast.Assign, ast.AugAssign)):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        # Many suites only turn the code for no tests into a pass.
        is_a_pass = getattr(node.value, "value", None) == 0 or _name_of(node.value) == "OK"
        return not is_a_pass and any(getattr(each, "attr", "") in verdicts for each in targets)
    if isinstance(node, ast.Call):
        sets_it = any(getattr(each, "value", "") in verdicts for each in node.args)
        name = _name_of(node.func)
        return name in ("exit", "fail") or (name == "setattr" and sets_it)
    return isinstance(node, (ast.Raise, ast.Assert))
