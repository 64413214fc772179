"""Stands in for the kernels of a new accelerator, whose port improves with $NPU_RELEASE."""

import ctypes
import os

RELEASE = int(os.environ.get("NPU_RELEASE", "1"))


def gemm(left, right, dtype):
    if dtype == "fp8" and (RELEASE < 2 or len(left) > 64):
        raise NotImplementedError(f"no fp8 kernel for size {len(left)}")
    return sum(a * b for a, b in zip(left, right))


def sort(values):
    if RELEASE < 2:
        ctypes.string_at(0)
    return sorted(values)
