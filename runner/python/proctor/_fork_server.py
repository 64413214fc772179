"""The warm process: forks a worker each time the runner asks, and says how each one ended."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import tempfile
from typing import Callable, Tuple

from proctor._channel import Channel

VARIABLE = "PROCTOR_WARM_START"
FileId = Tuple[int, int]
_AT_START = dict(os.environ)


def file_id(descriptor: int) -> FileId:
    facts = os.fstat(descriptor)
    return facts.st_dev, facts.st_ino


def open_files() -> dict[int, FileId]:
    files = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # The listing's own.
            files[descriptor] = file_id(descriptor)
    return files


class PrivateFiles:
    """The log and the framework's capture, of which each worker needs its own."""

    def __init__(self) -> None:
        self._log = file_id(1)
        self._captures: set[FileId] = set()

    def note_capture(self) -> None:
        self._captures = {file_id(1), file_id(2)} - {self._log}

    def all(self) -> set[FileId]:
        return {self._log, *self._captures}

    def replace(self, log: int) -> None:
        descriptors = open_files()

        def put(new: int, old: FileId) -> None:
            for descriptor, file in descriptors.items():
                if file == old and descriptor != new:
                    os.dup2(new, descriptor, os.get_inheritable(descriptor))

        put(log, self._log)
        os.close(log)
        for capture in self._captures:
            with tempfile.TemporaryFile() as file:
                put(file.fileno(), capture)


def decline(why: str) -> None:
    if address := os.environ.pop(VARIABLE, ""):
        Channel("observer", address).tell("cold", why=why)


def _report_exits(channel: Channel) -> None:
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            channel.tell("exited", process=ended[0], status=ended[1])


def serve(address: str, files: PrivateFiles, when_ready: Callable[[], None]) -> None:
    """Returns in each worker."""
    os.setpgid(0, 0)
    channel = Channel("warm", address)
    when_ready()
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    handler, wakeup = signal.signal(signal.SIGCHLD, lambda *_: None), signal.set_wakeup_fd(wake)
    while True:
        ready = select.select([channel.fileno(), woken], [], [])[0]
        if woken in ready:
            os.read(woken, 4096)
            _report_exits(channel)
        if channel.fileno() in ready:
            variables, log = channel.receive_order()
            if (worker := os.fork()) == 0:
                break
            os.setpgid(worker, worker)
            os.close(log)
            channel.tell("forked", process=worker)
    signal.set_wakeup_fd(wakeup)
    signal.signal(signal.SIGCHLD, handler or signal.SIG_DFL)
    os.close(woken)
    os.close(wake)
    # What the user's code has set since then stands, as it does in the first worker.
    changed = {name for name in variables if os.environ.get(name) != _AT_START.get(name)}
    os.environ.update({name: variables[name] for name in variables.keys() - changed})
    os.environ["PROCTOR_CHANNEL"] = variables["PROCTOR_CHANNEL"]
    tempfile.tempdir = None
    files.replace(log)
