"""Looks at a CUDA driver that the process has already loaded. Never loads or initialises one."""

from __future__ import annotations

import os
import sys
from typing import Any

_SUCCESS, _NOT_INITIALIZED = 0, 3
# The errors after which, by the driver's documentation, the process must be restarted.
_STICKY = frozenset({214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 911})

_driver: Any = None
_modules_when_looked = 0
_HOST_HAS_DRIVER = os.path.exists("/dev/nvidiactl") or "PROCTOR_DEVICE_COUNT" in os.environ


def _loaded_driver() -> Any:
    global _driver, _modules_when_looked
    # Looking searches the library path, so a host with no device looks only after an import.
    if _driver is None and (_HOST_HAS_DRIVER or _modules_when_looked != len(sys.modules)):
        import ctypes

        _modules_when_looked = len(sys.modules)
        try:
            _driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        except OSError:
            return None
    return _driver


def is_initialised() -> bool:
    import ctypes

    driver = _loaded_driver()
    return bool(
        driver and driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != _NOT_INITIALIZED
    )


def pending_fault() -> str:
    """Waits for the work in each context that exists, and names the fault that broke one."""
    driver = _loaded_driver()
    if driver is None:
        return ""
    from ctypes import byref, c_char_p, c_int, c_uint, c_void_p

    count, current = c_int(), c_void_p()
    if driver.cuDeviceGetCount(byref(count)) == _NOT_INITIALIZED:
        return ""
    driver.cuCtxGetCurrent(byref(current))
    errors = [driver.cuCtxSynchronize()] if current else []
    for device in range(count.value):
        active, context = c_int(), c_void_p()
        driver.cuDevicePrimaryCtxGetState(device, byref(c_uint()), byref(active))
        if not active:
            continue
        errors.append(driver.cuDevicePrimaryCtxRetain(byref(context), device))
        if errors[-1] != _SUCCESS:
            continue
        if context.value != current.value and driver.cuCtxPushCurrent_v2(context) == _SUCCESS:
            errors.append(driver.cuCtxSynchronize())
            driver.cuCtxPopCurrent_v2(byref(c_void_p()))
        driver.cuDevicePrimaryCtxRelease_v2(device)
    for error in _STICKY.intersection(errors):
        text = c_char_p()
        driver.cuGetErrorString(error, byref(text))
        return f"CUDA error: {(text.value or b'').decode()} ({error})"
    return ""
