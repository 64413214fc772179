"""Streams pytest's events to the step runner."""

from __future__ import annotations

import os
import sys
import traceback
from pathlib import Path
from typing import Any

import pytest

from proctor import _pytest_dependency as dependency
from proctor._fingerprint import Fingerprints
from proctor._pytest_collection import FileGate, Wrapper, keep_only
from proctor._pytest_groups import groups_of, shares_parameters
from proctor._pytest_ids import file_id, ids_of
from proctor._pytest_inputs import missing_inputs
from proctor._pytest_one_worker import doubt_in_cases, doubt_in_hooks, reason_in_session
from proctor._pytest_shared_reports import is_replayed
from proctor._pytest_workers import WorkerLoop, XdistFixtures
from proctor._unittest_script import has_set_up
from proctor._worker import Collected, Result, Subtests, Worker, describe_exception

# Of a step with `pytest_when_needed`.
_UNITTEST_FILES = os.environ.get("PROCTOR_UNITTEST_FILES", "").splitlines()


def _came_from_a_shared_fixture(error: BaseException) -> bool:
    """One of a class, a module or the session, and not of the case alone."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    scopes = {
        getattr(owner, "scope", "") for owner in owners if type(owner).__name__ == "FixtureDef"
    }
    members = getattr(error, "exceptions", ()) if "ExceptionGroup" in type(error).__name__ else ()
    return bool(scopes - {"function"}) or any(map(_came_from_a_shared_fixture, members))


def _add_report(result: Result, report: Any, phase: str, exception: str) -> None:
    """Words the outcome as pytest's own JUnit writer does."""
    if report.skipped and hasattr(report, "wasxfail"):
        reason = report.wasxfail.replace("reason: ", "", 1)
        result.add("skipped", "pytest.xfail", reason, "", exception)
    elif report.skipped:
        file, line, reason = _place_and_reason(report)
        result.add("skipped", "pytest.skip", reason, f"{file}:{line}: {reason}", exception)
    elif not report.passed:
        text = str(report.longrepr)
        message = getattr(getattr(report.longrepr, "reprcrash", None), "message", text)
        if phase == "call":
            result.add("failed", "", message, text, exception)
        elif phase == "collect":
            message = f"collection failure: {exception}".rstrip(": ")
            result.add("error", "collection", message, text, exception)
        else:
            result.add("error", "", f'failed on {phase} with "{message}"', text, exception)


def _place_and_reason(report: Any) -> tuple[str, int, str]:
    # A hook that turns a failure into a skip may leave the failure's text there.
    is_plain = isinstance(report.longrepr, (tuple, list))
    file, line, reason = report.longrepr if is_plain else (report.fspath, 0, str(report.longrepr))
    return file, line, reason.replace("Skipped: ", "", 1)


def _holds_tests(path: Path, config: pytest.Config) -> bool:
    """Whether it is a test file, or a folder with one that pytest would otherwise have entered."""

    def is_among(setting: str, candidate: Path) -> bool:
        return any(candidate.match(pattern) for pattern in config.getini(setting))

    if not path.is_dir():
        return is_among("python_files", path)
    is_an_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
    if is_an_environment or is_among("norecursedirs", path):
        return False
    return any(is_among("python_files", file) for file in path.rglob("*.py"))


def _is_retried(report: pytest.TestReport) -> bool:
    """pytest-retry starts no new try of its own, and lets users name the outcome before one."""
    defaults = getattr(sys.modules.get("pytest_retry.configs"), "Defaults", None)
    return bool(report.outcome == getattr(defaults, "_opts", {}).get("RETRY_OUTCOME", "retried"))


