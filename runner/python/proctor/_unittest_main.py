"""Runs unittest, with its own command line, and streams the events to the step runner."""

from __future__ import annotations

import os
import sys
import traceback
import types
import unittest
from importlib.util import find_spec
from typing import Any

from proctor import _unittest_script as script
from proctor._unittest_ids import ROOT, file_id
from proctor._unittest_observer import Observer, add_exception
from proctor._warm_start import is_own_process, preload, warm_start
from proctor._worker import Result, Worker

# A rule names files, and not a command. They are taken as `python FILE` or discovery takes them.
_FILES_OF_THE_RULE = os.environ.get("PROCTOR_UNITTEST_FILES", "").splitlines()
_EXPECTS_PLAIN_CASES = bool(os.environ.get("PROCTOR_PYTEST_WHEN_NEEDED"))


def _split_at_file(name: str) -> tuple[str, str]:
    """Turns `tests.test_a.Class` into `tests/test_a.py` and `Class`, if that file is here."""
    parts = [] if os.path.isfile(name) else name.split(".")
    for count in range(len(parts), 0, -1):
        if os.path.isfile(file := "/".join(parts[:count]) + ".py"):
            return file, ".".join(parts[count:])
    return name, ""


def _report_broken_file(worker: Worker, path: str, error: BaseException) -> None:
    result = Result()
    if isinstance(error, unittest.SkipTest) and _FILES_OF_THE_RULE:
        result.add("skipped", "", str(error), "")
    else:
        traceback.print_exc()
        add_exception(result, "error", error, traceback.format_exc())
        result.type = "collection"
    worker.collection_result(result, file_id(path))


class _Loader(unittest.TestLoader):
    """Asks before it imports a file, and lets a broken file cost only itself."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    def loadTestsFromName(self, name: str, module: Any = None) -> unittest.TestSuite:
        path, member = _split_at_file(name)
        if module is not None or not os.path.isfile(path):
            return super().loadTestsFromName(name, module)
        if not self._worker.should_import(file_id(path)):
            return unittest.TestSuite()
        try:
            module = _import_file(os.path.abspath(path))
            _refuse_plain_cases(module)
            if member:
                return super().loadTestsFromName(member, module)
            return self.loadTestsFromModule(module)
        except (Exception, SystemExit) as error:
            _report_broken_file(self._worker, path, error)
        return unittest.TestSuite()

    def _find_test_path(self, full_path: str, pattern: str, *rest: Any, **options: Any) -> Any:
        matches = self._match_path(os.path.basename(full_path), full_path, pattern)
        if (
            matches
            and os.path.isfile(full_path)
            and not self._worker.should_import(file_id(full_path))
        ):
            return None, False
        return super()._find_test_path(full_path, pattern, *rest, **options)  # type: ignore[misc]


def _import_file(path: str) -> Any:
    if path in _FILES_OF_THE_RULE and script.has_set_up(path):
        raise ImportError(
            'the file has set-up under `if __name__ == "__main__"`, which runs only if it is the '
            "one file of its step; use `unittest_tests`, or move the set-up to setUpModule"
        )
    parts = file_id(os.path.splitext(path)[0]).split(os.sep)
    for name in (".".join(parts), parts[-1]):
        # Siblings then import as they would if the file ran as a script.
        beside = [os.path.dirname(path)] if _FILES_OF_THE_RULE or "." not in name else []
        sys.path.extend(entry for entry in (*beside, ROOT) if entry not in sys.path)
        if "" not in name.split(".") and _leads_to(name, path):
            __import__(name)
            return sys.modules[name]
    raise ImportError(f"{path} has a dot in its name, or another module hides it; rename it")


def _refuse_plain_cases(module: Any) -> None:
    """The runner switches to pytest for those that it can see in the file's text."""
    for name, value in vars(module).items() if _EXPECTS_PLAIN_CASES else ():
        if not (name.startswith("test") and isinstance(value, types.FunctionType)):
            continue
        if getattr(sys.modules.get(value.__module__), name, None) is not value or (
            value.__module__ == module.__name__
        ):
            raise ImportError(f"unittest would pass over {name}; run the file with `pytest_tests`")


def _leads_to(name: str, path: str) -> bool:
    """Whether importing `name` gives this file: Python's own `test` hides a folder so named."""
    try:
        spec = find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return False
    return bool(spec and spec.origin and os.path.samefile(spec.origin, path))


class _Program(unittest.TestProgram):
    observer: Observer

    def createTests(self, *arguments: Any, **options: Any) -> None:
        # unittest turns paths into dotted names, which loses those outside the working directory.
        if not options.get("from_discovery"):
            self.testNames = self.tests  # type: ignore[attr-defined]
        super().createTests(*arguments, **options)

    def runTests(self) -> None:
        self.observer.follow_the_next_suite()
        super().runTests()


def _run_script(worker: Worker, observer: Observer, path: str, arguments: list[str]) -> None:
    observer.follow_the_next_suite()
    if worker.should_import(file_id(path)):
        try:
            script.run(path, arguments)
            if not observer.has_run:
                unittest.main()
            return
        except (Exception, SystemExit) as error:
            if observer.has_run:
                raise
            _report_broken_file(worker, path, error)
    unittest.TestSuite()(unittest.TestResult())


def _script_to_run(arguments: list[str]) -> str | None:
    if os.environ.get("PROCTOR_UNITTEST_SCRIPT"):
        return os.environ["PROCTOR_UNITTEST_SCRIPT"]
    if len(_FILES_OF_THE_RULE) != 1 or not os.path.isfile(path := _FILES_OF_THE_RULE[0]):
        return None
    if not script.has_set_up(path):
        return None
    arguments.remove(path)
    return path


def main() -> None:
    preload()
    warm_start.begin()
    worker, arguments = Worker(), sys.argv[1:]
    observer = _Program.observer = Observer(worker)
    try:
        if path := _script_to_run(arguments):
            _run_script(worker, observer, os.path.abspath(path), arguments)
        else:
            argv = ["python -m unittest", *arguments]
            _Program(module=None, argv=argv, testLoader=_Loader(worker))
    except SystemExit as exit:
        # With 0 where only cases failed, any other code tells the runner something. A forked
        # child's code is for its parent to read.
        if not (exit.code == 1 and observer.saw_red and is_own_process()):
            raise


if __name__ == "__main__":
    main()
