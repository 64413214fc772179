import os
from pathlib import Path

import pytest
from kernels.debug import Inspector


def test_option_comes_from_the_variable(feature_dirs):
    assert feature_dirs == os.environ["NVTE_TEST_NVINSPECT_FEATURE_DIRS"]


def test_unknown_feature_is_refused(feature_dirs):
    with pytest.raises(ValueError, match="unknown feature missing"):
        Inspector.from_config(feature_dirs, Path(__file__).parent / "configs/misspelt.json")
