"""Decides pytest's exit code in a step."""

from __future__ import annotations

import inspect
from typing import Any

import pytest

from proctor._pytest_collection import Wrapper
from proctor._pytest_hooks import change_argument, is_the_users, package_of
from proctor._pytest_shared_reports import is_replayed
from proctor._warm_start import is_own_process


class ExitStatus:
    """Exits with 0 if only cases failed, so that any other code tells the runner something.

    A launcher that saw one rank fail would also kill the others.
    """

    def __init__(self, has_workers: bool) -> None:
        # The runner hears of no failure that a plugin reports outside a case.
        self._is_heard = has_workers
        self._failed_reports = 0
        self._case_ended_the_session = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> Wrapper:
        self._is_heard = True
        outcome = yield
        self._is_heard = False
        self._case_ended_the_session |= outcome.excinfo is not None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_heard = self._is_heard or is_replayed(report)
        self._failed_reports += is_heard and report.failed and not hasattr(report, "wasxfail")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._failed_reports += report.failed

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Wrapper:
        only_cases_failed = (
            session.exitstatus == pytest.ExitCode.TESTS_FAILED
            and 0 < session.testsfailed <= self._failed_reports
        )
        # A forked child's exit code is for its parent to read.
        if (only_cases_failed or self._case_ended_the_session) and is_own_process():
            for hook in session.config.hook.pytest_sessionfinish.get_hookimpls():
                _adjust(hook, session)
            session.exitstatus = pytest.ExitCode.OK
        yield


def _adjust(hook: Any, session: pytest.Session) -> None:
    """A plugin is not to record our 0 as the session's result, nor to put pytest's code back."""
    if package_of(hook) == "syrupy":
        change_argument(hook, "exitstatus", lambda _: pytest.ExitCode.OK)
    elif not is_the_users(hook.function) and not inspect.isgeneratorfunction(hook.function):
        function, status = hook.function, session.exitstatus

        def call(*arguments: Any) -> None:
            if session.exitstatus != pytest.ExitCode.OK:
                function(*arguments)
                return
            shown = session.exitstatus = _Shown(status)
            function(*arguments)
            if session.exitstatus is shown:
                session.exitstatus = pytest.ExitCode.OK

        hook.function = call


class _Shown(int):
    """An exit code that is no other object, so that it shows when a hook sets the same one."""

    def __getattr__(self, name: str) -> Any:
        return getattr(pytest.ExitCode(int(self)), name)
