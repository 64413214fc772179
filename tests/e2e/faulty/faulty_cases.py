"""One case for each word of $FAULTS, for pytest and unittest. faulty_cases.cc is its twin."""

import ctypes
import os
import signal
import sys
import time
import unittest


def leave_a_daemon():
    if os.fork() == 0:
        os.setsid()
        os.execvp("sleep", [os.environ["DAEMON_NAME"], "600"])


def fail(message):
    raise AssertionError(message)


FAULTS = {
    "pass": lambda: None,
    "fail": lambda: fail("wrong number"),
    "skip": lambda: unittest.TestCase().skipTest("not today"),
    "segv": lambda: ctypes.string_at(0),
    "abort": os.abort,
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "exit0": lambda: ctypes.CDLL(None).exit(0),
    "exit7": lambda: os._exit(7),
    "hang": lambda: time.sleep(600),
    "daemon": leave_a_daemon,
    "poison": lambda: fail("CUDA error: an illegal memory access was encountered"),
    "async_fault": lambda: ctypes.CDLL("libcuda.so.1").LaunchBadKernel(),
}


class Faulty(unittest.TestCase):
    poisoned = False


def add_case(number, fault):
    def case(self):
        with open(os.environ["JOURNAL"], "a") as journal:
            journal.write(f"{number}\n")
        print(f"last words of {number}", file=sys.stderr)
        assert not Faulty.poisoned
        Faulty.poisoned = fault == "poison"
        FAULTS[fault]()

    setattr(Faulty, f"test_{number}", case)


for number, fault in enumerate(os.environ["FAULTS"].split()):
    add_case(number, fault)
