"""Tiled NumPy kernels, written as they would be for an accelerator."""

import numpy as np


def gemm(a: np.ndarray, b: np.ndarray, tile: int = 16) -> np.ndarray:
    out = np.zeros((a.shape[0], b.shape[1]), np.float32)
    for k in range(0, a.shape[1], tile):
        out += a[:, k : k + tile].astype(np.float32) @ b[k : k + tile].astype(np.float32)
    return out.astype(a.dtype)


def softmax(x: np.ndarray) -> np.ndarray:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def layer_norm(x: np.ndarray, epsilon: float = 1e-5) -> np.ndarray:
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + epsilon)


def attention(q: np.ndarray, k: np.ndarray, v: np.ndarray, tile: int = 8) -> np.ndarray:
    """Keeps a running maximum and sum, and so never holds all the scores."""
    peak = np.full((len(q), 1), -np.inf)
    total, out = np.zeros((len(q), 1)), np.zeros((len(q), v.shape[1]))
    for start in range(0, len(k), tile):
        scores = q @ k[start : start + tile].T / np.sqrt(q.shape[1])
        new_peak = np.maximum(peak, scores.max(axis=1, keepdims=True))
        weights, decay = np.exp(scores - new_peak), np.exp(peak - new_peak)
        total = total * decay + weights.sum(axis=1, keepdims=True)
        out = out * decay + weights @ v[start : start + tile]
        peak = new_peak
    return out / total


def quantize(x: np.ndarray) -> "tuple[np.ndarray, float]":
    scale = float(np.abs(x).max()) / 127 or 1.0
    return np.round(x / scale).astype(np.int8), scale
