"""Looks at, and stands before, other plugins' implementations of pytest's hooks."""

from __future__ import annotations

import functools
import inspect
import os
from typing import Any, Callable, Iterator

import pytest

from proctor._fork_hazards import is_library


def package_of(hook: Any) -> str:
    return str(hook.function.__module__).partition(".")[0]


def file_of(function: Any) -> str | None:
    """Not by its module's name, which many a conftest.py shares."""
    return getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", None)


def is_the_users(function: Any) -> bool:
    return not is_library(file_of(function))


def own_hooks(config: pytest.Config, name: str) -> Iterator[tuple[str, Any]]:
    """The user's implementations of that hook: where each is, and its function."""
    for hook in getattr(config.hook, name).get_hookimpls() if hasattr(config.hook, name) else ():
        if is_the_users(hook.function):
            yield f"{name} in {os.path.basename(file_of(hook.function) or '')}", hook.function


def change_argument(hook: Any, name: str, change: Callable[[Any], Any]) -> None:
    """For this one implementation, if it takes that argument."""
    if name not in hook.argnames:
        return
    function, at = hook.function, hook.argnames.index(name)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return function(*arguments[:at], change(arguments[at]), *arguments[at + 1 :])

    hook.function = call
