"""Measures what each case takes from the device, and has the allocators give it back."""

from __future__ import annotations

import gc
import sys
from typing import Any

# Giving back less costs the next case more time than it saves the others room.
_MOST_KEPT = 512 << 20
_TORCH_BACKENDS = ("cuda", "xpu", "npu", "musa", "mlu")


class _Torch:
    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self._taken = self._held = 0

    def peak(self) -> int:
        """From a running total, since to reset torch's own peak would disturb the cases."""
        reserved = self._backend.memory_stats_as_nested_dict()["reserved_bytes"]["all"]
        peak = min(self._held + reserved["allocated"] - self._taken, reserved["peak"])
        self._taken, self._held = reserved["allocated"], reserved["current"]
        return int(peak)

    def held(self) -> int:
        return self._held

    def release(self) -> None:
        self._backend.empty_cache()
        self.peak()


class _Cupy:
    def __init__(self, cupy: Any) -> None:
        self._pool = cupy.get_default_memory_pool()

    def held(self) -> int:
        return int(self._pool.total_bytes())

    peak = held

    def release(self) -> None:
        self._pool.free_all_blocks()


_allocators: dict[str, _Torch | _Cupy] = {}


def _find_allocators() -> None:
    torch = vars(sys.modules["torch"]) if sys.modules.get("torch") else {}
    for name in _TORCH_BACKENDS:
        if name in torch and name not in _allocators and torch[name].is_initialized():
            _allocators[name] = _Torch(torch[name])
    if "cupy" not in _allocators and sys.modules.get("cupy"):
        _allocators["cupy"] = _Cupy(sys.modules["cupy"])


def after_case() -> tuple[int, int]:
    """Returns the case's peak, and what the process still holds, in bytes."""
    try:
        _find_allocators()
        allocators = _allocators.values()
        peak = sum(allocator.peak() for allocator in allocators)
        for collects_garbage in (False, True):
            if sum(allocator.held() for allocator in allocators) <= _MOST_KEPT:
                break
            if collects_garbage:
                gc.collect()
            for allocator in allocators:
                allocator.release()
        return peak, sum(allocator.held() for allocator in allocators)
    # A stand-in for the library, an allocator with no statistics, or a broken device.
    except Exception:
        return 0, 0
