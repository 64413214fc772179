import os

import numpy as np
import pytest
from kernels import attention, gemm, layer_norm, softmax


def test_variables_arrived():
    assert os.environ["NVTE_FUSED_ATTN"] == "0"
    assert os.path.isfile(os.environ["NVTE_TEST_NVINSPECT_CONFIG_FILE"])


@pytest.mark.parametrize("depth", [1, 16, 50])
@pytest.mark.parametrize(("dtype", "atol"), [("float16", 2e-2), ("float32", 1e-5)])
def test_gemm(depth, dtype, atol, normal):
    a, b = normal(7, depth).astype(dtype), normal(depth, 9).astype(dtype)
    np.testing.assert_allclose(gemm(a, b), a.astype(float) @ b.astype(float), atol=atol)


def test_softmax_survives_large_scores():
    np.testing.assert_allclose(softmax(np.array([1e4, 1e4])), [0.5, 0.5])


def test_layer_norm(normal):
    np.testing.assert_allclose(layer_norm(normal(4, 64) * 3 + 2).std(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("length", [1, 8, 21])
def test_attention(length, normal):
    q, k, v = normal(5, 16), normal(length, 16), normal(length, 4)
    np.testing.assert_allclose(attention(q, k, v), softmax(q @ k.T / 4) @ v, atol=1e-5)


@pytest.mark.parametrize("path", ["fused_attention", "fused_mlp", "fused_norm", "fused_rope"])
def test_needs_fusion(path):
    """The step turns fusion off, so its -k expression must leave these out."""
    assert os.environ["NVTE_FUSED_ATTN"] == "1", path
