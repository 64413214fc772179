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

_ENTER_A_CONTEXT = {"enterClassContext", "enterModuleContext", "enter_context"}
_REGISTER_A_TEAR_DOWN = {"addfinalizer", "addClassCleanup", "addModuleCleanup", *_ENTER_A_CONTEXT}
_ENDS_OF_A_WITH = ("WITH_EXCEPT_START", "WITH_CLEANUP_START")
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
    modules = [each for each in known.values() if type(each) is ModuleType]
    own = [vars(each) for each in modules if not is_library(vars(each).get("__file__"))]
    values = [each for scope in (known, *own) for each in scope.values()]
    classes = (each if issubclass(type(each), type) else type(each) for each in values)
    holders = [*modules, *{id(base): base for each in classes for base in each.__mro__}.values()]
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
    loaded = sys.modules.get(package)
    spec = getattr(loaded, "__spec__", None) if loaded else find_spec(package)
    if spec is None:
        return False
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or ()
    return not all(map(is_library, places))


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
    if names & _ENTER_A_CONTEXT or any(step.opname in _ENDS_OF_A_WITH for step in steps):
        names |= {"__exit__", "__aexit__"}
    unseen = set(callees(function, names)) - seen
    seen |= unseen
    return any(_can_fail(callee, dis.get_instructions(callee), seen) for callee in unseen)


def _yields(function: FunctionType) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def _fails_after_its_yield(function: FunctionType) -> bool:
    steps = dis.get_instructions(function)
    after = itertools.dropwhile(lambda step: step.opname != "YIELD_VALUE", steps)
    return _can_fail(function, after, {function})


@functools.lru_cache(maxsize=None)
def _checks_at_its_end(function: FunctionType | None, is_set_up: bool) -> bool:
    if function is None:
        return False
    names, steps = function.__code__.co_names, dis.get_instructions(function)
    if not is_set_up:
        return _can_fail(function, steps, {function})
    if not _REGISTER_A_TEAR_DOWN.isdisjoint(names):
        # What it raises itself, it raises in the set-up.
        handed_on = (step for step in steps if step.opname != "RAISE_VARARGS")
        if _can_fail(function, handed_on, {function}):
            return True
    # It may yield within another generator, by `with` or `yield from`.
    return _yields(function) and any(
        map(_fails_after_its_yield, [function, *filter(_yields, callees(function, names))])
    )


def fixture_checks(fixture: Any) -> bool:
    return _checks_at_its_end(own_function(fixture), True)


def any_checks(cleanups: Iterable[tuple[Any, ...]]) -> bool:
    """Of the clean-ups that unittest was given as a file was imported."""
    return any(_checks_at_its_end(own_function(function), False) for function, *_ in cleanups)


def ties_to_checking(owners: Iterable[Any]) -> Iterator[int]:
    """One for each of these classes and modules whose tear-down can fail."""
    for owner in owners:
        if isinstance(owner, type) and any_checks(getattr(owner, "_class_cleanups", ())):
            yield id(owner)
        for name in _OF_A_CLASS if isinstance(owner, type) else _OF_A_MODULE:
            function = getattr(owner, name, None)
            if function and _checks_at_its_end(own_function(function), name.startswith("setUp")):
                yield id(owner)
