import numpy as np
import pytest
from kernels import layer_norm, softmax
from kernels.debug import Inspector


@pytest.mark.parametrize("feature", ["log_stats", "fake_quant"])
@pytest.mark.parametrize("kernel", [softmax, layer_norm])
def test_inspected_kernel_stays_finite(kernel, feature, feature_dirs, normal):
    assert np.isfinite(Inspector(feature_dirs, [feature])(kernel(normal(4, 33)))).all()
