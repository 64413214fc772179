"""Triton hashes its own library, for half a second, in each process. One worker does so for all."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
from typing import Any

_HOLDERS = (
    "triton.compiler.compiler",
    "triton.runtime.autotuner",
    "triton.runtime.cache",
    "torch._inductor.runtime.triton_compat",
)
# Each worker's temporary folder is in the step's.
_SHARED_FILE = os.path.join(os.path.dirname(os.environ.get("PROCTOR_TMP", "")), "triton-key")


class _SharedKey:
    def __init__(self, compute: Any) -> None:
        self._compute = compute
        self._shares = True
        self._known = ""

    def __call__(self) -> str:
        if self._shares and not self._known:
            with contextlib.suppress(OSError):
                self._known = self._read_or_write()
        return self._known or self._compute()

    def cache_clear(self) -> None:
        self._shares, self._known = False, ""
        self._compute.cache_clear()

    def _read_or_write(self) -> str:
        with open(_SHARED_FILE, "a+") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            file.seek(0)
            if not (line := file.read()).endswith("\n"):
                file.truncate(0)
                file.write(line := f"{self._compute()}\n")
        return line[:-1]


def share() -> None:
    keys: dict[Any, _SharedKey] = {}
    for module in map(sys.modules.get, _HOLDERS):
        compute: Any = getattr(module, "triton_key", None)
        if hasattr(compute, "cache_info") and compute.__module__.startswith("triton."):
            vars(module)["triton_key"] = keys.setdefault(compute, _SharedKey(compute))