class Reporter:
    def __init__(self, config: pytest.Config, max_failures: int) -> None:
        self._config = config
        self._max_failures = max_failures
        self._capture_is_unshared = config.getoption("capture", "no") == "fd"
        self.worker = Worker(hasattr(config, "workerinput"), self._capture_is_unshared)
        self._files = FileGate(self.worker.should_import)
        config.pluginmanager.register(self._files)
        if self.worker.has_peers and config.pluginmanager.has_plugin("xdist"):
            config.pluginmanager.register(XdistFixtures())
        self._indexes: dict[int, int] = {}
        self._result, self._subtests = Result(), Subtests()
        self._properties: list[tuple[str, object]] = []
        self._exception = ""
        self._expected_by_unittest: dict[str, BaseException | None] = {}
        self._rerunning = self._was_called = self._blames_shared_fixture = False

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Wrapper:
        outcome = yield
        is_ignored = not outcome.excinfo and outcome.get_result()
        if is_ignored and _holds_tests(collection_path, self._config):
            self.worker.ignored(file_id(collection_path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        outcome = yield
        if outcome.excinfo or outcome.get_result().passed:
            return
        report, result, exception = outcome.get_result(), Result(), ""
        if excinfo := getattr(getattr(report, "call", None), "excinfo", None):
            exception = describe_exception(excinfo.value.__cause__ or excinfo.value).splitlines()[0]
        _add_report(result, report, "collect", exception)
        self.worker.collection_result(result, *ids_of(collector))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        self.worker.should_import("")
        if missing := missing_inputs(self._config, self._files.imported):
            self.worker.refuse(missing)
        for file in filter(has_set_up, _UNITTEST_FILES):
            self.worker.refuse(
                f"{file_id(Path(file))} has a case that only pytest finds, and set-up under "
                '`if __name__ == "__main__"` that pytest leaves out; move that to setUpModule'
            )
        collected = list(items)
        yield
        # A hook need not call pytest_deselected for what it takes out.
        kept = set(map(id, items))
        for item in collected:
            if id(item) not in kept:
                self.worker.deselected(*ids_of(item))
        self._leave_if_one_worker_is_needed(items)
        self._plan(items)

    def _leave_if_one_worker_is_needed(self, items: list[pytest.Item]) -> None:
        why = reason_in_session(self._config, items) if self.worker.has_peers else ""
        if self.worker.peers_are_optional and len(items) > 1:
            why = why or doubt_in_hooks(self._config) or doubt_in_cases(items)
        if why:
            self.worker.need_one_worker(why)
            pytest.exit(why)  # So that its hooks clean up.

    def _plan(self, items: list[pytest.Item]) -> None:
        fingerprints = Fingerprints()
        may_depend = dependency.is_active(self._config)
        groups = groups_of(self._config, items) if self.worker.has_peers else [""] * len(items)
        cases = [
            Collected(
                *ids_of(item),
                fingerprints.of(item.callspec.params) if hasattr(item, "callspec") else "",
                may_depend and dependency.tracks(item),
                group,
                self.worker.has_peers and shares_parameters(item),
            )
            for item, group in zip(items, groups)
        ]
        chosen = self.worker.plan(cases, self._max_failures, not self._config.option.collectonly)
        if may_depend:
            dependency.replay_passes(self._config, (items[i] for i in self.worker.passed_earlier()))
        self._indexes = {id(item): index for index, item in enumerate(items)}
        if chosen is None:
            self._config.pluginmanager.register(WorkerLoop(self._config, self.worker, items))
        else:
            keep_only(self._config, items, chosen)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._begin_try()
        index = self._indexes[id(item)]
        self.worker.start(index)
        if hasattr(item, "addExpectedFailure"):
            self._hear_expected_failures(item)
        outcome = yield
        result = self._result
        if outcome.excinfo:
            described = describe_exception(outcome.excinfo[1])
            result.add("error", "exit", f"the case ended the session: {described}", "")
        elif not self._was_called:
            result.add("skipped", "", "pytest did not call it", "")
        self._subtests.conclude(result)
        if result.outcome == "skipped" and dependency.is_its_skip(item, result.message):
            result.type = "dependency"
        for name, value in self._properties:
            self.worker.case_property(index, name, value)
        if not self.worker.finish(result):
            item.session.shouldfail = "stopping after a failure"

    def _begin_try(self) -> None:
        self._result, self._subtests, self._properties = Result(), Subtests(), []
        self._rerunning = self._was_called = False

    def pytest_runtest_logstart(self) -> None:
        if self._rerunning:
            self.worker.failed_attempt(self._result)
            self._begin_try()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self._capture_is_unshared:
            self._capture_is_unshared = False
            self.worker.share_capture()

    def pytest_runtest_makereport(self, call: pytest.CallInfo[Any]) -> None:
        error: BaseException | None = call.excinfo.value if call.excinfo else None
        self._blames_shared_fixture = (
            call.when != "call" and error is not None and _came_from_a_shared_fixture(error)
        )
        # What a case caught, and then gave up on, may have broken the device.
        if isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception)):
            error = error.__context__ or self._expected_by_unittest.pop("error", None)
        self._exception = describe_exception(error) if error is not None else ""

    def _hear_expected_failures(self, item: Any) -> None:
        """pytest drops the error of a case that has unittest's `expectedFailure`."""
        add = item.addExpectedFailure

        def add_and_keep(case: Any, error: Any, *rest: Any, **options: Any) -> None:
            self._expected_by_unittest["error"] = error[1] if isinstance(error, tuple) else None
            add(case, error, *rest, **options)

        item.addExpectedFailure = add_and_keep

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if is_replayed(report):
            return
        result = self._result
        is_subtest = hasattr(report, "context")
        self._rerunning |= str(report.outcome) == "rerun"
        if not (report.passed or (is_subtest and report.skipped)):
            _add_report(result, report, report.when or "call", self._exception)
            self.worker.note_outcome(result)
        if is_subtest:
            reason = getattr(report, "wasxfail", None)
            if report.skipped and reason is None:
                reason = _place_and_reason(report)[2]
            self._subtests.add(reason if report.skipped else None)
            return
        if report.failed and self._blames_shared_fixture:
            result.type = "set-up" if report.when == "setup" else "tear-down"
        if not report.passed and _is_retried(report):
            self.worker.failed_attempt(result)
            return self._begin_try()
        result.seconds += report.duration
        self._was_called |= report.when == "call"
        self._properties = report.user_properties
        if report.sections:
            result.out, result.err = report.caplog + report.capstdout, report.capstderr
        if report.when != "teardown":
            self.worker.enter("call" if report.when == "setup" and report.passed else "teardown")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.worker.done()
