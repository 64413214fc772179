"""The connection to the step runner. runner/framework/python_adapter.cc is the other end."""

from __future__ import annotations

import array
import faulthandler
import os
import signal
import socket
from typing import Iterable, Mapping

_FIELD, _RECORD = "\x1f", "\x1e"
_Cases = Iterable[Mapping[str, object]]
_TEXT_LIMIT = 64 << 10
_DUMP_STACKS = signal.SIGRTMAX - 1


def keep_head_and_tail(text: str) -> str:
    if len(text) <= _TEXT_LIMIT:
        return text
    kept = _TEXT_LIMIT // 2 - 100
    return f"{text[:kept]}\n[... {len(text) - 2 * kept} characters cut ...]\n{text[-kept:]}"


class Channel:
    """Only the process that opened it can speak: in a forked child it is mute."""

    def __init__(self, role: str, address: str) -> None:
        self._owner = os.getpid()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(None)
        self._socket.connect("\0" + address)
        os.register_at_fork(after_in_child=self._socket.close)
        self.tell("hello", role=role)

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def is_mute(self) -> bool:
        return os.getpid() != self._owner

    def tell(self, kind: str, cases: _Cases = (), **fields: object) -> None:
        """A field that is empty, zero or false is left out."""
        if self.is_mute():
            return
        parts = [
            f"{name}={value}".replace(_FIELD, "\\x1f").replace(_RECORD, "\\x1e")
            for group in (fields, *cases)
            for name, value in group.items()
            if value
        ]
        self._socket.sendall(
            (_FIELD.join([kind, *parts]) + _RECORD).encode("utf-8", "backslashreplace")
        )

    def tell_plainly(self, *words: str) -> None:
        """For what each case sends several times: a kind, and NAME=VALUE with nothing to escape."""
        if os.getpid() == self._owner:
            self._socket.sendall((_FIELD.join(words) + _RECORD).encode())

    def ask(self, kind: str, cases: _Cases = (), **fields: object) -> str:
        """The answer is empty in a forked child."""
        if self.is_mute():
            return ""
        self.tell(kind, cases, **fields)
        answer = b""
        while not answer.endswith(_RECORD.encode()):
            received = self._socket.recv(1 << 16)
            if not received:
                os._exit(1)  # Nobody is left to report to.
            answer += received
        return os.fsdecode(answer[:-1])

    def receive_order(self) -> tuple[dict[str, str], int]:
        """The variables of a new worker, and where its output goes."""
        descriptors = array.array("i")
        order, extras, _, _ = self._socket.recvmsg(1 << 16, socket.CMSG_LEN(descriptors.itemsize))
        if not order:
            os._exit(0)
        descriptors.frombytes(extras[0][2])
        fields = (field.partition("=") for field in os.fsdecode(order[:-1]).split(_FIELD))
        return {name: value for name, _, value in fields}, descriptors[0]

    def share_output_files(self) -> None:
        """Lets the runner read what a case printed into the framework's capture, should it die."""
        if not self.is_mute():
            files = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [1, 2]))
            self._socket.sendmsg([f"capture{_RECORD}".encode()], [files])


def dump_stacks_on_request() -> None:
    real_stderr = os.dup(2)
    faulthandler.enable(real_stderr)
    faulthandler.register(_DUMP_STACKS, real_stderr)
