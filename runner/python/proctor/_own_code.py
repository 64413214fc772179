"""Follows the names in a function of the user's to the other functions that it may call."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterable, Iterator, Mapping

from proctor._fork_hazards import is_library

# By the id of a module's globals, which its functions keep alive.
_methods: dict[int, dict[str, set[FunctionType]]] = {}


def own_function(value: Any) -> FunctionType | None:
    """The plain function behind it, if that is the user's."""
    function = inspect.unwrap(getattr(value, "__func__", value))
    is_own = type(function) is FunctionType and not is_library(function.__code__.co_filename)
    return function if is_own else None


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


def names_in(code: CodeType) -> set[str]:
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return {*code.co_names, *code.co_freevars}.union(*inner)


def _functions_among(values: Iterable[Any]) -> Iterator[FunctionType]:
    """It goes by type, since to ask any other object for an attribute may run its code."""
    for value in values:
        is_function = type(value) in (FunctionType, staticmethod, classmethod)
        if is_function and (function := own_function(value)):
            yield function


def _scopes_of(value: Any) -> Iterator[Any]:
    if type(value) is ModuleType:
        yield value
    else:
        yield from (value if issubclass(type(value), type) else type(value)).__mro__


def _methods_known_to(function: FunctionType) -> Mapping[str, set[FunctionType]]:
    known = function.__globals__
    if id(known) not in _methods:
        methods = _methods[id(known)] = {}
        classes = [each for each in known.values() if issubclass(type(each), type)]
        for base in {id(base): base for each in classes for base in each.__mro__}.values():
            for name, value in vars(base).items():
                methods.setdefault(name, set()).update(_functions_among([value]))
    return _methods[id(known)]


def _closure_of(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # Not yet set.
            values[name] = cell.cell_contents
    return values


@functools.lru_cache(maxsize=None)
def callees(function: FunctionType, names: frozenset[str]) -> frozenset[FunctionType]:
    """The user's functions so named, in whatever it names or in a class that its module knows."""
    methods = _methods_known_to(function)
    found: set[FunctionType] = set().union(*(methods.get(name, ()) for name in names))
    wanted = names | names_in(function.__code__)
    scopes: list[Mapping[str, Any]] = [function.__globals__, _closure_of(function)]
    seen = set()
    for scope in scopes:
        for name in filter(scope.__contains__, wanted):
            value = scope[name]
            if name in names:
                calls = (vars(base).get("__call__") for base in type(value).__mro__)
                found.update(_functions_among([value, *calls]))
            for inner in _scopes_of(value):
                if id(inner) not in seen:
                    seen.add(id(inner))
                    scopes.append(vars(inner))
    return frozenset(found)
