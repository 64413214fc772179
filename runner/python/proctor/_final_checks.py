"""Tells whether the user's tear-down can fail, and so may judge all the cases that came before it.

It reads bytecode, since a suite may have too many such files to parse.
"""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
import sys
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterable, Iterator

from proctor._fork_hazards import is_library

_REGISTER_A_TEAR_DOWN = {"addfinalizer", "addClassCleanup", "addModuleCleanup"}
_OF_A_CLASS = ("setUpClass", "tearDownClass", "teardown_class")
_OF_A_MODULE = ("setUpModule", "tearDownModule", "teardown_module")


def own_function(value: Any) -> FunctionType | None:
    """The plain function behind it, if that is the user's."""
    function = inspect.unwrap(getattr(value, "__func__", value))
    is_own = type(function) is FunctionType and not is_library(function.__code__.co_filename)
    return function if is_own else None


def callees(function: FunctionType, names: Iterable[str]) -> Iterator[FunctionType]:
    """The user's functions so named in its module, or in a module or class that is known there."""
    known = function.__globals__
    holders = (each for each in list(known.values()) if type(each) in (type, ModuleType))
    for scope, name in itertools.product([known, *map(vars, holders)], set(names)):
        value = scope.get(name)
        is_function = type(value) in (FunctionType, staticmethod, classmethod)
        if is_function and (callee := own_function(value)):
            yield callee


def is_own_module(name: str, level: object = 0) -> bool:
    """An import that has yet to happen brings code that cannot be read here."""
    package = name.partition(".")[0]
    if level != 0:
        return True
    if package in sys.modules:
        return not is_library(getattr(sys.modules[package], "__file__", None))
    spec = find_spec(package)
    return bool(spec and spec.has_location and not is_library(spec.origin))


def _with_inner_code(steps: Iterable[dis.Instruction]) -> Iterator[dis.Instruction]:
    for step in steps:
        if step.opname != "EXTENDED_ARG":
            yield step
        if isinstance(step.argval, CodeType):
            yield from _with_inner_code(dis.get_instructions(step.argval))


def _can_fail(function: FunctionType, steps: Iterable[dis.Instruction], seen: set[Any]) -> bool:
    names = set()
    steps = list(_with_inner_code(steps))
    for at, step in enumerate(steps):
        if step.opname == "RAISE_VARARGS" and step.arg:
            return True
        if step.opname == "IMPORT_NAME" and is_own_module(step.argval, steps[at - 2].argval):
            return True
        if step.opcode in dis.hasname:
            names.add(step.argval)
    if any(name in ("exit", "fail") or name.startswith("assert") for name in names):
        return True
    unseen = set(callees(function, names)) - seen
    seen |= unseen
    return any(_can_fail(callee, dis.get_instructions(callee), seen) for callee in unseen)


@functools.lru_cache(maxsize=None)
def _checks_at_its_end(function: FunctionType | None, is_set_up: bool) -> bool:
    if function is None:
        return False
    steps: Iterable[dis.Instruction] = dis.get_instructions(function)
    if is_set_up and _REGISTER_A_TEAR_DOWN.isdisjoint(function.__code__.co_names):
        if not (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)):
            return False
        steps = itertools.dropwhile(lambda step: step.opname != "YIELD_VALUE", steps)
    return _can_fail(function, steps, {function})


def fixture_checks(fixture: Any) -> bool:
    return _checks_at_its_end(own_function(fixture), True)


@functools.lru_cache(maxsize=None)
def class_or_module_checks(owner: type | ModuleType | None) -> bool:
    return any(
        _checks_at_its_end(own_function(getattr(owner, name, None)), name.startswith("setUp"))
        for name in (_OF_A_CLASS if isinstance(owner, type) else _OF_A_MODULE)
    )
