import numpy as np
from kernels import quantize


def apply(tensor: np.ndarray, log: "list[dict[str, float]]") -> np.ndarray:
    codes, scale = quantize(tensor)
    return (codes * scale).astype(tensor.dtype)
