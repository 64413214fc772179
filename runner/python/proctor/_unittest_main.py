"""Runs unittest, with its own command line, and streams the events to the step runner."""

from __future__ import annotations

import copy
import functools
import os
import sys
import time
import traceback
import unittest
from importlib.util import find_spec
from typing import Any, Iterator

from proctor._preload import fork_workers
from proctor._worker import Result, Worker, describe_exception

_ROOT = os.environ["PROCTOR_ROOT"]


def _file_id(path: str) -> str:
    return os.path.relpath(path, _ROOT)


def _case_id(case: unittest.TestCase) -> str:
    module = type(case).__module__
    if module == "unittest.loader":  # A stand-in for a module that discovery could not import.
        return case._testMethodName
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or not case.id().startswith(module + "."):
        return case.id()
    owner = type(case).__qualname__
    return f"{_file_id(file)}::{owner}::{case.id()[len(module) + len(owner) + 2 :]}"


def _flatten(suite: Any) -> Iterator[unittest.TestCase]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from _flatten(member)
        else:
            yield member


def _add_exception(result: Result, outcome: str, error: BaseException, text: str) -> None:
    described = describe_exception(error)
    result.add(outcome, type(error).__name__, described, text, described)


def _split_at_file(name: str) -> tuple[str, str]:
    """Turns `tests.test_a.Class` into `tests/test_a.py` and `Class`, if that file is here."""
    parts = [] if os.path.isfile(name) else name.split(".")
    for count in range(len(parts), 0, -1):
        if os.path.isfile(file := "/".join(parts[:count]) + ".py"):
            return file, ".".join(parts[count:])
    return name, ""


class _Loader(unittest.TestLoader):
    """Asks before it imports a file, and lets a broken file cost only itself."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    def loadTestsFromName(self, name: str, module: Any = None) -> unittest.TestSuite:
        name, member = _split_at_file(name)
        if not os.path.isfile(name):
            return super().loadTestsFromName(name, module)
        if not self._worker.should_import(_file_id(name)):
            return unittest.TestSuite()
        result = Result()
        try:
            module = self._import_file(os.path.abspath(name))
            return (
                super().loadTestsFromName(member, module)
                if member
                else self.loadTestsFromModule(module)
            )
        except unittest.SkipTest as skip:
            result.add("skipped", "", str(skip), "")
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            _add_exception(result, "error", error, traceback.format_exc())
        self._worker.collection_result(result, _file_id(name))
        return unittest.TestSuite()

    def _find_test_path(self, full_path: str, pattern: str, *rest: Any, **options: Any) -> Any:
        matches = self._match_path(os.path.basename(full_path), full_path, pattern)
        if (
            matches
            and os.path.isfile(full_path)
            and not self._worker.should_import(_file_id(full_path))
        ):
            return None, False
        return super()._find_test_path(full_path, pattern, *rest, **options)  # type: ignore[misc]

    def _import_file(self, path: str) -> Any:
        # Siblings import as they would if the file ran as a script.
        folder = os.path.dirname(path)
        parts = _file_id(os.path.splitext(path)[0]).split(os.sep)
        sys.path.extend(entry for entry in (folder, _ROOT) if entry not in sys.path)
        for name in (".".join(parts), parts[-1]):
            if "" in name.split(".") or not _leads_to(name, path):
                continue
            __import__(name)
            return sys.modules[name]
        raise ImportError(f"{path} has a dot in its name, or another module hides it; rename it")


def _leads_to(name: str, path: str) -> bool:
    """Whether importing `name` gives this file: Python's own `test` hides a folder so named."""
    try:
        spec = find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return False
    return bool(spec and spec.origin and os.path.samefile(spec.origin, path))


class _Reporter(unittest.TextTestResult):
    """Adds what unittest reports, of fixtures too, to the result of the current case."""

    current = Result()

    def _record_exception(self, test: Any, outcome: str, err: Any, heading: str = "") -> None:
        text = self._exc_info_to_string(err, test)  # type: ignore[attr-defined]
        _add_exception(self.current, outcome, err[1], heading + text)

    def addError(self, test: Any, err: Any) -> None:
        super().addError(test, err)
        self._record_exception(test, "error", err)

    def addFailure(self, test: Any, err: Any) -> None:
        super().addFailure(test, err)
        self._record_exception(test, "failed", err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        if err is not None:
            outcome = "failed" if issubclass(err[0], test.failureException) else "error"
            self._record_exception(test, outcome, err, f"{subtest}\n")

    def addSkip(self, test: Any, reason: str) -> None:
        super().addSkip(test, reason)
        if type(test).__name__ != "_SubTest":  # One skipped subtest does not skip its case.
            self.current.add("skipped", "", reason, "")

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self.current.add("skipped", "unittest.expectedFailure", describe_exception(err[1]), "")

    def addUnexpectedSuccess(self, test: Any) -> None:
        super().addUnexpectedSuccess(test)
        self.current.add("failed", "", "it is marked expectedFailure, and passed", "")


def _run_cases(worker: Worker, cases: list[tuple[int, Any]], reporter: Any) -> None:
    """As TestSuite.run, but a class's or module's fixtures count for its first and last case."""
    fixtures: Any = unittest.TestSuite()
    set_up = Result()
    for (index, case), (_, following) in zip(cases, [*cases[1:], (0, None)]):
        worker.start(index)
        began = time.perf_counter()
        if not reporter._moduleSetUpFailed and type(case) is not reporter._previousTestClass:
            set_up = reporter.current = Result()
            fixtures._handleModuleFixture(case, reporter)
            fixtures._handleClassSetUp(case, reporter)
        reporter._previousTestClass = type(case)
        result = reporter.current = copy.copy(set_up)
        if set_up.outcome == "passed":
            worker.enter("call")
            case(reporter)
        worker.enter("teardown")
        fixtures._tearDownPreviousClass(following, reporter)
        if type(following).__module__ != type(case).__module__:
            fixtures._handleModuleTearDown(reporter)
            reporter._previousTestClass, reporter._moduleSetUpFailed = None, False
        result.seconds = time.perf_counter() - began
        if not worker.finish(result):
            fixtures._tearDownPreviousClass(None, reporter)
            fixtures._handleModuleTearDown(reporter)
            return


class _Runner(unittest.TextTestRunner):
    resultclass: Any = _Reporter
    worker: Worker

    def run(self, test: Any) -> Any:
        cases = list(_flatten(test))
        self.worker.should_import("")
        chosen = self.worker.plan([(_case_id(case), "") for case in cases], int(self.failfast))
        planned = [(index, cases[index]) for index in chosen]
        run: Any = functools.partial(_run_cases, self.worker, planned)
        reporter = super().run(run)
        self.worker.done()
        return reporter


class _Program(unittest.TestProgram):
    def createTests(self, *arguments: Any, **options: Any) -> None:
        # unittest turns paths into dotted names, which loses those outside the working directory.
        if not options.get("from_discovery"):
            self.testNames = self.tests  # type: ignore[attr-defined]
        super().createTests(*arguments, **options)


def main() -> None:
    fork_workers()
    _Runner.worker = Worker()
    argv = ["python -m unittest", *sys.argv[1:]]
    _Program(
        module=None, argv=argv, testLoader=_Loader(_Runner.worker), testRunner=_Runner, exit=False
    )


if __name__ == "__main__":
    main()
