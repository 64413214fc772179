import pytest
from kernels.debug import Inspector


@pytest.mark.parametrize("config", ["dummy.json", "stats.json"])
def test_watching_copies_nothing(config, feature_dirs, configs_dir, normal):
    x = normal(64, 64)
    assert Inspector.from_config(feature_dirs, configs_dir / config)(x) is x
