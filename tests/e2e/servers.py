"""Real remote caches and build farms, on loopback."""

import contextlib
import socket
import subprocess
import sys
import time
from pathlib import Path

from product import environment

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body;
  uwsgi_temp_path body; scgi_temp_path body;
  server {{
    listen 127.0.0.1:{port};
    root store;
    dav_methods PUT;
    create_full_put_path on;
    client_max_body_size 0;
  }}
}}
"""

BUILDGRID = """
server: [!channel {{address: "127.0.0.1:{port}", insecure-mode: true}}]
connections:
  - !sql-connection &sql {{connection-string: "sqlite:///jobs.db", automigrate: true}}
storages: [!disk-storage &storage {{path: store}}]
caches: [!lru-action-cache &cache {{storage: *storage, max-cached-refs: 999}}]
schedulers:
  - !sql-scheduler &scheduler
    sql: *sql
    storage: *storage
    action-cache: *cache
    property-set: !dynamic-property-set {{match-property-keys: [Pool], wildcard-property-keys: []}}
instances:
  - name: ""
    services:
      - !action-cache {{cache: *cache}}
      - !execution {{scheduler: *scheduler}}
      - !cas {{storage: *storage}}
      - !bytestream {{storage: *storage}}
thread-pool-size: 100
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(folder, *words, port=None):
    """Keeps a program running, once it listens on any `port`. Its output goes to folder/log."""
    with open(folder / "log", "a") as log:
        process = subprocess.Popen(words, cwd=folder, env=environment(), stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 60
        while port is not None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            is_starting = process.poll() is None and time.monotonic() < deadline
            assert is_starting, (folder / "log").read_text()
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def nginx_cache(folder):
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port))
    with running(
        folder, "/usr/sbin/nginx", "-p", ".", "-c", "nginx.conf", "-e", "stderr", port=port
    ):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def buildgrid_farm(folder, pools):
    """One worker for each pool. Each lists what it ran in folder/POOL."""
    port = free_port()
    (folder / "server.yaml").write_text(BUILDGRID.format(port=port))
    bgd, worker = Path(sys.executable).with_name("bgd"), Path(__file__).with_name("farm_worker.py")
    with contextlib.ExitStack() as stack:
        stack.enter_context(running(folder, bgd, "server", "start", "server.yaml", port=port))
        for pool in pools:
            stack.enter_context(running(folder, sys.executable, worker, f"127.0.0.1:{port}", pool))
        yield f"grpc://127.0.0.1:{port}"
