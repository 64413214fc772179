import numpy as np
import pytest
from kernels.debug import Inspector


@pytest.mark.parametrize("size", [1, 17, 256])
def test_fake_quant_is_within_half_a_step(size, feature_dirs, normal):
    x = normal(size)
    error = np.abs(Inspector(feature_dirs, ["fake_quant"])(x) - x)
    assert error.max() <= np.abs(x).max() / 254 + 1e-6
