"""Finds the memory of torch tensors, NumPy arrays and whatever speaks DLPack, with no copy."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from proctor.testing._library import HOST, Array, supports_device

_CPU, _CUDA, _CUDA_PINNED, _ROCM_PINNED, _CUDA_MANAGED = 1, 2, 3, 11, 13
_LEGACY_DEFAULT_STREAM = 1
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_BYTES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def current_stream(*values: Any) -> int:
    """The stream that torch or CuPy would use next for one of these; else the default, 0."""
    for value in values:
        if _is_a(value, "torch", "Tensor") and value.is_cuda:
            return int(sys.modules["torch"].cuda.current_stream(value.get_device()).cuda_stream)
        if _is_a(value, "cupy", "ndarray"):
            return int(sys.modules["cupy"].cuda.get_current_stream(value.device.id).ptr)
    return 0


def as_array(value: Any, stream: int) -> Array:
    """The array, whose contents are ready once `stream` has done its work."""
    if _is_a(value, "torch", "Tensor"):
        return _of_torch(value)
    if _is_a(value, "numpy", "ndarray") or _is_a(value, "numpy", "generic"):
        return _of_numpy(sys.modules["numpy"].asarray(value))
    if isinstance(value, (int, float, complex)):
        return _of_number(value)
    if hasattr(value, "__dlpack__"):
        return _of_dlpack(value, stream)
    raise TypeError(
        f"cannot compare a {type(value).__name__}; pass a tensor, a DLPack array or a number"
    )


def _of_torch(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    # Other vendors' builds of torch also call their devices "cuda".
    if tensor.is_cuda and torch.version.hip is None and supports_device(tensor.get_device()):
        device = tensor.get_device()
    else:
        tensor, device = tensor.cpu(), HOST
    size = tensor.element_size()
    strides = [stride * size for stride in tensor.stride()]
    dtype = str(tensor.dtype)[len("torch.") :]
    return Array(tensor.data_ptr(), dtype, tensor.shape, strides, device, tensor)


def _of_numpy(array: Any) -> Array:
    dtype = array.dtype
    return Array(
        array.ctypes.data, dtype.name, array.shape, array.strides, HOST, array, not dtype.isnative
    )


def _of_number(value: complex) -> Array:
    storage: Any
    if not isinstance(value, int):
        storage = (ctypes.c_double * 2)(value.real, value.imag)
        dtype = "float64" if isinstance(value, float) else "complex128"
    elif -(2**63) <= value < 2**64:
        storage = ctypes.c_int64(value)
        dtype = "int64" if value < 2**63 else "uint64"
    else:
        raise ValueError("an integer has over 64 bits; compare it with ==")
    return Array(ctypes.addressof(storage), dtype, (), None, HOST, storage)


def _of_dlpack(value: Any, stream: int) -> Array:
    kind, device = value.__dlpack_device__()
    if kind in (_CUDA, _CUDA_MANAGED):
        # The producer makes this stream wait for its own.
        capsule = value.__dlpack__(stream=stream or _LEGACY_DEFAULT_STREAM)
    elif kind in (_CPU, _CUDA_PINNED, _ROCM_PINNED):
        capsule, device = value.__dlpack__(), HOST
    else:
        raise TypeError(f"cannot read DLPack device type {int(kind)}; copy the array to the host")
    # The capsule stays unconsumed, so it frees the tensor when it is dropped.
    tensor = _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    dtype = f"{_DLPACK_KINDS.get(tensor.code, f'DLPack type {tensor.code} of ')}{tensor.bits}"
    dtype = _DLPACK_BYTES.get(tensor.code, dtype) + ("" if tensor.lanes == 1 else " vector")
    shape = tensor.shape[: tensor.rank]
    size = tensor.bits // 8
    strides = [step * size for step in tensor.strides[: tensor.rank]] if tensor.strides else None
    return Array((tensor.data or 0) + tensor.byte_offset, dtype, shape, strides, device, capsule)
