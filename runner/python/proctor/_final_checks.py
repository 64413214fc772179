"""Tells whether the user's tear-down can fail, and so may judge all the cases that came before it.

It reads bytecode, since a suite may have too many such files to parse.
"""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
from types import CodeType, FunctionType
from typing import Any, Iterable, Iterator, NamedTuple

from proctor._own_code import callees, is_own_module, names_in, own_function

_ENTER_A_CONTEXT = {"enterClassContext", "enterModuleContext", "enter_context"}
_REGISTER_A_TEAR_DOWN = {"addfinalizer", "addClassCleanup", "addModuleCleanup", *_ENTER_A_CONTEXT}
_ENDS_OF_A_WITH = ("WITH_EXCEPT_START", "WITH_CLEANUP_START")
_NAME_SOMETHING = {*dis.hasname, *dis.hasfree}
_OF_A_CLASS = ("setUpClass", "tearDownClass", "teardown_class")
_OF_A_MODULE = ("setUpModule", "tearDownModule", "teardown_module")

_cannot_fail: set[FunctionType] = set()


class _Code(NamedTuple):
    """What some instructions of a function do."""

    fails: bool  # By themselves.
    callees: frozenset[FunctionType]


def _with_inner_code(steps: Iterable[dis.Instruction]) -> Iterator[dis.Instruction]:
    for step in steps:
        if step.opname != "EXTENDED_ARG":
            yield step
        if isinstance(step.argval, CodeType):
            yield from _with_inner_code(dis.get_instructions(step.argval))


def _imports_own_code(steps: list[dis.Instruction]) -> bool:
    imports = (at for at, step in enumerate(steps) if step.opname == "IMPORT_NAME")
    return any(is_own_module(steps[at].argval, steps[at - 2].argval) for at in imports)


def _read(function: FunctionType, steps: Iterable[dis.Instruction]) -> _Code:
    steps = list(_with_inner_code(steps))
    names = {step.argval for step in steps if step.opcode in _NAME_SOMETHING}
    if names & _ENTER_A_CONTEXT or any(step.opname in _ENDS_OF_A_WITH for step in steps):
        names |= {"__exit__", "__aexit__"}
    fails = (
        any(step.opname == "RAISE_VARARGS" and step.arg for step in steps)
        or any(name in ("exit", "fail") or name.startswith("assert") for name in names)
        or _imports_own_code(steps)
    )
    return _Code(fails, callees(function, frozenset(names)))


@functools.lru_cache(maxsize=None)
def _read_whole(function: FunctionType) -> _Code:
    return _read(function, dis.get_instructions(function))


def _can_fail(code: _Code, but: FunctionType | None = None) -> bool:
    """Leaves out the function of which the code is a part: a method may share its name."""
    reached, seen = [code], {but}
    for each in reached:
        if each.fails:
            return True
        unseen = each.callees - seen - _cannot_fail
        seen |= unseen
        reached += map(_read_whole, unseen)
    if but is None:
        _cannot_fail.update(filter(None, seen))
    return False


def _yields(function: FunctionType) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


@functools.lru_cache(maxsize=None)
def _registers(function: FunctionType) -> bool:
    names = names_in(function.__code__)
    return bool(names & _REGISTER_A_TEAR_DOWN) or {"ExitStack", "callback"} <= names


def _arms(function: FunctionType) -> bool:
    """It registers a tear-down, or may hand one to a helper that does."""
    return _registers(function) or any(map(_registers, _read_whole(function).callees))


def _fails_after_its_yield(function: FunctionType) -> bool:
    steps = list(dis.get_instructions(function))
    after = list(itertools.dropwhile(lambda step: step.opname != "YIELD_VALUE", steps))
    if not any("CALL" in step.opname and "INTRINSIC" not in step.opname for step in after):
        return _can_fail(_read(function, after), function)
    # It may then call what it has defined or imported before.
    inner = (step for step in steps if isinstance(step.argval, CodeType))
    return _imports_own_code(list(_with_inner_code(steps))) or _can_fail(
        _read(function, [*after, *inner]), function
    )


def _hands_on_what_can_fail(function: FunctionType) -> bool:
    # What it raises itself, it raises in the set-up.
    steps = (step for step in dis.get_instructions(function) if step.opname != "RAISE_VARARGS")
    return _can_fail(_read(function, steps), function)


@functools.lru_cache(maxsize=None)
def _leaves_a_check(set_up: FunctionType) -> bool:
    """It may yield within other generators, and have a helper register its tear-down."""
    parts, seen = [set_up], {set_up}
    for part in parts:
        if _yields(part) and _fails_after_its_yield(part):
            return True
        if _arms(part) and _hands_on_what_can_fail(part):
            return True
        for callee in filter(_yields, _read_whole(part).callees - seen) if _yields(part) else ():
            seen.add(callee)
            parts.append(callee)
    return False


@functools.lru_cache(maxsize=None)
def _can_fail_as_a_whole(function: FunctionType) -> bool:
    return _can_fail(_Code(False, frozenset([function])))


def _tear_down_checks(tear_down: Any) -> bool:
    function = own_function(tear_down)
    return function is not None and _can_fail_as_a_whole(function)


def fixture_checks(set_up: Any) -> bool:
    function = own_function(set_up)
    return function is not None and _leaves_a_check(function)


def any_checks(cleanups: Iterable[tuple[Any, ...]]) -> bool:
    """Of the clean-ups that unittest was given as a file was imported."""
    return any(_tear_down_checks(function) for function, *_ in cleanups)


def ties_to_checking(owners: Iterable[Any]) -> Iterator[int]:
    """One for each of these classes and modules whose tear-down can fail."""
    for owner in owners:
        is_class = isinstance(owner, type)
        if is_class and any_checks(getattr(owner, "_class_cleanups", ())):
            yield id(owner)
        for name in _OF_A_CLASS if is_class else _OF_A_MODULE:
            checks = fixture_checks if name.startswith("setUp") else _tear_down_checks
            if (function := getattr(owner, name, None)) and checks(function):
                yield id(owner)
