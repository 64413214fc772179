import os
import shlex
import shutil
from pathlib import Path

import pytest
from offline_modules import stand_in_for_modules
from outside import Workspace, write
from product import run


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("shared"))
    yield workspace
    workspace.close()


@pytest.fixture
def empty_workspace(shared_server):
    """Empty again, with its Bazel server still running."""
    for path in shared_server.path.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    return Workspace(shared_server.path)


@pytest.fixture(scope="session")
def bazel_9(tmp_path_factory):
    """A program that runs Bazel 9 with no network."""
    prefix = os.environ.get("BAZEL_9_PREFIX")
    if not prefix:
        pytest.skip("needs conda-forge's Bazel 9")
    folder = tmp_path_factory.mktemp("bazel_9")
    words = ["env", f"JAVA_HOME={prefix}/lib/jvm", f"{prefix}/bin/bazel-real"]
    words += [f"--output_user_root={prefix}/share/bazel", f"--bazelrc={folder}/bazelrc"]
    write(folder, {"bazel": f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n', "bazelrc": ""})
    unpacked = "share/bazel/install/*/embedded_tools"
    if not any(Path(prefix).glob(unpacked)):
        run(folder / "bazel", "version", cwd=folder)
    install_base = next(Path(prefix).glob(unpacked)).parent
    (folder / "bazelrc").write_text(stand_in_for_modules(install_base, folder / "modules"))
    return folder / "bazel"
