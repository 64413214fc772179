"""Suites whose cases misbehave as $FAULTS says, for each framework."""

import shutil
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).parent / "faulty"


def build_gtest(tmp_path_factory):
    """Also puts a fake libcuda.so.1 beside it."""
    folder = tmp_path_factory.getbasetemp() / "faulty"
    binary, driver = folder / "faulty", folder / "libcuda.so.1"
    if binary.exists():
        return binary
    folder.mkdir()
    subprocess.run(
        ["g++", SOURCES / "faulty_cases.cc", "-lgtest", "-ldl", "-pthread", "-o", binary],
        check=True,
    )
    shared = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]
    subprocess.run(["g++", *shared, SOURCES / "fake_context.cc", "-o", driver], check=True)
    return binary


def command_for(framework, folder, tmp_path_factory):
    """The words that end a `proctor run` in `folder`."""
    if framework == "gtest":
        return ["--framework=gtest", "--", build_gtest(tmp_path_factory)]
    shutil.copy(SOURCES / "faulty_cases.py", folder / "test_faulty.py")
    return ["--", sys.executable, "-m", framework, "test_faulty.py"]


def processes_named(name):
    found = []
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if command_line.read_bytes().startswith(name.encode()):
                found.append(command_line.parent.name)
        except OSError:
            continue
    return found
