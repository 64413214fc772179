"""python -m proctor._wheels FOLDER WHEEL...: unpacks, of each project, the wheel that fits."""

from __future__ import annotations

import configparser
import os
import platform
import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

_SCRIPT = "#!/usr/bin/env python3\nimport sys, {0}\nsys.exit({0}.{1}())\n"


def _platform_fits(tag: str) -> bool:
    if tag == "any":
        return True
    if not re.fullmatch(rf"(many)?linux\w*_{platform.machine()}", tag):
        return False
    needed = re.match(r"manylinux_2_(\d+)_", tag)
    return not needed or int(needed[1]) <= int(platform.libc_ver()[1].split(".")[1])


def _rank(python: str, abi: str) -> int:
    """0 if the tags do not fit; more for a closer fit."""
    minor = sys.version_info.minor
    own = f"cp3{minor}"
    threading = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    if python == own and abi == own + threading:
        return 1000
    oldest = re.fullmatch(r"(cp|py)3(\d*)", python)
    if not oldest or int(oldest[2] or 0) > minor:
        return 0
    # A free-threaded Python has a stable ABI of its own.
    if abi == f"abi3{threading}":
        return 100 + int(oldest[2] or 0)
    return int(abi == "none" and (oldest[1] == "py" or python == own))


def _fit(wheel: Path) -> int:
    parts = wheel.stem.split("-")
    if len(parts) < 5 or wheel.suffix != ".whl":
        sys.exit(f"{wheel} is not named like a wheel; keep the name that its build gave it")
    pythons, abis, platforms = (tags.split(".") for tags in parts[-3:])
    if not any(map(_platform_fits, platforms)):
        return 0
    return max(_rank(python, abi) for python in pythons for abi in abis)


def _choose(wheels: list[Path]) -> Path:
    best = max(map(_fit, wheels))
    fitting = [wheel for wheel in wheels if _fit(wheel) == best]
    names = ", ".join(wheel.name for wheel in fitting)
    if best == 0:
        build = " (free-threaded)" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
        own = f"Python {platform.python_version()}{build} on {platform.machine()}"
        sys.exit(f"no wheel fits {own}; build one for it. There are: {names}")
    if len(fitting) > 1:
        sys.exit(f"several wheels fit equally well; keep one of: {names}")
    return fitting[0]


def _unpack(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = archive.extract(member, folder)
            if member.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)
    for data in folder.glob("*.data"):
        for kind in data.iterdir():
            shutil.copytree(
                kind, folder / "bin" if kind.name == "scripts" else folder, dirs_exist_ok=True
            )
        shutil.rmtree(data)


def _write_scripts(folder: Path) -> None:
    scripts = folder / "bin"
    scripts.mkdir(exist_ok=True)
    for listing in folder.glob("*.dist-info/entry_points.txt"):
        points = configparser.ConfigParser(delimiters="=", interpolation=None)
        points.optionxform = str  # type: ignore[assignment]
        points.read(listing)
        for name, target in points.items("console_scripts") if "console_scripts" in points else []:
            (scripts / name).write_text(_SCRIPT.format(*target.split()[0].split(":")))
    own_python = f"#!{sys.executable}".encode()
    for script in scripts.iterdir():
        script.write_bytes(
            re.sub(rb"\A#!(/usr/bin/env )?python3?", lambda _: own_python, script.read_bytes())
        )
        script.chmod(0o755)


def write_site_hook(folder: Path) -> None:
    """Python reads no .pth file in a folder of PYTHONPATH. The runner puts this hook first."""
    if any(folder.glob("*.pth")):
        hook = folder / ".site"
        hook.mkdir()
        shutil.copy(Path(__file__).with_name("_wheel_site.py"), hook / "sitecustomize.py")


def main() -> None:
    folder = Path(sys.argv[1])
    projects: dict[str, list[Path]] = {}
    for wheel in map(Path, dict.fromkeys(sys.argv[2:])):
        projects.setdefault(wheel.name.split("-")[0].lower(), []).append(wheel)
    for wheels in projects.values():
        wheel = _choose(wheels)
        print(f"[SETUP] Installing {wheel.name} for this step")
        _unpack(wheel, folder)
    _write_scripts(folder)
    write_site_hook(folder)


if __name__ == "__main__":
    main()
