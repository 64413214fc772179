from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--feature_dirs", required=True)
    parser.addoption("--configs_dir")


@pytest.fixture
def feature_dirs(request):
    return request.config.getoption("feature_dirs")


@pytest.fixture
def configs_dir(request):
    return Path(request.config.getoption("configs_dir"))
