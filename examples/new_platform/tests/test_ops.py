import pytest
import toy_device


@pytest.mark.parametrize("dtype", ["fp8", "fp16", "fp32"])
@pytest.mark.parametrize("size", [1, 64, 4096])
def test_gemm(size, dtype):
    assert toy_device.gemm([2] * size, [3] * size, dtype) == 6 * size


@pytest.mark.parametrize("size", [2, 1000])
def test_sort(size):
    assert toy_device.sort(range(size, 0, -1)) == list(range(1, size + 1))
