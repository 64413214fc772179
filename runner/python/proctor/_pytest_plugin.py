"""Loaded with -p: connects pytest to the step runner. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from typing import Any, Callable

import pytest

from proctor._channel import Channel
from proctor._pytest_collection import Wrapper
from proctor._pytest_exit_status import ExitStatus
from proctor._pytest_hooks import own_hooks
from proctor._pytest_inputs import look_above_the_root
from proctor._pytest_one_worker import doubt_in_hooks, reason_in_options
from proctor._pytest_reporter import Reporter
from proctor._warm_start import preload, warm_start

# This module loads before other plugins and any conftest.
preload()

_MAX_FAILURES = pytest.StashKey[int]()
_Record = Callable[[str, object], None]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Wrapper:
    options = early_config.known_args_namespace
    if os.environ.pop("PROCTOR_ONE_PROCESS", "") and getattr(options, "numprocesses", None):
        args.insert(args.index("--") if "--" in args else len(args), "-n0")
        options.numprocesses = 0
    workers = os.environ.get("PROCTOR_HAS_WORKERS")
    if workers:
        _leave_if_one_worker_is_needed(reason_in_options(options))
    # xdist's workers are new programs, which a warm process cannot serve.
    if "PROCTOR_PRELOAD" in os.environ or not getattr(options, "numprocesses", None):
        warm_start.begin()
    if "PROCTOR_RESTARTED" in os.environ:
        options.cov_append = True
    # Had the whole run's coverage fallen short, --failed would run the whole step.
    if os.environ.pop("PROCTOR_CONTINUES_A_RUN", ""):
        options.cov_append, options.cov_fail_under = True, 0
    look_above_the_root(early_config)
    yield
    # Before these conftests' hooks have begun a session. The Reporter looks at those found later.
    if workers == "auto":
        _leave_if_one_worker_is_needed(doubt_in_hooks(early_config))


def _leave_if_one_worker_is_needed(why: str) -> None:
    if why:
        Channel("observer", os.environ["PROCTOR_CHANNEL"]).ask("one worker", why=why)
        sys.exit(1)


@pytest.hookimpl(specname="pytest_load_initial_conftests", tryfirst=True)
def pytest_load_initial_conftests_in_capture() -> None:
    warm_start.note_capture()


@pytest.hookimpl(specname="pytest_configure", tryfirst=True)
def pytest_configure_before_others(config: pytest.Config) -> None:
    if "PROCTOR_CHANNEL" in os.environ:
        _keep_others_lines_in_the_log_file(config)
        _start_from_the_steps_last_failures(config)
    if not warm_start.is_pending():
        return
    # Each worker runs these, so each needs its own of what they clean up.
    if any(any(own_hooks(config, name)) for name in ("pytest_unconfigure", "pytest_sessionfinish")):
        warm_start.settle()
    # It would start a thread and a socket for xdist's workers, of which there are none.
    if reruns := sys.modules.get("pytest_rerunfailures"):
        vars(reruns)["HAS_PYTEST_HANDLECRASHITEM"] = bool(getattr(config.option, "tx", None))


def pytest_configure(config: pytest.Config) -> None:
    # Without it, a case has started this pytest with our words.
    if "PROCTOR_CHANNEL" in os.environ:
        _announce_own_report(config)
        # The runner counts failures, since only it knows which are expected.
        config.stash[_MAX_FAILURES], config.option.maxfail = config.option.maxfail or 0, 0


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if _MAX_FAILURES not in config.stash:
        return
    # Under xdist the workers report, as only they can see a case's process.
    has_workers = config.pluginmanager.has_plugin("dsession")
    config.pluginmanager.register(ExitStatus(has_workers), "proctor-exit-status")
    if has_workers:
        warm_start.end_collection()
    else:
        reporter = Reporter(config, config.stash[_MAX_FAILURES])
        config.pluginmanager.register(reporter, "proctor-reporter")


@pytest.fixture(scope="session")
def record_testsuite_property(
    record_testsuite_property: _Record, pytestconfig: pytest.Config
) -> _Record:
    """pytest's own does nothing without --junitxml."""
    reporter = pytestconfig.pluginmanager.get_plugin("proctor-reporter")

    def record(name: str, value: object) -> None:
        record_testsuite_property(name, value)
        if reporter:
            reporter.worker.suite_property(name, value)

    return record


def _keep_others_lines_in_the_log_file(config: pytest.Config) -> None:
    """Each process would empty the file of --log-file. pytest 7 has no other mode."""

    def setting(name: str) -> str:
        return str(config.getoption(name) or config.getini(name))

    is_first = "PROCTOR_RESTARTED" not in os.environ
    if is_first and "PROCTOR_HAS_WORKERS" not in os.environ:
        return
    if hasattr(config.option, "log_file_mode") and (path := setting("log_file")):
        if is_first and setting("log_file_mode") == "w" and os.path.isfile(path):
            os.truncate(path, 0)
        config.option.log_file_mode = "a"


def _start_from_the_steps_last_failures(config: pytest.Config) -> None:
    """A process that has ended may have changed the list for --lf. The runner completes it."""
    calls_no_case = any(config.getoption(name, False) for name in ("collectonly", "setuponly"))
    if calls_no_case or not config.pluginmanager.has_plugin("cacheprovider"):
        return
    get, address = pytest.Cache.get, os.environ["PROCTOR_CHANNEL"]

    def get_as_at_the_start(cache: pytest.Cache, key: str, default: Any) -> Any:
        if key != "cache/lastfailed":
            return get(cache, key, default)
        pytest.Cache.get = get  # type: ignore[method-assign]
        with contextlib.closing(Channel("observer", address)) as channel:
            text = channel.ask("last failures?", path=cache._getvaluepath(key))
        with contextlib.suppress(ValueError):
            return json.loads(text)
        return default

    pytest.Cache.get = get_as_at_the_start  # type: ignore[method-assign,assignment]


def _announce_own_report(config: pytest.Config) -> None:
    """Each process writes over the user's --junitxml file, so the runner has to complete it."""
    path = config.getoption("xmlpath", None)
    if path and not hasattr(config, "workerinput"):
        path = os.path.abspath(os.path.expanduser(os.path.expandvars(path)))
        suite, prefix = config.getini("junit_suite_name"), config.getoption("junitprefix")
        channel = Channel("observer", os.environ["PROCTOR_CHANNEL"])
        warm_start.allow(channel.fileno())
        channel.tell("own report", path=path, suite=suite, prefix=prefix)
