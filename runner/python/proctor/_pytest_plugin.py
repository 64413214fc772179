"""Streams pytest's events to the step runner. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, Generator

import pytest

from proctor._preload import fork_workers
from proctor._worker import Result, Worker, describe_exception

# This module loads before any conftest, so that is all that workers inherit.
fork_workers()

_Wrapper = Generator[None, Any, None]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> _Wrapper:
    if "PROCTOR_RESTARTED" in os.environ:
        early_config.known_args_namespace.cov_append = True
    yield


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    max_failures, config.option.maxfail = config.option.maxfail or 0, 0
    # Under xdist the workers report, as only they can see a case's process.
    if not config.pluginmanager.has_plugin("dsession"):
        config.pluginmanager.register(_Reporter(config, max_failures), "proctor-reporter")


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.config.option.maxworkerrestart = "0"


def _add_report(result: Result, report: Any, phase: str, exception: str) -> None:
    """Words the outcome as pytest's own JUnit writer does."""
    if report.skipped and hasattr(report, "wasxfail"):
        result.add("skipped", "pytest.xfail", report.wasxfail.replace("reason: ", "", 1), "")
    elif report.skipped:
        file, line, reason = report.longrepr
        reason = reason.replace("Skipped: ", "", 1)
        result.add("skipped", "pytest.skip", reason, f"{file}:{line}: {reason}")
    elif not report.passed:
        text = str(report.longrepr)
        message = getattr(getattr(report.longrepr, "reprcrash", None), "message", text)
        if phase == "call":
            result.add("failed", "", message, text, exception)
        elif phase == "collect":
            result.add(
                "error", "", f"collection failure: {exception}".rstrip(": "), text, exception
            )
        else:
            result.add("error", "", f'failed on {phase} with "{message}"', text, exception)


def _file_id(path: Path) -> str:
    """From the step's root; for an installed package, from the folder that it is imported from."""
    folders = [Path(entry) for entry in sys.path if Path(entry) in path.parents]
    root = Path(os.environ["PROCTOR_ROOT"])
    if root in path.parents and "site-packages" not in path.relative_to(root).parts:
        return str(path.relative_to(root))
    return str(path.relative_to(min(folders, key=_is_not_site_packages))) if folders else str(path)


def _is_not_site_packages(folder: Path) -> bool:
    return folder.name not in ("site-packages", "dist-packages")


class _Reporter:
    def __init__(self, config: pytest.Config, max_failures: int) -> None:
        self._config = config
        self._max_failures = max_failures
        self._capture_is_unshared = config.getoption("capture", "no") == "fd"
        self._worker = Worker(hasattr(config, "workerinput"), self._capture_is_unshared)
        self._file_ids: dict[Path, str] = {}
        self._indexes: dict[int, int] = {}
        self._result = Result()
        self._exception = ""
        self._rerunning = False
        self._reported_a_failure = False

    def _ids(self, node: Any) -> tuple[str, str]:
        """Our id, and pytest's if it differs: its root may be elsewhere, or not hold the file."""
        if node.path not in self._file_ids:
            self._file_ids[node.path] = _file_id(node.path)
        file, separator, rest = node.nodeid.partition("::")
        if self._file_ids[node.path] == file:
            return node.nodeid, ""
        return self._file_ids[node.path] + separator + rest, node.nodeid

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        self._exception = ""
        if isinstance(collector, pytest.File) and not self._worker.should_import(
            *self._ids(collector)
        ):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value
            self._exception = describe_exception(error.__cause__ or error).splitlines()[0]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            result = Result()
            _add_report(result, report, "collect", self._exception)
            self._reported_a_failure |= result.is_red()
            self._worker.collection_result(report.nodeid, result)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> _Wrapper:
        self._worker.should_import("")
        yield
        chosen = self._worker.plan([self._ids(item) for item in items], self._max_failures)
        self._indexes = {id(items[index]): index for index in chosen}
        left_out = [item for item in items if id(item) not in self._indexes]
        items[:] = [items[index] for index in chosen]
        if left_out:
            self._config.hook.pytest_deselected(items=left_out)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> _Wrapper:
        self._result = Result()
        self._worker.start(self._indexes[id(item)])
        outcome = yield
        if outcome.excinfo:
            described = describe_exception(outcome.excinfo[1])
            self._result.add("error", "exit", f"the case ended the session: {described}", "")
        self._reported_a_failure |= self._result.is_red()
        if not self._worker.finish(self._result):
            item.session.shouldfail = "stopping after a failure"

    def pytest_runtest_logstart(self) -> None:
        if self._rerunning:
            self._worker.failed_attempt(self._result)
            self._result, self._rerunning = Result(), False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self._capture_is_unshared:
            self._capture_is_unshared = False
            self._worker.share_capture()

    def pytest_runtest_makereport(self, call: pytest.CallInfo[Any]) -> None:
        self._exception = describe_exception(call.excinfo.value) if call.excinfo else ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = self._result
        is_subtest = hasattr(report, "context")
        self._rerunning |= str(report.outcome) == "rerun"
        if not (report.passed or (is_subtest and report.skipped)):
            _add_report(result, report, report.when or "call", self._exception)
        if is_subtest:
            return
        result.seconds += report.duration
        if report.sections:
            result.out, result.err = report.caplog + report.capstdout, report.capstderr
        if report.when != "teardown":
            self._worker.enter("call" if report.when == "setup" and report.passed else "teardown")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # The runner has the verdict. A launcher that saw this rank fail would kill the others.
        if session.exitstatus == pytest.ExitCode.TESTS_FAILED and self._reported_a_failure:
            session.exitstatus = pytest.ExitCode.OK
        self._worker.done()
