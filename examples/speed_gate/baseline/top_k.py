import numpy as np


def top_k(scores: np.ndarray, k: int) -> np.ndarray:
    return np.argsort(-scores)[:k]
