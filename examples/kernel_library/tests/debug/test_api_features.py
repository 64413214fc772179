import os

import numpy as np
from kernels.debug import Inspector


def test_compilation_is_off():
    assert os.environ["NVTE_TORCH_COMPILE"] == "0"


def test_features_apply_in_order(feature_dirs, configs_dir):
    inspect = Inspector.from_config(feature_dirs, configs_dir / "quantized_stats.json")
    inspect(np.array([0.4, 127.0]))
    assert inspect.log == [{"min": 0.0, "max": 127.0}]
