"""Calls libproctor_compare.so, whose interface is cc/proctor/compare.h."""

from __future__ import annotations

import ctypes
import functools
import os
from pathlib import Path
from typing import NamedTuple, Sequence

HOST = -1
MATCH, MISMATCH = 0, 1
_MESSAGE_SIZE = 8192


class Array(NamedTuple):
    address: int
    dtype: str
    shape: Sequence[int]
    strides: Sequence[int] | None  # In bytes; None for C order.
    device: int
    owner: object  # Keeps the memory alive.
    byte_swapped: bool = False


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_int32),
        ("device", ctypes.c_int32),
        ("byte_swapped", ctypes.c_int32),
    ]


class _Options(ctypes.Structure):
    _fields_ = [
        ("atol", ctypes.POINTER(ctypes.c_double)),
        ("rtol", ctypes.POINTER(ctypes.c_double)),
        ("stream", ctypes.c_void_p),
        ("equal_nan", ctypes.c_int32),
    ]


@functools.lru_cache(maxsize=None)
def _library() -> ctypes.CDLL:
    # In the release archive, this file is in runner/python/proctor/testing.
    beside = Path(__file__).parent / "../../../../lib/libproctor_compare.so"
    try:
        return ctypes.CDLL(os.environ.get("PROCTOR_COMPARE_LIBRARY") or str(beside))
    except OSError as error:
        raise RuntimeError(
            f"{error}; set PROCTOR_COMPARE_LIBRARY to lib/libproctor_compare.so of rules_proctor"
        ) from None


@functools.lru_cache(maxsize=None)
def supports_device(device: int) -> bool:
    return bool(_library().proctor_supports_device(device))


def _tensor(array: Array) -> _Tensor:
    axes = ctypes.c_int64 * len(array.shape)
    return _Tensor(
        array.address,
        array.dtype.encode(),
        axes(*array.shape),
        None if array.strides is None else axes(*array.strides),
        len(array.shape),
        array.device,
        array.byte_swapped,
    )


def _bound(value: float | None) -> object:
    return None if value is None else (ctypes.c_double * 1)(value)


def compare(
    ref: Array, out: Array, atol: float | None, rtol: float | None, equal_nan: bool, stream: int
) -> tuple[int, str]:
    """Returns MATCH, MISMATCH or another number for an error, and the message."""
    message = ctypes.create_string_buffer(_MESSAGE_SIZE)
    verdict = _library().proctor_compare(
        ctypes.byref(_tensor(ref)),
        ctypes.byref(_tensor(out)),
        ctypes.byref(_Options(_bound(atol), _bound(rtol), stream, bool(equal_nan))),
        message,
        ctypes.c_size_t(_MESSAGE_SIZE),
    )
    return verdict, message.value.decode().rstrip()
