"""Runs a command on a terminal of 24 rows."""

import contextlib
import os
import pty
import subprocess
import termios

from product import environment


def run_on_terminal(words, folder):
    """Returns the exit code, and all that was shown."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 120))
    env = environment({"TERM": "vt100"})
    process = subprocess.Popen(words, cwd=folder, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # The terminal's end.
        while True:
            shown += os.read(ours, 1 << 16)
    os.close(ours)
    return process.wait(), shown.decode(errors="replace")
