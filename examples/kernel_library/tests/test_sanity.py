import os

import pytest
from kernels import gemm
from kernels.debug import Inspector


def test_variables_arrived():
    assert os.environ["NVTE_TEST_NVINSPECT_ENABLED"] == "1"
    for name in ("PYTORCH_JIT", "NVTE_TORCH_COMPILE", "NVTE_ALLOW_NONDETERMINISTIC_ALGO"):
        assert os.environ[name] == "0"


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_gemm_keeps_shape_and_type(dtype, normal):
    inspect = Inspector.from_config(
        os.environ["NVTE_TEST_NVINSPECT_FEATURE_DIRS"],
        os.environ["NVTE_TEST_NVINSPECT_CONFIG_FILE"],
    )
    out = inspect(gemm(normal(3, 20).astype(dtype), normal(20, 5).astype(dtype)))
    assert (out.shape, out.dtype) == ((3, 5), dtype)
