"""Reads the user's own hooks for the end of a session, which each of a step's `workers` runs."""

from __future__ import annotations

import ast
import functools
import os
from typing import Any, Iterator, NamedTuple

import pytest

from proctor._own_code import callees, is_own_module, own_function
from proctor._pytest_hooks import own_hooks

_NAMES = (
    "pytest_runtestloop",
    "pytest_sessionfinish",
    "pytest_terminal_summary",
    "pytest_unconfigure",
)


class EndHook(NamedTuple):
    place: str
    can_fail: bool
    # It may leave its work to pytest-xdist's controller, which a step does not have.
    asks_for_its_worker: bool


def end_hooks(config: pytest.Config) -> Iterator[EndHook]:
    for name in _NAMES:
        for place, function in own_hooks(config, name):
            nodes = list(_code_reached_from(function, set()))
            values = (getattr(node, "value", "") for node in nodes)
            yield EndHook(place, any(map(_can_fail, nodes)), "PYTEST_XDIST_WORKER" in values)


def _code_reached_from(hook: Any, seen: set[Any]) -> Iterator[ast.AST]:
    """That of the function, and of the user's other functions that it calls by name."""
    function = own_function(hook)
    if function is None or function in seen:
        return
    seen.add(function)
    nodes = list(_code_of(function))
    yield from nodes
    names = (_name_of(node.func) for node in nodes if isinstance(node, ast.Call))
    for callee in callees(function, frozenset(names)):
        yield from _code_reached_from(callee, seen)


@functools.lru_cache(maxsize=None)
def _functions_in(path: str) -> list[ast.FunctionDef | ast.Lambda]:
    with open(path, "rb") as file:
        nodes = ast.walk(ast.parse(file.read()))
    return [node for node in nodes if isinstance(node, (ast.FunctionDef, ast.Lambda))]


def _code_of(function: Any) -> Iterator[ast.AST]:
    """Empty for one that `exec` made."""
    path = function.__code__.co_filename
    for node in _functions_in(path) if os.path.isfile(path) else ():
        first = [*getattr(node, "decorator_list", ()), node][0]
        if first.lineno == function.__code__.co_firstlineno:
            yield from ast.walk(node)


def _name_of(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _is_no_worse(status: ast.AST) -> bool:
    """Many suites only turn the code for no tests into a pass."""
    if isinstance(status, ast.IfExp):
        return _is_no_worse(status.body) and _is_no_worse(status.orelse)
    return getattr(status, "value", None) == 0 or _name_of(status) in ("OK", "exitstatus")


def _can_fail(node: ast.AST) -> bool:
    if isinstance(node, (ast.Assign, ast.AugAssign)):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        is_verdict = any(_name_of(each) in ("exitstatus", "testsfailed") for each in targets)
        return is_verdict and not _is_no_worse(node.value)
    if isinstance(node, ast.Import):
        return any(is_own_module(each.name) for each in node.names)
    if isinstance(node, ast.ImportFrom):
        return is_own_module(node.module or "", node.level)
    if isinstance(node, ast.Call):
        # Whatever is given the session can set its status.
        given = map(_name_of, [*node.args, *(keyword.value for keyword in node.keywords)])
        return _name_of(node.func) in ("exit", "fail") or bool({"session", "_session"} & {*given})
    return isinstance(node, ast.Assert) or (isinstance(node, ast.Raise) and node.exc is not None)
