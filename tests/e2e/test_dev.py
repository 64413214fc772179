"""How ./dev gets Bazel where there is no conda. A local server stands in for the release page."""

import functools
import hashlib
import http.server
import platform
import shutil
import threading

import pytest
from product import ROOT, run

RELEASE = "bazel-7.7.1-linux-" + platform.machine().replace("aarch64", "arm64")
PROGRAM = b'#!/bin/sh\necho "bazel 7.7.1 was given $*"\n'


@pytest.mark.parametrize("served", [PROGRAM, PROGRAM + b"# tampered\n"], ids=["true", "tampered"])
def test_a_downloaded_bazel_runs_only_with_its_checksum(served, tmp_path):
    if any(shutil.which(name, path="/usr/bin") for name in ("bazel", "micromamba", "conda")):
        pytest.skip("this machine has Bazel or conda in /usr/bin")
    shutil.copytree(ROOT / "tools/dev", tmp_path / "tools/dev")
    for name in ("dev", ".bazelversion"):
        shutil.copy(ROOT / name, tmp_path)
    checksum = hashlib.sha256(PROGRAM).hexdigest()
    (tmp_path / "tools/dev/checksums.txt").write_text(f"{checksum}  {RELEASE}\n")
    (tmp_path / "7.7.1").mkdir()
    (tmp_path / "7.7.1" / RELEASE).write_bytes(served)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "PATH": "/usr/bin:/bin",
            "PROCTOR_DEV_HOME": tmp_path / "home",
            "BAZELISK_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "no_proxy": "127.0.0.1",
        }
        result = run(tmp_path / "dev", "bazel", "a b", env=environment)
        server.shutdown()
    if served == PROGRAM:
        assert result.returncode == 0 and result.stdout.endswith(" a b\n"), result.stderr
    else:
        assert result.returncode == 2 and "does not have the checksum" in result.stderr
