"""Notices when a process has, or is about to have, something that workers must not share."""

from __future__ import annotations

import _multiprocessing  # type: ignore[import-not-found]
import atexit
import contextlib
import fcntl
import os
import random
import sys
import sysconfig
import tempfile
from pathlib import Path, PurePath
from typing import Any, Callable, Iterable

from proctor import _cuda
from proctor._fork_server import FileId, file_id, open_files

_ADDED_FOLDERS = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
_NOT_THE_USERS = (
    sysconfig.get_path("stdlib"),
    os.path.dirname(__file__),
    "<frozen",
    # Where packages are installed for one step, as by `requirements`.
    *(os.path.join(path, "") for path in _ADDED_FOLDERS if any(Path(path).glob("*.dist-info"))),
)
# A clean-up, a unique name, a seed (every fork draws a new one), and a temporary file.
_FOR_EACH_WORKER = (
    (atexit, "register"),
    (os, "urandom"),
    (random, "seed"),
    (tempfile, "gettempdir"),
)
# Most suites start the driver through these. Other ways show only afterwards, in `found`.
_STARTS_OF_A_DRIVER = ("_cuda_getDeviceCount", "_cuda_init")
_STATELESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# The allocator of pyarrow, which starts it again in a child.
_FORK_SAFE_THREAD = "jemalloc_bg_thd"


def has_other_threads() -> bool:
    names = []
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            names.append((task / "comm").read_text().strip())
    return sum(name != _FORK_SAFE_THREAD for name in names) > 1


def is_library(file: object) -> bool:
    if not isinstance(file, str):
        return True
    return file.startswith(_NOT_THE_USERS) or "/site-packages/" in file or "/dist-packages/" in file


def _is_for_the_user() -> bool:
    """Else it is for a plugin, or for a library that is being imported."""
    frame = sys._getframe()
    while frame.f_back:  # The outermost is the framework's script.
        file, names = frame.f_code.co_filename, frame.f_globals
        is_installed_test = os.path.basename(file).startswith(("test_", "conftest"))
        if not is_library(file) or (is_installed_test and "@pytest_ar" in names):
            return True
        if frame.f_code.co_name == "<module>" and names.get("__name__") != "__main__":
            return False
        frame = frame.f_back
    return False


def _holds(value: object, process: int) -> bool:
    if type(value) is dict:
        return any(type(each) is int and each == process for each in value.values())
    if type(value) is str or issubclass(type(value), PurePath):
        return len(str(value)) < 300 and str(process) in str(value) and process > 99
    return type(value) is int and value == process


def _has_noted_its_process_id() -> bool:
    process = os.getpid()
    for module in list(sys.modules.values()):
        # Past any __getattribute__, which would make a lazy module load.
        with contextlib.suppress(AttributeError):
            names = object.__getattribute__(module, "__dict__")
            if is_library(names.get("__file__")):
                continue
            if any(_holds(value, process) for key, value in names.items() if key[:2] != "__"):
                return True
    return False


class ForkHazards:
    """Calls `before` when the user's code is about to do what each worker must do for itself."""

    def __init__(self, before: Callable[[], None]) -> None:
        # It imports ctypes, which `found` would otherwise meet half imported.
        _cuda.is_initialised()
        self._allowed = set(open_files().values())
        self._folders: list[str] = []
        self._watches_torch = False
        self._originals: list[tuple[object, str, object, object]] = []
        variables = set(os.environ.pop("PROCTOR_WORKER_VARIABLES", "").split())
        environment, semaphore = type(os.environ), _multiprocessing.SemLock
        make_folder = tempfile.mkdtemp

        def watched(function: Callable[..., Any]) -> Callable[..., Any]:
            def call(*arguments: Any, **options: Any) -> Any:
                if self._originals and _is_for_the_user():
                    before()
                return function(*arguments, **options)

            return call

        class WatchedEnvironment(environment):  # type: ignore[misc,valid-type]
            def __getitem__(self, name: str) -> Any:
                if name in variables and _is_for_the_user():
                    before()
                return environment.__getitem__(self, name)

        class WatchedSemaphore(semaphore):  # type: ignore[misc,valid-type]
            __new__ = watched(lambda _, *arguments, **options: semaphore(*arguments, **options))

        def make_noted_folder(*arguments: Any, **options: Any) -> Any:
            folder = make_folder(*arguments, **options)
            self._folders.append(folder)
            return folder

        self._replace(os.environ, "__class__", WatchedEnvironment)
        self._replace(_multiprocessing, "SemLock", WatchedSemaphore)
        self._replace(tempfile, "mkdtemp", make_noted_folder)
        for module, name in _FOR_EACH_WORKER:
            self._replace(module, name, watched(getattr(module, name)))

    def watch_torch(self, before: Callable[[], None]) -> None:
        """If it is loaded by now. Once it has looked for a device, it refuses one to any fork."""
        core = sys.modules.get("torch._C")

        def watched(function: Callable[[], Any]) -> Callable[[], Any]:
            def call() -> Any:
                before()
                return function()

            return call

        if not self._watches_torch and all(hasattr(core, name) for name in _STARTS_OF_A_DRIVER):
            self._watches_torch = True
            for name in _STARTS_OF_A_DRIVER:
                self._replace(core, name, watched(getattr(core, name)))

    def _replace(self, owner: object, name: str, value: object) -> None:
        self._originals.append((owner, name, getattr(owner, name), value))
        setattr(owner, name, value)

    def stop(self) -> None:
        while self._originals:
            owner, name, original, ours = self._originals.pop()
            if getattr(owner, name, None) is ours:  # Else the user's code has replaced it since.
                setattr(owner, name, original)

    def allow(self, descriptor: int) -> None:
        self._allowed.add(file_id(descriptor))

    def found(self, own_children: Iterable[int], private_files: set[FileId]) -> bool:
        """A driver shows by its open device files, whichever the vendor."""
        return (
            self._has_open_files(private_files)
            or not self._children() <= set(own_children)
            or any(map(os.path.exists, self._folders))  # The first to exit would remove it.
            or _cuda.is_initialised()
            or _has_noted_its_process_id()
        )

    def _has_open_files(self, private_files: set[FileId]) -> bool:
        return any(
            file not in self._allowed
            and file not in private_files
            and os.readlink(f"/proc/self/fd/{descriptor}") not in _STATELESS_DEVICES
            and not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND
            for descriptor, file in open_files().items()
        )

    @staticmethod
    def _children() -> set[int]:
        lists = Path("/proc/self/task").glob("*/children")
        return {int(child) for file in lists for child in file.read_text().split()}
