"""Runs a script, and then its imported steps, against tests and programs that record each call."""

import json
import os
import shutil
import sys

from product import run

# Both sides record through this. Variables that the scripts set start with T_.
RECORD = """
import json, os, sys

def record(program, words):
    variables = {name: value for name, value in os.environ.items() if name.startswith("T_")}
    with open(CALLS, "a") as calls:
        calls.write(json.dumps([program, words, variables, os.getcwd()]) + "\\n")
"""

# pytest's own options differ, since the runner adds some and writes the report itself.
CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--mode", action="append", default=[])

def pytest_runtest_call(item):
    given = item.config.option
    words = [given.keyword, given.markexpr, given.verbose, given.mode]
    record(f"{item.path}::{item.name}", words)
"""

PROGRAM = """
record(os.path.basename(sys.argv[0]), sys.argv[1:])
"""

TEST_FILE = "def test_one(): pass\ndef test_two(): pass\n"


class Recorder:
    """Fills a workspace with such tests and programs."""

    def __init__(self, workspace, scratch, tests, programs):
        self.workspace, self.scratch, self.calls = workspace, scratch, scratch / "calls"
        record = f"CALLS = {str(self.calls)!r}\n{RECORD}"
        program = f"#!{sys.executable} -IS\n{record}{PROGRAM}"
        workspace.write({"conftest.py": record + CONFTEST, "pytest.ini": "[pytest]\n"})
        workspace.write(dict.fromkeys(tests, TEST_FILE) | dict.fromkeys(programs, program))

    def take_calls(self):
        lines = self.calls.read_text().splitlines() if self.calls.exists() else []
        self.calls.unlink(missing_ok=True)
        return sorted((json.loads(line) for line in lines), key=json.dumps)

    def environment(self, env):
        path = f"{self.workspace.path}/bin:{os.environ['PATH']}"
        return {"PATH": path, "XML_LOG_DIR": self.scratch / "logs", **env}

    def calls_of_script(self, script, env):
        result = run(
            shutil.which("bash"), script, cwd=self.workspace.path, env=self.environment(env)
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return self.take_calls()

    def calls_of_steps(self, target, env):
        words = [target, "--out", "proctor-out", "--", "--nocache_test_results"]
        result = self.workspace.test(*words, env=self.environment(env))
        assert result.code == 0, result.log
        return self.take_calls(), result
