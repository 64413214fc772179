"""Connects a py_test to the step runner once its main file starts unittest or pytest.

runner/framework/py_test_adapter.cc has each Python call `watch`. This module becomes a plugin of
the pytest that it connects. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from typing import Any

# The process whose framework reports to the runner, and whether that framework has finished.
_claimant = 0
_has_finished = False


def _only_starts_python(process: int) -> bool:
    """Whether it is a shell, as a toolchain's wrapper is, or the stub that Bazel wrote."""
    if os.readlink(f"/proc/{process}/exe").endswith(("/sh", "/bash", "/dash")):
        return True
    program = "/" + os.path.basename(os.environ.get("TEST_BINARY", ""))
    with open(f"/proc/{process}/cmdline", "rb") as file:
        script = os.fsdecode(file.read()).split("\0")[1]
    with open(script, "rb") as file:
        return script.endswith(program) and b"main_rel_path" in file.read(1 << 20)


def _is_the_test() -> bool:
    """What the test's own Python starts in turn is its own affair."""
    runner, process = os.environ.get("PROCTOR_RUNNER_PID"), os.getppid()
    try:
        while runner and str(process) != runner and _only_starts_python(process):
            with open(f"/proc/{process}/stat", "rb") as file:
                process = int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return False
    return str(process) == runner


def _claim() -> bool:
    global _claimant
    if _has_finished and _claimant == os.getpid():
        # Its cases would obey no skip and reach no report.
        sys.stdout.flush()
        why = "the main file runs more than one suite; put them in one, or in two targets"
        print(why, file=sys.stderr, flush=True)
        os._exit(1)
    if not _is_the_test():
        return False
    _claimant = os.getpid()
    del os.environ["PROCTOR_RUNNER_PID"]
    open(os.environ["PROCTOR_CLAIM_FILE"], "w").close()
    return True


def _finish() -> None:
    global _has_finished
    _has_finished = True


def pytest_unconfigure() -> None:
    _finish()


def _watch_pytest(manager_class: Any) -> None:
    consider_env = manager_class.consider_env

    def load_plugins(manager: Any) -> None:
        consider_env(manager)
        if not _claim():
            return
        plugin = "proctor._pytest_plugin"
        manager.import_plugin(__name__)
        manager.import_plugin(plugin)
        # xdist's workers are new processes, and it is they that report.
        if find_spec("xdist"):
            others = os.environ.get("PYTEST_PLUGINS")
            os.environ["PYTEST_PLUGINS"] = f"{others},{plugin}" if others else plugin

    manager_class.consider_env = load_plugins


class _PytestFinder:
    """Waits for pytest's import. $PYTEST_PLUGINS would break a child with its own PYTHONPATH."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "_pytest.config" else None
        if spec:
            loader: Any = spec.loader
            exec_module = loader.exec_module

            def load_and_watch(module: Any) -> None:
                exec_module(module)
                if module.__name__ == name:  # A zip file has one loader for all its modules.
                    _watch_pytest(module.PytestPluginManager)

            loader.exec_module = load_and_watch
        return spec


def watch() -> None:
    if not _is_the_test():
        return
    sys.meta_path.insert(0, _PytestFinder())
    import unittest

    run_tests = unittest.TestProgram.runTests

    # absltest ends here too.
    def observed_run_tests(program: Any) -> None:
        if not _claim():
            return run_tests(program)
        from proctor._unittest_observer import Observer
        from proctor._worker import Worker

        Observer(Worker()).follow_the_next_suite()
        try:
            run_tests(program)
        finally:
            _finish()

    unittest.TestProgram.runTests = observed_run_tests  # type: ignore[method-assign,assignment]
