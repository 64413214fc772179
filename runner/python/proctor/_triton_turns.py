"""A worker that misses in Triton's cache waits for the one that is compiling that kernel."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
import time
from typing import Any, Callable

from proctor import _triton_key

# After that it compiles the kernel too: the other may have hung.
_LONGEST_WAIT_SECONDS = 120
_held: dict[str, int] = {}
_is_installed = False


def _take_turn(folder: str) -> None:
    # Holding one and waiting for another could deadlock.
    end_turns()
    with contextlib.suppress(OSError, TypeError):
        _held[folder] = descriptor = os.open(folder, os.O_RDONLY)
        give_up = time.monotonic() + _LONGEST_WAIT_SECONDS
        while time.monotonic() < give_up:
            with contextlib.suppress(BlockingIOError):
                return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.01)


def end_turns() -> None:
    """A compilation that fails stores nothing, and so ends no turn."""
    while _held:
        with contextlib.suppress(KeyError):  # Another thread's.
            os.close(_held.popitem()[1])


def _in_turns(get: Callable[..., Any], put: Callable[..., Any], suffix: str) -> tuple[Any, Any]:
    def get_in_turn(manager: Any, filename: str) -> Any:
        found = get(manager, filename)
        if found is None and filename.endswith(suffix):
            _take_turn(manager.cache_dir)
            if (found := get(manager, filename)) is not None:
                end_turns()
        return found

    def put_and_end_turn(*arguments: Any, **options: Any) -> Any:
        stored = put(*arguments, **options)
        if str(stored).endswith(suffix) and (suffix == ".so" or "__grp__" in stored):
            end_turns()
        return stored

    return get_in_turn, put_and_end_turn


def install() -> None:
    """Does nothing until a case has imported Triton."""
    global _is_installed
    if _is_installed or "triton.runtime.cache" not in sys.modules:
        return
    _is_installed = True
    _triton_key.share()
    with contextlib.suppress(AttributeError):
        cache: Any = sys.modules["triton.runtime.cache"].FileCacheManager
        cache.get_group, cache.put_group = _in_turns(cache.get_group, cache.put_group, ".json")
        # The launchers, which a C compiler builds.
        cache.get_file, cache.put = _in_turns(cache.get_file, cache.put, ".so")
