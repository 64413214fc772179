import numpy as np
import pytest
from product import DIST


@pytest.fixture
def assert_close(monkeypatch):
    monkeypatch.syspath_prepend(DIST / "runner/python")
    from proctor.testing import assert_close

    return assert_close


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlpack])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "i2", "u8", "?"])
def test_respects_strides(assert_close, wrap, dtype):
    ref = np.arange(1, 601).reshape(20, 30).astype(dtype)[::-2, 1:].T
    out = ref.copy()
    assert_close(wrap(out), wrap(ref))
    out[28, 3] = 0
    with pytest.raises(AssertionError, match=r"(?s)^1 of 290 .*first mismatch: at \[28, 3\]"):
        assert_close(wrap(out), wrap(ref))


def test_the_tolerance_scales_with_the_expected_value(assert_close):
    assert_close(9.0, np.array(10, ">f4"), rtol=0.1, atol=0)
    with pytest.raises(AssertionError, match="^gemm\n"):
        assert_close(10, 9.0, rtol=0.1, atol=0, msg="gemm")


def test_names_every_mismatch_in_containers(assert_close):
    with pytest.raises(AssertionError) as caught:
        assert_close(
            {"a": [1], "b": np.ones(1), "c": None}, {"a": [1, 2], "b": np.ones(3), "c": []}
        )
    assert str(caught.value).splitlines() == [
        "['a'][1]: missing from the candidate",
        "['b']: the shapes differ: the reference is [3], the candidate [1]",
        "['c']: the reference is a list, the candidate a NoneType",
    ]


def test_what_it_cannot_compare_is_an_error(assert_close):
    with pytest.raises(TypeError, match="cannot compare a str"):
        assert_close("a", "a")
    with pytest.raises(ValueError, match="the dtype object is not supported"):
        assert_close(np.array([{}]), np.array([{}]))
    with pytest.raises(ValueError, match="atol must be a finite number"):
        assert_close(1.0, 1.0, atol=float("nan"))
