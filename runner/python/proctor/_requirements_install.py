"""Has pip install what the interpreter lacks, and makes an overlay of that.

pip runs in an empty virtualenv that can see the interpreter's packages. It then counts those as
installed, and will not remove them, as they lie outside its environment.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

from proctor._wheels import write_site_hook

# pip's last lines are often advice that fits any failure.
_ADVICE = r"ERROR: (ResolutionImpossible: for help|To fix this|Ignored the following)"


def _bundled_pip() -> list[str]:
    """For an interpreter with no pip, such as that of uv's virtualenvs."""
    if find_spec("pip"):
        return []
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip/_bundled")
    for folder in (sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled):
        if folder and (wheels := sorted(Path(folder).glob("pip-*.whl"))):
            return [str(wheels[-1])]
    sys.exit(f"{sys.executable} has no pip; install it, as with `apt install python3-pip`")


def _make_virtualenv(folder: Path, search_path: list[str]) -> Path:
    """Returns its site-packages."""
    venv.create(folder, symlinks=True, clear=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "interpreter.pth").write_text(
        f"import sys; sys.path += {search_path + _bundled_pip()!a}\n"
    )
    if (settings := Path(sys.prefix, "pip.conf")).is_file():
        (folder / "pip.conf").symlink_to(settings)
    return packages


def _pip_environment(scratch: str) -> dict[str, str]:
    environment = dict(os.environ, TMPDIR=scratch)
    # Bazel hides the home folder, where pip's settings and credentials are.
    if environment.get("HOME") == environment.get("TEST_TMPDIR", ""):
        environment.setdefault("PIP_CACHE_DIR", os.path.join(scratch, "pip"))
        with contextlib.suppress(KeyError):  # A container's user may have no account.
            environment["HOME"] = pwd.getpwuid(os.getuid()).pw_dir
    environment.pop("PIP_PYTHON", None)
    return environment


def _run_pip(virtualenv: Path, words: list[str], scratch: str) -> None:
    # pip's configuration may name any of these places.
    options = ["--no-user", "--target=", f"--prefix={virtualenv}", "--root=/"]
    options += ["--no-input", "--disable-pip-version-check"]
    # -P is too new: this keeps a `pip.py` or an egg-info of the working directory out of sight.
    start = "import runpy, sys; del sys.path[0]; runpy.run_module('pip', run_name='__main__')"
    pip = subprocess.run(
        [
            virtualenv / "bin/python",
            "-c",
            start,
            "install",
            *options,
            "--no-warn-script-location",
            *words,
        ],
        env=_pip_environment(scratch),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    # pip quotes a line that it cannot read, and the runner knows no password that a file holds.
    lines = re.sub(r"://[^\s/]+@", "://***@", pip.stdout).strip().splitlines()
    # What it says of the interpreter's packages would only alarm.
    noise = r"\s*(Attempting uninstall|Found existing inst|Not uninstalling|Can't uninstall)"
    print("\n".join(line for line in lines if not re.match(noise, line)), flush=True)
    if pip.returncode != 0:
        errors = [line.strip() for line in lines if line.strip().lower().startswith("error")]
        reasons = [line for line in errors if not re.match(_ADVICE, line)] or lines[-1:]
        sys.exit("pip: " + "; ".join(reason.partition(": ")[2] or reason for reason in reasons))


def _point_scripts_at(interpreter: str, old: Path, scripts: Path) -> None:
    # A `#!` line can hold neither a space nor a long path. This header is both sh and Python.
    header = f"#!/bin/sh\n'''exec' {shlex.quote(interpreter)} \"$0\" \"$@\"\n' '''\n"
    if re.fullmatch(r"\S{1,120}", interpreter):
        header = f"#!{interpreter}\n"
    written_by_pip = rb"\A#!(/bin/sh\n'''exec' .*\n' '''|.*)\n"
    for script in scripts.iterdir():
        data = script.read_bytes() if script.is_file() else b""
        found = re.match(written_by_pip, data)
        if found and os.fsencode(old) in found[0]:
            script.write_bytes(os.fsencode(header) + data[found.end() :])


def _describe(packages: Path) -> str:
    """A line for each package: its version, and a digest that tells two builds of it apart."""
    lines = []
    for record in sorted(packages.glob("*.dist-info/RECORD")):
        rows = sorted(
            row
            for row in record.read_bytes().splitlines()
            if not row.startswith(b"../") and b"/direct_url.json," not in row
        )
        name = record.parent.stem.replace("-", "==", 1)
        lines.append(f"{name}  # {hashlib.sha256(b''.join(rows)).hexdigest()[:16]}\n")
    # An older pip may leave the installing to setup.py, which writes no RECORD.
    lines += sorted(f"{egg.stem}\n" for egg in packages.glob("*.egg-*"))
    return "".join(lines)


def install(
    words: list[str],
    interpreter: str,
    search_path: list[str],
    scratch: str,
    overlay: str,
    resolved: str,
) -> None:
    """The caller holds the overlay's lock. The overlay appears whole or not at all."""
    if not os.path.isdir(overlay):
        virtualenv = Path(overlay + ".partial")
        try:
            packages = _make_virtualenv(virtualenv, search_path)
            own_scripts = list((virtualenv / "bin").iterdir())
            _run_pip(virtualenv, words, scratch)
            for path in (*own_scripts, packages / "interpreter.pth"):
                path.unlink()
            _point_scripts_at(interpreter, virtualenv, virtualenv / "bin")
            write_site_hook(packages)
            (virtualenv / "packages").symlink_to(packages.relative_to(virtualenv))
            (virtualenv / "pyvenv.cfg").unlink()
            Path(resolved).unlink(missing_ok=True)  # It tells of an overlay that is gone.
            virtualenv.rename(overlay)
        finally:
            shutil.rmtree(virtualenv, ignore_errors=True)
    Path(resolved + ".partial").write_text(_describe(Path(overlay, "packages")), "utf-8")
    os.replace(resolved + ".partial", resolved)
