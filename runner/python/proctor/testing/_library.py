"""Calls libproctor_compare.so, whose interface is cc/proctor/compare.h."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
from array import array
from pathlib import Path
from typing import NamedTuple, Sequence

HOST = -1
MATCH, MISMATCH = 0, 1
_NAME_SIZE = 32
_Message = ctypes.c_char * 8192
_MESSAGE_SIZE = ctypes.c_size_t(ctypes.sizeof(_Message))


class Array(NamedTuple):
    address: int
    dtype: str
    shape: Sequence[int]
    strides: Sequence[int] | None  # In bytes; None for C order.
    device: int
    owner: object  # Keeps the memory alive.
    byte_swapped: bool = False


# ProctorTensor and ProctorOptions. Packing them is several times faster than ctypes.Structure.
_TENSOR = struct.Struct("PPPPiii0P")
_OPTIONS = struct.Struct("PPPi0P")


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


def _pack(tensor: Array, kept: list[object]) -> bytes:
    """The pointers in the result are valid while `kept` lives."""
    rank = len(tensor.shape)
    data = array("q", (*tensor.shape, *(tensor.strides or ())))
    data.frombytes(tensor.dtype.encode()[: _NAME_SIZE - 1].ljust(_NAME_SIZE, b"\0"))
    kept.append(data)
    shape, length = data.buffer_info()
    name = shape + 8 * length - _NAME_SIZE
    strides = shape + 8 * rank if tensor.strides else 0
    return _TENSOR.pack(
        tensor.address, name, shape, strides, rank, tensor.device, tensor.byte_swapped
    )


def compare(
    ref: Array, out: Array, atol: float | None, rtol: float | None, equal_nan: bool, stream: int
) -> tuple[int, str]:
    """Returns MATCH, MISMATCH or another number for an error, and the message."""
    kept: list[object] = []
    bounds = array("d", (atol or 0, rtol or 0))
    at = bounds.buffer_info()[0]
    options = _OPTIONS.pack(
        0 if atol is None else at, 0 if rtol is None else at + 8, stream, bool(equal_nan)
    )
    message = _Message()
    verdict = _library().proctor_compare(
        _pack(ref, kept), _pack(out, kept), options, message, _MESSAGE_SIZE
    )
    return verdict, message.value.decode().rstrip()
