"""Looks at, and stands before, other plugins' implementations of pytest's hooks."""

from __future__ import annotations

from typing import Any, Callable


def package_of(hook: Any) -> str:
    return str(hook.function.__module__).partition(".")[0]


def change_argument(hook: Any, name: str, change: Callable[[Any], Any]) -> None:
    """For this one implementation, if it takes that argument."""
    if name not in hook.argnames:
        return
    function, at = hook.function, hook.argnames.index(name)

    def call(*arguments: Any) -> Any:
        return function(*arguments[:at], change(arguments[at]), *arguments[at + 1 :])

    call.__module__ = function.__module__
    hook.function = call
