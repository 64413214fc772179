import numpy as np


def apply(tensor: np.ndarray, log: "list[dict[str, float]]") -> np.ndarray:
    log.append({"min": float(tensor.min()), "max": float(tensor.max())})
    return tensor
