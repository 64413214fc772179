"""Looks at, and stands before, other plugins' implementations of pytest's hooks."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable


def package_of(hook: Any) -> str:
    return str(hook.function.__module__).partition(".")[0]


def file_of(function: Any) -> str | None:
    """Not by its module's name, which many a conftest.py shares."""
    return getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", None)


def change_argument(hook: Any, name: str, change: Callable[[Any], Any]) -> None:
    """For this one implementation, if it takes that argument."""
    if name not in hook.argnames:
        return
    function, at = hook.function, hook.argnames.index(name)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return function(*arguments[:at], change(arguments[at]), *arguments[at + 1 :])

    hook.function = call
