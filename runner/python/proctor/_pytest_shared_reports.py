"""Tells the last of a step's `workers` of the others' cases, as pytest-xdist tells its controller.

A hook that judges or records the session as a whole would else see a part of it.
"""

from __future__ import annotations

import base64
import contextlib
import fcntl
import os
import pickle
from typing import Any, Callable

import pytest

from proctor._pytest_collection import Wrapper
from proctor._pytest_hooks import package_of

_HOOKS_OF_A_LISTENER = (
    "pytest_runtest_logreport",
    "pytest_sessionfinish",
    "pytest_terminal_summary",
    "pytest_unconfigure",
)
# Sharing takes time, and these are known to need none.
_NEED_NO_REPORTS = (
    "_hypothesis_pytestplugin",
    "_pytest",
    "proctor",
    "pytest_benchmark",
    "pytest_cov",
    "pytest_rerunfailures",
    "xdist",
)
_CASES_BETWEEN_SIGNS_OF_LIFE = 100


def has_listeners(config: pytest.Config) -> bool:
    callers = (getattr(config.hook, name) for name in _HOOKS_OF_A_LISTENER)
    hooks = (hook for caller in callers for hook in caller.get_hookimpls())
    idle = () if getattr(config.option, "htmlpath", None) else ("pytest_html", "pytest_metadata")
    return any(package_of(hook) not in (*_NEED_NO_REPORTS, *idle) for hook in hooks)


def is_replayed(report: object) -> bool:
    return hasattr(report, "proctor_worker")


def _portable(value: Any, around: tuple[int, ...] = ()) -> Any:
    """Plugins hang objects of any kind on a report. What cannot be copied becomes text."""
    with contextlib.suppress(Exception):
        return pickle.loads(pickle.dumps(value))
    if id(value) in around or not isinstance(value, (dict, list, tuple)):
        return str(value)
    around = (*around, id(value))
    if isinstance(value, dict):
        return {_portable(key): _portable(each, around) for key, each in value.items()}
    return (tuple if isinstance(value, tuple) else list)(_portable(each, around) for each in value)


def _reports_of_a_lost_case(item: pytest.Item) -> list[pytest.TestReport]:
    def report(outcome: Any, text: str | None, when: Any) -> pytest.TestReport:
        return pytest.TestReport(item.nodeid, item.location, {}, outcome, text, when)

    failure = report("failed", "its process ended before it did", "call")
    return [report("passed", None, "setup"), failure, report("passed", None, "teardown")]


class SharedReports:
    """Workers append lines to a file in the runner's memory, and hold a lock on it until they end.

    A case has a line as it begins and one as it ends. Its last whole line counts.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._file = os.open(os.environ["PROCTOR_WORKER_REPORTS"], os.O_RDWR | os.O_APPEND)
        self._worker = os.environ["PROCTOR_WORKER"]
        self._reports: list[object] = []
        self._own_cases: set[str] = set()
        self._process = os.getpid()
        fcntl.lockf(self._file, fcntl.LOCK_SH)
        config.add_cleanup(lambda: os.close(self._file))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._own_cases.add(item.nodeid)
        self._reports = []
        self._append(item)
        yield
        self._append(item)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not is_replayed(report):
            data = self._config.hook.pytest_report_to_serializable(
                config=self._config, report=report
            )
            # The last worker has an item of its own for the case.
            for name, value in (data or {}).items():
                data[name] = pytest.Item if isinstance(value, pytest.Item) else value
            self._reports.append(_portable(data))

    def _append(self, item: pytest.Item) -> None:
        if os.getpid() == self._process:
            line = base64.b64encode(pickle.dumps((item.nodeid, self._worker, self._reports)))
            os.write(self._file, b"\n" + line)

    def replay(self, items: list[pytest.Item], show_life: Callable[[], object]) -> None:
        """Waits for the others' hooks, so that a file which all write is written here last."""
        fcntl.lockf(self._file, fcntl.LOCK_EX)
        tries = {}
        with open(self._file, "rb", closefd=False) as lines:
            lines.seek(0)
            for line in lines:
                # Its worker was killed as it wrote.
                with contextlib.suppress(ValueError, EOFError, pickle.UnpicklingError):
                    id, worker, reports = pickle.loads(base64.b64decode(line))
                    tries[id] = worker, reports
        ran_elsewhere = tries.keys() - self._own_cases
        others = (item for item in items if item.nodeid in ran_elsewhere)
        for number, item in enumerate(others):
            if number % _CASES_BETWEEN_SIGNS_OF_LIFE == 0:
                show_life()
            worker, reports = tries[item.nodeid]
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
            for report in list(map(self._restore, reports)) or _reports_of_a_lost_case(item):
                holders = [name for name, value in vars(report).items() if value is pytest.Item]
                vars(report).update(dict.fromkeys(holders, item), proctor_worker=worker)
                item.ihook.pytest_runtest_logreport(report=report)
            item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _restore(self, data: object) -> Any:
        return self._config.hook.pytest_report_from_serializable(config=self._config, data=data)
