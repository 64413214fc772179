import numpy as np
import pytest
from top_k import top_k


@pytest.mark.parametrize("k", [8, 64])
def test_top_k(benchmark, k):
    scores = np.random.default_rng(0).random(50_000)
    assert benchmark(top_k, scores, k)[0] == scores.argmax()
