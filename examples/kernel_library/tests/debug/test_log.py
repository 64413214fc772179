import numpy as np
from kernels.debug import Inspector


def test_statistics_are_logged(feature_dirs, configs_dir):
    inspect = Inspector.from_config(feature_dirs, configs_dir / "stats.json")
    inspect(np.array([-1.0, 3.0]))
    assert inspect.log == [{"min": -1.0, "max": 3.0}]
