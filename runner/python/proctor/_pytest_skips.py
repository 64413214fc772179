"""Applies the platform's skips in a pytest that a command step starts. PYTEST_DONT_REWRITE

runner/framework/skip_service.cc is the other end.
"""

from __future__ import annotations

import os

import pytest

from proctor._channel import Channel
from proctor._pytest_collection import FileGate, Wrapper, keep_only
from proctor._pytest_ids import ids_of
from proctor._pytest_inputs import missing_inputs

_VARIABLE = "PROCTOR_SKIP_CHANNEL"


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    # Under xdist, the workers collect.
    if _VARIABLE in os.environ and not config.pluginmanager.has_plugin("dsession"):
        config.pluginmanager.register(_Skips(config))


class _Skips:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._channel = Channel("skips", os.environ[_VARIABLE])
        self._left_some_out = False
        del os.environ[_VARIABLE]  # A pytest that a case starts is that case's own affair.
        self._files = FileGate(self._should_import)
        config.pluginmanager.register(self._files)

    def _should_import(self, id: str, alias: str) -> bool:
        is_admitted = not id or self._channel.ask("file", id=id, alias=alias) == "0 "
        self._left_some_out |= not is_admitted
        return is_admitted

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        if missing := missing_inputs(self._config, self._files.imported):
            raise pytest.UsageError(missing)
        yield
        answer = self._channel.ask(
            "collected", ({"id": id, "alias": alias} for id, alias in map(ids_of, items))
        )
        chosen = [int(index) for index in answer.split()]
        self._left_some_out |= len(chosen) < len(items)
        keep_only(self._config, items, chosen)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._left_some_out and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
