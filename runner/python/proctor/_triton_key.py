"""Triton hashes its own library, for half a second, in each process. One worker does so for all."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import os
import sys
from typing import Callable

_HOLDERS = (
    "triton.compiler.compiler",
    "triton.runtime.autotuner",
    "triton.runtime.cache",
    "torch._inductor.runtime.triton_compat",
)
# Each worker's temporary folder is in the step's.
_SHARED_FILE = os.path.join(os.path.dirname(os.environ.get("PROCTOR_TMP", "")), "triton-key")


@functools.lru_cache(maxsize=None)
def _shared(compute: Callable[[], str]) -> Callable[[], str]:
    @functools.lru_cache(maxsize=None)
    def triton_key() -> str:
        with contextlib.suppress(OSError), open(_SHARED_FILE, "a+") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            file.seek(0)
            if (known := file.read()).endswith("\n"):
                return known[:-1]
            file.truncate(0)
            file.write(f"{compute()}\n")
        return compute()

    return triton_key


def share() -> None:
    for module in map(sys.modules.get, _HOLDERS):
        compute = getattr(module, "triton_key", None)
        if hasattr(compute, "cache_info") and compute.__module__.startswith("triton."):
            vars(module)["triton_key"] = _shared(compute)
