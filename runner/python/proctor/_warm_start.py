"""Imports once: keeps a copy of this process from its last moment that is safe to fork.

The process starts as it always does, in the order and with the settings that the user's files
choose. Now and then it forks a copy, which waits. When it does something that workers could not
share, or has collected, the latest copy becomes the warm process. Each worker forked from that goes
on from the very place where the copy was made. runner/framework/warm_process.cc is the other end.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import signal
import socket
import sys
import time
import warnings
from typing import Callable

from proctor import _cuda, _fork_server
from proctor._fork_hazards import ForkHazards, has_other_threads

_SECONDS_BETWEEN_COPIES = 0.1, 0.5
# Writing to its pages after a fork costs several times what the fork does.
_WORK_FOR_EACH_SECOND_OF_COPYING = 50
_NO_COLLECTIONS = (2_000_000, 10, 10)

# Run in each worker, as it leaves the warm process.
after_fork: list[Callable[[], None]] = []
_own_process = os.getpid()


def is_own_process() -> bool:
    """False in a child that a case has forked."""
    return os.getpid() == _own_process


def preload() -> None:
    """Imports the step's `preload`, before anything of the user's."""
    for module in os.environ.get("PROCTOR_PRELOAD", "").split():
        importlib.import_module(module)
        if _cuda.is_initialised():
            _fork_server.decline(
                f"importing {module} initialised CUDA, which a forked process cannot use, so "
                "workers start afresh; preload a module that leaves CUDA alone"
            )
            return


class _WarmStart:
    def __init__(self) -> None:
        self._address = ""
        self._hazards: ForkHazards | None = None
        self._files = _fork_server.PrivateFiles()
        self._copy: tuple[int, socket.socket] | None = None
        self._dropped: list[int] = []
        self._due = 0.0
        self._thresholds = gc.get_threshold()

    def begin(self) -> None:
        self._address = os.environ.pop(_fork_server.VARIABLE, "")
        is_chosen_by_user = bool(os.environ.pop("PROCTOR_PRELOAD", ""))
        if not self._address:
            return
        # Importing makes little garbage, and looking for it takes a quarter of the time.
        gc.set_threshold(*_NO_COLLECTIONS)
        if self._make_copy():
            return
        if is_chosen_by_user:
            return self._offer()
        self._hazards = ForkHazards(self.settle)
        sys.meta_path.insert(0, self)

    def is_pending(self) -> bool:
        return self._hazards is not None

    def note_capture(self) -> None:
        """Call it while the framework's own files take the output."""
        self._files.note_capture()

    def allow(self, descriptor: int) -> None:
        """For one that a worker opens anew."""
        if self._hazards:
            self._hazards.allow(descriptor)

    def find_spec(self, *_: object) -> None:
        """As a finder, it hears of each new import. One inside a function may hold a lock."""
        if time.monotonic() < self._due:
            return
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        if frame.f_code.co_name == "<module>":
            self.checkpoint()

    def checkpoint(self) -> None:
        if not self._hazards or time.monotonic() < self._due or not is_own_process():
            return
        self._due = float("inf")
        copies = [*self._dropped, *(self._copy[:1] if self._copy else ())]
        if self._hazards.found(copies, self._files.all()):
            self._offer()
        else:
            self._hazards.watch_torch(self._settle_here)
            self._make_copy()

    def _settle_here(self) -> None:
        """Each worker would repeat whatever was imported since the last copy."""
        if self._due != float("inf"):
            self._due = 0
            self.settle()

    def settle(self) -> None:
        """What follows must be done by each worker for itself."""
        self.checkpoint()
        if self._hazards and is_own_process():
            self._offer()

    def end_collection(self) -> None:
        self.settle()
        if gc.get_threshold()[0] == _NO_COLLECTIONS[0]:
            gc.set_threshold(*self._thresholds)

    def _make_copy(self) -> bool:
        """Returns whether this is now a worker."""
        began = time.monotonic()
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            with contextlib.suppress(AttributeError, ValueError):
                stream.flush()  # type: ignore[union-attr]
        # A collection would touch, and so copy, every page that workers share.
        gc.freeze()
        ours, theirs = socket.socketpair()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            child = os.fork()
            if child == 0:
                ours.close()
                self._wait_as_copy(theirs)
                return True
        theirs.close()
        # Only now does it show which threads have no handler that ends them before a fork.
        if self._hazards and has_other_threads():
            self._drop((child, ours))
            self._offer()
            return False
        if self._copy:
            self._drop(self._copy)
        self._copy = child, ours
        self.allow(ours.fileno())
        spent = time.monotonic() - began
        least, most = _SECONDS_BETWEEN_COPIES
        self._due = began + min(max(least, spent * _WORK_FOR_EACH_SECOND_OF_COPYING), most)
        return False

    def _wait_as_copy(self, original: socket.socket) -> None:
        global _own_process
        self._stop_watching()
        if self._copy:
            self._copy[1].close()
        # The second fork makes it no child of a process that runs cases.
        if not original.recv(1) or os.fork() != 0:
            os._exit(0)
        _fork_server.serve(self._address, self._files, when_ready=original.close)
        _own_process = os.getpid()
        for callback in after_fork:
            callback()

    def _drop(self, copy: tuple[int, socket.socket]) -> None:
        os.kill(copy[0], signal.SIGKILL)
        copy[1].close()
        self._dropped.append(copy[0])

    def _offer(self) -> None:
        self._stop_watching()
        assert self._copy
        child, connection = self._copy
        with connection, contextlib.suppress(OSError):
            connection.send(b"!")
            connection.recv(1)
        for process in (*self._dropped, child):
            with contextlib.suppress(ChildProcessError):
                os.waitpid(process, 0)

    def _stop_watching(self) -> None:
        self._due = float("inf")
        if self._hazards:
            self._hazards.stop()
            self._hazards = None
            # An import may be going through the old list.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]


warm_start = _WarmStart()
