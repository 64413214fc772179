"""Runs pytest as one of a step's `workers`, which asks the runner for each case."""

from __future__ import annotations

import contextlib
import io
import os
from typing import Any

import pytest

from proctor._pytest_collection import Wrapper
from proctor._pytest_hooks import change_argument, package_of
from proctor._pytest_shared_reports import SharedReports, has_listeners, is_replayed
from proctor._worker import Worker

_ONLY_PASS_NEXT_ITEM_ON = ("_pytest", "pytest_rerunfailures", "pytest_forked")


class _NextItem:
    """pytest wants the next case before this one runs, but looks at it only in the teardown.

    To ask that late leaves the case free for another worker.
    """

    def __init__(self, worker: Worker, items: list[pytest.Item]) -> None:
        self._worker, self._items = worker, items
        self._is_known = False
        self._item: pytest.Item | None = None

    def get(self) -> pytest.Item | None:
        if not self._is_known:
            index = self._worker.next_case()
            self._is_known, self._item = True, None if index is None else self._items[index]
        return self._item

    def __bool__(self) -> bool:
        return self.get() is not None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.get(), name)


def _real_item(given: Any) -> Any:
    return given.get() if isinstance(given, _NextItem) else given


class WorkerLoop:
    def __init__(self, config: pytest.Config, worker: Worker, items: list[pytest.Item]) -> None:
        self._config, self._worker, self._items = config, worker, list(items)
        self._shared = SharedReports(config) if has_listeners(config) else None
        if self._shared:
            config.pluginmanager.register(self._shared)
        # Others' hooks may ask whether it is None.
        for caller in (config.hook.pytest_runtest_protocol, config.hook.pytest_runtest_teardown):
            for hook in caller.get_hookimpls():
                if package_of(hook) not in _ONLY_PASS_NEXT_ITEM_ON:
                    change_argument(hook, "nextitem", _real_item)
        if terminal := config.pluginmanager.get_plugin("terminalreporter"):
            terminal.showfspath = False
        # pytest empties that folder when it first needs it.
        factory: Any = getattr(config, "_tmp_path_factory", None)
        if given := getattr(factory, "_given_basetemp", None):
            given.mkdir(parents=True, exist_ok=True)
            factory._given_basetemp = given / f"worker-{os.environ['PROCTOR_WORKER']}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        item = _NextItem(self._worker, self._items).get()
        while item is not None and self._worker.await_turn():
            following = _NextItem(self._worker, self._items)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
            item = None if session.shouldfail else following.get()
        self._leave_the_whole_to_the_last()
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_report_teststatus(self) -> Wrapper:
        """The dots of many workers would say nothing. The runner shows the progress."""
        outcome = yield
        status = None if outcome.excinfo else outcome.get_result()
        if status and status[0] in ("passed", "skipped") and self._config.option.verbose <= 0:
            outcome.force_result((status[0], "", ""))

    def _coverage(self) -> Any:
        return getattr(self._config.pluginmanager.get_plugin("_cov"), "cov_controller", None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # The next case may hang for crowding, and this process be killed. `save` is far slower.
        if report.when == "teardown" and not is_replayed(report) and self._coverage():
            with contextlib.suppress(AttributeError):
                self._coverage().cov._collector.flush_data()

    def _leave_the_whole_to_the_last(self) -> None:
        """That one hears of all cases. Only it combines coverage, and applies --cov-fail-under."""
        controller = self._coverage()
        is_last = bool(controller or self._shared) and self._worker.is_last()
        if is_last and self._shared:
            # The log has those cases already.
            with pytest.MonkeyPatch.context() as patch:
                if self._config.pluginmanager.has_plugin("terminalreporter"):
                    patch.setattr(self._config.get_terminal_writer(), "_file", io.StringIO())
                self._shared.replay(self._items, show_life=self._worker.is_last)
        if controller and not is_last:
            controller.cov.stop()
            controller.cov.save()
            plugin: Any = self._config.pluginmanager.get_plugin("_cov")
            plugin.cov_controller, plugin._should_report = None, lambda: False


class XdistFixtures:
    """Suites that know pytest-xdist name their ports and files after it."""

    @pytest.fixture(scope="session")
    def worker_id(self) -> str:
        return os.environ["PYTEST_XDIST_WORKER"]
